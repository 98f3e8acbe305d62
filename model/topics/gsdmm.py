"""Collapsed Gibbs sampling for the Dirichlet multinomial mixture (Yin and Wang, 2014): one topic a document."""

import numba
import numpy as np

from danvec.conf.topics import TopicSettings
from danvec.model.topics.corpus import Corpus

ALPHA = BETA = 0.1
# So few factors can be multiplied without leaving the range of a float.
_RUN = 16


def gsdmm(corpus: Corpus, k: int, settings: TopicSettings, sweeps: int = 100) -> np.ndarray:
    """`k` is the most topics: the sampler empties those that it does not need."""
    random = np.random.default_rng(settings.seed)
    tokens = corpus.tokens
    words = tokens.ids[np.lexsort((tokens.ids, tokens.rows))]  # a document's repeats side by side
    starts = np.concatenate([[0], np.cumsum(tokens.lengths)])
    topics = random.integers(k, size=len(corpus))
    uses = np.zeros((len(corpus.lexicon.terms), k), np.float32)
    np.add.at(uses, (words, topics[tokens.rows]), 1)
    members, totals = np.bincount(topics, minlength=k), uses.sum(axis=0, dtype=np.float64)
    for _ in range(sweeps):
        _sweep(words, starts, topics, members, totals, uses, random.random(len(corpus)))
    return topics


@numba.njit(error_model="numpy")
def _sweep(
    words: np.ndarray,
    starts: np.ndarray,
    topics: np.ndarray,
    members: np.ndarray,
    totals: np.ndarray,
    uses: np.ndarray,
    draws: np.ndarray,
) -> None:
    for document, topic in enumerate(topics):
        own = words[starts[document] : starts[document + 1]]
        _count(own, topic, -1, members, totals, uses)
        odds = np.cumsum(_odds(own, members, totals, uses))
        topics[document] = (odds < draws[document] * odds[-1]).sum()
        _count(own, topics[document], 1, members, totals, uses)


@numba.njit
def _count(own: np.ndarray, topic: int, change: int, members: np.ndarray, totals: np.ndarray, uses: np.ndarray) -> None:
    members[topic] += change
    totals[topic] += change * len(own)
    for word in own:
        uses[word, topic] += change


@numba.njit(error_model="numpy")
def _odds(own: np.ndarray, members: np.ndarray, totals: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """The paper's equation 4, which allows a word to repeat."""
    above, below = members + ALPHA, np.ones(len(members))
    repeat = 0
    for place, word in enumerate(own):
        repeat = repeat + 1 if place and word == own[place - 1] else 0
        row, prior = uses[word], len(uses) * BETA + place
        for topic in range(len(members)):
            above[topic] *= row[topic] + (BETA + repeat)
            below[topic] *= totals[topic] + prior
        if place % _RUN == _RUN - 1:
            above /= below
            above /= above.max()
            below[:] = 1
    return above / below
