"""Put a store's files where the executors can read them. The executors do the copying and the checking."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame

from danvec.conf.errors import DanvecError
from danvec.jobs.context import Run
from danvec.jobs.session import is_local, on_executors, read_table, slots, spark
from danvec.store.local import LocalLocation
from danvec.store.location import Location
from danvec.store.manifest import Manifest
from danvec.store.reading import OpenRelease
from danvec.store.transfers import fetch, require_present
from danvec.store.work import Work


def require_shared(work: Work) -> None:
    """Without this, each executor would write its share of a table to a disk of its own."""
    marker = work.marker
    if not is_local(spark().sparkContext.master or "") and set(on_executors(_read, [marker] * slots())) != {
        marker.read()
    }:
        raise DanvecError(f"The executors cannot see {work.root}. Give --work a shared folder or an s3a:// URL.")


def comments_table(run: Run, batches: Sequence[dict[str, Any]]) -> DataFrame:
    folder, files = run.store.comments.folder, run.store.comments.files(batches)
    if cache := _cache(run):
        folder = LocalLocation(fetch(folder, files, on_executors, cache / "comments"))
    else:
        require_present(folder, files)
    return read_table(*(folder / name for name in files))


@contextmanager
def release_parts(run: Run, manifest: Manifest, parts: list[str]) -> Iterator[Location]:
    """A folder that holds these parts."""
    releases = run.store.releases
    if cache := _cache(run):
        release = OpenRelease(releases, manifest, parts, cache / "releases", on_executors)
        yield LocalLocation(release.folder)
    else:
        require_present(releases.parts, manifest.files_of(parts))
        yield releases.parts


def _cache(run: Run) -> Path | None:
    """Where an S3 store's files are copied to. None if the work folder is in S3 too, and they are read in place."""
    places = [place.path for place in (run.work.root, run.store.location) if isinstance(place, LocalLocation)]
    return places[0] / ".cache" if places else None


def _read(location: Location) -> tuple[bytes, str] | None:
    return location.read()
