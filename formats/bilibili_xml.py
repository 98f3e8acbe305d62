"""bilibili's `<i><d p="...">` XML, which live recorders and other sites' converters write too."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from danvec.formats import markup
from danvec.formats.columns import Columns, numbers, strings
from danvec.formats.identity import site_video
from danvec.formats.packed import Packed
from danvec.formats.source import Source

_SITES = {"bilibili": "bili-cid", "iqiyi": "iqiyi-", "qq.com": "tencent-", "youku": "youku-", "acfun": "acfun-"}
_NEXT_DOCUMENT = re.compile(r"<(?:\?xml\s(?=[^<>]*+>\s*+<[i?])|/i>\s*+<i>)")
_LIVE = re.compile(r"<(?:BililiveRecorder|room_id>|d\s[^<>]*\s(?:uid|user)=)")
# The declaration says so too, but is lost when a tool saves the file again.
_ID_FIRST = re.compile(r"""\A(?:<\?xml)?\s*+version=["']2\.0|\sp=["']\d++,\d++,\d++,\d,[1-9]\d,\d++,\d{10},""")

_P = r"""(?:[\w:-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+')\s*+)*?p\s*+=\s*+["']([^"'<>]*+)["']?+"""
_ANY_RECORD = re.compile(rf"<d\s++(?:{_P})?+{markup.attributes('d')}{markup.content('d')}")
_TIDY_RECORD = re.compile(r'<d p="([^"]*+)"(?: [a-z_]++="[^"]*+")*+>([^<]*+)</d>')  # four times as fast


@dataclass(frozen=True)
class _Layout:
    places: dict[str, int]  # of the values in `p`
    per_second: int

    def __call__(self, packed: Sequence[str]) -> Columns:
        lists = pc.split_pattern(strings(packed), ",")
        values, bounds = lists.values, lists.offsets.to_numpy()
        starts, ends = bounds[:-1], bounds[1:]
        # Some converters write the colour, the fourth value, as 16,777,215. The time after it never has three digits.
        is_thousands = np.append(pc.binary_length(values).to_numpy() == 3, [False] * 5) & (self.per_second == 1)
        shift = is_thousands[starts + 4] * (1 + is_thousands[starts + 5])
        indices = {name: starts + place + shift * (place > 3) for name, place in self.places.items()}
        columns = {name: values.take(pa.array(index, mask=index >= ends)) for name, index in indices.items()}
        return columns | {"offset_s": numbers(columns["offset_s"]) / self.per_second}


class _Document(NamedTuple):
    video: str
    layout: _Layout


def recognises(source: Source) -> bool:
    root = markup.root(source)
    return root == "i" or (root not in (None, "html") and bool(re.search(r"""<d\s+p=["'][-\d]""", source.text_head)))


def read(source: Source) -> Iterator[Packed]:
    document, start = None, ""
    for piece in markup.pieces(source, "d"):
        for index, part in enumerate(_NEXT_DOCUMENT.split(piece)):
            if index:
                document, start = None, ""
            if document is None:
                start = start[:4096] + part
                document = _describe(start, source)
            packed, texts = _elements(part)
            if document and packed:
                yield Packed(document.video, markup.texts(texts), packed, document.layout)


def _describe(start: str, source: Source) -> _Document | None:
    """What a document's start says about its records, or None until the first has come."""
    if not (first := re.search(r"<d\s[^<>]*+", start)):
        return None
    video, top = _video(start) or source.video_id, start[: first.end()]
    if _ID_FIRST.search(top):
        return _Document(video, _Layout({"comment_id": 0, "offset_s": 2, "mode": 3, "sent_at": 6, "user": 8}, 1000))
    # Recorders put a viewer's random number where the id would be.
    comment_id = {} if _LIVE.search(top) else {"comment_id": 7}
    return _Document(video, _Layout({"offset_s": 0, "mode": 1, "sent_at": 4, "user": 6} | comment_id, 1))


def _video(document: str) -> str | None:
    if not (chat := re.search(r"<(?:chatid|oid)>([^<]*+)<", document)):
        return None
    server = re.search(r"<chatserver>\s*+([\w.-]{1,64})", document)
    host = server[1] if server else "bilibili"
    return site_video(next((prefix for site, prefix in _SITES.items() if site in host), f"{host}-"), chat[1])


def _elements(text: str) -> tuple[list[str], list[str]]:
    """Each record's `p` and raw text. One that is cut short gets an empty `p`, and so counts as malformed."""
    parts = _TIDY_RECORD.split(text)
    if "<d" not in "".join(parts[::3]):
        return parts[1::3], parts[2::3]
    found = _ANY_RECORD.findall(text)
    return [packed if closed else "" for packed, _, closed in found], [raw for _, raw, _ in found]
