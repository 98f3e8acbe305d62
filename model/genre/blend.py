"""The default classifier: readers score each text of a film alone, and a weighted mean fuses their logits."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

import numpy as np
from scipy.optimize import minimize

from danvec.conf.genre import STREAMS, GenreSettings
from danvec.model.genre.films import Film, Labelled
from danvec.model.genre.ngrams import NgramReader

# What a plot, a transcript and situations count for, until validation films with several of them say otherwise.
_STREAM_WEIGHTS = 1, 0.5, 0.25
_PRIOR_STRENGTH = 2
_FEWEST_FILMS_FOR_A_HINT, _MOST_HINTS = 30, 50


class Reader(Protocol):
    def logits(self, texts: Sequence[str]) -> np.ndarray: ...

    def save(self, folder: Path) -> None: ...


@dataclass(frozen=True)
class Blend:
    """The readers are shared by the streams, so one that few training films have is helped by the others."""

    readers: list[Reader]
    weights: np.ndarray  # the logarithm of each stream's, and then each reader's

    @classmethod
    def fit(cls, train: Labelled, valid: Labelled, settings: GenreSettings, device: str) -> Self:
        texts = [text for film in train.films for text in film.values()]
        by_text = train.take(row for row, film in enumerate(train.films) for _ in film)
        readers: list[Reader] = [NgramReader.fit(texts, by_text.truth(settings.labels))]
        if settings.method == "blend":
            from danvec.model.genre.tuned import TunedReader  # transformers takes seconds to import

            names = [*settings.labels, *_hints(train, settings.labels)]
            readers.append(TunedReader.fit(texts, by_text.truth(names), names, settings, device))
        return cls(readers, _best_weights(*_read(readers, valid.films), valid.truth(settings.labels)))

    def logits(self, films: Sequence[Film]) -> np.ndarray:
        return _fuse(self.weights, *_read(self.readers, films))

    def save(self, folder: Path) -> None:
        (folder / "blend.json").write_text(json.dumps(self.weights.tolist()))
        for reader in self.readers:
            reader.save(folder)

    @classmethod
    def load(cls, folder: Path, settings: GenreSettings, device: str) -> Self:
        readers: list[Reader] = [NgramReader.load(folder)]
        if settings.method == "blend":
            from danvec.model.genre.tuned import TunedReader

            readers.append(TunedReader.load(folder, len(settings.labels), device))
        return cls(readers, np.array(json.loads((folder / "blend.json").read_text())))


def _hints(train: Labelled, labels: Sequence[str]) -> list[str]:
    """The table's other common genres. Learning thriller and drama as well sharpens horror and romance."""
    counts = Counter(genre for genres in train.genres for genre in sorted(genres) if genre not in labels)
    return [genre for genre, films in counts.most_common(_MOST_HINTS) if films >= _FEWEST_FILMS_FOR_A_HINT]


def _read(readers: list[Reader], films: Sequence[Film]) -> tuple[np.ndarray, np.ndarray]:
    """Logits by film, stream, reader and genre, and which film has which stream."""
    present = np.array([[stream in film for stream in STREAMS] for film in films])
    texts = [film[stream] for film in films for stream in STREAMS if stream in film]
    read = np.stack([reader.logits(texts) for reader in readers], axis=1)
    logits = np.zeros((*present.shape, *read.shape[1:]))
    logits[present] = read
    return logits, present


def _fuse(weights: np.ndarray, logits: np.ndarray, present: np.ndarray) -> np.ndarray:
    of_streams, of_readers = np.split(np.exp(weights), [len(STREAMS)])
    shares = present * of_streams
    return np.einsum("fsrg,fs,r->fg", logits, shares / shares.sum(axis=1, keepdims=True), of_readers)


def _best_weights(logits: np.ndarray, present: np.ndarray, truth: np.ndarray) -> np.ndarray:
    readers = logits.shape[2]
    prior = np.log([*_STREAM_WEIGHTS, *[1 / readers] * readers])

    def loss(weights: np.ndarray) -> float:
        fused = _fuse(weights, logits, present)
        return (np.logaddexp(0, fused) - truth * fused).sum() + _PRIOR_STRENGTH * np.square(weights - prior).sum()

    return minimize(loss, prior, method="L-BFGS-B").x
