"""Search the shards as one index."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from danvec.conf import machine
from danvec.conf.errors import DanvecError
from danvec.model.searcher import Searcher
from danvec.model.shard_table import TEXTS, ShardTable

# Attested shards are small, and an explanation draws on far more of their results than the ten that tuning looks at.
_ATTESTED_EFFORT = 3
WORTH_LOADING = 30  # queries
_HITS = pa.schema([*TEXTS, ("query", pa.int64()), ("score", pa.float32())])


def as_hits(texts: pa.RecordBatch, query: np.ndarray, scores: np.ndarray) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([*texts.columns, pa.array(query), pa.array(scores)], schema=_HITS)


@dataclass(frozen=True)
class Shard:
    name: str  # the folder of ScaNN's files
    table: str  # the files of its `ShardTable`
    revisions: str | None
    model: str  # the one that made its vectors
    attested: bool
    rows: int
    texts: int  # the rows that are not vacant
    comments: int
    leaves_searched: int  # for a usual query
    bytes: int  # that ScaNN reads into memory

    @property
    def table_files(self) -> list[str]:
        return [self.table, self.revisions] if self.revisions else [self.table]

    def load_table(self, folder: Path) -> ShardTable:
        return ShardTable.load(*(folder / name for name in self.table_files))


class Index:
    def __init__(self, folder: Path, listing: Sequence[Shard], memory_bytes: int | None = None) -> None:
        """Shards stay loaded while they fit in `memory_bytes`. The rest are loaded in turn at each search.

        For a few queries they are read in place instead, which is quicker.
        """
        if len({shard.model for shard in listing}) > 1:
            raise DanvecError(f"The shards in {folder} hold vectors of different models.")
        self._folder, self._listing = folder, listing
        self._room = machine.memory_bytes() // 4 if memory_bytes is None else memory_bytes
        self._loaded: dict[Shard, Searcher] = {}
        self._tables = {shard: shard.load_table(folder) for shard in listing}
        self._masks: dict[tuple[Shard, bool], np.ndarray] = {}

    def texts(self, attested: bool = False) -> pa.Table:
        return pa.Table.from_batches([self._tables[shard].occupied() for shard in self._shards(attested)], TEXTS)

    def matching(self, pattern: str) -> pa.Table:
        """The texts in which an RE2 pattern is found."""
        with ThreadPoolExecutor(machine.cores()) as pool:
            return pa.Table.from_batches(pool.map(lambda table: table.matching(pattern), self._tables.values()), TEXTS)

    def search(self, queries: np.ndarray, k: int, *, in_train: bool = False, attested: bool = False) -> pa.RecordBatch:
        """The `k` nearest texts of each query: `query` (its row), `score` and the texts' columns, best first.

        `in_train` keeps to texts seen in training, and `attested` to those seen in several videos.
        """
        listing = self._shards(attested)
        if not listing or not len(queries):
            return pa.RecordBatch.from_pylist([], _HITS)
        effort = _ATTESTED_EFFORT if attested else 1
        found = [self._search_shard(shard, queries, k, effort * shard.leaves_searched, in_train) for shard in listing]
        rows, scores = (np.hstack(arrays) for arrays in zip(*found, strict=True))
        best = np.argsort(-scores, axis=1, kind="stable")[:, :k]
        rows, scores = np.take_along_axis(rows, best, axis=1), np.take_along_axis(scores, best, axis=1)
        query, place = np.nonzero(np.isfinite(scores))
        rows, sources = rows[query, place], best[query, place] // k
        texts = pa.concat_batches([self._tables[shard].take(rows[sources == n]) for n, shard in enumerate(listing)])
        if len(listing) > 1:
            texts = texts.take(np.argsort(np.argsort(sources, kind="stable")))
        return as_hits(texts, query, scores[query, place])

    def _shards(self, attested: bool) -> list[Shard]:
        return [shard for shard in self._listing if shard.attested or not attested]

    def _search_shard(
        self, shard: Shard, queries: np.ndarray, k: int, leaves: int, in_train: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Looks deeper and wider for each query until it has `k` results, or has seen the whole shard."""
        searcher = self._searcher(shard)
        search = searcher.search if shard in self._loaded or len(queries) >= WORTH_LOADING else searcher.scan
        rows, scores = np.zeros((len(queries), k), np.int64), np.full((len(queries), k), -np.inf, np.float32)
        filtered = in_train or shard.texts < shard.rows
        pending, depth = np.arange(len(queries)), 2 * k if filtered else k
        while len(pending):
            found, found_scores = search(queries[pending], depth, leaves)
            if filtered:
                found_scores[~self._eligible(shard, in_train)[found]] = -np.inf
            best = np.argsort(-found_scores, axis=1, kind="stable")[:, :k]
            rows[pending, : best.shape[1]] = np.take_along_axis(found, best, axis=1)
            scores[pending, : best.shape[1]] = np.take_along_axis(found_scores, best, axis=1)
            if depth >= shard.rows:
                break
            pending, depth, leaves = pending[np.isinf(scores[pending, -1])], 4 * depth, min(2 * leaves, shard.rows)
        return rows, scores

    def _eligible(self, shard: Shard, in_train: bool) -> np.ndarray:
        if (shard, in_train) not in self._masks:
            self._masks[shard, in_train] = self._tables[shard].column("in_train" if in_train else "count") > 0
        return self._masks[shard, in_train]

    def _searcher(self, shard: Shard) -> Searcher:
        searcher = self._loaded.get(shard) or Searcher(self._folder / shard.name)
        if shard not in self._loaded and shard.bytes <= self._room:
            self._room -= shard.bytes
            self._loaded[shard] = searcher
        return searcher
