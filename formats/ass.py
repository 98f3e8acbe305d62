"""ASS and SSA subtitles, as danmaku converters write them: a comment for each `Dialogue` line."""

import re
from collections.abc import Iterator

from danvec.formats.columns import SCRIPT, Columns, Record, to_columns
from danvec.formats.source import Source
from danvec.formats.values import clock

_MARKUP = re.compile(r"\\([Nnh{}])|\{[^{}]*+\}")
_ESCAPES = {"N": "\n", "n": "\n", "h": " ", "{": "{", "}": "}", None: ""}
_DRAWING = re.compile(r"\{[^{}]*\\p[1-9]")


def recognises(source: Source) -> bool:
    return bool(re.match(r"(?:;.*+\s*+)*+\[(Script Info|V4\+? Styles|Events)\]", source.text_head, re.I))


def read(source: Source) -> Iterator[Columns]:
    return to_columns(_records(source))


def _records(source: Source) -> Iterator[Record]:
    start, width = 1, 10
    for line in source.lines():
        kind, _, rest = line.lstrip().partition(":")
        if kind == "Format" and "start" in (names := rest.lower().replace(" ", "").split(",")):
            start, width = names.index("start"), len(names)
        elif kind == "Dialogue":
            fields = rest.split(",", width - 1)
            if len(fields) < width:
                yield Record(source.video_id)
                continue
            text = _MARKUP.sub(lambda match: _ESCAPES[match[1]], fields[-1])
            mode = SCRIPT if _DRAWING.search(fields[-1]) else None
            yield Record(source.video_id, clock(fields[start].strip()), text, mode=mode)
