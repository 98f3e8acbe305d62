"""A user's table of films: their texts, completed from their videos, and their labels."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import pyarrow as pa

from danvec.conf.errors import DanvecError
from danvec.conf.genre import Stream, genre_name
from danvec.conf.settings import Settings
from danvec.formats.user_table import read_user_table
from danvec.jobs.genre_videos import Footage, read_videos
from danvec.model.genre.cells import flag_in, genres_in, prose_in, split_in, text_in
from danvec.model.genre.films import Film
from danvec.store.account import Account

Meaning = TypeVar("Meaning")
_BETWEEN_LINES = {"transcript": " ", "situations": ". "}


@dataclass(frozen=True)
class FilmTable:
    table: pa.Table
    path: Path  # videos are named from its folder
    settings: Settings

    @classmethod
    def read(cls, path: Path, settings: Settings) -> Self:
        streams = settings.genre.read_streams
        known = [*streams, "video"] if streams != ("plot",) else streams
        return cls(read_user_table(path, known, settings.read), path, settings)

    def films(self, rows: Sequence[int], cache: Path) -> tuple[list[Film], dict[int, Footage]]:
        """A row's video supplies the streams that its cells lack. The footage is keyed by position in `rows`."""
        streams = self.settings.genre.read_streams
        cells, videos = {stream: self._column(stream, prose_in) for stream in streams}, self._column("video", text_in)
        films: list[Film] = [{stream: text for stream in streams if (text := cells[stream][row])} for row in rows]
        filmed: list[Stream] = [stream for stream in streams if stream != "plot"]
        wanted = {
            number: (self.path.parent / video, missing)
            for number, row in enumerate(rows)
            if (video := videos[row]) and (missing := [stream for stream in filmed if stream not in films[number]])
        }
        found = read_videos(list(wanted.values()), cache, self.settings) if wanted else []
        footage = dict(zip(wanted, found, strict=True))
        for number, video_footage in footage.items():
            for stream, lines in video_footage.lines.items():
                if lines:
                    films[number][stream] = _BETWEEN_LINES[stream].join(text for _, text in lines)
        return films, footage

    def genres(self) -> list[frozenset[str] | None]:
        """Every genre of each film, or None for one that is not labelled. A 0/1 column overrules the list."""
        labels, named = self.settings.genre.labels, {genre_name(name): name for name in self.table.column_names}
        list_column = named.get("genres") or named.get("genre")
        if not list_column and (absent := [label for label in labels if label not in named]):
            raise DanvecError(
                f"{self.path} has no column genres, and no 0/1 column for {', '.join(absent)}. "
                "Add one, or name the table's own genre columns in genre.labels."
            )
        flags = {label: self._column(named[label], flag_in) for label in labels if label in named}
        genres = []
        for row, listed in enumerate(self._column(list_column, genres_in)):
            marked = {label: column[row] for label, column in flags.items() if column[row] is not None}
            ticked = filter(marked.get, marked)
            genres.append(listed.difference(marked).union(ticked) if listed or marked else None)
        return genres

    def splits(self) -> list[str | None]:
        return self._column("split", split_in)

    def _column(self, name: str | None, meaning: Callable[[Any], Meaning]) -> list[Meaning]:
        """A column that the table lacks is read as empty."""
        cells = self.table[name].to_pylist() if name in self.table.column_names else [None] * len(self.table)
        meanings: list[Meaning] = []
        try:
            for cell in cells:
                meanings.append(meaning(cell))
        except ValueError as reason:
            raise DanvecError(f"{self.path}, film {len(meanings) + 1}, column {name}: {reason}.") from None
        return meanings


class Sieve:
    """The rows of a table that are still in use, and why the others are not."""

    def __init__(self, rows: int) -> None:
        self.rows, self._rows_in = list(range(rows)), rows
        self._dropped: Counter[str] = Counter()

    def drop(self, reason: str, applies: Callable[[int], object]) -> None:
        kept = [row for row in self.rows if not applies(row)]
        self._dropped[reason] += len(self.rows) - len(kept)
        self.rows = kept

    def account(self) -> Account:
        return Account("films", self._rows_in, len(self.rows), dict(self._dropped))


def labelled_films(source: FilmTable, sieve: Sieve, cache: Path) -> tuple[dict[int, Film], dict[int, frozenset[str]]]:
    """By row. The sieve loses the rows that have no label or no text, and no video is read for a row that it lacks."""
    genres = {row: found for row, found in enumerate(source.genres()) if found is not None}
    sieve.drop("without labels", lambda row: row not in genres)
    if source.settings.genre.other_films == "drop":
        sieve.drop("of other genres", lambda row: genres[row].isdisjoint(source.settings.genre.labels))
    films = dict(zip(sieve.rows, source.films(sieve.rows, cache)[0], strict=True))
    sieve.drop("without text", lambda row: not films[row])
    return films, genres
