"""GSDMM as its paper ran it (every word, 500 clusters at the start), and its speed against plain Python.

python benchmarks/topics_gsdmm.py DATA
"""

import bisect
import sys
import time
from collections import Counter
from itertools import accumulate
from pathlib import Path

import numpy as np

from danvec.conf.topics import TopicSettings
from danvec.jobs.report import table
from danvec.jobs.topic_scores import score
from danvec.model.topics.corpus import Corpus
from danvec.model.topics.gsdmm import ALPHA, BETA, gsdmm
from danvec.model.topics.model import training_corpus

PUBLISHED_NMI = {"googlenews_t": 0.874, "googlenews_s": 0.896, "googlenews_ts": 0.928}  # Yin and Wang, table 2
SETTINGS = TopicSettings(min_documents=1, min_words=1)
CLUSTERS, RUNS, SWEEPS = 500, 3, 100


def plain_gsdmm(corpus: Corpus, k: int, seed: int, sweeps: int) -> list[int]:
    """The same sampler in lists and loops. It takes the same random numbers, and so gives the same topics."""
    random = np.random.default_rng(seed)
    documents = [document.tolist() for document in corpus.documents()]
    topics = random.integers(k, size=len(documents)).tolist()
    vocabulary = len(corpus.lexicon.terms)
    members, totals, uses = [0] * k, [0] * k, [[0] * vocabulary for _ in range(k)]

    def count(words: list[int], topic: int, change: int) -> None:
        members[topic] += change
        totals[topic] += change * len(words)
        for word in words:
            uses[topic][word] += change

    for words, topic in zip(documents, topics, strict=True):
        count(words, topic, 1)
    for _ in range(sweeps):
        for number, (words, draw) in enumerate(zip(documents, random.random(len(documents)).tolist(), strict=True)):
            count(words, topics[number], -1)
            factors = [(word, BETA + repeat) for word, times in Counter(words).items() for repeat in range(times)]
            odds = []
            for size, total, used in zip(members, totals, uses, strict=True):
                chance, below = size + ALPHA, total + vocabulary * BETA
                for word, prior in factors:
                    chance *= (used[word] + prior) / below
                    below += 1
                odds.append(chance)
            odds = list(accumulate(odds))
            topics[number] = bisect.bisect_left(odds, draw * odds[-1])
            count(words, topics[number], 1)
    return topics


def main() -> None:
    from topics import standard_set

    rows = []
    for name, published in PUBLISHED_NMI.items():
        texts, classes = standard_set(Path(sys.argv[1]), name)
        scores = score(texts, classes, "gsdmm", SETTINGS, RUNS, CLUSTERS)
        corpus = training_corpus(texts, "gsdmm", SETTINGS)
        started = time.perf_counter()
        gsdmm(corpus, CLUSTERS, SETTINGS, SWEEPS)
        between = time.perf_counter()
        plain_gsdmm(corpus, CLUSTERS, SETTINGS.seed, sweeps=1)
        fast, plain = (between - started) / SWEEPS, time.perf_counter() - between
        rows.append((name, scores, published, f"{fast:.3f}", f"{plain:.1f}", f"{plain / fast:.0f}"))
    print(table(["Set", "ACC / NMI", "Published NMI", "Seconds a sweep", "In plain Python", "Times as fast"], rows))


if __name__ == "__main__":
    main()
