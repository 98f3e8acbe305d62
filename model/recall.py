"""Measure shards against exact search, and choose how much of each to search."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from danvec.model.metrics import TOP

LADDER_FILE = "ladder.npz"
# Queries are texts of the corpus, so each finds itself first. That hit is not counted.
DEPTH = TOP + 1
TUNING, _MEASURING = slice(0, None, 2), slice(1, None, 2)
_TIE = 1e-5
_ROWS_AT_ONCE = 1024


class Trial(NamedTuple):
    """A shard's answers to sample queries, beside the exact ones. Each array is queries by results."""

    reported: np.ndarray  # the scores that the search gave its results
    actual: np.ndarray  # the true scores of those results
    best: np.ndarray  # the true scores of the true best results

    def of(self, queries: slice) -> "Trial":
        return Trial(*(scores[queries] for scores in self))


@dataclass(frozen=True)
class Ladder:
    """A shard's trials with ever more leaves searched, up to as many as it would need on its own."""

    leaves: list[int]
    trials: list[Trial]

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            return cls(file["leaves"].tolist(), [Trial(*scores) for scores in file["trials"]])

    def save(self, path: Path) -> None:
        np.savez(path, leaves=self.leaves, trials=self.trials)


def tune(ladders: list[Ladder], target: float) -> tuple[list[int], float]:
    """The fewest leaves to search in each shard, and the recall of queries that played no part in that choice.

    Together, shards need fewer than each would alone: only a shard's very best results reach the merged ten.
    """
    for rung in range(max(len(ladder.leaves) for ladder in ladders)):
        trials = [ladder.trials[: rung + 1][-1] for ladder in ladders]
        if recall([trial.of(TUNING) for trial in trials]) >= target:
            break
    return [ladder.leaves[: rung + 1][-1] for ladder in ladders], recall([trial.of(_MEASURING) for trial in trials])


def recall(trials: list[Trial]) -> float:
    """Recall@10 of the shards' merged results. A result that ties with the tenth best counts as found."""
    reported, actual, best = map(np.hstack, zip(*trials, strict=True))
    depth = min(DEPTH, best.shape[1])
    merged = np.take_along_axis(actual, np.argsort(-reported, axis=1)[:, :depth], axis=1)
    found = (merged >= np.sort(best, axis=1)[:, -depth, None] - _TIE).sum(axis=1)
    return float(np.maximum(found - 1, 0).mean() / (depth - 1)) if depth > 1 else 1.0


def best_scores(vectors: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Each query's `DEPTH` highest scores, lowest first."""
    best = np.full((len(queries), DEPTH), -np.inf, np.float32)
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        scores = queries @ vectors[start : start + _ROWS_AT_ONCE].astype(np.float32).T
        if not np.isfinite(highest := scores.max(axis=1)).all():
            raise ValueError("A vector is not finite, and ScaNN would crash on it.")
        improved = highest > best[:, 0]
        best[improved] = np.sort(np.hstack([best[improved], scores[improved]]))[:, -DEPTH:]
    return best[:, -len(vectors) :]
