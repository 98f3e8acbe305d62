"""Films as the classifiers see them, and their division into training, validation and test."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from danvec.conf.genre import STREAMS, Stream

Film: TypeAlias = dict[Stream, str]  # holds only the streams that the film has


@dataclass(frozen=True)
class Labelled:
    """`genres` holds every genre of each film, and not only those to be predicted."""

    films: list[Film]
    genres: list[frozenset[str]]

    def __len__(self) -> int:
        return len(self.films)

    def truth(self, labels: Sequence[str]) -> np.ndarray:
        return np.array([[label in genres for label in labels] for genres in self.genres], bool).reshape(
            -1, len(labels)
        )

    def take(self, rows: Iterable[int]) -> Self:
        rows = list(rows)
        return type(self)([self.films[row] for row in rows], [self.genres[row] for row in rows])

    def only(self, *streams: Stream) -> Self:
        """The films that have any of these streams, without their others."""
        films = [restricted(film, streams) for film in self.films]
        return type(self)(films, self.genres).take(row for row, film in enumerate(films) if film)


def restricted(film: Film, streams: Sequence[Stream]) -> Film:
    return {stream: film[stream] for stream in streams if stream in film}


def streams_of(films: Sequence[Film]) -> list[Stream]:
    return [stream for stream in STREAMS if any(stream in film for film in films)]


def joined(film: Film) -> str:
    return "\n".join(restricted(film, STREAMS).values())


def identity(film: Film) -> str:
    """A film is known by its first stream, so it stays the same film when it gains a trailer."""
    text = next(iter(restricted(film, STREAMS).values()))
    return hashlib.sha256("".join(text.casefold().split()).encode()).hexdigest()[:16]


def completed_splits(films: Sequence[Film], given: Sequence[str | None], make_test: bool) -> list[str]:
    """Keep the splits that the user gave, and make those that they did not. Copies of a film stay together."""
    identities = [identity(film) for film in films]
    shares = {"valid": 0.1, "test": 0.1} if make_test else {} if "valid" in given else {"valid": 0.15}
    free = sorted({key for key, split in zip(identities, given, strict=True) if split in (None, "train")})
    held_out = [split for split, share in shares.items() for _ in range(max(1, round(share * len(free))))]
    made = dict(zip(free, held_out, strict=False))
    return [
        split if split in ("valid", "test") else made.get(key, "train")
        for key, split in zip(identities, given, strict=True)
    ]
