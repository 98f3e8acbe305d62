"""Expand the files, folders, globs and S3 URLs that a user names."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from danvec.conf.errors import DanvecError
from danvec.jobs.context import Run
from danvec.store.input_file import InputFile
from danvec.store.local import LocalLocation
from danvec.store.location import locate

# What Spark, Hadoop and desktops leave beside the data.
_LITTER = {"_SUCCESS", "_temporary", "_metadata", "_common_metadata", "__MACOSX", "Thumbs.db", "desktop.ini"}


def require_files(run: Run) -> None:
    for given in run.inputs:
        if next(_files(given, run), None) is None:
            raise DanvecError(f"No files found at {given}.")


def find_files(run: Run) -> list[InputFile]:
    return sorted({file for given in run.inputs for file in _files(given, run)}, key=lambda file: file.name)


def _files(given: str, run: Run) -> Iterator[InputFile]:
    # The store may lie inside the input folder, and is no input.
    comments = run.store.comments
    own = set(
        map(
            str,
            [run.work.root, run.store.releases.folder, comments.folder, comments.manifest_location, comments.stamps],
        )
    )
    given = given.removeprefix("file://")
    if "://" in given:
        return _in_s3(given, run, own)
    files = (file for path in _matches(given) for file in _walk(path, own))
    return (InputFile(LocalLocation(file), file.stat().st_size) for file in files)


def _matches(given: str) -> list[Path]:
    # A name such as "[1080p] ep1.xml" is a file before it is a pattern.
    literal = Path(given).expanduser()
    if given and literal.exists():
        return [Path(os.path.abspath(literal))]  # noqa: PTH100 - a link's own name can hold the video id
    matches = (Path(os.path.abspath(match)) for match in glob.glob(given, recursive=True))  # noqa: PTH100, PTH207
    return [path for path in matches if path.name not in _LITTER]


def _walk(path: Path, seen: set[str]) -> Iterator[Path]:
    """Follows links, but never into a folder that it is already in."""
    if (real := str(path.resolve())) in seen:
        return
    if path.is_file():
        yield path
    elif path.is_dir():
        for child in path.iterdir():
            if not _is_litter(child.name):
                yield from _walk(child, seen | {real})


def _in_s3(url: str, run: Run, own: set[str]) -> Iterator[InputFile]:
    folder, pattern = locate(url, run.settings.store), []
    if (wild := re.search(r"/[^/]*[*?\[]", url)) and next(folder.walk(), None) is None:
        folder, pattern = locate(url[: wild.start()], run.settings.store), url[wild.start() :].strip("/").split("/")
    own_prefixes = tuple(f"{place}/" for place in own)
    for entry in folder.walk():
        file, names = folder / entry.name, entry.name.split("/")
        if _fits(names, pattern) and not any(map(_is_litter, names)) and not f"{file}/".startswith(own_prefixes):
            yield InputFile(file, entry.bytes, entry.tag)


def _fits(names: Sequence[str], pattern: Sequence[str]) -> bool:
    """As with a local glob, a folder that fits brings all that it holds."""
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(_fits(names[skipped:], pattern[1:]) for skipped in range(len(names) + 1))
    return bool(names) and fnmatchcase(names[0], pattern[0]) and _fits(names[1:], pattern[1:])


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name in _LITTER
