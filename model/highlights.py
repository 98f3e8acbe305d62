"""Find the moments of a video when many different viewers react to the same thing.

A window's comments are summed as vectors, less the sum that is usual at that point of the video. If the comments
agree, the sum is longer than their number alone would make it. That excess is the score, and it costs no pairs.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from danvec.conf.settings import HighlightSettings
from danvec.model.scoring import Encoder
from danvec.model.wording import core_of

_STRIDE_S, _STRIDES = 2, 4  # a window is 8 s
_AROUND_S, _APART_S = 90, 12  # the baseline comes from windows between these distances away
_QUIET = 6  # added to the crowd's size, so that a few comments in silence are not a sensation
_AGREES = 0.3  # cosine similarity to a reaction, for a comment to be part of it
_GOES_ON = 0.4  # a reaction lasts while it keeps this share of its peak
_MIN_WORDINGS = 4
_MAX_ONE_WORDING = 0.75
_SHOWN = 3
_COMMENT = np.dtype([("row", int), ("offset_s", float), ("wording", int), ("viewer", int)])

# Viewers say these because they have arrived or want a prize, not because of anything on the screen.
_ROUTINE = (
    r"打卡|[签簽报報]到|前排|占座|留名|合影|[抽中][我奖獎]|中中|[红紅]包|天[选選]|福袋|欧气|[一二三四五六七八九十n\d]刷|周目"
    r"|^(我|又|我又)?[来來][了啦]+.?$|^(第一|[热熱]乎)|\d+ ?(分[钟鐘]|小[时時]|秒)前|20\d\d[./年-]\d"
    r"|うぽつ|うぷつ|わこつ|初見|^(first|hi|hello|hey)\b|giveaway|raffle|^![a-z]"
)


@dataclass(frozen=True)
class Highlight:
    start_s: float
    end_s: float
    score: float
    viewers: int
    rows: list[int]  # of representative comments, most typical first


def find_highlights(comments: pd.DataFrame, encoder: Encoder, settings: HighlightSettings) -> list[Highlight]:
    """Best first, for one video. `comments` has `offset_s`, normalised `text` and a `sender`, null if unknown."""
    crowd = _Crowd(comments, encoder)
    found: list[Highlight] = []
    spent = np.zeros(len(crowd.starts), bool)
    for peak in np.argsort(-crowd.scores, kind="stable"):
        if crowd.scores[peak] < settings.min_score or len(found) == settings.per_video:
            break
        if spent[peak]:
            continue
        direction = crowd.excess[peak] / np.linalg.norm(crowd.excess[peak])
        first, last = crowd.extent(peak, direction, spent)
        start, end = crowd.starts[first], crowd.starts[last] + _STRIDE_S * _STRIDES
        spent[
            np.searchsorted(crowd.starts, start - _STRIDE_S * (_STRIDES - 1)) : np.searchsorted(crowd.starts, end)
        ] = True
        if highlight := _describe(*crowd.agreeing(start, end, direction), float(crowd.scores[peak]), settings):
            found.append(highlight)
    return found


class _Crowd:
    """One video's comments, and the overlapping windows that hold any."""

    def __init__(self, comments: pd.DataFrame, encoder: Encoder) -> None:
        comments = comments.reset_index(drop=True).sort_values("offset_s", kind="stable")
        text, texts = pd.factorize(comments["text"])
        # Respellings are one wording, so a flood cannot pass for agreement by varying its punctuation.
        wording, _ = pd.factorize(np.array(list(map(core_of, texts.tolist())), object))
        self._vectors = encoder.encode(texts[np.unique(wording, return_index=True)[1]].tolist())
        viewer, _ = pd.factorize(comments["sender"])
        viewer = np.where(viewer < 0, -1 - np.arange(len(viewer)), viewer)
        # A reaction has a few dozen rows, where each of pandas's steps would cost a hundred times NumPy's.
        columns = [comments.index, comments["offset_s"], wording[text], viewer]
        table = np.asarray(np.rec.fromarrays(columns, _COMMENT))
        self._comments = table[~pl.Series(texts, dtype=pl.String).str.contains(_ROUTINE).to_numpy()[text]]
        self._offsets = self._comments["offset_s"].copy()

        weights, self.starts = self._weights()
        sums, sizes = weights @ self._vectors, np.asarray(weights.power(2).sum(axis=1))
        self.excess, usual_size = sums - self._usual(sums), self._usual(sizes)
        agreement = (np.einsum("wd,wd->w", self.excess, self.excess) - sizes).clip(min=0)
        self.scores = np.sqrt(agreement / ((sizes + usual_size) / 2 + _QUIET))

    def extent(self, peak: int, direction: np.ndarray, spent: np.ndarray) -> tuple[int, int]:
        """The first and last window of the reaction that peaks here."""
        floor, ends = _GOES_ON * self.excess[peak] @ direction, []
        for step in (-1, 1):
            window = peak
            while (
                0 <= window + step < len(spent) and abs(self.starts[window + step] - self.starts[window]) == _STRIDE_S
            ):
                if spent[window + step] or self.excess[window + step] @ direction < floor:
                    break
                window += step
            ends.append(window)
        return ends[0], ends[1]

    def agreeing(self, start: float, end: float, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The comments of a reaction, one for each viewer, and how well each agrees with it."""
        during = self._comments[slice(*self._offsets.searchsorted([start, end]))]
        agreement = self._vectors[during["wording"]] @ direction
        places = np.flatnonzero(agreement >= _AGREES)
        places = places[_firsts(during["viewer"][places])]
        return during[places], agreement[places]

    def _weights(self) -> tuple[sparse.csr_array, np.ndarray]:
        """Windows by wordings, and where each window starts. A viewer has one vote, and copies add ever less."""
        slots = (self._offsets // _STRIDE_S).astype(np.int64)
        numbers, window = np.unique((slots[:, None] - np.arange(_STRIDES)).ravel(), return_inverse=True)
        viewer, wording = (self._comments[name].repeat(_STRIDES) for name in ("viewer", "wording"))
        _, ballot, posts = np.unique(
            window * (2 * len(viewer) + (1 << 32)) + viewer, return_inverse=True, return_counts=True
        )
        weights = sparse.csr_array(
            (1 / posts[ballot], (window, wording)), (len(numbers), len(self._vectors)), np.float32
        )
        weights.data = np.minimum(weights.data, 1 + np.log(weights.data.clip(min=1)))
        return weights, numbers * _STRIDE_S

    def _usual(self, values: np.ndarray) -> np.ndarray:
        """The mean over the surrounding windows, empty ones included, as far as the video goes."""
        totals = np.concatenate([np.zeros_like(values[:1]), np.cumsum(values, axis=0, dtype=np.float64)])
        usual, seconds = np.zeros_like(values), np.zeros(len(values), np.float32)
        for low, high in ((-_AROUND_S, -_APART_S), (_APART_S, _AROUND_S)):
            bounds = [(self.starts + shift).clip(0, self.starts.max(initial=0)) for shift in (low, high)]
            usual += totals[np.searchsorted(self.starts, bounds[1])] - totals[np.searchsorted(self.starts, bounds[0])]
            seconds += bounds[1] - bounds[0]
        return (usual.T * _STRIDE_S / seconds.clip(min=_APART_S)).T


def _describe(
    reaction: np.ndarray, agreement: np.ndarray, score: float, settings: HighlightSettings
) -> Highlight | None:
    _, wording, copies = np.unique(reaction["wording"], return_inverse=True, return_counts=True)
    if (
        len(reaction) < settings.min_viewers
        or len(copies) < _MIN_WORDINGS
        or copies.max() > _MAX_ONE_WORDING * len(reaction)
    ):
        return None
    onset, fading = np.quantile(reaction["offset_s"], [0.1, 0.9]).tolist()
    if onset < settings.opening_s:
        return None
    typical = reaction[np.argsort(-agreement * np.log1p(copies[wording]), kind="stable")]
    shown = typical["row"][_firsts(typical["wording"])[:_SHOWN]]
    start, end = max(0.0, onset - settings.lag_s), max(onset, fading - settings.lag_s)
    return Highlight(round(start, 1), round(end, 1), round(score, 3), len(reaction), shown.tolist())


def _firsts(values: np.ndarray) -> np.ndarray:
    """Where each value comes first, in order."""
    return np.sort(np.unique(values, return_index=True)[1])
