"""The work folder: what each stage derived, and the receipts that say whether it is still current."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from danvec.conf.errors import DanvecError
from danvec.store.account import Account
from danvec.store.comments import CommentLog
from danvec.store.files import locked, read_record, write_record

# Each stage reads the one before it, and through it all earlier ones.
CHAIN = ("prepare", "train", "embed", "index", "evaluate")
_MARKER = ".danvec-work"


@dataclass(frozen=True)
class Receipt:
    """Proof that a stage finished, written after everything else."""

    source: str  # the id of the receipt before, or of the newest batch of comments
    settings: dict[str, Any]
    accounts: list[Account]
    facts: dict[str, Any]
    seconds: float
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


class Work:
    def __init__(self, folder: Path, comments: CommentLog) -> None:
        self.folder = folder
        self._comments = comments

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Stages delete their old output, so they never move into a folder that holds someone's files."""
        if not (self.folder / _MARKER).exists() and any(self.folder.glob("[!.]*")):
            raise DanvecError(f"{self.folder} holds other files. Give --work a new or empty folder.")
        with locked(self.folder):
            (self.folder / _MARKER).touch()
            yield

    def source(self, stage: str) -> str:
        """The id of what `stage` would read now."""
        if stage != CHAIN[0]:
            return self.receipt(CHAIN[CHAIN.index(stage) - 1]).id
        batches = self._comments.batches()
        if not batches:
            raise DanvecError(f"{self._comments.folder.parent} holds no comments. Run `danvec ingest` first.")
        return batches[-1]["id"]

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
        """Clear the stage's folder, unless it holds an interrupted attempt at the very same job."""
        attempt = {"source": self.source(stage), "settings": settings}
        path = self.folder / stage / "attempt.json"
        if not (path.exists() and read_record(path) == attempt):
            self.clear(stage)
            write_record(path, attempt)

    def clear(self, stage: str) -> Path:
        folder = self.folder / stage
        (folder / "receipt.json").unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def finish(self, stage: str, receipt: Receipt) -> None:
        write_record(self.folder / stage / "receipt.json", asdict(receipt))

    def _current_receipt(self, stage: str) -> Receipt | None:
        source = self.source(stage)
        path = self.folder / stage / "receipt.json"
        if not path.exists():
            return None
        record = read_record(path)
        record["accounts"] = [Account(**account) for account in record["accounts"]]
        return Receipt(**record) if record["source"] == source else None
