"""The videos and texts that someone asked to have removed."""

import hashlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from danvec.model.text import normalise

if TYPE_CHECKING:
    import pyarrow as pa


def text_hash(text: str) -> str:
    """The list holds hashes, since every reader sees it and a removed text may be someone's address."""
    return hashlib.sha256(normalise(text).encode()).hexdigest()


class Removals:
    def __init__(self, videos: Iterable[str] = (), texts: Iterable[str] = ()) -> None:
        self.videos, self.texts = frozenset(videos), frozenset(texts)

    def covers(self, text: str) -> bool:
        return bool(self.texts) and text_hash(text) in self.texts

    def screen(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Rows of a texts table, less what was removed after it was made. A text with no sighting left goes too."""
        rows = [row | {"seen_at": [at for at in row["seen_at"] if at["video_id"] not in self.videos]} for row in rows]
        return [row for row in rows if row["seen_at"] and not self.covers(row["text"])]

    def screen_table(self, table: "pa.Table") -> "pa.Table":
        return table.from_pylist(self.screen(table.to_pylist()), table.schema) if self.videos or self.texts else table
