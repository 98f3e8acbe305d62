"""The paper's measures of a result list, and moment recall. All of them count characters, not words."""

import random
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from danvec.model.text import ngrams

POOL = 1000
MIN_POOL = 100  # among fewer candidates, a place in the top ten says little
TOP = 10
FLUENCY_ORDERS = range(2, 7)


def in_whole_pools(pairs: int, pool: int = POOL) -> int:
    """How many of `pairs` can be ranked: all of them if they make a single pool, else those in full pools."""
    return pairs - pairs % min(pool, pairs)


def moment_ranks(queries: Any, partners: Any, pool: int = POOL) -> np.ndarray:
    """Each partner's rank for its query, among the `pool` partners around it. Rows are unit vectors, dense or sparse.

    A tie counts against the partner, so constant vectors score nothing. A last, partial pool is left out.
    """
    pairs = queries.shape[0]
    size = min(pool, pairs)
    ranks = []
    for start in range(0, in_whole_pools(pairs, pool), size):
        scores = similarities(queries[start : start + size], partners[start : start + size])
        ranks.append((scores >= scores.diagonal()[:, None]).sum(axis=1))
    return np.concatenate(ranks)


def moment_recall(ranks: np.ndarray, reworded: np.ndarray) -> dict[str, float | None]:
    found, reworded = ranks <= TOP, reworded[: len(ranks)]
    return {
        "moment_recall": float(found.mean()),
        "moment_recall_no_shared_char": float(found[reworded].mean()) if reworded.any() else None,
    }


def share_no_character(queries: Sequence[str], partners: Sequence[str]) -> np.ndarray:
    return np.array([set(query).isdisjoint(partner) for query, partner in zip(queries, partners, strict=True)])


def similarities(queries: Any, candidates: Any) -> np.ndarray:
    scores = queries @ candidates.T
    return scores if isinstance(scores, np.ndarray) else scores.toarray()


def bleu_counts(results: Sequence[str], references: Sequence[str]) -> np.ndarray:
    """What corpus BLEU-4 sums: matched and total n-grams for n = 1 to 4, the results' length and the references'."""
    references = [reference.replace(" ", "") for reference in references]
    allowed: Counter[str] = Counter()
    for reference in references:
        allowed |= Counter(gram for n in range(1, 5) for gram in ngrams(reference, n))
    counts = np.zeros(10)
    for spaced in results:
        result = spaced.replace(" ", "")
        for n in range(1, 5):
            grams = Counter(ngrams(result, n))
            counts[n - 1] += (grams & allowed).total()
            counts[n + 3] += grams.total()
        counts[8] += len(result)
        counts[9] += min((abs(len(reference) - len(result)), len(reference)) for reference in references)[1]
    return counts


def bleu(counts: np.ndarray) -> float:
    """Unsmoothed corpus BLEU-4, from 0 to 1, of summed `bleu_counts`."""
    matched, total, (length, reference_length) = counts[:4], counts[4:8], counts[8:]
    if not matched.all():
        return 0.0
    return float(np.exp(np.log(matched / total).mean() + min(0.0, 1 - reference_length / length)))


def diversity(results: Sequence[str]) -> float:
    """One less the mean Dice overlap of pairs of results, over n-grams of 1 to 3 characters. NaN without a pair."""
    overlaps = [
        2 * len(first & second) / (len(first) + len(second))
        for n in range(1, 4)
        for first, second in combinations([set(ngrams(result, n)) for result in results], 2)
        if first or second
    ]
    return 1 - sum(overlaps) / len(overlaps) if overlaps else float("nan")


def fluency_sample(query: str, results: Sequence[str]) -> list[str]:
    """Three random results, the same ones whenever the query is the same."""
    return random.Random(query).sample(list(results), min(3, len(results)))


def fluency_ngrams(text: str) -> list[str]:
    return [gram for n in FLUENCY_ORDERS for gram in ngrams(text, n)]


def fluency(sample: Sequence[str], unseen: Collection[str]) -> float:
    """The length-weighted share of the sample's n-grams that the corpus holds. NaN if it has none."""
    grams = [gram for text in sample for gram in fluency_ngrams(text)]
    return 1 - sum(len(gram) for gram in grams if gram in unseen) / sum(map(len, grams)) if grams else float("nan")
