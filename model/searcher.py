"""Search one shard: ScaNN proposes candidates from its 4-bit codes, and the plausible ones are scored again."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from scann import scann_ops_pybind

# ScaNN would read all of such a file before its first answer. Mapped, only the candidates' rows are ever read.
ROUNDED_FILE = "rounded.npy"
CENTRES_FILE = "centres.npy"
_USUAL_NEAR_SHARE = 0.02
# Near-copies of one text come in hundreds, and the codes cannot tell them apart. In this ratio, more candidates
# buy as much recall for their time as more leaves do.
_CANDIDATES_PER_LEAF, _MIN_CANDIDATES, _MAX_CANDIDATES = 8, 128, 2048


def rounded_type(dimensions: int) -> np.dtype:
    return np.dtype([("steps", np.int8, dimensions), ("scale", "<f4")])


def rounded(vectors: np.ndarray) -> np.ndarray:
    """Each unit vector as bytes, and the scale that brings those back to unit length."""
    steps = np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True)))
    rows = np.empty(len(vectors), rounded_type(vectors.shape[1]))
    rows["steps"], rows["scale"] = steps, np.einsum("nd,nd->n", steps, steps) ** -0.5
    return rows


@dataclass(frozen=True)
class Searcher:
    """A shard with no leaves is exact, and has no `centres` and no `rounded` rows."""

    scann: Any
    centres: np.ndarray = field(default_factory=lambda: np.empty(0))
    rounded: np.ndarray = field(default_factory=lambda: np.empty(0))

    @classmethod
    def load(cls, folder: Path) -> Self:
        # `load_searcher` would unpickle a scann_docids.pkl, if someone had left one in the folder.
        assets = (folder / "scann_assets.pbtxt").read_text()
        scann = scann_ops_pybind.ScannSearcher(scann_ops_pybind.scann_pybind.ScannNumpy(str(folder), assets))
        paths = [folder / name for name in (CENTRES_FILE, ROUNDED_FILE) if (folder / name).exists()]
        return cls(scann, *(np.asarray(np.load(path, mmap_mode="r")) for path in paths))

    def search(self, queries: np.ndarray, depth: int, leaves: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and scores, best first. Where there are too few results, the score is minus infinity."""
        depth = min(depth, self.scann.size())
        if not len(self.centres):
            return self._proposed(queries, depth, None)
        rows, scores = np.empty((len(queries), depth), np.int64), np.empty((len(queries), depth), np.float32)
        candidates = max(min(_CANDIDATES_PER_LEAF * leaves, _MAX_CANDIDATES), _MIN_CANDIDATES, 4 * depth)
        needed = self._leaves_for(queries, leaves)
        for searched in set(needed.tolist()):
            alike = np.flatnonzero(needed == searched)
            proposed = self._proposed(queries[alike], min(candidates, len(self.rounded)), searched)
            for place, found, rough in zip(alike.tolist(), *proposed, strict=True):
                rows[place], scores[place] = self._rescored(queries[place], found, rough, depth)
        return rows, scores

    def _leaves_for(self, queries: np.ndarray, usual: int) -> np.ndarray:
        """More for a query that is near many centres, and fewer for one that is plainly at home in a few."""
        if usual >= len(self.centres):
            return np.full(len(queries), len(self.centres))
        nearness = queries @ self.centres.T
        near_share = (nearness > nearness.max(axis=1, keepdims=True) / 2).mean(axis=1)
        # ScaNN takes one number for a whole batch, so there are only a few.
        doublings = np.rint(np.log2((near_share / _USUAL_NEAR_SHARE).clip(1 / 4, 4)))
        return np.ceil(usual * 2**doublings).astype(np.int64).clip(1, len(self.centres))

    def _proposed(self, queries: np.ndarray, count: int, leaves: int | None) -> tuple[np.ndarray, np.ndarray]:
        rows, scores = self.scann.search_batched(queries, count, count, leaves)
        return rows.astype(np.int64), np.fmax(scores, -np.inf)  # ScaNN pads with NaN

    def _rescored(
        self, query: np.ndarray, rows: np.ndarray, scores: np.ndarray, depth: int
    ) -> tuple[np.ndarray, np.ndarray]:
        # The codes' error falls with the root of the width. This margin is about four times that error.
        plausible = np.count_nonzero(scores > scores[depth - 1] - len(query) ** -0.5)
        stored = self.rounded.take(rows[:plausible])
        scores[:plausible] = (stored["steps"].astype(np.float32) @ query) * stored["scale"]
        best = (-scores[: max(plausible, depth)]).argsort()[:depth]
        return rows[best], scores[best]
