"""Build one ScaNN shard, with settings derived from its size, and measure it against exact search."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from scann import scann_ops_pybind

from danvec.model.metrics import TOP

TRIAL_FILE = "trial.npy"
EXACT_BELOW = 40_000
# Approximate scores only choose candidates; this many are then scored again from int8 vectors.
RESCORED = 200
# Queries are texts of the corpus, so each finds itself first. That hit is not counted.
_DEPTH = TOP + 1
_TIE = 1e-5
_SHORTFALL = 0.02


@dataclass(frozen=True)
class Trial:
    """A shard's answers to sample queries, beside the exact ones. Each array is queries by results."""

    reported: np.ndarray  # the scores that ScaNN gave its results
    actual: np.ndarray  # the true scores of those results
    best: np.ndarray  # the true scores of the true best results

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(*np.load(path))

    def save(self, path: Path) -> None:
        np.save(path, np.stack([self.reported, self.actual, self.best]))


def recall(trials: list[Trial]) -> float:
    """Recall@10 of the shards' merged results. A result that ties with the tenth best counts as found."""
    reported, actual, best = (np.hstack([getattr(t, name) for t in trials]) for name in ("reported", "actual", "best"))
    depth = min(_DEPTH, best.shape[1])
    merged = np.take_along_axis(actual, np.argsort(-reported, axis=1)[:, :depth], axis=1)
    found = (merged >= np.sort(best, axis=1)[:, -depth, None] - _TIE).sum(axis=1)
    return float(np.maximum(found - 1, 0).mean() / (depth - 1)) if depth > 1 else 1.0


def rows_within(memory_mb: int, dimensions: int) -> int:
    """A build holds the float32 vectors, ScaNN's copy of them, their codes and the texts."""
    return memory_mb * 2**20 // (dimensions * 10 + 400)


def build_shard(vectors: np.ndarray, queries: np.ndarray, target_recall: float, folder: Path) -> int:
    """Returns how many leaves to search. The shard holds a trial on queries that played no part in that choice."""
    if not np.isfinite(vectors).all():
        raise ValueError("A vector is not finite, and ScaNN would crash on it.")
    best = _best_scores(vectors, queries)
    tuning, measuring = slice(0, len(queries) // 2), slice(len(queries) // 2, None)

    def trial(chosen: slice, searched: int) -> Trial:
        rows, reported = search(searcher, queries[chosen], _DEPTH, searched)
        actual = np.einsum("qd,qkd->qk", queries[chosen], vectors[rows])
        return Trial(reported, np.where(np.isfinite(reported), actual, -np.inf), best[chosen])

    leaves = 0 if len(vectors) < EXACT_BELOW else round(math.sqrt(len(vectors)))
    searcher, searched = _build(vectors, leaves), min(leaves, 8)
    # Rounding sets a ceiling, and searching ever more leaves cannot lift it.
    ceiling = recall([trial(tuning, leaves)]) if leaves else 1
    if ceiling < target_recall - _SHORTFALL:
        # The vectors lie too close together to be told apart once rounded, as a barely trained model's do.
        searcher, searched = _build(vectors, leaves=0), 0
    while 0 < searched < leaves and recall([trial(tuning, searched)]) < min(target_recall, ceiling - 0.005):
        searched = min(leaves, math.ceil(searched * 1.3))
    folder.mkdir(parents=True)
    searcher.serialize(str(folder), relative_path=True)
    trial(measuring, searched).save(folder / TRIAL_FILE)
    return searched


def _build(vectors: np.ndarray, leaves: int) -> Any:
    """With no leaves, an exact searcher."""
    builder = scann_ops_pybind.builder(vectors, _DEPTH, "dot_product").set_n_training_threads(1)
    if not leaves:
        return builder.score_brute_force().build()
    builder = builder.tree(leaves, leaves, training_sample_size=100 * leaves, spherical=True)
    builder = builder.score_ah(2, anisotropic_quantization_threshold=0.2, training_sample_size=20_000)
    return builder.reorder(RESCORED, quantize=True).build()


def load_shard(folder: Path) -> Any:
    # `load_searcher` would unpickle a scann_docids.pkl, if someone had left one in the folder.
    assets = (folder / "scann_assets.pbtxt").read_text()
    return scann_ops_pybind.ScannSearcher(scann_ops_pybind.scann_pybind.ScannNumpy(str(folder), assets))


def search(searcher: Any, queries: np.ndarray, depth: int, leaves: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows and scores, best first. Where there are too few results, the score is minus infinity."""
    depth = min(depth, searcher.size())
    rows, scores = searcher.search_batched(queries, depth, max(RESCORED, 2 * depth), leaves or None)
    return rows.astype(np.int64), np.nan_to_num(scores, nan=-np.inf)


def _best_scores(vectors: np.ndarray, queries: np.ndarray) -> np.ndarray:
    best = np.empty((len(queries), 0), np.float32)
    for start in range(0, len(vectors), 8192):
        scores = np.hstack([best, queries @ vectors[start : start + 8192].T])
        depth = min(_DEPTH, scores.shape[1])
        scores.partition(-depth, axis=1)
        best = scores[:, -depth:]
    return best
