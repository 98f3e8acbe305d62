"""The videos and texts that someone asked to have removed."""

import hashlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from danvec.model.text import normalise

if TYPE_CHECKING:
    import pyarrow as pa


def text_hash(text: str) -> str:
    """The list holds hashes, since every reader sees it and a removed text may be someone's address."""
    return _sha256(normalise(text))


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class Removals:
    def __init__(self, videos: Iterable[str] = (), texts: Iterable[str] = ()) -> None:
        self.videos, self.texts = frozenset(videos), frozenset(texts)

    def lists(self, folded: str) -> bool:
        """For a text whose repeats are folded."""
        return _sha256(folded) in self.texts

    def covers(self, text: str) -> bool:
        """`text` is normalised, by a model that may or may not fold repeats. Folding twice can fold further."""
        return bool(self.texts) and (self.lists(text) or self.lists(normalise(text)))

    def screen(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Rows of a texts table, less what was removed after it was made. A text goes with the last of its videos."""
        kept = []
        for row in rows:
            seen_at = [at for at in row["seen_at"] if at["video_id"] not in self.videos]
            videos = row["videos"] - len(row["seen_at"]) + len(seen_at)
            if videos and not self.covers(row["text"]):
                kept.append(row | {"seen_at": seen_at, "videos": videos})
        return kept

    def screen_table(self, table: "pa.Table | pa.RecordBatch") -> Any:
        return table.from_pylist(self.screen(table.to_pylist()), table.schema) if self.videos or self.texts else table
