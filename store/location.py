"""A file or folder that may be on a file system or in S3. It can be sent to an executor."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from danvec.conf.errors import DanvecError
from danvec.conf.settings import StoreSettings
from danvec.store.files import digest, parse_record, record_bytes


@dataclass(frozen=True)
class Entry:
    name: str  # below the location that was listed; empty for that location itself
    bytes: int
    tag: str = ""  # S3's ETag


class Busy(DanvecError):
    def __str__(self) -> str:
        return f"Another danvec job is writing to {self.args[0]}. Try again when it has finished."


class Location(ABC):
    @abstractmethod
    def __truediv__(self, name: str) -> Self: ...

    @property
    @abstractmethod
    def spark_url(self) -> str: ...

    @abstractmethod
    def read(self) -> tuple[bytes, str] | None:
        """A small file's content and a tag for `swap`, or None if there is no such file."""

    @abstractmethod
    def write(self, data: bytes) -> None:
        """The file is whole or as it was, even after a crash."""

    @abstractmethod
    def swap(self, data: bytes, tag: str | None) -> str | None:
        """Write only if the file still has this tag, or with None is still absent. Returns the new tag if it did."""

    @abstractmethod
    def upload(self, source: Path) -> None: ...

    @abstractmethod
    def download(self, target: Path) -> None: ...

    @abstractmethod
    def walk(self) -> Iterator[Entry]:
        """This file, or every file in this folder."""

    @abstractmethod
    def delete(self) -> None:
        """With all that it holds."""

    @abstractmethod
    def locked(self) -> AbstractContextManager[None]:
        """Hold this folder for one writer. A writer that dies does not block the next."""

    @abstractmethod
    def opened(self) -> AbstractContextManager[Path]:
        """This file or folder on the local disk, to read once."""

    @abstractmethod
    def fetched(self, *names: str) -> Path:
        """Like `opened`, but kept for the life of the process. With `names`, the folder may hold only those."""

    @abstractmethod
    def staged(self) -> AbstractContextManager[Path]:
        """A local folder. What is written there is in this folder once the block ends."""

    def require_space(self, needed: int) -> None:  # noqa: B027 - only a disk can be full
        """Refuse before a long job would run out of room."""

    def abandon_uploads(self) -> None:  # noqa: B027 - only S3 keeps unfinished uploads out of sight
        """Free what killed writers left in this folder and `walk` cannot show."""

    def read_record(self) -> dict[str, Any] | None:
        found = self.read()
        return parse_record(found[0], self) if found else None

    def write_record(self, record: dict[str, Any]) -> None:
        self.write(record_bytes(record))


def locate(given: str | os.PathLike[str], settings: StoreSettings | None = None) -> Location:
    """A folder's path, or an `s3://` or `s3a://` URL. Messages leave a bad URL out, since it may hold a secret."""
    from danvec.store.local import LocalLocation

    text = os.fspath(given).removeprefix("file://")
    scheme, is_url, rest = text.partition("://")
    if not is_url:
        folder = Path(text).expanduser().resolve()
        if not text or folder.is_file():
            raise DanvecError(f"{text!r} is not a folder.")
        return LocalLocation(folder)
    if scheme not in ("s3", "s3a"):
        raise DanvecError(f"{scheme}:// is not supported: give a local path, or an s3:// URL.")
    bucket, _, key = rest.partition("/")
    if not re.fullmatch(r"[\w.-]+", bucket, re.ASCII):
        raise DanvecError("An S3 URL reads s3://BUCKET/PREFIX. Keys come from the AWS credential chain, never the URL.")
    from danvec.store.s3 import S3Location

    return S3Location(bucket, key.strip("/"), settings or StoreSettings())


def local_folder(given: str | os.PathLike[str]) -> Path:
    if "://" in os.fspath(given).removeprefix("file://"):
        raise DanvecError("This command needs a local or mounted folder there, not a URL.")
    return locate(given).fetched()


def cache_root() -> Path:
    return Path(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache", "danvec")


def cache_folder(location: Location) -> Path:
    """This user's folder for copies of what is at `location`."""
    cache_root().mkdir(mode=0o700, parents=True, exist_ok=True)
    return cache_root() / digest(str(location))
