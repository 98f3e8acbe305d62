"""A shard's texts with their counts and sightings. They lie outside ScaNN's files, so they change with no rebuild."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Texts from at least this many videos get shards of their own. They are a few in a hundred, so in one big index
# the one-off variations of a query would crowd them out.
ATTESTED_VIDEOS = 3

TEXTS = pa.schema(
    [
        ("text", pa.string()),
        ("posted", pa.string()),
        ("count", pa.int64()),
        ("videos", pa.int64()),
        ("in_train", pa.bool_()),
        ("seen_at", pa.list_(pa.struct([("video_id", pa.string()), ("offset_s", pa.float64())]))),
    ]
)
# What is left in the row of a text that was removed, or that moved to another shard.
_VACANT = {"text": "", "posted": "", "count": 0, "videos": 0, "in_train": False, "seen_at": []}


@dataclass(frozen=True)
class ShardTable:
    """Row for row with the shard's vectors: a base table, and newer `revisions` of some of its rows."""

    base: pa.RecordBatch
    revisions: pa.RecordBatch
    revised_rows: np.ndarray  # ascending

    @classmethod
    def of(cls, base: pa.RecordBatch) -> Self:
        return cls(base, base.slice(0, 0), np.empty(0, np.int64))

    @classmethod
    def load(cls, base: Path, revisions: Path | None = None) -> Self:
        """The files are mapped: only the rows that are looked at are ever read."""
        if revisions is None:
            return cls.of(_map(base))
        revised = _map(revisions)
        return cls(_map(base), revised.drop_columns("row"), revised["row"].to_numpy())

    def save_base(self, path: Path) -> None:
        _save(self.base, path)

    def save_revisions(self, path: Path) -> None:
        _save(self.revisions.append_column("row", self.revised_rows), path)

    def column(self, name: str) -> np.ndarray:
        values = self.base[name].to_numpy(zero_copy_only=False, writable=True)
        values[self.revised_rows] = self.revisions[name].to_numpy(zero_copy_only=False)
        return values

    def take(self, rows: np.ndarray) -> pa.RecordBatch:
        found = self.base.take(rows)
        if not len(self.revised_rows):
            return found
        places = np.searchsorted(self.revised_rows, rows).clip(max=len(self.revised_rows) - 1)
        is_revised = self.revised_rows[places] == rows
        both = pa.concat_batches([found, self.revisions.take(places)])
        return both.take(np.arange(len(rows)) + is_revised * len(rows))

    def occupied(self) -> pa.RecordBatch:
        counts = self.column("count")
        return self.base if counts.all() and not len(self.revisions) else self.take(np.flatnonzero(counts))

    def matching(self, pattern: str) -> pa.RecordBatch:
        found = self.take(pc.indices_nonzero(pc.match_substring_regex(self.base["text"], pattern)).to_numpy())
        return found.filter(pc.greater(found["count"], 0))

    def folded(self) -> Self:
        """The same rows with no revisions, and so with no trace of what was removed."""
        return self.of(self.take(np.arange(len(self.base))))

    def revised(self, texts: pa.RecordBatch, attested: bool) -> tuple[Self, pa.RecordBatch]:
        """Take the news of this shard's texts from `texts`. Also returns those of them that stay.

        A text leaves if its count is now 0, or if it has become attested or ceased to be.
        """
        places = pc.index_in(self.base["text"], texts["text"]).fill_null(-1).to_numpy()
        rows = np.flatnonzero((places >= 0) & (self.column("count") > 0))
        news = texts.take(places[rows])
        stays = (news["count"].to_numpy() > 0) & ((news["videos"].to_numpy() >= ATTESTED_VIDEOS) == attested)
        staying = news.filter(stays)
        vacant = pa.RecordBatch.from_pylist([_VACANT], TEXTS)
        news = pa.concat_batches([news, vacant]).take(np.where(stays, np.arange(len(news)), len(news)))
        differs = np.array([a != b for a, b in zip(news.to_pylist(), self.take(rows).to_pylist(), strict=True)], bool)
        # Of two revisions of one row, `unique` finds the first, which is the newer.
        revised_rows, newest = np.unique(np.concatenate([rows[differs], self.revised_rows]), return_index=True)
        revisions = pa.concat_batches([news.filter(differs), self.revisions]).take(newest)
        return (type(self)(self.base, revisions, revised_rows) if differs.any() else self), staying


def as_batch(texts: pa.Table) -> pa.RecordBatch:
    batches = texts.select(TEXTS.names).cast(TEXTS).to_batches()
    return pa.concat_batches(batches) if batches else pa.RecordBatch.from_pylist([], TEXTS)


def _map(path: Path) -> pa.RecordBatch:
    return pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)


def _save(batch: pa.RecordBatch, path: Path) -> None:
    with pa.ipc.new_file(str(path), batch.schema) as writer:
        writer.write_batch(batch)
