"""Expand the files, folders and globs that a user names."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from danvec.conf.errors import DanvecError
from danvec.jobs.context import Run
from danvec.store.releases import Releases

# What Spark, Hadoop and desktops leave beside the data.
_LITTER = {"_SUCCESS", "_temporary", "_metadata", "_common_metadata", "__MACOSX", "Thumbs.db", "desktop.ini"}


def find_files(run: Run) -> list[Path]:
    # The store may lie inside the input folder, and is no input.
    own = {run.work_folder, Releases(run.store).folder}
    if (run.comments.folder / ".lock").exists():
        own.add(run.comments.folder)
    files: set[Path] = set()
    for given in run.inputs:
        found = [file for path in _matches(given) for file in _walk(path, own)]
        if not found:
            raise DanvecError(f"No files found at {given}.")
        files.update(found)
    return sorted(files)


def _matches(given: str) -> list[Path]:
    if "://" in given:
        raise DanvecError(f"{given} is not a local path, and only local or mounted input is supported.")
    # A name such as "[1080p] ep1.xml" is a file before it is a pattern.
    literal = Path(given).expanduser()
    if given and literal.exists():
        return [Path(os.path.abspath(literal))]  # noqa: PTH100 - a link's own name can hold the video id
    matches = (Path(os.path.abspath(match)) for match in glob.glob(given, recursive=True))  # noqa: PTH100, PTH207
    return [path for path in matches if path.name not in _LITTER]


def _walk(path: Path, seen: set[Path]) -> Iterator[Path]:
    """Follows links, but never into a folder that it is already in."""
    if path.is_file():
        yield path
    elif path.is_dir() and (real := path.resolve()) not in seen:
        for child in path.iterdir():
            if not child.name.startswith(".") and child.name not in _LITTER:
                yield from _walk(child, seen | {real})
