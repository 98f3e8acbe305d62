"""The default method: cut finely, merge by shared vocabulary, and let several encoders vote.

K-means alone makes topics of equal size, so it splits a broad subject and lumps the small ones. Cutting into more
groups and merging them undoes that, but harms subjects that really are equal. Both are tried, and the fineness at
which independent encoders agree most is kept.
"""

from itertools import combinations

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import normalize

from danvec.conf.topics import TopicSettings
from danvec.model.topics.classifier import Classifier
from danvec.model.topics.contrastive import embed
from danvec.model.topics.corpus import Corpus, membership, renumbered
from danvec.model.topics.scores import best_matching

_ENCODERS = 6
_GROUPS_PER_TOPIC = (1, 2, 4, 6)
_MAX_SPARE_GROUPS = 300
_SMOOTHING_FIDELITY = 0.1


def consensus(corpus: Corpus, k: int, settings: TopicSettings) -> np.ndarray:
    random = np.random.default_rng(settings.seed)
    most = min(k + _MAX_SPARE_GROUPS, len(corpus))
    ballots: dict[int, list[np.ndarray]] = {min(k * fineness, most): [] for fineness in _GROUPS_PER_TOPIC}
    for _ in range(_ENCODERS):
        vectors = embed(corpus.tfidf, random)
        for groups, partitions in ballots.items():
            cut = KMeans(groups, max_iter=25, random_state=random.integers(1 << 31)).fit_predict(vectors)
            partitions.append(merged(corpus.tfidf, renumbered(cut), k))
    voted = vote(max(ballots.values(), key=lambda partitions: _agreement(partitions).sum()))
    # A rule too smooth to learn the stray videos by heart moves them to where their terms belong.
    smoothed = Classifier.fit(corpus.tfidf, voted, _SMOOTHING_FIDELITY).scores(corpus.tfidf).argmax(axis=1)
    return _losing_no_topic(voted, smoothed)


def merged(tfidf: sparse.csr_matrix, groups: np.ndarray, k: int) -> np.ndarray:
    """Join the two groups whose vocabularies are most alike until `k` are left."""
    products = _profile_products(tfidf, groups)
    owners = np.arange(len(products))
    lengths = np.sqrt(products.diagonal())
    cosines = products / np.outer(lengths, lengths)
    np.fill_diagonal(cosines, -np.inf)
    for _ in range(len(products) - k):
        kept, gone = np.unravel_index(cosines.argmax(), cosines.shape)
        owners[owners == gone] = kept
        products[kept] += products[gone]
        products[:, kept] += products[:, gone]
        lengths[kept] = np.sqrt(products[kept, kept])
        cosines[gone] = cosines[:, gone] = -np.inf
        others = np.isfinite(cosines[kept])
        cosines[kept, others] = cosines[others, kept] = products[kept, others] / (lengths[kept] * lengths[others])
    return renumbered(owners[groups])


def vote(partitions: list[np.ndarray]) -> np.ndarray:
    """Name every partition's topics after those of the most central one, and give each document its majority."""
    elected = partitions[_agreement(partitions).sum(axis=1).argmax()]
    for _ in range(2):
        votes = np.zeros((len(elected), elected.max() + 1), np.int8)
        for partition in partitions:
            names = best_matching(partition, elected)[partition]
            votes[np.arange(len(names)), names] += names >= 0
        elected = _losing_no_topic(elected, votes.argmax(axis=1))
    return elected


def _profile_products(tfidf: sparse.csr_matrix, groups: np.ndarray) -> np.ndarray:
    """Inner products of the groups' profiles, each as long as its group is large.

    A profile is the square root of a group's term distribution, less the average. The root lets many shared terms
    (攻略, 皮肤, 版本) outweigh the few names that set two games apart.
    """
    roots = normalize(membership(groups) @ tfidf, "l1").sqrt().astype(np.float64)
    sizes = np.bincount(groups)
    centring = np.eye(len(sizes)) - sizes / sizes.sum()
    products = centring @ (roots @ roots.T).toarray() @ centring.T + 1e-9 * np.eye(len(sizes))
    scales = sizes / np.sqrt(products.diagonal())
    return products * np.outer(scales, scales)


def _agreement(partitions: list[np.ndarray]) -> np.ndarray:
    agreement = np.zeros((len(partitions), len(partitions)))
    for a, b in combinations(range(len(partitions)), 2):
        agreement[a, b] = agreement[b, a] = normalized_mutual_info_score(partitions[a], partitions[b])
    return agreement


def _losing_no_topic(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The user asked for k topics, so one that would be emptied keeps its members."""
    while len(lost := np.setdiff1d(before, after)):
        after = np.where(np.isin(before, lost), before, after)
    return after
