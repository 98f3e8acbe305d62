"""Read comment files on executors, straight into Parquet parts: no comment passes through the JVM."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from danvec import formats
from danvec.conf.reading import ReadSettings
from danvec.formats.schema import RECORDS, RefusedFile
from danvec.store.files import scratch, unique_name
from danvec.store.input_file import InputFile
from danvec.store.location import Location
from danvec.store.transfers import Files, put

# `capture` tells downloads apart and `batch` orders ingests; prepare needs both.
COMMENTS = pa.schema([*(f for f in RECORDS if f.name != "dropped"), ("capture", pa.int64()), ("batch", pa.int32())])
_ROW_GROUP_ROWS = 250_000
_REPETITIVE = ["video_id", "mode", "capture", "batch"]  # a dictionary makes any other column larger


@dataclass
class Part:
    """A Parquet file that one task wrote, and what became of the task's input."""

    files: Files = field(default_factory=dict)  # empty if there were no comments
    comments: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    refused: dict[InputFile, str] = field(default_factory=dict)


def ingest_files(files: dict[InputFile, int], folder: Location, batch: int, settings: ReadSettings) -> Part:
    """`files` come with their captures."""
    with scratch() as local:
        path = Path(local, unique_name("part", ".parquet"))
        part = _write(files, path, batch, settings)
        if part.comments:
            part.files[path.name] = put(path, folder / path.name)
    return part


def _write(files: dict[InputFile, int], path: Path, batch: int, settings: ReadSettings) -> Part:
    part = Part()
    started: set[InputFile] = set()
    with pq.ParquetWriter(path, COMMENTS, compression="zstd", use_dictionary=_REPETITIVE) as writer:
        for records, captures in _row_groups(_scan(files, settings, started, part.refused), settings):
            reasons = records["dropped"]
            part.dropped.update(
                {row["values"]: row["counts"] for row in reasons.drop_null().value_counts().to_pylist()}
            )
            columns = [*records.drop_columns("dropped").columns, captures, np.full(len(records), batch, np.int32)]
            comments = pa.table(columns, schema=COMMENTS).filter(reasons.is_null())
            writer.write_table(comments)
            part.comments += len(comments)
    if started & part.refused.keys():
        # A file was refused after some of its rows were written. That is rare enough to start again without it.
        refused = part.refused
        part = _write({file: files[file] for file in files if file not in refused}, path, batch, settings)
        part.refused |= refused
    return part


def _scan(
    files: dict[InputFile, int], settings: ReadSettings, started: set[InputFile], refused: dict[InputFile, str]
) -> Iterator[tuple[formats.Piece, int]]:
    for file, capture in files.items():
        with file.opened() as path:
            try:
                for records in formats.scan(path, settings, file.name):
                    started.add(file)
                    yield records, capture
            except RefusedFile as reason:
                refused[file] = str(reason)


def _row_groups(
    pieces: Iterator[tuple[formats.Piece, int]], settings: ReadSettings
) -> Iterator[tuple[pa.Table, np.ndarray]]:
    """Gather the pieces of many small files, so that the cost of each Arrow call is shared among them."""
    while True:
        group, captures, rows = [], [], 0
        for records, capture in pieces:
            group.append(records)
            captures.append(capture)
            if (rows := rows + len(records)) >= _ROW_GROUP_ROWS:
                break
        if not group:
            return
        table = pa.Table.from_batches(formats.to_records(group, settings), RECORDS)
        yield table, np.repeat(captures, [len(records) for records in group])
