"""Move a store's files, and check each against its description in a manifest."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

from danvec.conf.errors import DanvecError
from danvec.store.files import drafted, inside, sha256
from danvec.store.local import LocalLocation
from danvec.store.location import Location


class Description(TypedDict):
    bytes: int
    sha256: str
    modified: int  # a local copy is given this time once it is checked, and any later write changes it


Files: TypeAlias = dict[str, Description]
# Runs a function on each item. Jobs pass one that uses Spark, so that no file goes through the driver.
Spread: TypeAlias = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]


class Damaged(DanvecError):
    def __init__(self, file: object) -> None:
        super().__init__(file)

    def __str__(self) -> str:
        return f"{self.args[0]} is missing or damaged: it does not match its manifest."


def in_threads(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(function, items))


def put(source: Path, target: Location) -> Description:
    status = source.stat()
    # Two seconds back, so that a write in this very second shows too.
    description = Description(bytes=status.st_size, sha256=sha256(source), modified=int(status.st_mtime) - 2)
    target.upload(source)
    if isinstance(target, LocalLocation):
        _mark_checked(target.path, description)
    return description


def fetch(folder: Location, files: Files, spread: Spread = in_threads, cache: Path | None = None) -> Path:
    """A local folder that holds checked copies of the files: `folder` itself if it is local, else the cache."""
    local = folder.path if isinstance(folder, LocalLocation) else cache
    assert local is not None
    if unchecked := [item for item in files.items() if not _is_checked(local / item[0], item[1])]:
        if not isinstance(folder, LocalLocation):
            require_present(folder, dict(unchecked))
            LocalLocation(local).require_space(sum(description["bytes"] for _, description in unchecked))
        spread(partial(_fetch_one, folder, local), unchecked)
    return local


def require_present(folder: Location, files: Files) -> None:
    """Catch a lost or cut file without reading it."""
    sizes = {entry.name: entry.bytes for entry in folder.walk()}
    for name, description in files.items():
        if sizes.get(name) != description["bytes"]:
            raise Damaged(folder / name)


def verify(folder: Location, files: Files) -> None:
    """Read every byte in the store itself, whatever a cache or a file's time says."""
    for name, description in files.items():
        with (folder / name).opened() as path:
            if not _matches(path, description):
                raise Damaged(folder / name)


def _fetch_one(folder: Location, local: Path, file: tuple[str, Description]) -> None:
    name, description = file
    path = inside(local, name)
    if not _matches(path, description):
        if isinstance(folder, LocalLocation):
            raise Damaged(folder / name)
        with drafted(path) as draft:
            (folder / name).download(draft)
            if not _matches(draft, description):
                raise Damaged(folder / name)
    _mark_checked(path, description)


def _matches(path: Path, description: Description) -> bool:
    return path.is_file() and path.stat().st_size == description["bytes"] and sha256(path) == description["sha256"]


def _is_checked(path: Path, description: Description) -> bool:
    status = path.stat() if path.is_file() else None
    return status is not None and (status.st_size, status.st_mtime) == (description["bytes"], description["modified"])


def _mark_checked(path: Path, description: Description) -> None:
    with suppress(OSError):  # a reader who may not write checks the file again next time
        os.utime(path, (description["modified"],) * 2)
