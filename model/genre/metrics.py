"""Precision, recall, F1 and AU(PRC) of multi-label scores, and the thresholds that turn scores into labels."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_curve

_MOST_POINTS = 500
_FEWEST_POSITIVES = 10


class Measures(NamedTuple):
    positives: int
    precision: float
    recall: float
    f1: float
    au_prc: float  # average precision, which does not flatter a curve by interpolating it


class Evaluation(NamedTuple):
    genres: dict[str, Measures]
    micro: Measures
    macro: Measures  # over the genres that some film has


def evaluate(truth: np.ndarray, scores: np.ndarray, thresholds: np.ndarray, labels: Sequence[str]) -> Evaluation:
    chosen = scores >= thresholds
    genres = {label: _measure(truth[:, n], scores[:, n], chosen[:, n]) for n, label in enumerate(labels)}
    micro = _measure(truth.ravel(), scores.ravel(), chosen.ravel())
    present = [measures[1:] for measures in genres.values() if measures.positives]
    return Evaluation(
        genres, micro, Measures(micro.positives, *np.mean(present, axis=0).tolist()) if present else micro
    )


def choose_thresholds(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each genre's best for F1. A genre with too few films to tell takes the best for all genres together."""
    shared = _best_threshold(truth.ravel(), scores.ravel()) if truth.any() else 0.5
    columns = zip(truth.T, scores.T, strict=True)
    return np.array(
        [_best_threshold(has, score) if has.sum() >= _FEWEST_POSITIVES else shared for has, score in columns]
    )


def curve(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Recall and precision, at no more points than a plot can show."""
    precision, recall, _ = precision_recall_curve(truth.ravel(), scores.ravel())
    points = np.unique(np.linspace(0, len(recall) - 1, _MOST_POINTS).round().astype(int))
    return recall[points], precision[points]


def _measure(truth: np.ndarray, scores: np.ndarray, chosen: np.ndarray) -> Measures:
    positives, picked, right = (int(flags.sum()) for flags in (truth, chosen, truth & chosen))
    if not positives:
        return Measures(0, *[math.nan] * 4)
    au_prc = float(average_precision_score(truth, scores))
    return Measures(positives, right / max(picked, 1), right / positives, 2 * right / (picked + positives), au_prc)


def _best_threshold(truth: np.ndarray, scores: np.ndarray) -> float:
    precision, recall, thresholds = precision_recall_curve(truth, scores)
    best = (precision * recall / np.maximum(precision + recall, 1e-12))[:-1].argmax()
    # Halfway to the next score down, so that a gap between the classes is shared between them.
    return float(thresholds[max(best - 1, 0) : best + 1].mean())
