"""Read comment files on executors, straight into Parquet parts: no comment passes through the JVM."""

import hashlib
import re
import uuid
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
from danvec.store.files import sha256

# `capture` tells downloads apart and `batch` orders ingests; prepare needs both.
COMMENTS = pa.schema([*(f for f in RECORDS if f.name != "dropped"), ("capture", pa.int64()), ("batch", pa.int32())])
_ROW_GROUP_ROWS = 250_000
_TABLE_PART = re.compile(r"part[-.]\d+(?=.*\.parquet$)")


@dataclass
class Part:
    """A Parquet file that one task wrote, and what became of the task's input."""

    path: Path
    comments: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    refused: dict[Path, str] = field(default_factory=dict)


def fingerprint(path: Path) -> str:
    """A moved or renamed file is known by its content. A Hive folder holds a column, so it counts as content."""
    try:
        return "/".join([sha256(path), *(name for name in path.parts if name.startswith("video_id="))])
    except OSError:
        return f"unreadable {path}"  # reading it will fail too, and say why


def write_part(files: dict[Path, str], folder: Path, batch: int, settings: ReadSettings) -> Part:
    """`files` maps paths to fingerprints. The name is unique, so a retried task never meets its predecessor's file."""
    part = Part(folder / f"{uuid.uuid4().hex}.parquet")
    started: set[Path] = set()
    with pq.ParquetWriter(part.path, COMMENTS, compression="zstd") as writer:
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
        part = write_part({path: files[path] for path in files if path not in refused}, folder, batch, settings)
        part.refused |= refused
    return part


def _scan(
    files: dict[Path, str], settings: ReadSettings, started: set[Path], refused: dict[Path, str]
) -> Iterator[tuple[formats.Piece, int]]:
    for path, content in files.items():
        capture = _capture(path, content)
        try:
            for records in formats.scan(path, settings):
                started.add(path)
                yield records, capture
        except (RefusedFile, OSError) as reason:
            refused[path] = str(reason)


def _capture(path: Path, content: str) -> int:
    """Each file is one capture, but the parts of one table share theirs: a crowd may be spread over them."""
    name = str(path.parent / _TABLE_PART.sub("", path.name)) if _TABLE_PART.match(path.name) else content
    return int.from_bytes(hashlib.sha256(name.encode(errors="surrogateescape")).digest()[:8], signed=True)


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
