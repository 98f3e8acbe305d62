"""Crawlers' tables, separated by commas, semicolons, tabs or bars."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, tee

from danvec.formats import headers, table
from danvec.formats.columns import Columns
from danvec.formats.source import Source

DELIMITERS = ",\t;|"
_LINES_PER_RECORD = 200  # a quote that stays open for longer is a viewer's, not the writer's


def recognises(source: Source) -> bool:
    """Any text with columns: one that holds no comments is refused with the headers that it does have."""
    head = source.text_head
    return not source.is_binary and not head.startswith("<") and any(mark in head for mark in DELIMITERS)


def read(source: Source) -> Iterator[Columns]:
    top = list(islice(lines_of(source), table.HEADER_ROWS))

    def fit(delimiter: str) -> tuple[int, int]:
        return min((len(headers.lacking(tuple(row), source.settings)), -len(row)) for row in rows(top, delimiter))

    delimiter = min(DELIMITERS, key=fit)
    index, header = table.find_header(rows(top, delimiter), source.settings)
    # Spaces after a delimiter are padding if the header has them too, and otherwise the viewer's.
    padded = all(cell.startswith(" ") for cell in next(islice(rows(top, delimiter), index, None))[1:])
    grid: Iterator[list[str]] = islice(rows(lines_of(source), delimiter, padded), index + 1, None)
    if header[-1] in headers.candidates("text", header, source.settings):
        grid = (_rejoined(cells, len(header), delimiter) for cells in grid)
    yield from table.read(table.named_rows(grid, header, source.video_id), source.video_id, source.settings)


def lines_of(source: Source) -> Iterator[str]:
    return (line.removeprefix("\ufeff") for line in source.lines())


def rows(text: Iterable[str], delimiter: str, padded: bool = False) -> Iterator[list[str]]:
    """Like `csv.reader`, but a stray quote is text, where that would let it swallow the rows below."""
    lines = iter(text)
    while (line := next(lines, None)) is not None:
        cells = line.split(delimiter)
        if '"' in line or padded:
            lines, ahead = tee(lines)
            record = (f"{part}\n" for parts in ([line], islice(ahead, _LINES_PER_RECORD)) for part in parts)
            reader = csv.reader(record, delimiter=delimiter, skipinitialspace=padded, strict=True)
            with suppress(csv.Error):
                cells = next(reader)
                for _ in range(reader.line_num - 1):
                    next(lines)
            del ahead, record, reader  # or they would hold every line until the next quote
        yield cells


def _rejoined(cells: list[str], width: int, delimiter: str) -> list[str]:
    """Crawlers that write no quotes let a comment in the last column spill into further cells."""
    return [*cells[: width - 1], delimiter.join(cells[width - 1 :])] if any(cells[width:]) else cells
