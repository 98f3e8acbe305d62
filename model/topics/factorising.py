"""The two published methods that factorise a matrix."""

import numpy as np
from scipy import sparse
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from danvec.conf.topics import TopicSettings
from danvec.model.topics.corpus import Corpus

_NEIGHBOURS = 5
# With topics of unit length, the published 100 smooths all documents into one topic. This did best in validation.
_GRAPH_WEIGHT = 0.1
_SYMMETRY_WEIGHT = 1
_TINY = 1e-12


def gnmf(corpus: Corpus, k: int, settings: TopicSettings) -> np.ndarray:
    """Graph-regularised NMF: minimise ‖X − VUᵀ‖² + λ tr(VᵀLV), where L is the Laplacian of the neighbour graph."""
    tfidf, random = corpus.tfidf, np.random.default_rng(settings.seed)
    graph = kneighbors_graph(tfidf, min(_NEIGHBOURS, len(corpus) - 1))  # unit rows, so this ranks by cosine
    graph = _GRAPH_WEIGHT * graph.maximum(graph.T)
    degrees = np.asarray(graph.sum(axis=1))
    terms, documents = (np.abs(random.standard_normal((size, k))) for size in tfidf.shape[::-1])
    for _ in range(200):
        terms *= (tfidf.T @ documents) / (terms @ (documents.T @ documents) + _TINY)
        # Otherwise the graph's penalty could be dodged by shrinking V and growing U.
        terms, lengths = normalize(terms, axis=0, return_norm=True)
        documents *= lengths
        documents *= (tfidf @ terms + graph @ documents) / (documents @ (terms.T @ terms) + degrees * documents + _TINY)
    return documents.argmax(axis=1)


def tnmf(corpus: Corpus, k: int, settings: TopicSettings) -> np.ndarray:
    """Topics from a symmetric NMF of the term correlations, S ≈ UUᵀ; then documents by non-negative least squares.

    S holds the cosines of the terms' PPMI vectors. It is dense, and so never formed. The two factors are solved in
    turn, with λ times their squared difference as a penalty.
    """
    contexts = normalize(ppmi(corpus.counts))
    random = np.random.default_rng(settings.seed)
    terms = random.random((contexts.shape[0], k), np.float32) / k**0.5
    twin = terms.copy()
    for _ in range(100):
        targets = contexts @ (contexts.T @ twin) + _SYMMETRY_WEIGHT * twin
        terms, twin = twin, _descend(terms, twin.T @ twin + _SYMMETRY_WEIGHT * np.eye(k, dtype=np.float32), targets)
    terms = normalize(terms, axis=0)
    documents, targets = np.zeros((len(corpus), k), np.float32), corpus.tfidf @ terms
    for _ in range(20):
        documents = _descend(documents, terms.T @ terms, targets)
    return documents.argmax(axis=1)


def ppmi(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    """Positive pointwise mutual information of two terms' being in one document."""
    present = counts.sign()
    pairs = (present.T @ present).tocoo()
    totals = np.asarray(pairs.sum(axis=1)).ravel()
    pairs.data = np.maximum(np.log(pairs.data * totals.sum() / (totals[pairs.row] * totals[pairs.col])), 0)
    pairs.eliminate_zeros()
    return pairs.tocsr()


def _descend(factor: np.ndarray, gram: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """One pass of coordinate descent towards factor @ gram = targets, with factor ≥ 0."""
    factor = np.asfortranarray(factor)
    for topic, row in enumerate(gram):
        factor[:, topic] = np.maximum(factor[:, topic] + (targets[:, topic] - factor @ row) / (row[topic] + _TINY), 0)
    return factor
