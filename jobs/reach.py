"""Put a store's files where the executors can read them. The executors do the copying and the checking."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from danvec.conf.errors import DanvecError
from danvec.jobs.context import Run, is_submitted
from danvec.jobs.session import is_local, on_executors, slots, spark_context
from danvec.store.files import unique_name
from danvec.store.local import LocalLocation
from danvec.store.location import Location
from danvec.store.manifest import Manifest
from danvec.store.reading import OpenRelease
from danvec.store.transfers import fetch, require_present


@cache
def require_shared(work: Location) -> None:
    """Without this, each executor would write its share of a table to a disk of its own."""
    if not is_submitted() or is_local(spark_context().master or ""):
        return
    probe = work / unique_name(".probe")
    probe.write(b"")
    seen = on_executors(_exists, [probe] * slots())
    probe.delete()
    if not all(seen):
        raise DanvecError(f"The executors cannot see {work}. Give --work a shared folder or an s3a:// URL.")


def comment_files(run: Run) -> list[Location]:
    folder, files = run.store.comments.folder, run.store.comments.files
    if (copies := _copies(run)) or isinstance(folder, LocalLocation):
        folder = LocalLocation(fetch(folder, files, on_executors, copies and copies / "comments"))
    else:
        require_present(folder, files)
    return [folder / name for name in files]


@contextmanager
def release_parts(run: Run, manifest: Manifest, parts: list[str]) -> Iterator[Location]:
    """A folder that holds these parts."""
    releases = run.store.releases
    if not isinstance(releases.folder, LocalLocation):
        require_present(releases.parts, manifest.files_of(parts))  # a good copy says nothing of the store
    if (copies := _copies(run)) or isinstance(releases.folder, LocalLocation):
        release = OpenRelease(releases, manifest, parts, copies and copies / "releases", on_executors)
        yield LocalLocation(release.folder)
    else:
        yield releases.parts


def _copies(run: Run) -> Path | None:
    """Where an S3 store's files are copied to. None for files that are read in place."""
    if isinstance(run.store.location, LocalLocation) or not isinstance(run.work.root, LocalLocation):
        return None
    require_shared(run.work.root)
    return run.work.root.path / ".cache"


def _exists(location: Location) -> bool:
    return location.read() is not None
