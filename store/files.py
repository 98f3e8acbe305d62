"""Small operations on local files, and the JSON records that carry a format version."""

import hashlib
import json
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from danvec.conf.errors import DanvecError

FORMAT_VERSION = 1


class BadRecord(DanvecError):
    """A file that should hold a record cannot be parsed."""


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """A file to write in place of `path`, which is then whole or as it was, even after a crash."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex}")
    try:
        yield draft
        _flush(draft)
        draft.replace(path)
        _flush(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def scratch() -> tempfile.TemporaryDirectory[str]:
    """On an executor it lies in Spark's own folder, which is cleared even if the task is killed."""
    return tempfile.TemporaryDirectory(prefix="danvec-", dir=os.getenv("SPARK_LOCAL_DIRS", "").split(",")[0] or None)


def inside(folder: Path, name: str) -> Path:
    """The place for a file that a store has named. Such a name must not lead out of the folder."""
    if name.startswith("/") or ".." in name.split("/"):
        raise DanvecError(f"{name} cannot be the name of a store's file.")
    return folder / name


def unique_name(kind: str, suffix: str = "") -> str:
    """With such names a retried task never meets its predecessor's files, and a cached file is never stale."""
    return f"{kind}-{uuid.uuid4().hex[:16]}{suffix}"


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(value: Any) -> str:
    """A short name for any JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def record_bytes(record: dict[str, Any]) -> bytes:
    return json.dumps({"format_version": FORMAT_VERSION, **record}, indent=1).encode()


def parse_record(data: bytes, place: object) -> dict[str, Any]:
    try:
        record = json.loads(data)
        version = record.pop("format_version")
        newer = version > FORMAT_VERSION
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise BadRecord(f"{place} is damaged or was not written by danvec: {error}") from None
    if newer:
        raise DanvecError(f"{place} has format {version}, and this danvec reads up to {FORMAT_VERSION}: upgrade it.")
    return record


def write_record(path: Path, record: dict[str, Any]) -> None:
    with drafted(path) as draft:
        draft.write_bytes(record_bytes(record))


def read_record(path: Path) -> dict[str, Any]:
    return parse_record(path.read_bytes(), path)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
