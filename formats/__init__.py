"""Read comment files of any known format, recognised by content, into Arrow batches."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import pyarrow as pa

from danvec.conf.reading import ReadSettings
from danvec.formats import (
    ass,
    bilibili_protobuf,
    bilibili_xml,
    delimited,
    json_comments,
    niconico,
    parquet,
    unknown,
    xlsx,
)
from danvec.formats.cleaning import clean
from danvec.formats.columns import Columns
from danvec.formats.packed import Packed, Piece, to_records
from danvec.formats.schema import RECORDS, RefusedFile, refusing_damage
from danvec.formats.source import HEAD_BYTES, Source, open_source

__all__ = ["RECORDS", "Piece", "RefusedFile", "read", "scan", "to_records"]


class Format(Protocol):
    """What a format's module defines."""

    def recognises(self, source: Source) -> bool: ...

    def read(self, source: Source) -> Iterator[Columns | Packed]: ...


# The first to recognise a file reads it, so the surest signatures come first.
FORMATS: list[Format] = [
    parquet,
    xlsx,
    bilibili_protobuf,
    bilibili_xml,
    niconico,
    ass,
    json_comments,
    delimited,
]


def read(path: Path, settings: ReadSettings) -> Iterator[pa.RecordBatch]:
    """Yield one row of `RECORDS` for each comment record, usable or not, in file order.

    Raises `RefusedFile`, possibly after some batches, and nothing else.
    """
    return to_records(scan(path, settings), settings)


def scan(path: Path, settings: ReadSettings, origin: Path | None = None) -> Iterator[Piece]:
    """Like `read`, but a small file's records may stay packed, for `to_records` to finish along with other files'."""
    with refusing_damage(), open_source(path, settings, origin) as source:
        reader = next((candidate for candidate in FORMATS if candidate.recognises(source)), None)
        if reader is None:
            raise RefusedFile(unknown.describe(source))
        for raw in reader.read(source):
            if not isinstance(raw, Packed):
                yield clean(raw, settings)
            else:
                yield from [raw] if len(source.head) < HEAD_BYTES else to_records([raw], settings)
