"""bilibili's `<i><d p="...">` XML, which live recorders and other sites' converters write too."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from danvec.formats import markup
from danvec.formats.columns import Columns, batched, numbers, strings
from danvec.formats.identity import site_video
from danvec.formats.source import Source

_SITES = {"bilibili": "bili-cid", "iqiyi": "iqiyi-", "qq.com": "tencent-", "youku": "youku-", "acfun": "acfun-"}
_NEXT_DOCUMENT = re.compile(r"<(?:\?xml\s|/i>\s*+<i>)")
_LIVE = re.compile(r"<(?:BililiveRecorder|room_id>|d\s[^<>]*\s(?:uid|user)=)")
# The declaration says so too, but is lost when a tool saves the file again.
_ID_FIRST = re.compile(r"""\s*version=["']2\.0|[^\0]*?\sp=["']\d+,\d+,\d+,\d,[1-9]\d,\d+,\d{10},""")


class _Layout(NamedTuple):
    record: re.Pattern[str]
    fields: list[str]
    per_second: int


def _layout(names: str, per_second: int) -> _Layout:
    """Compile the order of the values in `p`. Any may be missing from the end."""
    value = r"""[^,"'<>]*+"""
    skipped = {"_": value, "colour": rf"{value}(?:,\d\d\d(?=,))*+"}  # some converters write 16,777,215
    values = ",?+".join(skipped.get(name, f"({value})") for name in names.split())
    p = rf"""(?:[\w:-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+')\s*+)*?p\s*+=\s*+["']{values}[^"'<>]*+["']?+"""
    record = re.compile(rf"<d\s++(?:{p})?+{markup.attributes('d')}{markup.content('d')}")
    return _Layout(record, [name for name in names.split() if name not in skipped], per_second)


_CLASSIC = _layout("offset_s mode _ colour sent_at _ user comment_id", per_second=1)
_VERSION_2 = _layout("comment_id _ offset_s mode _ _ sent_at _ user", per_second=1000)


def recognises(source: Source) -> bool:
    root = markup.root(source)
    return root == "i" or (root not in (None, "html") and bool(re.search(r"""<d\s+p=["'][-\d]""", source.text_head)))


def read(source: Source) -> Iterator[Columns]:
    header = None  # what the current document says of itself, once its first record has been seen
    start = ""
    for piece in markup.pieces(source, "d"):
        for index, part in enumerate(_NEXT_DOCUMENT.split(piece)):
            if index:
                header, start = None, ""
            if header is None:
                start = start[:4096] + part
                if not (first := re.search(r"<d\s", start)):
                    continue
                top = start[: first.start() + 300]
                header = (_video(start) or source.video_id, _ID_FIRST.match(top), _LIVE.search(top))
            video, id_first, live = header
            yield from _records(part, _VERSION_2 if id_first else _CLASSIC, video, bool(live))


def _video(document: str) -> str | None:
    if not (chat := re.search(r"<(?:chatid|oid)>([^<]*+)<", document)):
        return None
    server = re.search(r"<chatserver>\s*+([\w.-]{1,64})", document)
    host = server[1] if server else "bilibili"
    return site_video(next((prefix for site, prefix in _SITES.items() if site in host), f"{host}-"), chat[1])


def _records(text: str, layout: _Layout, video: str, live: bool) -> Iterator[Columns]:
    for batch in batched(layout.record.findall(text)):
        *values, raw_text, closed = zip(*batch, strict=True)
        columns = {name: strings(column) for name, column in zip(layout.fields, values, strict=True)}
        offset = numbers(columns["offset_s"]) / layout.per_second
        if live:  # recorders put a per-viewer random number where the id would be
            del columns["comment_id"]
        yield columns | {
            "video_id": pa.repeat(pa.scalar(video, pa.string()), len(batch)),
            "offset_s": offset if all(closed) else np.where(list(map(bool, closed)), offset, np.nan),
            "text": markup.texts(raw_text),
        }
