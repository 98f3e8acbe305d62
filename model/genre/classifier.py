"""A trained genre model, whichever method made it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from scipy.special import expit

from danvec.conf.errors import DanvecError
from danvec.conf.genre import GenreSettings, Stream
from danvec.model.genre.blend import Blend
from danvec.model.genre.films import Film, Labelled, identity, restricted, streams_of
from danvec.model.genre.metrics import Evaluation, choose_thresholds, evaluate
from danvec.model.genre.paper import PaperNetwork

_BLENDS = "blend", "ngrams"


@dataclass(frozen=True)
class Classifier:
    scorer: Blend | PaperNetwork
    settings: GenreSettings
    thresholds: np.ndarray
    trained_streams: list[Stream]
    seen: frozenset[str]  # the identities of the training and validation films

    @classmethod
    def fit(cls, train: Labelled, valid: Labelled, settings: GenreSettings, device: str) -> tuple[Self, Evaluation]:
        """Also returns the scores on the validation films, which chose the thresholds."""
        _require_both_answers(train, settings.labels)
        torch.manual_seed(settings.seed)
        scorer = (Blend if settings.method in _BLENDS else PaperNetwork).fit(train, valid, settings, device)
        truth, scores = valid.truth(settings.labels), expit(scorer.logits(valid.films))
        thresholds, seen = choose_thresholds(truth, scores), frozenset(map(identity, train.films + valid.films))
        classifier = cls(scorer, settings, thresholds, streams_of(train.films), seen)
        return classifier, evaluate(truth, scores, thresholds, settings.labels)

    def scores(self, films: Sequence[Film]) -> np.ndarray:
        """A row a film and a column a label, from 0 to 1. Each film needs one stream at least."""
        # A stream that training never saw is a last resort: beside a learnt one, it makes the scores worse.
        return expit(self.scorer.logits([restricted(film, self.trained_streams) or film for film in films]))

    def save(self, folder: Path) -> dict[str, Any]:
        """Returns the description that `load` needs."""
        self.scorer.save(folder)
        return {
            "settings": self.settings.model_dump(),
            "thresholds": self.thresholds.tolist(),
            "trained_streams": self.trained_streams,
            "seen": sorted(self.seen),
        }

    @classmethod
    def load(cls, folder: Path, description: dict[str, Any], device: str) -> Self:
        settings = GenreSettings(**description["settings"])
        scorer = (
            Blend.load(folder, settings, device) if settings.method in _BLENDS else PaperNetwork.load(folder, device)
        )
        thresholds, seen = np.array(description["thresholds"]), frozenset(description["seen"])
        return cls(scorer, settings, thresholds, description["trained_streams"], seen)


def _require_both_answers(train: Labelled, labels: Sequence[str]) -> None:
    for label, films in zip(labels, train.truth(labels).sum(axis=0), strict=True):
        if films in (0, len(train)):
            found = ", ".join(sorted(frozenset().union(*train.genres)))
            raise DanvecError(
                f"{films} of the {len(train):,} training films are {label}, so it cannot be learnt. "
                f"Set genre.labels to some of: {found:.300}."
            )
