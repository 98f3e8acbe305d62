"""A store: the comments, the releases made from them, and the list of what must stay out of both."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from danvec.conf.errors import DanvecError
from danvec.store.comments import CommentLog
from danvec.store.files import digest
from danvec.store.location import Location
from danvec.store.manifest import Manifest
from danvec.store.record import Conflict, Record
from danvec.store.releases import Releases

_REMOVAL_ATTEMPTS = 20


class Store:
    def __init__(self, location: Location) -> None:
        self.location = location
        self._look_again()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One job at a time adds to a store."""
        with self.location.locked():
            self._look_again()
            released = current.batches if (current := self.releases.readable_current()) else []
            if released != [batch["id"] for batch in self.comments.batches[: len(released)]]:
                raise DanvecError(f"{self.comments.manifest_location} has lost batches. Restore it from a backup.")
            yield

    @cached_property
    def removed(self) -> dict[str, list[str]]:
        """`videos` by id and `texts` by hash. It lies outside every release, so that it outlasts a rollback."""
        return _lists(self._removal_record())

    def remove(self, videos: Iterable[str], texts: Iterable[str]) -> None:
        """Takes no lock: a removal must not wait for a training run."""
        added = {"videos": set(videos), "texts": set(texts)}
        for _ in range(_REMOVAL_ATTEMPTS):
            record = self._removal_record()
            with suppress(Conflict):
                record.replace({kind: sorted(added[kind].union(listed)) for kind, listed in _lists(record).items()})
                self.removed = _lists(record)
                return
        raise DanvecError(f"Other jobs keep changing the removal list of {self.location}. Run this again.")

    def input_id(self) -> str:
        """Changes whenever a model trained on this store would see other comments."""
        if not self.comments.batches:
            raise DanvecError(f"{self.location} holds no comments. Run `danvec ingest` first.")
        return digest([[batch["id"] for batch in self.comments.batches], self.removed])

    def is_indexed(self) -> bool:
        """Whether a reindex would find nothing to add or remove."""
        current = self.releases.current()
        complete = len(current.batches) == len(self.comments.batches) and not self.has_unpurged(current)
        return complete or self.releases.pointer.value.get("unchanged_by") == self.input_id()

    def has_unpurged(self, release: Manifest) -> bool:
        """Whether the removal list has changed since the release was made."""
        return release.removals != digest(self.removed)

    def note_unchanged(self) -> None:
        """The batches that the current release lacks hold only comments that it has."""
        self.releases.pointer.replace(self.releases.pointer.value | {"unchanged_by": self.input_id()})

    def _look_again(self) -> None:
        self.comments, self.releases = CommentLog(self.location / "comments"), Releases(self.location)

    def _removal_record(self) -> Record:
        return Record(self.releases.folder / "removed.json")


def _lists(record: Record) -> dict[str, list[str]]:
    return {kind: record.value.get(kind, []) for kind in ("videos", "texts")}
