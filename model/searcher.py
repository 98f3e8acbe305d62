"""Search one shard: ScaNN proposes candidates from its 4-bit codes, and the plausible ones are scored again."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from danvec.model import scann_adapter

# ScaNN would read all of such a file before its first answer. Mapped, only the candidates' rows are ever read.
ROUNDED_FILE = "rounded.npy"
CENTRES_FILE = "centres.npy"
# Vectors are stored leaf by leaf. For each place, these give its leaf and its row in the shard's table.
LEAVES_FILE, ROWS_FILE = "datapoint_to_token.npy", "rows.npy"
_USUAL_NEAR_SHARE = 0.02
# Near-copies of one text come in hundreds, and the codes cannot tell them apart. In this ratio, more candidates
# buy as much recall for their time as more leaves do.
_ROWS_PER_CANDIDATE, _MIN_CANDIDATES, _MAX_CANDIDATES = 200, 48, 2048
_FEW_QUERIES = 8
_RESCORED_AT_ONCE = 4096


def rounded_type(dimensions: int) -> np.dtype:
    return np.dtype([("steps", np.int8, dimensions), ("scale", "<f4")])


def rounded(vectors: np.ndarray) -> np.ndarray:
    """Each unit vector as bytes, and the scale that brings those back to unit length."""
    steps = np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True)))
    rows = np.empty(len(vectors), rounded_type(vectors.shape[1]))
    rows["steps"], rows["scale"] = steps, np.einsum("nd,nd->n", steps, steps) ** -0.5
    return rows


class Searcher:
    """A shard with no leaves is exact. Results are rows and scores, best first, padded with minus infinity."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._has_leaves = folder, (folder / CENTRES_FILE).exists()
        if self._has_leaves:
            files = (CENTRES_FILE, ROUNDED_FILE, LEAVES_FILE, ROWS_FILE)
            mapped = (np.asarray(np.load(folder / name, mmap_mode="r")) for name in files)
            self._centres, self._rounded, self._leaves, self._rows = mapped

    @cached_property
    def _scann(self) -> Any:
        return scann_adapter.load(self._folder)

    def search(self, queries: np.ndarray, depth: int, leaves: int) -> tuple[np.ndarray, np.ndarray]:
        size = self._scann.size()
        depth = min(depth, size)
        if not self._has_leaves:
            return self._proposed(queries, depth, None)
        places, scores = np.empty((len(queries), depth), np.int64), np.empty((len(queries), depth), np.float32)
        candidates = min(leaves * size // len(self._centres) // _ROWS_PER_CANDIDATE, _MAX_CANDIDATES)
        candidates = min(max(candidates, _MIN_CANDIDATES, 4 * depth), size)
        needed = _leaves_for(self._nearness(queries), leaves)
        for searched in set(needed.tolist()):
            alike = np.flatnonzero(needed == searched)
            found, rough = self._proposed(queries[alike], candidates, searched)
            for start in range(0, len(alike), step := max(1, _RESCORED_AT_ONCE // candidates)):
                some, block = alike[start : start + step], slice(start, start + step)
                places[some], scores[some] = self._rescored(queries[some], found[block], rough[block], depth)
        return self._rows[places].astype(np.int64), scores

    def scan(self, queries: np.ndarray, depth: int, leaves: int) -> tuple[np.ndarray, np.ndarray]:
        """Score every row of the leaves that `search` would visit. It is slower, but ScaNN need not be loaded."""
        if not self._has_leaves:
            return self.search(queries, depth, leaves)
        rows, scores = np.zeros((len(queries), depth), np.int64), np.full((len(queries), depth), -np.inf, np.float32)
        nearness = self._nearness(queries)
        bounds = self._leaves.searchsorted(np.arange(len(self._centres) + 1, dtype=self._leaves.dtype))
        for n, needed in enumerate(_leaves_for(nearness, leaves)):
            runs = [slice(bounds[leaf], bounds[leaf + 1]) for leaf in np.argsort(-nearness[n])[:needed]]
            found = np.concatenate([_scores(self._rounded[run], queries[n]) for run in runs])
            best = np.argsort(-found)[:depth]
            rows[n, : len(best)] = np.concatenate([self._rows[run] for run in runs])[best]
            scores[n, : len(best)] = found[best]
        return rows, scores

    def _nearness(self, queries: np.ndarray) -> np.ndarray:
        """A matrix product wakes BLAS's threads, which then spin and keep the encoder's from running."""
        return np.vecdot(queries[:, None], self._centres) if len(queries) <= _FEW_QUERIES else queries @ self._centres.T

    def _proposed(self, queries: np.ndarray, count: int, leaves: int | None) -> tuple[np.ndarray, np.ndarray]:
        places, scores = self._scann.search_batched(queries, count, count, leaves)
        return places.astype(np.int64), np.fmax(scores, -np.inf)  # ScaNN pads with NaN

    def _rescored(
        self, queries: np.ndarray, places: np.ndarray, scores: np.ndarray, depth: int
    ) -> tuple[np.ndarray, np.ndarray]:
        # The codes' error falls with the root of the width, and as a query comes closer. This is about three times it.
        last = scores[:, depth - 1, None]
        plausible = scores > last - 0.7 * np.sqrt((1.1 - last.clip(0, 1) ** 2) / queries.shape[1])
        scores[plausible] = _scores(
            self._rounded.take(places[plausible]), queries.repeat(plausible.sum(axis=1), axis=0)
        )
        best = np.arange(len(queries))[:, None], np.argsort(-scores)[:, :depth]
        return places[best], scores[best]


def _scores(stored: np.ndarray, query: np.ndarray) -> np.ndarray:
    return np.vecdot(stored["steps"].astype(np.float32), query) * stored["scale"]


def _leaves_for(nearness: np.ndarray, usual: int) -> np.ndarray:
    """More for a query that is near many centres, and fewer for one that is plainly at home in a few."""
    queries, centres = nearness.shape
    if usual >= centres:
        return np.full(queries, centres)
    near_share = np.count_nonzero(nearness > nearness.max(axis=1, keepdims=True) / 2, axis=1) / centres
    # ScaNN takes one number for a whole batch, so there are only a few.
    doublings = np.rint(np.log2((near_share / _USUAL_NEAR_SHARE).clip(1 / 4, 4)))
    return np.ceil(usual * 2**doublings).astype(np.int64).clip(1, centres)
