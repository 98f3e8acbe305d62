"""Bring a release to this machine, and keep it from being deleted while it is in use."""

import fcntl
import weakref
from dataclasses import asdict
from pathlib import Path

from danvec.store.files import inside, read_record, write_record
from danvec.store.local import LocalLocation, exclusively
from danvec.store.location import cache_folder
from danvec.store.manifest import Manifest
from danvec.store.releases import Releases
from danvec.store.transfers import Spread, fetch, in_threads


class OpenRelease:
    """`folder` holds checked copies of the `parts`, for as long as this object lives.

    A local store is read in place. Any other is copied to a cache, which drops the releases that nobody has open.
    """

    def __init__(
        self,
        releases: Releases,
        manifest: Manifest,
        parts: list[str],
        cache: Path | None = None,
        spread: Spread = in_threads,
    ) -> None:
        self.manifest = manifest
        files = manifest.files_of(parts)
        if isinstance(releases.folder, LocalLocation):
            self._pin(releases.folder.path)
            self.folder = fetch(releases.parts, files, spread)
            return
        root = cache or cache_folder(releases.folder)
        with exclusively(root / ".lock"):
            if not (copy := inside(root, manifest.id) / "manifest.json").exists():
                write_record(copy, asdict(manifest))
            self._pin(root)
            _prune(root)
            self.folder = fetch(releases.parts, files, spread, root / "parts")

    def _pin(self, root: Path) -> None:
        file = (root / self.manifest.id / "manifest.json").open("rb")
        weakref.finalize(self, file.close)
        fcntl.flock(file, fcntl.LOCK_SH)


def is_open(release: Path) -> bool:
    """Whether any process has an `OpenRelease` of this folder."""
    if not (release / "manifest.json").exists():
        return False
    with exclusively(release / "manifest.json", wait=False) as held:
        return not held


def _prune(cache: Path) -> None:
    needed: set[str] = set()
    for path in list(cache.glob("*/manifest.json")):
        if is_open(path.parent):
            needed.update(Manifest(**read_record(path)).parts)
        else:
            LocalLocation(path.parent).delete()
    for part in [*cache.glob("parts/*"), *cache.glob("parts/*/.draft-*")]:
        if part.name not in needed:
            LocalLocation(part).delete()
