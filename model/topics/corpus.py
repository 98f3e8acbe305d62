"""Documents as numbers: the lexicon, and the matrices that the methods work on."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from danvec.conf.errors import DanvecError
from danvec.model.vocabulary import Tokens

_MAX_TERMS = 100_000


class TooLittleText(DanvecError):
    """Too few videos have usable text to make the topics asked for."""


@dataclass(frozen=True)
class Lexicon:
    terms: list[str]
    idf: np.ndarray

    @classmethod
    def fit(cls, documents: Sequence[Sequence[str]], min_documents: int) -> Self:
        uses = Counter(chain.from_iterable(map(set, documents)))
        frequent = sorted(term for term, count in uses.items() if count >= min_documents)
        terms = sorted(frequent, key=lambda term: -uses[term])[:_MAX_TERMS]
        return cls(terms, np.log([(len(documents) + 1) / uses[term] for term in terms], dtype=np.float32))

    def encode(self, documents: Sequence[Sequence[str]]) -> "Corpus":
        """Unknown terms are left out."""
        ids = self._ids
        known = [[ids[term] for term in document if term in ids] for document in documents]
        lengths = np.fromiter(map(len, known), np.int64)
        return Corpus(self, Tokens(np.fromiter(chain.from_iterable(known), np.int32), lengths))

    @cached_property
    def hashes(self) -> np.ndarray:
        return np.frombuffer(b"".join(hashlib.blake2b(t.encode(), digest_size=8).digest() for t in self.terms), "<u8")

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.terms)}


@dataclass(frozen=True)
class Corpus:
    lexicon: Lexicon
    tokens: Tokens

    def __len__(self) -> int:
        return len(self.tokens)

    def take(self, documents: np.ndarray) -> "Corpus":
        return Corpus(self.lexicon, self.tokens.take(documents))

    def documents(self) -> list[np.ndarray]:
        return np.split(self.tokens.ids, np.cumsum(self.tokens.lengths)[:-1])

    @cached_property
    def keys(self) -> np.ndarray:
        """Equal for documents that have the same terms, in any order."""
        keys = np.zeros(len(self), np.uint64)
        np.add.at(keys, self.tokens.rows, self.lexicon.hashes[self.tokens.ids])
        return keys

    @cached_property
    def counts(self) -> sparse.csr_matrix:
        ones, shape = np.ones(len(self.tokens.ids), np.float32), (len(self), len(self.lexicon.terms))
        return sparse.csr_matrix((ones, (self.tokens.rows, self.tokens.ids)), shape)

    @cached_property
    def tfidf(self) -> sparse.csr_matrix:
        """Sublinear, with rows of unit length."""
        weights = self.counts.copy()
        weights.data = (1 + np.log(weights.data)) * self.lexicon.idf[weights.indices]
        return normalize(weights, copy=False)


def membership(labels: np.ndarray) -> sparse.csr_matrix:
    """Groups × documents. Its product with a matrix of documents sums each group's rows."""
    return sparse.csr_matrix((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))))


def renumbered(labels: np.ndarray) -> np.ndarray:
    """From 0 without gaps, the largest group first."""
    _, dense, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(-sizes, kind="stable"))[dense]
