"""Small operations on files that the comment log, releases and the work folder share."""

import fcntl
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from danvec.conf.errors import DanvecError

FORMAT_VERSION = 1


def local_folder(location: str | os.PathLike[str]) -> Path:
    location = os.fspath(location).removeprefix("file://")
    if "://" in location:
        raise DanvecError(f"{location} is not a local folder, and only local or mounted folders are supported.")
    folder = Path(location).expanduser().resolve()
    if folder.exists() and not folder.is_dir():
        raise DanvecError(f"{location} is a file, not a folder.")
    return folder


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """A file to write in place of `path`, which is then whole or as it was, even after a crash."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex}")
    try:
        yield draft
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_record(path: Path, record: dict[str, Any]) -> None:
    with drafted(path) as draft:
        draft.write_text(json.dumps({"format_version": FORMAT_VERSION, **record}, indent=1))


def read_record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        version = record.pop("format_version")
    except (ValueError, KeyError) as error:
        raise DanvecError(f"{path} is damaged or was not written by danvec: {error}") from None
    if version > FORMAT_VERSION:
        raise DanvecError(f"{path} has format {version}, and this danvec reads up to {FORMAT_VERSION}: upgrade it.")
    return record


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def copy_durably(source: Path, target: Path) -> dict[str, Any]:
    """Copy a file through to the disk, and describe the copy for a manifest."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    with target.open("rb") as file:
        os.fsync(file.fileno())
    return {"bytes": target.stat().st_size, "sha256": sha256(target)}


def require_whole(path: Path, description: dict[str, Any]) -> None:
    """Catch a lost or cut file by its size, which costs nothing at start-up."""
    if not path.is_file() or path.stat().st_size != description["bytes"]:
        raise DanvecError(f"{path} is missing or damaged: its manifest expects {description['bytes']:,} bytes.")


def require_space(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise DanvecError(f"{folder} has {free / 1e9:.1f} GB free, and this step needs {needed / 1e9:.1f} GB.")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder for one writer. The system lets go when the process dies, so no lock goes stale."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise DanvecError(f"Another danvec job is writing to {folder}. Try again when it has finished.") from None
        yield
