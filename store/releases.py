"""Immutable releases, and the pointer that names the current one."""

import shutil
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from danvec.conf.errors import DanvecError
from danvec.store.files import copy_durably, read_record, require_space, require_whole, write_record


@dataclass(frozen=True)
class Release:
    folder: Path
    manifest: dict[str, Any]


class Releases:
    def __init__(self, store: Path) -> None:
        self.store = store
        self.folder = store / "releases"
        self._pointer = self.folder / "current.json"

    def current(self) -> Release:
        if not self._pointer.exists():
            raise DanvecError(f"{self.store} holds no release. Make one with `danvec run INPUT --store {self.store}`.")
        folder = self.folder / read_record(self._pointer)["release"]
        manifest = read_record(folder / "manifest.json")
        for name, description in manifest["files"].items():
            require_whole(folder / name, description)
        return Release(folder, manifest)

    def whole_current(self) -> Release | None:
        """None if there is no release, or if it is damaged and a new one should take its place."""
        try:
            return self.current()
        except (DanvecError, FileNotFoundError):
            return None

    def publish(self, files: dict[str, Path], details: dict[str, Any]) -> Release:
        """Files first, then the manifest, then the pointer: readers see the old release or the whole new one."""
        require_space(self.folder, sum(path.stat().st_size for path in files.values()))
        folder = self.folder / f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:6]}"
        try:
            copies = {name: copy_durably(path, folder / name) for name, path in files.items()}
            write_record(folder / "manifest.json", {**details, "files": copies})
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        write_record(self._pointer, {"release": folder.name})
        return self.current()
