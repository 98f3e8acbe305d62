"""Immutable releases, and the pointer that names the current one and remembers the others."""

import time
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import Any

from danvec.conf.errors import DanvecError
from danvec.store.files import BadRecord
from danvec.store.local import LocalLocation
from danvec.store.location import Location
from danvec.store.manifest import Manifest
from danvec.store.record import Record
from danvec.store.transfers import Damaged, Description, Spread, fetch, in_threads, put, require_present, verify


class Releases:
    """The pointer is read once. A change to it fails if another job has moved it since."""

    def __init__(self, store: Location) -> None:
        self._store = store
        self.folder = store / "releases"
        self.parts = self.folder / "parts"

    @cached_property
    def pointer(self) -> Record:
        return Record(self.folder / "current.json")

    @property
    def history(self) -> dict[str, dict[str, Any]]:
        """The kept releases, oldest first: when each was `replaced`, and whether it was `withdrawn` by a rollback."""
        return self.pointer.value.get("history", {})

    @property
    def current_id(self) -> str:
        if not self.history:
            raise DanvecError(
                f"{self._store} holds no release. Make one with `danvec run INPUT --store {self._store}`."
            )
        return self.pointer.value["release"]

    def current(self) -> Manifest:
        return self.manifest(self.current_id)

    def readable_current(self) -> Manifest | None:
        """None if there is no release, or if its manifest is lost and a new one should take its place."""
        with suppress(Damaged):
            return self.current() if self.history else None
        return None

    def is_whole(self, manifest: Manifest) -> bool:
        """The parts that no reindex can make again are read in full."""
        try:
            self.require_whole(manifest)
            verify(self.parts, manifest.files_of([manifest.model, manifest.exhibits]))
        except Damaged:
            return False
        return True

    def require_whole(self, manifest: Manifest) -> None:
        """In S3 this checks sizes only: checksums would cost a download."""
        if isinstance(self.parts, LocalLocation):
            fetch(self.parts, manifest.files)
        else:
            require_present(self.parts, manifest.files)

    def manifest(self, release: str) -> Manifest:
        location = self.folder / release / "manifest.json"
        try:
            return Manifest(**location.read_record() or {})
        except (TypeError, BadRecord):
            raise Damaged(location) from None

    def report(self, release: str) -> Location:
        return self.folder / release / "report.html"

    def publish(self, manifest: Manifest, new: dict[str, Location], report: str, spread: Spread = in_threads) -> None:
        """Parts first, then the manifest, then the pointer: readers see the old release or the whole new one.

        `new` says where the parts are that the store lacks. `manifest.files` describes the rest.
        """
        history = self.history  # read before any upload, so that a `gc` in between makes the last step fail
        found = [(part, source, entry) for part, source in new.items() for entry in source.walk()]
        # Spark leaves markers and checksums beside its tables.
        found = [item for item in found if not item[2].name.startswith(("_", "."))]
        sources = {f"{part}/{entry.name}".rstrip("/"): source / entry.name for part, source, entry in found}
        present = {name.partition("/")[0] for name in [*sources, *manifest.files]}
        if missing := [part for part in manifest.parts if part not in present]:
            raise DanvecError(f"{new.get(missing[0], missing[0])} is missing. Delete the work folder and run again.")
        self.parts.require_space(sum(entry.bytes for *_, entry in found))
        uploaded = dict(zip(sources, spread(partial(_upload, self.parts), list(sources.items())), strict=True))
        manifest = replace(manifest, files=manifest.files_of(manifest.parts) | uploaded)
        self.report(manifest.id).write(report.encode())
        (self.folder / manifest.id / "manifest.json").write_record(asdict(manifest))
        self._point_at(manifest.id, history)

    def before_current(self) -> str:
        """Where a rollback goes by default. It passes over releases that were themselves rolled back."""
        current, names = self.current_id, list(self.history)
        earlier = [name for name in names[: names.index(current)] if not self.history[name]["withdrawn"]]
        if not earlier:
            raise DanvecError(f"{self._store} keeps no release from before {current}.")
        return earlier[-1]

    def roll_back(self, release: str) -> None:
        """All that was published after it counts as withdrawn."""
        names = list(self.history)
        later = {name: self.history[name] | {"withdrawn": True} for name in names[names.index(release) + 1 :]}
        self._point_at(release, self.history | later)

    def _point_at(self, release: str, history: dict[str, dict[str, Any]]) -> None:
        left = {self.current_id: history[self.current_id] | {"replaced": time.time()}} if history else {}
        history = history | left | {release: {"replaced": None, "withdrawn": False}}
        self.pointer.replace({"release": release, "history": history})


def _upload(parts: Location, file: tuple[str, Location]) -> Description:
    name, source = file
    with source.opened() as path:
        return put(path, parts / name)
