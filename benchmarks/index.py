"""The index of a finished run beside faiss, on the same vectors: queries a second at recall@10 0.95, on one core.

    python benchmarks/index.py STORE

Each side's search settings are swept, and its fastest that reaches the recall stands. Builds use every core. danvec's
build is its whole index stage, which also writes the texts and tunes itself against exact search.
"""

import sys
import time
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from timeit import repeat

import faiss
import numpy as np
from threadpoolctl import threadpool_limits
from timing import finished_run

from danvec.conf import machine
from danvec.jobs.context import Run
from danvec.jobs.report import table
from danvec.model.recall import DEPTH, Trial, best_scores, recall
from danvec.model.searcher import Searcher
from danvec.udfs.index import Embedded
from danvec.udfs.tables import ATTESTED, RARE

_RECALL, _QUERIES, _ROWS_AT_ONCE = 0.95, 3000, 200_000
Search = Callable[[int, np.ndarray], np.ndarray]  # from an effort and queries to the rows of their results


class Race:
    def __init__(self, vectors: np.ndarray) -> None:
        self.vectors = vectors
        self.queries = vectors[np.random.default_rng(1).choice(len(vectors), _QUERIES)].astype(np.float32)
        self.best = best_scores(vectors, self.queries)

    def fastest(self, search: Search, efforts: range, name: str) -> tuple[float, float, str]:
        """Queries a second, recall and setting at the least effort with enough recall. If none has, the rate is 0."""

        def reached(effort: int) -> float:
            rows = search(effort, self.queries)
            scores = np.einsum("qd,qkd->qk", self.queries, self.vectors[rows].astype(np.float32))
            return recall([Trial(scores, np.where(rows >= 0, scores, -1), self.best)])

        effort = efforts[bisect_left(efforts[:-1], _RECALL, key=reached)]
        if (best := reached(effort)) < _RECALL:
            return 0, best, name.format(effort)
        with threadpool_limits(1):
            seconds = min(repeat(partial(search, effort, self.queries), number=1, repeat=3))
        return _QUERIES / seconds, best, name.format(effort)

    def build(self, description: str, prepare: Callable[[faiss.Index], None] = id) -> tuple[faiss.Index, float, int]:
        """A faiss index, the seconds that it took, and its bytes."""
        faiss.omp_set_num_threads(machine.cores())
        started = time.perf_counter()
        index = faiss.index_factory(self.vectors.shape[1], description, faiss.METRIC_INNER_PRODUCT)
        prepare(index)
        index.train(self.vectors[:: max(1, len(self.vectors) // 160_000)].astype(np.float32))
        for start in range(0, len(self.vectors), _ROWS_AT_ONCE):
            index.add(self.vectors[start : start + _ROWS_AT_ONCE].astype(np.float32))
        seconds = time.perf_counter() - started
        faiss.omp_set_num_threads(1)
        with NamedTemporaryFile() as file:
            faiss.write_index(index, file.name)
            return index, seconds, Path(file.name).stat().st_size


def danvec(run: Run, race: Race) -> tuple:
    receipt = run.work.receipt("index")
    folders = [(run.work / "index" / shard["name"]).fetched() for shard in receipt.facts["shards"]]
    searchers = list(map(Searcher, folders))
    starts = np.cumsum([0, *(shard["rows"] for shard in receipt.facts["shards"])])

    def search(leaves: int, queries: np.ndarray) -> np.ndarray:
        rows, scores = zip(*(searcher.search(queries, DEPTH, leaves) for searcher in searchers), strict=True)
        rows = np.hstack([found + start for found, start in zip(rows, starts, strict=False)])
        return np.take_along_axis(rows, np.argsort(-np.hstack(scores))[:, :DEPTH], axis=1)

    result = race.fastest(search, range(8, 128), "{} leaves")
    # ScaNN's file has a byte for each 4-bit code. In memory they are packed.
    size = sum(
        path.stat().st_size / (2 if path.stem == "hashed_dataset" else 1) for f in folders for path in f.iterdir()
    )
    return *result, receipt.seconds, size


def ivf(race: Race) -> Iterator[tuple[str, tuple]]:
    """Refined from bytes, at danvec's size, and from float16, which is faster. float32 is no better than that."""
    lists = 2 ** round(np.log2(2 * len(race.vectors) ** 0.5))
    description = f"IVF{lists},PQ{race.vectors.shape[1] // 2}x4fsr"
    coarse, seconds, size = race.build(description, lambda index: setattr(index.cp, "niter", 6))

    def search(index: faiss.IndexRefine, factor: int, probes: int, queries: np.ndarray) -> np.ndarray:
        coarse.nprobe, index.k_factor = probes, factor
        return index.search(queries, DEPTH)[1]

    for kind, factors in {"SQ8": (48, 96), "SQfp16": (32, 48, 72)}.items():
        fine, more_seconds, more_size = race.build(kind)
        index = faiss.IndexRefine(coarse, fine)
        results = (
            race.fastest(partial(search, index, factor), range(40, 360, 5), f"nprobe {{}}, k_factor {factor}")
            for factor in factors
        )
        yield f"faiss IVF-PQ fast-scan, {kind}", (*max(results), seconds + more_seconds, size + more_size)


def hnsw(race: Race) -> tuple:
    index, seconds, size = race.build("HNSW32,SQfp16", lambda index: setattr(index.hnsw, "efConstruction", 80))

    def search(breadth: int, queries: np.ndarray) -> np.ndarray:
        index.hnsw.efSearch = breadth
        return index.search(queries, DEPTH)[1]

    return *race.fastest(search, range(64, 1025, 32), "efSearch {}"), seconds, size


def main(store: str) -> None:
    run = finished_run(store)
    source = Embedded(
        run.work / "prepare" / "texts", run.work / "embed" / "vectors", run.work.receipt("embed").facts["parts"]
    )
    parts = [*source.sizes_of(RARE), *source.sizes_of(ATTESTED)]  # the order of the shards' rows
    race = Race(np.concatenate([source.vectors_of(part, slice(None)) for part in parts]))
    results = {"danvec": danvec(run, race), **dict(ivf(race)), "faiss HNSW": hnsw(race)}
    rows = [
        (
            name,
            f"{rate:,.0f}" if rate else "not reached",
            f"{reached:.3f}",
            setting,
            f"{seconds:.0f}",
            f"{size / 1e9:.2f}",
        )
        for name, (rate, reached, setting, seconds, size) in results.items()
    ]
    print(table(["Index", "Queries/s", "Recall@10", "Setting", "Build, s", "GB"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
