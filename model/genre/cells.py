"""What the cells of a user's table of films mean. A cell that means nothing raises ValueError."""

import math
import re
from contextlib import suppress
from typing import Any

from danvec.conf.genre import genre_name

_BLANKS = {"", "nan", "na", "n/a", "#n/a", "null", "none", "\\n", "(no genres listed)"}
_FLAGS = dict.fromkeys(["1", "true", "yes", "y", "x"], True) | dict.fromkeys(["0", "false", "no", "n"], False)
_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(["valid", "validation", "val", "dev"], "valid")
# TMDB's exports hold [{"id": 28, "name": "Action"}, ...] as text.
_NAME_FIELD = re.compile(r"""["']name["']\s*:\s*["']([^"']*)""")
_BETWEEN_GENRES = re.compile(r"""[,;|/\n，、；]|["']\s+["']""")


def text_in(cell: Any) -> str | None:
    """A list, such as one situation a frame, is read as its items in turn."""
    if isinstance(cell, dict):
        return " ".join(filter(None, map(text_in, cell.values()))) or None
    if isinstance(cell, list):
        items = list(filter(None, map(text_in, cell)))
        return (". " if any(" " in item for item in items) else " ").join(items) or None
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return None
    text = (cell.decode() if isinstance(cell, bytes) else str(cell)).strip()
    return None if text.lower() in _BLANKS else text


def prose_in(cell: Any) -> str | None:
    text = text_in(cell)
    return " ".join(text.split()) if text and any(map(str.isalpha, text)) else None


def genres_in(cell: Any) -> frozenset[str]:
    if isinstance(cell, list):
        return frozenset().union(*(genres_in(item.get("name") if isinstance(item, dict) else item) for item in cell))
    text = text_in(cell) or ""
    return frozenset(filter(None, map(genre_name, _NAME_FIELD.findall(text) or _BETWEEN_GENRES.split(text))))


def flag_in(cell: Any) -> bool | None:
    text = text_in(cell)
    with suppress(ValueError):
        text = text and f"{float(text.replace(',', '.')):g}"
    return _meaning(text, _FLAGS, "1 or 0")


def split_in(cell: Any) -> str | None:
    return _meaning(text_in(cell), _SPLITS, "train, valid or test")


def _meaning(text: str | None, meanings: dict[str, Any], expected: str) -> Any:
    if text is not None and text.lower() not in meanings:
        raise ValueError(f"{text!r:.40} is not {expected}")
    return text and meanings[text.lower()]
