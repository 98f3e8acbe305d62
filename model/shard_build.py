"""Build one ScaNN shard, with settings derived from its size, and try it against exact search."""

import math
import shutil
from pathlib import Path

import numpy as np

from danvec.conf import machine
from danvec.model import scann_adapter
from danvec.model.recall import DEPTH, LADDER_FILE, TUNING, Ladder, Trial, best_scores, recall
from danvec.model.searcher import Searcher

EXACT_BELOW = 40_000
_SHORTFALL = 0.02
_SAMPLE_PER_LEAF = 40
_FIRST_RUNG, _RUNG_RATIO = 8, 1.4


def rows_within(memory_mb: int, dimensions: int) -> int:
    """A build holds the float16 vectors, their bytes and codes, and the texts."""
    return memory_mb * 2**20 // (dimensions * 4 + 250)


def build_shard(vectors: np.ndarray, queries: np.ndarray, target_recall: float, folder: Path) -> None:
    best = best_scores(vectors, queries)

    def trial(searched: int, rows: slice = slice(None)) -> Trial:
        found, reported = searcher.search(queries[rows], DEPTH, searched)
        actual = np.einsum("qd,qkd->qk", queries[rows], vectors[found].astype(np.float32))
        return Trial(reported, np.where(np.isfinite(reported), actual, -np.inf), best[rows])

    leaves = 0 if len(vectors) < EXACT_BELOW else round(1.6 * math.sqrt(len(vectors)))
    searcher = _build(vectors, leaves, folder)
    # Rounding sets a ceiling, and searching ever more leaves cannot lift it.
    ceiling = recall([trial(leaves, TUNING)]) if leaves else 1
    if ceiling < target_recall - _SHORTFALL:
        # The vectors lie too close together to be told apart once rounded, as a barely trained model's do.
        shutil.rmtree(folder)
        searcher, leaves = _build(vectors, 0, folder), 0
    rungs = [min(leaves, _FIRST_RUNG)]
    trials = [trial(rungs[0])]
    while rungs[-1] < leaves and recall([trials[-1].of(TUNING)]) < min(target_recall, ceiling - 0.005):
        rungs.append(min(leaves, math.ceil(rungs[-1] * _RUNG_RATIO)))
        trials.append(trial(rungs[-1]))
    Ladder(rungs, trials).save(folder / LADDER_FILE)


def _build(vectors: np.ndarray, leaves: int, folder: Path) -> Searcher:
    """With no leaves, an exact searcher."""
    folder.mkdir(parents=True)
    if leaves:
        from danvec.model.shard_codes import fill  # Numba takes longer to import than a small shard to build

        sample = vectors[np.random.default_rng(0).permutation(len(vectors))[: _SAMPLE_PER_LEAF * leaves]]
        builder = scann_adapter.builder(sample, DEPTH).tree(
            leaves, leaves, len(sample), min_partition_size=2, training_iterations=6, spherical=True
        )
        builder.score_ah(2, training_sample_size=5000).build().serialize(str(folder), relative_path=True)
        del builder, sample
        machine.return_freed_memory()
        fill(vectors, folder)
    else:
        scann_adapter.builder(vectors, DEPTH).score_brute_force().build().serialize(str(folder), relative_path=True)
    return Searcher(folder)
