"""`text.normalise` for a whole column. Most texts need only a swap of single characters, which NumPy does in one go."""

import unicodedata
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import polars as pl

from danvec.model.text import LONGEST_PHRASE, normalise
from danvec.model.vocabulary import code_points

# No normalised text holds either.
_END, _IRREGULAR = 0, 1
_AT_ONCE = 1 << 15


def normalise_all(texts: pl.Series, fold_repeats: bool) -> pl.Series:
    pieces = (_swapped(texts.slice(start, _AT_ONCE), fold_repeats) for start in range(0, len(texts) + 1, _AT_ONCE))
    swapped, doubtful = zip(*pieces, strict=True)
    rows = np.flatnonzero(np.concatenate(doubtful))
    singly = for_each(texts.gather(rows), partial(normalise, fold_repeats=fold_repeats), pl.String)
    return pl.concat(swapped, rechunk=True).scatter(rows, singly)


def for_each(texts: pl.Series, function: Callable[[str], object], kind: type[pl.DataType]) -> pl.Series:
    """Calls `function` once for each distinct text."""
    coded = texts.to_arrow(compat_level=pl.CompatLevel.oldest()).dictionary_encode()
    return pl.Series(list(map(function, coded.dictionary.to_pylist())), dtype=kind).gather(coded.indices.to_numpy())


def _swapped(texts: pl.Series, fold_repeats: bool) -> tuple[pl.Series, np.ndarray]:
    """The texts with each character normalised on its own, and whether that may not be enough."""
    posted = code_points((texts + "\0").str.join().item())
    ends = np.cumsum(texts.str.len_chars().to_numpy().astype(np.int64) + 1) - 1
    present = np.flatnonzero(table := np.bincount(posted))
    table[present] = list(map(_on_its_own, present.tolist()))
    points, doubtful = table.astype(np.uint32).take(posted), np.zeros(len(texts), bool)
    points[ends] = _END
    for places in [*_untidy(points), *(_repeats(points) if fold_repeats else [])]:
        doubtful[ends.searchsorted(places)] = True
    return pl.Series([points.tobytes().decode("utf-32-le")]).str.split("\0")[0].head(len(texts)), doubtful


@cache
def _on_its_own(point: int) -> int:
    """What a character becomes, if that is one character and does not depend on those around it."""
    result = normalise(f"|{chr(point)}|")[1:-1]
    # Marks and Korean jamo join the character before them, and a capital sigma has a form for the end of a word.
    if len(result) != 1 or unicodedata.category(result)[0] == "M" or "\u1100" <= result <= "\u11ff" or result in "σς":
        return _IRREGULAR
    return ord(result)


def _untidy(points: np.ndarray) -> list[np.ndarray]:
    """Where there is an irregular character, a space that is not between two words, or a "/n"."""
    spaces, slashes = np.flatnonzero(points == ord(" ")), np.flatnonzero(points == ord("/"))
    stray = np.minimum(points[spaces - 1], points[spaces + 1]) <= ord(" ")
    return [np.flatnonzero(points == _IRREGULAR), spaces[stray], slashes[points[slashes + 1] == ord("n")]]


def _repeats(points: np.ndarray) -> list[np.ndarray]:
    """Where a character may begin to come four times, or a phrase three times."""
    found = []
    for period in range(1, LONGEST_PHRASE + 1):
        same = points[period:] == points[:-period]
        starts = np.flatnonzero(same[: -period - 1] & same[period:-1])
        found.append(starts[same[starts + (2 if period == 1 else 1)]])
    return found
