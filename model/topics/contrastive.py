"""A bag-of-terms encoder, trained to tell which two halves came from the same video.

A video's terms are dealt at random into the halves, so title is matched with expansion, and tag with tag.
"""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

_DIMENSIONS = 128
_EPOCHS = 9
_MIN_STEPS = 100
_RATE = 0.1
# High for a contrastive loss: broad subjects matter here, and a low one spends the space on telling videos apart.
_TEMPERATURE = 0.5


def embed(tfidf: sparse.csr_matrix, random: np.random.Generator) -> np.ndarray:
    """Train a new encoder with Adagrad, and return a unit vector for each document."""
    documents, terms = tfidf.shape
    batch = min(max(documents // 24, 32), 512, documents)
    table = 0.1 * random.standard_normal((terms, _DIMENSIONS), np.float32)
    squares = np.full(terms, 1e-8, np.float32)
    for _ in range(max(_EPOCHS * documents // batch, _MIN_STEPS)):
        used, halves = _halves(tfidf[random.choice(documents, batch, replace=False)], random)
        rows = table[used]
        gradient = halves.T @ loss_gradient(halves @ rows)
        squares[used] += np.einsum("ij,ij->i", gradient, gradient) / _DIMENSIONS
        gradient *= (_RATE / np.sqrt(squares[used]))[:, None]
        table[used] = np.subtract(rows, gradient, out=rows)
    return normalize(tfidf @ table)


def loss_gradient(vectors: np.ndarray) -> np.ndarray:
    """Of the two-way InfoNCE loss on cosines, up to a constant factor. Row i of each half of `vectors` is a pair."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    lengths[lengths == 0] = np.inf  # a half that was dealt no term
    units = vectors / lengths
    first, second = np.split(units, 2)
    odds = np.exp(first @ second.T / _TEMPERATURE)
    errors = odds / odds.sum(axis=1, keepdims=True) + odds / odds.sum(axis=0, keepdims=True)
    errors[np.diag_indices_from(errors)] -= 2
    pull = np.vstack([errors @ second, errors.T @ first])
    return (pull - units * (pull * units).sum(axis=1, keepdims=True)) / lengths


def _halves(batch: sparse.csr_matrix, random: np.random.Generator) -> tuple[np.ndarray, sparse.csr_matrix]:
    """The terms in the batch, and over those terms alone, all first halves and then all second halves."""
    size, entries = batch.shape[0], batch.tocoo()
    used, columns = np.unique(entries.col, return_inverse=True)
    rows = entries.row + size * random.integers(2, size=entries.nnz)
    return used, sparse.csr_matrix((entries.data, (rows, columns)), (2 * size, len(used)))
