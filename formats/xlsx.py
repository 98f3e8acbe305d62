"""Crawlers' tables in an Excel workbook. Each visible sheet with comments is read, as a video of its own."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

from danvec.formats import table
from danvec.formats.columns import Columns
from danvec.formats.schema import RefusedFile
from danvec.formats.source import Source, check_unpacked
from danvec.formats.values import text_of

_EXCEL_ROWS = 1 << 20  # a row numbered beyond this would have openpyxl invent empty rows without end


def recognises(source: Source) -> bool:
    return source.head.startswith(b"PK\x03\x04")


def read(source: Source) -> Iterator[Columns]:
    with closing(open_workbook(source)) as workbook:
        tables, refusals = [], []
        for sheet in workbook.worksheets:
            try:
                if sheet.sheet_state == "visible":
                    tables.append((sheet, *table.find_header(grid(sheet), source.settings)))
            except RefusedFile as refusal:
                refusals.append(RefusedFile(f"sheet {sheet.title!r}: {refusal}"))
        if not tables:
            raise refusals[0] if refusals else RefusedFile("the workbook has no visible sheet")
        for sheet, index, header in tables:
            video = source.video_id if len(tables) == 1 else f"{source.video_id}/{sheet.title}"
            cells = (row[: len(header)] for row in islice(grid(sheet), index + 1, None))  # notes may sit alongside
            yield from table.read(table.named_rows(cells, header, video), video, source.settings)


def open_workbook(source: Source) -> Any:
    import openpyxl  # it parses with defusedxml, which refuses entities

    with zipfile.ZipFile(source.binary()) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise RefusedFile("a zip archive that is no .xlsx workbook: unpack it first")
        unpacked = sum(member.file_size for member in archive.infolist())
        check_unpacked(unpacked, source.size, source.settings)
    with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
        return openpyxl.load_workbook(source.binary(), read_only=True, data_only=True, keep_links=False)


def grid(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some writers declare one cell, and the rest would be cut off
    for row in islice(sheet.iter_rows(values_only=True), _EXCEL_ROWS):
        yield [text_of(cell) or "" for cell in row]
