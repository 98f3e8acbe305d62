"""The index of a finished run beside faiss, on the same vectors: queries a second at recall@10 0.95, on one core.

    python benchmarks/index.py STORE

Each side's search settings are swept, and its fastest that reaches the recall stands. Builds use every core. danvec's
build is its whole index stage, which also writes the texts and tunes itself against exact search.
"""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import NamedTemporaryFile

import faiss
import numpy as np
from timing import finished_run

from danvec.conf import machine
from danvec.jobs.context import Run
from danvec.jobs.report import table
from danvec.model.recall import DEPTH, Trial, best_scores, recall
from danvec.model.searcher import Searcher
from danvec.udfs.index import Embedded

_RECALL, _QUERIES, _ROWS_AT_ONCE = 0.95, 3000, 200_000
Search = Callable[[np.ndarray], np.ndarray]  # from queries to the rows of their results


def efforts(first: int, last: int) -> Iterator[int]:
    for step in count():
        if (effort := round(first * 1.2**step)) > last:
            return
        yield effort


class Race:
    def __init__(self, vectors: np.ndarray) -> None:
        self.vectors = vectors
        self.queries = vectors[np.random.default_rng(1).choice(len(vectors), _QUERIES)].astype(np.float32)
        self.best = best_scores(vectors, self.queries)

    def first_to_reach(self, searches: Iterable[tuple[str, Search]]) -> tuple[float, float, str]:
        """Queries a second, recall and name of the first search with enough recall. The rate is 0 if there is none."""
        for name, search in searches:
            rows = search(self.queries)
            scores = np.einsum("qd,qkd->qk", self.queries, self.vectors[rows].astype(np.float32))
            if (reached := recall([Trial(scores, np.where(rows >= 0, scores, -1), self.best)])) >= _RECALL:
                started = time.perf_counter()
                search(self.queries)
                return _QUERIES / (time.perf_counter() - started), reached, name
        return 0, reached, name

    def build(self, description: str, prepare: Callable[[faiss.Index], None]) -> tuple[faiss.Index, float, int]:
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

    result = race.first_to_reach((f"{leaves} leaves", partial(search, leaves)) for leaves in efforts(24, 1000))
    # ScaNN's file has a byte for each 4-bit code. In memory they are packed.
    size = sum(
        path.stat().st_size / (2 if path.stem == "hashed_dataset" else 1) for f in folders for path in f.iterdir()
    )
    return *result, receipt.seconds, size


def ivf(race: Race) -> tuple:
    def prepare(index: faiss.Index) -> None:
        faiss.extract_index_ivf(index).cp.niter = 6

    lists = 2 ** round(np.log2(2 * len(race.vectors) ** 0.5))
    index, seconds, size = race.build(f"IVF{lists},PQ{race.vectors.shape[1] // 2}x4fsr,Refine(SQ8)", prepare)

    def search(probes: int, factor: int, queries: np.ndarray) -> np.ndarray:
        faiss.extract_index_ivf(index).nprobe, index.k_factor = probes, factor
        return index.search(queries, DEPTH)[1]

    results = (
        race.first_to_reach((f"nprobe {n}, k_factor {factor}", partial(search, n, factor)) for n in efforts(32, 300))
        for factor in (12, 24, 48)
    )
    return *max(results), seconds, size


def hnsw(race: Race) -> tuple:
    index, seconds, size = race.build("HNSW32,SQfp16", lambda _: None)

    def search(breadth: int, queries: np.ndarray) -> np.ndarray:
        index.hnsw.efSearch = breadth
        return index.search(queries, DEPTH)[1]

    return *race.first_to_reach((f"efSearch {n}", partial(search, n)) for n in efforts(24, 1000)), seconds, size


def main(store: str) -> None:
    run = finished_run(store)
    source = Embedded(
        run.work / "prepare" / "texts", run.work / "embed" / "vectors", run.work.receipt("embed").facts["parts"]
    )
    parts = [*source.sizes_of("rare"), *source.sizes_of("attested")]  # the order of the shards' rows
    race = Race(np.concatenate([source.vectors_of(part, slice(None)) for part in parts]))
    results = {"danvec": danvec(run, race), "faiss IVF-PQ fast-scan": ivf(race), "faiss HNSW": hnsw(race)}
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
