"""Parquet with the columns of `RECORDS`. The video id may be a Hive folder, `video_id=...`, instead."""

from collections.abc import Iterator
from urllib.parse import unquote

import pyarrow as pa

from danvec.formats.columns import BATCH_ROWS, Columns, Record, numbers, strings
from danvec.formats.identity import unrounded
from danvec.formats.schema import RefusedFile
from danvec.formats.source import Source, check_unpacked

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def recognises(source: Source) -> bool:
    return source.head.startswith(b"PAR1")


def read(source: Source) -> Iterator[Columns]:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(source.binary(), pre_buffer=False)
    present = [name for name in Record._fields if name in file.schema_arrow.names]
    partition = _partition(source)
    if missing := [name for name in ("video_id", "offset_s", "text") if name not in [*present, *partition]]:
        raise RefusedFile(f"no column {' or '.join(missing)} among: {', '.join(file.schema_arrow.names):.200}")
    largest = max((file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups)), default=0)
    check_unpacked(largest, source.size, source.settings)
    for batch in file.iter_batches(BATCH_ROWS, columns=present, use_threads=False):
        constants = {name: [value] * len(batch) for name, value in partition.items()}
        yield constants | {name: _plain(name, batch[name]) for name in present}


def _partition(source: Source) -> dict[str, str | None]:
    for folder in source.path.parent.resolve().parts[::-1]:
        if folder.startswith("video_id="):
            value = unquote(folder.removeprefix("video_id="))
            return {"video_id": None if value == "__HIVE_DEFAULT_PARTITION__" else value}
    return {}


def _plain(name: str, column: pa.Array) -> object:
    """A column in a form that casts to its type in `RECORDS`."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_nested(column.type):
        raise RefusedFile(f"column {name} holds {column.type}, not plain values")
    if name in ("offset_s", "sent_at") and hasattr(column.type, "unit"):
        ticks = column.view(pa.int32() if column.type.bit_width == 32 else pa.int64())
        return numbers(ticks) / _PER_SECOND[column.type.unit]
    if name == "sent_at" and pa.types.is_date(column.type):
        return _plain(name, column.cast(pa.timestamp("s")))
    return unrounded(strings(column)) if name == "comment_id" else column
