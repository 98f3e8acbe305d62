"""Score any encoder on held-out moments, and sum the scores up with their uncertainty."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd

from danvec.model import metrics

if TYPE_CHECKING:
    from danvec.model.encoder import GruEncoder

METRICS = {
    "bleu4": "BLEU-4",
    "fluency": "Fluency",
    "diversity": "Diversity",
    "moment_recall": "Moment recall@10",
    "moment_recall_no_shared_char": "Moment recall@10, no shared character",
}
_RESAMPLES = 1000
_SCORES_AT_ONCE = 1 << 24


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> Any:
        """One unit vector for each normalised text, as a dense or sparse matrix."""


def nearest_texts(queries: Sequence[str], candidates: Sequence[str], encoder: Encoder) -> list[list[str]]:
    """Each query's ten nearest candidates by exact search, less the query itself."""
    vectors, known = encoder.encode(queries), encoder.encode(candidates)
    depth, step = min(metrics.TOP + 1, len(candidates)), max(1, _SCORES_AT_ONCE // len(candidates))
    results = []
    for start in range(0, len(queries), step):
        distances = -metrics.similarities(vectors[start : start + step], known)
        for query, row in zip(queries[start : start + step], distances, strict=True):
            best = sorted(np.argpartition(row, depth - 1)[:depth], key=row.__getitem__)
            results.append([candidates[place] for place in best if candidates[place] != query][: metrics.TOP])
    return results


def rank_moments(moments: pd.DataFrame, encoder: Encoder, pool: int = metrics.POOL) -> pd.DataFrame:
    """The `rank` of each moment's partner. The moments must come in whole pools."""
    queries, partners = moments["query"].tolist(), moments["partner"].tolist()
    return pd.DataFrame(
        {
            "video_id": moments["video_id"].tolist(),
            "rank": metrics.moment_ranks(encoder.encode(queries), encoder.encode(partners), pool),
            "reworded": metrics.share_no_character(queries, partners),
        }
    )


def rank_as_posted(moments: pd.DataFrame, encoder: "GruEncoder") -> pd.DataFrame:
    """For comparing models: each gets the same pairs, and reads them by its own text rules."""
    read = {side: moments[f"posted_{side}"].map(encoder.normalise) for side in ("query", "partner")}
    return rank_moments(moments.assign(**read), encoder)


def score_moments(moments: pd.DataFrame, encoder: Encoder, results: list[list[str]]) -> pd.DataFrame:
    """One row per moment. `results` answer each moment's query."""
    return rank_moments(moments, encoder).assign(
        bleu=[metrics.bleu_counts(*pair) for pair in zip(results, moments["context"], strict=True)],
        diversity=[metrics.diversity(texts) for texts in results],
        sample=[metrics.fluency_sample(*pair) for pair in zip(moments["query"], results, strict=True)],
    )


def summarise(scores: pd.DataFrame, unseen_ngrams: Collection[str]) -> dict[str, dict[str, float] | None]:
    """Each metric's `value` and 95% interval, or None if it is undefined."""
    videos, fluency = scores["video_id"], scores["sample"].map(lambda sample: metrics.fluency(sample, unseen_ngrams))
    draws = {
        "bleu4": np.array([metrics.bleu(counts) for counts in _totals(np.stack(scores["bleu"].tolist()), videos)]),
        "fluency": _means(fluency, videos),
        "diversity": _means(scores["diversity"], videos),
        **recall_draws(scores),
    }
    return intervals(draws)


def recall_draws(ranked: pd.DataFrame) -> dict[str, np.ndarray]:
    found = (ranked["rank"] <= metrics.TOP).astype(float)
    return {
        "moment_recall": _means(found, ranked["video_id"]),
        "moment_recall_no_shared_char": _means(found.where(ranked["reworded"]), ranked["video_id"]),
    }


def intervals(draws: dict[str, np.ndarray]) -> dict[str, dict[str, float] | None]:
    return {name: interval(values) for name, values in draws.items()}


def interval(draws: np.ndarray) -> dict[str, float] | None:
    """The first draw is the sample itself, and the rest are its resamples."""
    if np.isnan(draws[0]):
        return None
    low, high = np.nanpercentile(draws[1:], [2.5, 97.5])
    return {"value": float(draws[0]), "low": float(low), "high": float(high)}


def _means(values: pd.Series, videos: pd.Series) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return (_totals(values, videos) / _totals(values.notna(), videos)).ravel()


def _totals(values: Any, videos: pd.Series) -> np.ndarray:
    """Column sums for each draw. A resample draws whole videos, because a video's moments are far from independent."""
    video, names = pd.factorize(videos, sort=True)
    resamples = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), _RESAMPLES)
    weights = np.vstack([np.ones(len(names)), resamples])
    return weights @ pd.DataFrame(values).astype(float).groupby(video).sum().to_numpy()
