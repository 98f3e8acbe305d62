"""The store's source of truth: immutable batches of comments, committed through one manifest."""

from dataclasses import asdict
from functools import cached_property
from typing import Any

from danvec.store.account import Account
from danvec.store.location import Location
from danvec.store.record import Record
from danvec.store.transfers import Damaged, Files, in_threads


class CommentLog:
    """Holds sender ids, which is why it sits under its own prefix, apart from the releases.

    It is read once, so that a job sees the same batches from start to end.
    """

    def __init__(self, folder: Location) -> None:
        self.manifest_location, self.folder = folder / "manifest.json", folder / "batches"
        self.stamps = folder / "stamps.json"  # of the S3 objects that are loaded; it only saves downloads

    @cached_property
    def manifest(self) -> Record:
        return Record(self.manifest_location)

    @property
    def batches(self) -> list[dict[str, Any]]:
        """Oldest first."""
        return self.manifest.value.get("batches", [])

    def sources(self) -> list[dict[str, str]]:
        """For each batch, the fingerprints and paths of its files."""
        return in_threads(self._sources, self.batches)

    @property
    def files(self) -> Files:
        """By their names in `folder`, oldest first."""
        return {f"{batch['id']}/{name}": part for batch in self.batches for name, part in batch["parts"].items()}

    def file_count(self, batches: int) -> int:
        """How many of the files belong to this many of the oldest batches."""
        return sum(len(batch["parts"]) for batch in self.batches[:batches])

    def rows(self, after: int = 0) -> int:
        """In all but this many of the oldest batches."""
        return sum(batch["account"]["rows_out"] for batch in self.batches[after:])

    def append(self, batch_id: str, parts: Files, sources: dict[str, str], account: Account) -> None:
        """Commit the Parquet `parts` that are in `folder / batch_id`. `sources` maps fingerprints to their files."""
        (self.folder / batch_id / "sources.json").write_record({"sources": sources})
        batch = {"id": batch_id, "parts": parts, "account": asdict(account)}
        self.manifest.replace({"batches": [*self.batches, batch]})

    def _sources(self, batch: dict[str, Any]) -> dict[str, str]:
        location = self.folder / batch["id"] / "sources.json"
        if (record := location.read_record()) is None:
            raise Damaged(location)
        return record["sources"]
