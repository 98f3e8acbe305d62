"""Work out how a table's column spells playback positions, or say why that is unclear."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from statistics import median

from danvec.conf.reading import ReadSettings
from danvec.formats import headers
from danvec.formats.schema import RefusedFile
from danvec.formats.values import clock, number

_PER_SECOND = {"s": 1, "cs": 100, "ms": 1000, "min": 1 / 60}
# Whole numbers up to here are seconds: in milliseconds, the video would end within 15 seconds.
_SURELY_SECONDS = 4 * 3600
_DECIMAL_COMMA = re.compile(r",(\d{1,2}|\d{4,})$|^-?(0|\d{4,}),|\.\d{3},")
_GROUPING = str.maketrans("", "", " '’")

Parser = Callable[[str], float | None]


def parser(header: str, sample: Sequence[str], settings: ReadSettings) -> Parser:
    """A function from a cell of this column to seconds."""
    cells = [cell.strip() for cell in sample if cell.strip()]
    plain = _number_parser(header, cells, settings)
    values = [value for cell in cells if (value := plain(cell)) is not None]
    clocks = [value for cell in cells if (value := clock(cell)) is not None]
    if cells and len(values) + len(clocks) < len(cells) / 2:
        example = next(cell for cell in cells if plain(cell) is None and clock(cell) is None)
        raise RefusedFile(f"column {header!r} holds {example[:40]!r}, not a playback position: set read.offset_column")
    by_the_wall = min(clocks or [0]) > _SURELY_SECONDS or median(values or [0]) > 1e9
    if by_the_wall and headers.is_vague(header) and header.strip() != settings.offset_column:
        raise RefusedFile(f"column {header!r} seems to hold times of sending ({cells[0]:.40}): set read.offset_column")
    per_second = _PER_SECOND[_unit(header, values, settings)]

    def seconds(cell: str) -> float | None:
        value = plain(cell)
        return clock(cell.strip()) if value is None else value / per_second

    return seconds


def _number_parser(header: str, cells: list[str], settings: ReadSettings) -> Parser:
    """A column has one decimal mark, so any cell that shows which settles it for all."""
    with_comma = [cell for cell in cells if re.fullmatch(r"-?\d[\d.\s'’]*,[\d,.]*\d", cell)]
    if any(map(_DECIMAL_COMMA.search, with_comma)):
        has_points = any(re.fullmatch(r"-?\d+\.(\d{1,2}|\d{4,})", cell) for cell in cells)
        marks = {ord(","): "."} | ({} if has_points else {ord("."): ""})
    elif not with_comma or any("." in cell for cell in cells) or _known_unit(header, settings) in ("ms", "cs"):
        marks = {ord(","): ""}
    else:
        raise RefusedFile(f"column {header!r} holds {with_comma[0]:.40}, where the comma may be a decimal mark or not")
    table = {**_GROUPING, **marks}
    return lambda cell: number(unicodedata.normalize("NFKC", cell).translate(table))


def _known_unit(header: str, settings: ReadSettings) -> str | None:
    name, stated = headers.parse(header)
    # One folder mixes files, so a unit set for some must not reach a site's own, unless its column is named too.
    by_site = None if settings.time_unit and header.strip() == settings.offset_column else headers.SITE_UNITS.get(name)
    return stated or by_site or settings.time_unit


def _unit(header: str, values: list[float], settings: ReadSettings) -> str:
    unit = _known_unit(header, settings)
    fractions = [value for value in values if not value.is_integer()]
    if unit in ("ms", "cs") and len(fractions) > len(values) / 2 and not headers.parse(header)[1]:
        unit, example = settings.time_unit, fractions[0]  # sites write whole ticks, so a crawler has converted them
    elif unit is None and len(fractions) <= len(values) / 10 and _typical_maximum(values) > _SURELY_SECONDS:
        example = _typical_maximum(values)
    else:
        return unit or "s"
    if unit is None:
        raise RefusedFile(
            f"the time unit of column {header!r} is unclear ({example:.12g}): set read.time_unit, s or ms"
        )
    return unit


def _typical_maximum(values: list[float]) -> float:
    """The largest but for one in a hundred, so that an absurd offset does not decide for the file."""
    return sorted(values)[len(values) * 99 // 100] if values else 0
