"""What a format hands over: raw values under the names of `RECORDS`, a bounded number of records at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from danvec.formats.source import MARK_UNDECODABLE

BATCH_ROWS = 1 << 15
BOTTOM, TOP, POSITIONED, SCRIPT, BAS = 4, 5, 7, 8, 9  # bilibili's modes; 1 is scrolling

_TO_FLOAT = pc.CastOptions.unsafe(pa.float64())

# Each value is a sequence or an Arrow array. Only `video_id`, `offset_s` and `text` are required.
Columns = dict[str, Any]
T = TypeVar("T")


class Record(NamedTuple):
    """One record, for a format that is read row by row. Without an offset it counts as malformed."""

    video_id: str | None
    offset_s: float | None = None
    text: str | None = None
    comment_id: str | None = None
    user: str | None = None
    sent_at: float | None = None
    mode: int | None = None


def batched(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH_ROWS)):
        yield batch


def to_columns(records: Iterable[Record]) -> Iterator[Columns]:
    for batch in batched(records):
        yield dict(zip(Record._fields, zip(*batch, strict=True), strict=True))


def strings(values: Any) -> pa.Array:
    """Any column as valid Unicode."""
    if isinstance(values, pa.Array):
        try:
            values = values if values.type == pa.string() else values.cast(pa.string())
            values.validate(full=True)  # Parquet readers take the writer's word for it
            return values
        except pa.ArrowInvalid:
            values = [(raw or b"").decode(errors=MARK_UNDECODABLE) for raw in values.cast(pa.binary()).to_pylist()]
    try:
        return pa.array(values, pa.string())
    except UnicodeEncodeError:  # escapes can spell the halves of an emoji: join pairs and replace strays
        return strings([text and text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for text in values])


def numbers(values: Any) -> np.ndarray:
    """Any column as floats, with NaN for what is no number."""
    if not isinstance(values, pa.Array):
        return np.array(values, float)
    try:
        floats = pc.call_function("cast", [values], _TO_FLOAT)
    except pa.ArrowInvalid:
        text = pc.utf8_trim_whitespace(strings(values))
        is_number = pc.match_substring_regex(text, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$")
        floats = pc.if_else(is_number, text, None).cast(pa.float64())
    return floats.to_numpy(zero_copy_only=False)
