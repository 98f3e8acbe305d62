"""The rules that every format shares: which records are usable, and which of their fields are real."""

import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from danvec.conf.reading import ReadSettings
from danvec.formats.columns import BAS, POSITIONED, SCRIPT, Columns, numbers, strings
from danvec.formats.identity import PLACEHOLDERS
from danvec.formats.schema import RECORDS
from danvec.formats.source import UNDECODABLE

_PLACEHOLDERS = pc.SetLookupOptions(pa.array(sorted(PLACEHOLDERS)))
_NULL = pa.scalar(None, pa.string())
_INVISIBLE = pc.TrimOptions(
    "".join(map(chr, [*range(0x21), *range(0x7F, 0xA1), *range(0x2000, 0x2010), *range(0x2028, 0x2030)]))
    + "\u205f\u2060\u3000\u3164\ufeff"
)
# A pattern and not a JSON parser, because bilibili cuts long motion paths short and leaves the array open.
_JSON_STRING = r'("(?:[^"\\]|\\.)*+")'
_POSITIONED_TEXT = re.compile(
    rf'\s*+(?:\[(?:[^,]*+,){{4}}\s*+(?:{_JSON_STRING}|([-\d.]+))|\{{.*?"n"\s*:\s*{_JSON_STRING})', re.S
)


def clean(columns: Columns, settings: ReadSettings, id_scope: pa.Array | None = None) -> pa.RecordBatch:
    """Turn a format's raw columns into `RECORDS`. An id must be unique in its `id_scope`, by default its video."""
    video, text, offset = strings(columns["video_id"]), strings(columns["text"]), numbers(columns["offset_s"])
    absent = pa.nulls(len(text), pa.string())
    mode = numbers(columns.get("mode", absent))
    unparsed = mode == POSITIONED
    if unparsed.any():
        shown = strings([_positioned_text(raw or "") for raw in text.filter(unparsed).to_pylist()])
        text = pc.replace_with_mask(text, unparsed, shown)
        unparsed &= _flags(text.is_null())
    faults = {
        "malformed": np.isnan(offset) | unparsed,
        "script": (mode == SCRIPT) | (mode == BAS),
        "undecodable": _flags(pc.match_substring(text, UNDECODABLE)),
        "blank": _is_blank(text),
        "impossible_offset": (offset < 0) | (offset > settings.max_offset_hours * 3600),
        "no_video_id": _is_blank(video),
    }
    found = np.array(list(faults.values()))
    ids = _real(strings(columns.get("comment_id", absent)))
    cleaned = {
        "video_id": video,
        "comment_id": _unshared(ids, video if id_scope is None else id_scope, offset),
        "offset_s": pa.array(offset, mask=~np.isfinite(offset)),
        "text": text,
        "user": _real(strings(columns.get("user", absent))),
        "sent_at": _integers(_unix_seconds(numbers(columns.get("sent_at", absent))), 1e8, 1e10, np.int64),
        "mode": _integers(mode, 0, 2**31, np.int32),
        "dropped": strings(list(faults)).take(pa.array(found.argmax(axis=0), mask=~found.any(axis=0))),
    }
    return pa.RecordBatch.from_arrays([cleaned[name] for name in RECORDS.names], schema=RECORDS)


def _positioned_text(raw: str) -> str | None:
    """The words of a positioned comment: item 5 of bilibili's array, or `n` of AcFun's object."""
    if not (match := _POSITIONED_TEXT.match(raw)):
        return None if re.match(r'\s*[\[{]\s*["\d.-]', raw) else raw  # some exporters have extracted them already
    try:
        return match[2] or json.loads(match[1] or match[3], strict=False)
    except ValueError:
        return None


def _flags(booleans: pa.Array) -> np.ndarray:
    return booleans.to_numpy(zero_copy_only=False).astype(bool)


def _is_blank(text: pa.Array) -> np.ndarray:
    return ~(pc.binary_length(pc.utf8_trim(text, options=_INVISIBLE)).to_numpy(zero_copy_only=False) > 0)


def _real(ids: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(ids, options=_PLACEHOLDERS), _NULL, ids)


def _unshared(ids: pa.Array, video: pa.Array, offset: np.ndarray) -> pa.Array:
    """Null an id that one video has at two offsets: whatever it looks like, it is a placeholder."""
    if len(ids.drop_null().unique()) == len(ids) - ids.null_count:
        return ids
    keys = pc.binary_join_element_wise(video, ids, "\0").dictionary_encode(null_encoding="encode").indices.to_numpy()
    one_offset = np.empty(len(keys))
    one_offset[keys] = offset
    return pc.if_else(np.isin(keys, keys[~np.isclose(one_offset[keys], offset, rtol=0, atol=0.01)]), _NULL, ids)


def _unix_seconds(times: np.ndarray) -> np.ndarray:
    """Sites write seconds, milliseconds, microseconds or nanoseconds, which no real date confuses."""
    return times / 1000.0 ** np.searchsorted([1e11, 1e14, 1e17], times)


def _integers(values: np.ndarray, low: float, high: float, dtype: type) -> pa.Array:
    real = (low <= values) & (values < high)
    return pa.array(np.where(real, values, 0).astype(dtype), mask=~real)
