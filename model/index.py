"""Search the shards as one index."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from danvec.conf import machine
from danvec.model import shards

# Texts from at least this many videos get shards of their own. They are a few in a hundred, so in one big index
# the one-off variations of a query would crowd them out.
ATTESTED_VIDEOS = 3


@dataclass(frozen=True)
class Shard:
    """`name/` holds ScaNN's files. `name.arrow` holds the texts, row for row, so counts can change with no rebuild."""

    name: str
    rows: int
    attested: bool
    leaves_searched: int
    bytes: int


class Index:
    def __init__(self, folder: Path, listing: Sequence[Shard], memory_bytes: int | None = None) -> None:
        """Shards stay loaded while they fit in `memory_bytes`. The rest are loaded in turn at each search."""
        self._folder, self._listing = folder, listing
        self._room = machine.memory_bytes() // 4 if memory_bytes is None else memory_bytes
        self._loaded: dict[Shard, Any] = {}
        # One record batch each, mapped: only the rows that are looked at are ever read.
        self._texts = {
            s: pa.ipc.open_file(pa.memory_map(str(folder / f"{s.name}.arrow"))).get_batch(0) for s in listing
        }

    def attested_texts(self) -> pa.Table:
        schema = next(iter(self._texts.values())).schema
        return pa.Table.from_batches([texts for shard, texts in self._texts.items() if shard.attested], schema)

    def search(self, queries: np.ndarray, k: int, *, in_train: bool = False, attested: bool = False) -> pa.Table:
        """The `k` nearest texts of each query: `query` (its row), `score` and the texts' columns, best first.

        `in_train` keeps to texts seen in training, and `attested` to those seen in several videos.
        """
        listing = [shard for shard in self._listing if shard.attested or not attested]
        if not listing:
            return self.search(queries, k, in_train=in_train).slice(0, 0)
        found = [self._search_shard(shard, queries, k, in_train) for shard in listing]
        rows, scores = (np.hstack(arrays) for arrays in zip(*found, strict=True))
        best = np.argsort(-scores, axis=1, kind="stable")[:, :k]
        rows, scores = np.take_along_axis(rows, best, axis=1), np.take_along_axis(scores, best, axis=1)
        hits = []
        for number, shard in enumerate(listing):
            query, place = np.nonzero((best // k == number) & np.isfinite(scores))
            texts = self._texts[shard].take(rows[query, place])
            hits.append(texts.append_column("query", query).append_column("score", scores[query, place]))
        return pa.Table.from_batches(hits).sort_by([("query", "ascending"), ("score", "descending")])

    def _search_shard(self, shard: Shard, queries: np.ndarray, k: int, in_train: bool) -> tuple[np.ndarray, np.ndarray]:
        """Looks deeper and wider for each query until it has `k` results, or has seen the whole shard."""
        searcher = self._searcher(shard)
        rows, scores = np.zeros((len(queries), k), np.int64), np.full((len(queries), k), -np.inf, np.float32)
        eligible = self._texts[shard]["in_train"].to_numpy(zero_copy_only=False) if in_train else None
        pending, depth, leaves = np.arange(len(queries)), 2 * k if in_train else k, shard.leaves_searched
        while len(pending):
            found, found_scores = shards.search(searcher, queries[pending], depth, leaves)
            if eligible is not None:
                found_scores[~eligible[found]] = -np.inf
            best = np.argsort(-found_scores, axis=1, kind="stable")[:, :k]
            rows[pending, : best.shape[1]] = np.take_along_axis(found, best, axis=1)
            scores[pending, : best.shape[1]] = np.take_along_axis(found_scores, best, axis=1)
            if depth >= shard.rows:
                break
            pending, depth, leaves = pending[np.isinf(scores[pending, -1])], 4 * depth, min(2 * leaves, shard.rows)
        return rows, scores

    def _searcher(self, shard: Shard) -> Any:
        searcher = self._loaded.get(shard) or shards.load_shard(self._folder / shard.name)
        if shard not in self._loaded and shard.bytes <= self._room:
            self._room -= shard.bytes
            self._loaded[shard] = searcher
        return searcher
