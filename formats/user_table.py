"""A user's own table with named columns, such as videos, films or queries: Parquet, CSV or an Excel workbook."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from danvec.conf.errors import DanvecError
from danvec.conf.reading import ReadSettings
from danvec.formats import delimited, parquet, xlsx
from danvec.formats.schema import RefusedFile, refusing_damage
from danvec.formats.source import UNDECODABLE, Source, open_source
from danvec.formats.table import HEADER_ROWS

_FENCE = "```"
_TOTAL = re.compile("((grand )?totals?|[合总總][计計]|[汇匯][总總])[:：]?", re.IGNORECASE)


def read_user_table(path: Path, known: Sequence[str], settings: ReadSettings) -> pa.Table:
    """The whole table, with lower-case column names. It must have one of the `known` columns, which mark its header.

    Cells of CSV and Excel files are strings, and null where empty.
    """
    try:
        if path.is_dir():
            return _lower_cased(pq.read_table(path), known)
        with refusing_damage(), open_source(path, settings) as source:
            if parquet.recognises(source):
                return _lower_cased(pq.read_table(source.binary()), known)
            return _from_grid(_excel_grid(source) if xlsx.recognises(source) else _text_grid(source, known), known)
    except (RefusedFile, pa.ArrowException) as reason:
        raise DanvecError(f"{path}: {reason}") from None


def read_lines(path: Path) -> list[str]:
    """Every line of a text file, blank or not. It is UTF-8 unless it starts with UTF-16's mark.

    A list of a few phrases is too short for any other encoding to be guessed safely.
    """
    data = path.read_bytes()
    try:
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise DanvecError(f"{path} is not UTF-8 ({error.reason}). Save it as UTF-8.") from None
    return [line.removesuffix("\n") for line in io.StringIO(text, newline=None)]


def _lower_cased(table: pa.Table, known: Sequence[str]) -> pa.Table:
    return table.rename_columns(_header([table.column_names], known)[1])


def _excel_grid(source: Source) -> list[list[str]]:
    with closing(xlsx.open_workbook(source)) as workbook:
        grids = [list(xlsx.grid(sheet)) for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    filled = [grid for grid in grids if any(map(any, grid))]
    if len(filled) != 1:
        raise RefusedFile(f"the workbook has {len(filled)} sheets with data, and must have one")
    return filled[0]


def _text_grid(source: Source, known: Sequence[str]) -> Iterator[list[str]]:
    top = list(islice(delimited.lines_of(source), HEADER_ROWS))

    def fit(delimiter: str) -> int:
        return max(_known_among(cells, known) for cells in delimited.rows(top, delimiter))

    return delimited.rows(delimited.lines_of(source), max(delimited.DELIMITERS, key=fit))


def _from_grid(grid: Iterable[list[str]], known: Sequence[str]) -> pa.Table:
    rows = list(grid)
    start, names = _header(rows[:HEADER_ROWS], known)
    rows, records = _without_footer(rows, start, len(names)), []
    for number, cells in enumerate(rows[start + 1 :], start + 2):
        if any(cell.strip() for cell in cells[len(names) :]):
            raise RefusedFile(f"row {number} has more cells than the header: put quotes around text that holds commas")
        if any(UNDECODABLE in cell for cell in cells):
            raise RefusedFile(f"row {number} is not in the file's encoding: save it as UTF-8, or set read.encoding")
        if any(cell.strip() for cell in cells):
            records.append({name: cell.strip() or None for name, cell in zip(names, cells, strict=False)})
    return pa.Table.from_pylist(records, pa.schema([(name, pa.string()) for name in names if name]))


def _without_footer(rows: list[list[str]], header: int, columns: int) -> list[list[str]]:
    """The closing fence of a pasted Markdown block is no row. A total may or may not be one."""
    last = max(number for number, cells in enumerate(rows) if any(cell.strip() for cell in cells))
    first = next(cell.strip() for cell in rows[last] if cell.strip())
    if first == _FENCE and any(cells and cells[0].startswith(_FENCE) for cells in rows[:header]):
        return rows[:last]
    if columns > 1 and _TOTAL.fullmatch(first):
        raise RefusedFile(f"row {last + 1} looks like a total: delete it, or move it up if it is a real row")
    return rows


def _header(top: Sequence[Sequence[str]], known: Sequence[str]) -> tuple[int, list[str]]:
    start = max(range(len(top)), key=lambda row: _known_among(top[row], known), default=0)
    names = [cell.strip().lower() for cell in top[start]] if top else []
    if not _known_among(names, known):
        raise RefusedFile(f"no column {' or '.join(known)} among: {', '.join(names) or 'none, it is empty':.200}")
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise RefusedFile(f"more than one column is named {repeated[0]}")
    return start, names


def _known_among(cells: Sequence[str], known: Sequence[str]) -> int:
    return len({cell.strip().lower() for cell in cells}.intersection(known))
