"""Score any encoder on held-out moments, and sum the scores up with their uncertainty."""

from collections.abc import Collection, Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd

from danvec.model import metrics

METRICS = {
    "bleu4": "BLEU-4",
    "fluency": "Fluency",
    "diversity": "Diversity",
    "moment_recall": "Moment recall@10",
    "moment_recall_no_shared_char": "Moment recall@10, no shared character",
}
_RESAMPLES = 1000


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> Any:
        """One unit vector for each normalised text, as a dense or sparse matrix."""


def score_moments(moments: pd.DataFrame, encoder: Encoder, results: list[list[str]]) -> pd.DataFrame:
    """One row per moment. `results` answer each moment's query; a moment in a partial pool gets rank 0."""
    queries, partners = moments["query"].tolist(), moments["partner"].tolist()
    ranks = metrics.moment_ranks(encoder.encode(queries), encoder.encode(partners))
    return pd.DataFrame(
        {
            "video_id": moments["video_id"].tolist(),
            "rank": np.pad(ranks, (0, len(moments) - len(ranks))),
            "reworded": metrics.share_no_character(queries, partners),
            "bleu": [metrics.bleu_counts(*pair) for pair in zip(results, moments["context"], strict=True)],
            "diversity": [metrics.diversity(texts) for texts in results],
            "sample": [metrics.fluency_sample(*pair) for pair in zip(queries, results, strict=True)],
        }
    )


def summarise(scores: pd.DataFrame, unseen_ngrams: Collection[str]) -> dict[str, dict[str, float] | None]:
    """Each metric's `value` and 95% interval, or None if it is undefined.

    The bootstrap draws whole videos, because the moments of one video are far from independent.
    """
    found = (scores["rank"] <= metrics.TOP).astype(float).where(scores["rank"] > 0)
    means = {
        "fluency": scores["sample"].map(lambda sample: metrics.fluency(sample, unseen_ngrams)),
        "diversity": scores["diversity"],
        "moment_recall": found,
        "moment_recall_no_shared_char": found.where(scores["reworded"]),
    }
    video, names = pd.factorize(scores["video_id"], sort=True)
    resamples = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), _RESAMPLES)
    weights = np.vstack([np.ones(len(names)), resamples])

    def totals(values: Any) -> np.ndarray:
        return weights @ pd.DataFrame(values).astype(float).groupby(video).sum().to_numpy()

    draws = {"bleu4": np.array([metrics.bleu(counts) for counts in totals(np.stack(scores["bleu"].tolist()))])}
    with np.errstate(invalid="ignore"):
        draws |= {name: (totals(values) / totals(values.notna())).ravel() for name, values in means.items()}
    return {name: _interval(values) for name, values in draws.items()}


def show(estimate: dict[str, float] | None) -> str:
    return "undefined" if estimate is None else "{value:.3f} ({low:.3f} to {high:.3f})".format(**estimate)


def _interval(draws: np.ndarray) -> dict[str, float] | None:
    if np.isnan(draws[0]):
        return None
    low, high = np.nanpercentile(draws[1:], [2.5, 97.5])
    return {"value": float(draws[0]), "low": float(low), "high": float(high)}
