"""Comments in JSON or JSON Lines, wherever in the document they sit."""

import re
from collections.abc import Iterator
from typing import Any

from danvec.formats import headers, json_sites, table, unknown
from danvec.formats.columns import Columns, Record
from danvec.formats.identity import site_video
from danvec.formats.json_scan import DAMAGE, MAX_DEPTH, TOO_DEEP, scan
from danvec.formats.schema import RefusedFile
from danvec.formats.source import Source
from danvec.formats.table import Row
from danvec.formats.values import text_of

# After any comment lines, or the callback of a JSONP reply.
_OPENING = re.compile(r'(?:(?://|#|```).*+\s*+)*+(?:[\w$.]++\()?+(?:\{\s*+["}]|\[\s*+[{\[\]])')
_COMMENT_LIST = re.compile(r"comments|danm|barrage|elems|^data$|^added$", re.I)


def recognises(source: Source) -> bool:
    return bool(_OPENING.match(source.text_head))


def read(source: Source) -> Iterator[Columns]:
    return table.read(_Search(source).everything(), source.video_id, source.settings)


def _is_whole(item: Row | Record) -> bool:
    return isinstance(item, dict) or item.offset_s is not None


class _Search:
    """A walk through one file, which remembers enough to explain finding nothing."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._is_comment_file = bool(re.fullmatch(r"\[\s*\]\s*", source.text_head))
        self._near_miss: tuple[str, ...] = ()
        self._thread: str | None = None

    def everything(self) -> Iterator[Row | Record]:
        video, any_whole, any_at_all = self._source.video_id, False, False
        for found in scan(self._source.chunks()):
            items = [Record(video)] if found is DAMAGE else self._walk(found.value, video, 0, not found.is_member)
            if found.is_member and not any(map(_is_whole, items)):  # a header, or debris of a record already counted
                video, items = json_sites.video_named_by(found.value) or video, []
            any_whole, any_at_all = any_whole or any(map(_is_whole, items)), any_at_all or bool(items)
            yield from items
        if any_whole or (self._is_comment_file and not any_at_all):
            return
        if fields := self._near_miss and headers.lacking(self._near_miss, self._source.settings):
            raise headers.refusal(f"no {fields[0]} key", self._near_miss, fields)
        raise RefusedFile(unknown.describe(self._source))

    def _walk(self, node: Any, video: str, depth: int, is_listed: bool) -> list[Row | Record]:
        if depth > MAX_DEPTH:
            raise RefusedFile(TOO_DEEP)
        if isinstance(node, dict):
            if "vpos" in node:  # as in the XML, the first thread stands for the file
                self._thread = self._thread or site_video("nico-", node.get("thread"))
            video = json_sites.video_named_by(node) or self._thread or video
        if (known := json_sites.records(node, video)) is not None:
            self._is_comment_file = True
            return [*known]
        if isinstance(node, list):
            return [item for child in node for item in self._walk(child, video, depth + 1, True)]
        return self._object(node, video, depth, is_listed) if isinstance(node, dict) else []

    def _object(self, node: dict[str, Any], video: str, depth: int, is_listed: bool) -> list[Row | Record]:
        # An envelope can have a `message` and a `timestamp` too, so what it holds comes first.
        held = [self._walk(child, video, depth + 1, False) for child in node.values() if isinstance(child, dict | list)]
        if inner := [item for items in held if any(map(_is_whole, items)) for item in items]:
            return inner
        if depth == 0 and (node.get("code") not in (None, 0, "0", 200) or node.get("error")):
            return []  # an error reply, whose `message` is no comment and whose empty list is no quiet video
        self._is_comment_file |= _has_empty_list(node)
        row = _flatten(node)
        lacking = headers.lacking(tuple(row), self._source.settings)
        if not lacking:
            return [row if video == self._source.video_id else row | {"video_id": video}]
        if is_listed and len(lacking) == 1 and "code" not in node:
            self._near_miss = self._near_miss or tuple(row)
            return [Record(video)]
        return [item for items in held for item in items]


def _has_empty_list(node: dict[str, Any]) -> bool:
    return any(value == [] and _COMMENT_LIST.search(key) for key, value in node.items())


def _flatten(node: dict[str, Any]) -> Row:
    """An object's plain values, with those one level down under names such as `message.body`."""
    row = {"progress": "0"} if "midHash" in node else {}  # protobuf leaves out a zero
    for key, value in node.items():
        if isinstance(value, dict):
            row |= {f"{key}.{name}": text for name, inner in value.items() if (text := text_of(inner))}
        elif not isinstance(value, list):
            row[key] = text_of(value) or ""
    return row
