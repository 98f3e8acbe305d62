"""The store's source of truth: immutable batches of comments, committed through one manifest."""

import uuid
from dataclasses import asdict
from pathlib import Path
from typing import Any

from danvec.store.account import Account
from danvec.store.files import copy_durably, read_record, require_space, require_whole, write_record


class CommentLog:
    """Holds sender ids, which is why it sits under its own prefix, apart from the releases."""

    def __init__(self, store: Path) -> None:
        self.folder = store / "comments"
        self._manifest = self.folder / "manifest.json"

    def batches(self) -> list[dict[str, Any]]:
        """Oldest first."""
        return read_record(self._manifest)["batches"] if self._manifest.exists() else []

    def known_files(self) -> set[str]:
        """The SHA-256 of every input file that is already loaded."""
        return {digest for batch in self.batches() for digest in batch["sources"]}

    def parts(self) -> list[Path]:
        parts = {self.folder / name: part for batch in self.batches() for name, part in batch["parts"].items()}
        for path, part in parts.items():
            require_whole(path, part)
        return list(parts)

    def append(self, parts: list[Path], sources: dict[str, str], account: Account) -> None:
        """Commit Parquet `parts` read from `sources` (SHA-256 to path). The caller holds the folder's lock."""
        require_space(self.folder, sum(part.stat().st_size for part in parts))
        batch_id = uuid.uuid4().hex
        names = {f"batches/{batch_id}/{part.name}": part for part in parts}
        copies = {name: copy_durably(part, self.folder / name) for name, part in names.items()}
        batch = {"id": batch_id, "parts": copies, "sources": sources, "account": asdict(account)}
        write_record(self._manifest, {"batches": [*self.batches(), batch]})
