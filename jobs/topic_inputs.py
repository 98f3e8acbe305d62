"""Check the user's tables, and copy the columns that matter into Parquet files of strings for Spark.

Parquet is copied a batch at a time, so it may be larger than memory. Arrow reads types that Spark refuses, and it
names a fault before a JVM is started.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from danvec.conf.errors import DanvecError
from danvec.conf.reading import ReadSettings
from danvec.formats.user_table import read_user_table

_SPELLINGS = {
    "video_id": ("video_id", "video", "bvid", "movie_id", "item_id"),
    "user": ("user", "user_id", "user_hash"),
    "visit": ("visit", "visit_id", "session", "session_id"),
    "time": ("time", "timestamp"),
}


@dataclass(frozen=True)
class Layout:
    """The columns of one kind of table. It needs one from each group of `required`."""

    required: Sequence[Sequence[str]]
    optional: Sequence[str] = ()
    spellings: Mapping[str, Sequence[str]] = field(default_factory=_SPELLINGS.copy)

    def names(self, column: str) -> Sequence[str]:
        return self.spellings.get(column, [column])

    @property
    def columns(self) -> list[str]:
        return [*(column for group in self.required for column in group), *self.optional]


VIDEOS = Layout([["video_id"], ["title"]], ["tags", "description"])
QUERIES = Layout([["video_id"], ["query"]])
CLICKS = Layout([["video_id"], ["user", "visit"], ["time", "visit"]])
COMMENTS = Layout([["video_id"], ["text"]])


@dataclass(frozen=True)
class Staged:
    source: Path
    path: Path
    rows: int
    types: dict[str, pa.DataType]  # as the user gave them


def stage(source: Path, layout: Layout, target: Path, settings: ReadSettings) -> Staged:
    """The copy has a `row` number, and null for every blank."""
    if not source.exists():
        raise DanvecError(f"{source} does not exist.")
    try:
        table = _open(source, layout, settings)
        found = _find_columns(source, table.schema.names, layout)
        schema = pa.schema([("row", pa.int64()), *((column, pa.string()) for column in found)])
        rows = 0
        with pq.ParquetWriter(target, schema) as writer:
            for batch in _batches(table, list(found.values())):
                strings = [_as_strings(batch[name]) for name in found.values()]
                writer.write_batch(pa.record_batch([np.arange(rows, rows + len(batch)), *strings], schema))
                rows += len(batch)
    except pa.ArrowException as error:
        raise DanvecError(f"{source} cannot be read as a table of text, numbers and times: {error}") from None
    if not rows:
        raise DanvecError(f"{source} has no rows.")
    return Staged(source, target, rows, {column: table.schema.field(name).type for column, name in found.items()})


def _open(source: Path, layout: Layout, settings: ReadSettings) -> ds.Dataset:
    if source.is_dir() or source.suffix.lower() == ".parquet":
        return ds.dataset(source, format="parquet", partitioning="hive")
    known = [name for column in layout.columns for name in layout.names(column)]
    return ds.dataset(read_user_table(source, known, settings))


def _find_columns(source: Path, header: Sequence[str], layout: Layout) -> dict[str, str]:
    given = {name.strip().lower().replace(" ", "_"): name for name in header}
    found = {column: given[name] for column in layout.columns for name in layout.names(column)[::-1] if name in given}
    for group in layout.required:
        if found.keys().isdisjoint(group):
            wanted = " or ".join(layout.names(column)[0] for column in group)
            raise DanvecError(f"{source} has no column {wanted}. Its columns are: {', '.join(header):.200}")
    return found


def _batches(table: ds.Dataset, columns: list[str]) -> Iterator[pa.RecordBatch]:
    return table.to_batches(columns=list(dict.fromkeys(columns)), batch_size=1 << 16, fragment_readahead=1)


def _as_strings(values: pa.Array) -> pa.Array:
    """A list is joined with commas, as it would be in a CSV file."""
    if isinstance(values, pa.ListArray | pa.LargeListArray):
        lists = values.cast(pa.list_(pa.string()))
        values = pc.binary_join(pa.ListArray.from_arrays(lists.offsets, lists.values.fill_null("")), ",")
    elif pa.types.is_floating(values.type):
        # Whole floats are pandas' gappy integers. Arrow would write a Unix time that has a fraction with an exponent.
        values = pc.if_else(pc.is_nan(values), None, values)
        whole = pc.floor(values)
        keeps_fraction = pc.and_(pc.not_equal(values, whole), pc.less(values, 1e9))
        values = pc.if_else(keeps_fraction, values.cast(pa.string()), whole.cast(pa.int64()).cast(pa.string()))
    strings = pc.utf8_trim_whitespace(values.cast(pa.string()))
    return pc.if_else(pc.equal(strings, ""), None, strings)
