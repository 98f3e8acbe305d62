"""A comment file that a user gave to `ingest`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from danvec.store.files import scratch, sha256
from danvec.store.local import LocalLocation
from danvec.store.location import Location


@dataclass(frozen=True)
class InputFile:
    location: Location
    bytes: int
    etag: str = ""

    def __str__(self) -> str:
        return str(self.location)

    @property
    def name(self) -> Path:
        """A video's id can come from its file's path, so an S3 object needs one that is the same on every machine."""
        return Path("/", str(self.location))

    @property
    def stamp(self) -> str | None:
        """Tells that an S3 object is unchanged, without a download."""
        return f"{self.location} {self.etag}" if self.etag else None

    @contextmanager
    def opened(self) -> Iterator[Path]:
        if isinstance(self.location, LocalLocation):
            yield self.location.path
        else:
            with scratch() as folder:
                self.location.download(Path(folder, "input"))
                yield Path(folder, "input")

    def fingerprint(self) -> str:
        """A moved or renamed file is known by its content. A Hive folder holds a column, so it counts as content."""
        with self.opened() as path:
            try:
                return "/".join([sha256(path), *(name for name in self.name.parts if name.startswith("video_id="))])
            except OSError:
                return f"unreadable {self}"  # reading it will fail too, and say why
