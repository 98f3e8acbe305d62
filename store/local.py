"""A location on a local or mounted file system."""

import fcntl
import hashlib
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from danvec.conf.errors import DanvecError
from danvec.store.files import drafted
from danvec.store.location import Busy, Entry, Location


@dataclass(frozen=True)
class LocalLocation(Location):
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def __truediv__(self, name: str) -> Self:
        return type(self)(self.path / name)

    @property
    def spark_url(self) -> str:
        return f"file://{self.path}"

    def read(self) -> tuple[bytes, str] | None:
        try:
            data = self.path.read_bytes()
        except FileNotFoundError:
            return None
        return data, _tag(data)

    def write(self, data: bytes) -> None:
        with drafted(self.path) as draft:
            draft.write_bytes(data)

    def swap(self, data: bytes, tag: str | None) -> str | None:
        with exclusively(self.path.parent / ".swap"):
            found = self.read()
            if (found and found[1]) != tag:
                return None
            self.write(data)
        return _tag(data)

    def upload(self, source: Path) -> None:
        with drafted(self.path) as draft:
            shutil.copyfile(source, draft)

    def download(self, target: Path) -> None:
        shutil.copyfile(self.path, target)

    def walk(self) -> Iterator[Entry]:
        if self.path.is_file():
            yield Entry("", self.path.stat().st_size)
        for path in sorted(self.path.rglob("*")):
            if path.is_file():
                yield Entry(str(path.relative_to(self.path)), path.stat().st_size)

    def delete(self) -> None:
        if self.path.is_dir():
            shutil.rmtree(self.path)
        self.path.unlink(missing_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with exclusively(self.path / ".lock", wait=False) as held:
            if not held:
                raise Busy(self)
            yield

    def opened(self) -> AbstractContextManager[Path]:
        return nullcontext(self.path)

    def fetched(self, *names: str) -> Path:
        return self.path

    def staged(self) -> AbstractContextManager[Path]:
        self.path.mkdir(parents=True, exist_ok=True)
        return nullcontext(self.path)

    def require_space(self, needed: int) -> None:
        free = shutil.disk_usage(next(path for path in (self.path, *self.path.parents) if path.exists())).free
        if free < needed:
            raise DanvecError(f"{self} has {free / 1e6:,.0f} MB free, and this step needs {needed / 1e6:,.0f} MB.")


@contextmanager
def exclusively(path: Path, wait: bool = True) -> Iterator[bool]:
    """Lock a file, and say whether that worked. The system lets go when the process dies, so no lock goes stale."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            held = True
        except BlockingIOError:
            held = False
        yield held


def _tag(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
