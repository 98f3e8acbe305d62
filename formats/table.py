"""Rows of named cells, from CSV, a workbook or JSON, to records."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import cast

from danvec.conf.reading import ReadSettings
from danvec.formats import headers, offsets
from danvec.formats.columns import Columns, Record, batched, strings, to_columns
from danvec.formats.identity import SCIENTIFIC, site_video, unrounded
from danvec.formats.schema import RefusedFile
from danvec.formats.values import mode_of, unix_time

Row = dict[str, str]
_MAX_COLUMNS = 1000
HEADER_ROWS = 30  # how far down a header may sit, under titles and notes


def read(rows: Iterable[Row | Record], video: str, settings: ReadSettings) -> Iterator[Columns]:
    """Choose columns by the first batch of rows. Finished records pass through, which keeps their order."""
    layout = None
    for batch in batched(rows):
        if layout is None and (sample := [row for row in batch if isinstance(row, dict)]):
            layout = _Layout(sample, video, settings)
        records = (row if isinstance(row, Record) else cast(_Layout, layout).record(row) for row in batch)
        for columns in to_columns(records):
            yield columns | {"comment_id": unrounded(strings(columns["comment_id"]))}


def find_header(grid: Iterable[Sequence[str]], settings: ReadSettings) -> tuple[int, list[str]]:
    """The position and names of the header among the first rows. A repeated name gains trailing spaces."""
    top = [tuple(cells) for cells in islice(grid, HEADER_ROWS)] or [()]
    lacks = [headers.lacking(cells, settings) for cells in top]
    index = min(range(len(top)), key=lambda row: (len(lacks[row]), lacks[row] and -sum(map(bool, top[row]))))
    names = [cell.strip() for cell in top[index]]
    misnamed = [
        field for field in ("text", "offset", "video") if getattr(settings, f"{field}_column") not in (None, *names)
    ]
    if fields := lacks[index] or misnamed:
        raise headers.refusal(f"no {' or '.join(fields)} column", names, fields)
    if sum(map(bool, names)) > _MAX_COLUMNS:
        raise RefusedFile(f"a table of more than {_MAX_COLUMNS} columns")
    return index, [name and name + " " * names[:column].count(name) for column, name in enumerate(names)]


def named_rows(grid: Iterable[Sequence[str]], header: list[str], video: str) -> Iterator[Row | Record]:
    """The rows under a header, less empty ones and the header's repeats. Cells beyond the header spoil a row."""
    first = [name.strip() for name in header]
    for cells in grid:
        trimmed = [cell.strip("\ufeff \t") for cell in cells]
        if any(trimmed[len(header) :]):
            yield Record(video)
        elif any(trimmed) and trimmed[: len(header)] != first:
            yield dict(zip(header, cells, strict=False))


class _Layout:
    """Which column holds each field."""

    def __init__(self, sample: list[Row], video: str, settings: ReadSettings) -> None:
        self._sample, self._default_video, self._settings = sample, video, settings
        self._names = list(dict.fromkeys(name for row in sample for name in row))
        self._text = self._only("text", headers.candidates("text", self._names, settings))
        self._offset, self._seconds = self._choose_offset()
        others = [name for name in self._names if name not in (self._text, self._offset)]
        self._video, self._id, self._user, self._sent_at, self._mode = (
            next(iter(headers.candidates(field, others, settings)), None)
            for field in ("video", "comment_id", "user", "sent_at", "mode")
        )
        # Protobuf leaves out a zero, and so do the tables made from it.
        from_protobuf = {"progress", "midhash"} <= {headers.parse(name)[0] for name in self._names}
        self._absent_offset = "0" if from_protobuf else ""

    def record(self, row: Row) -> Record:
        def cell(name: str | None) -> str:
            return row.get(name, "").strip() if name else ""

        return Record(
            video_id=self._video_of(row),
            offset_s=self._seconds(cell(self._offset) or self._absent_offset),
            text=row.get(self._text),
            comment_id=re.sub(r"^'|\.0$", "", cell(self._id)),  # as Excel marks text, and as pandas writes integers
            user=cell(self._user),
            sent_at=unix_time(cell(self._sent_at)),
            mode=mode_of(cell(self._mode)) if self._mode else None,
        )

    def _cells(self, name: str) -> list[str]:
        return [row.get(name, "") for row in self._sample]

    def _only(self, field: str, names: list[str]) -> str:
        """The one candidate, not counting those that are empty or copies."""
        distinct = {tuple(self._cells(name)): name for name in reversed(names)}
        filled = [name for cells, name in distinct.items() if any(cells)] or names[:1]
        if len(filled) != 1:
            raise headers.refusal(f"{'more than one' if names else 'no'} {field} column", names or self._names, [field])
        return filled[0]

    def _choose_offset(self) -> tuple[str, offsets.Parser]:
        """Of the likeliest columns, the one whose values are offsets. Of several that agree, the finest."""
        names = headers.candidates("offset", self._names, self._settings)
        parsers, refusals = {}, []
        for name in names:
            try:
                parsers[name] = offsets.parser(name, self._cells(name), self._settings)
            except RefusedFile as refusal:
                refusals.append(refusal)
        if refusals and not parsers:
            raise refusals[0]
        if len(parsers) < 2:
            name = self._only("offset", list(parsers))
            return name, parsers[name]
        seconds = {name: [parse(cell) or 0 for cell in self._cells(name)] for name, parse in parsers.items()}
        agree = all(max(row) - min(row) <= 1 for row in zip(*seconds.values(), strict=True))
        name = (
            max(parsers, key=lambda name: sum(value % 1 > 0 for value in seconds[name]))
            if agree
            else self._only("offset", list(parsers))
        )
        return name, parsers[name]

    def _video_of(self, row: Row) -> str | None:
        if not self._video or self._video not in row:
            return self._default_video
        value = row[self._video]
        if re.match(SCIENTIFIC, value):  # rounded: it may tell this file's videos apart, but matches no other file's
            return f"{self._default_video}/{value}"
        prefix = headers.VIDEO_PREFIXES.get(headers.parse(self._video)[0])
        if prefix is None or not value.strip():
            return value
        return site_video(prefix, re.sub(r"^av|\.0$", "", value.strip())) or self._default_video
