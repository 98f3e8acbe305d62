"""The work folder: what each stage derived, and the receipts that say whether it is still current."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from danvec.conf.errors import DanvecError
from danvec.store.account import Account
from danvec.store.location import Location
from danvec.store.store import Store

# Each stage reads the one before it, and through it all earlier ones.
CHAIN = ("prepare", "train", "embed", "index", "evaluate")


@dataclass(frozen=True)
class Receipt:
    """Proof that a stage finished, written after everything else."""

    source: str  # the id of the receipt before, or of the store's input
    settings: dict[str, Any]
    accounts: list[Account]
    facts: dict[str, Any]
    seconds: float
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:16])

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        return replace(cls(**record), accounts=[Account(**account) for account in record["accounts"]])


@dataclass(frozen=True)
class Work:
    root: Location
    store: Store
    borrowed: Mapping[str, Location] = field(default_factory=dict)  # stages whose output is in another work folder

    def __truediv__(self, stage: str) -> Location:
        return self.borrowed.get(stage, self.root / stage)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Stages delete their old output, so they never move into a folder that holds someone's files."""
        marker = self.root / ".danvec-work"
        is_new = marker.read() is None
        if is_new and any(not entry.name.startswith(".") for entry in self.root.walk()):
            raise DanvecError(f"{self.root} holds other files. Give --work a new or empty folder.")
        with self.root.locked():
            if is_new:
                marker.write(b"")
            yield

    def source(self, stage: str) -> str:
        """The id of what `stage` would read now."""
        return self.store.input_id() if stage == CHAIN[0] else self.receipt(CHAIN[CHAIN.index(stage) - 1]).id

    def receipt(self, stage: str) -> Receipt:
        """The receipt of a stage that another one needs."""
        receipt = self._current_receipt(stage)
        if receipt is None:
            raise DanvecError(f"The {stage} stage has not run on the current input. Run `danvec {stage}` first.")
        return receipt

    def is_done(self, stage: str, settings: dict[str, Any]) -> bool:
        receipt = self._current_receipt(stage)
        return receipt is not None and receipt.settings == settings

    def begin(self, stage: str, settings: dict[str, Any]) -> None:
        """Clear the stage's folder. Only training can go on from an interrupted attempt at the very same job."""
        attempt, location = {"source": self.source(stage), "settings": settings}, self / stage / "attempt.json"
        if stage != "train" or location.read_record() != attempt:
            self.clear(stage)
            location.write_record(attempt)

    def clear(self, stage: str) -> Location:
        (self / stage / "receipt.json").delete()
        (self / stage).delete()
        return self / stage

    def finish(self, stage: str, receipt: Receipt) -> None:
        (self / stage / "receipt.json").write_record(asdict(receipt))

    def _current_receipt(self, stage: str) -> Receipt | None:
        source, record = self.source(stage), (self / stage / "receipt.json").read_record()
        return Receipt.from_record(record) if record and record["source"] == source else None
