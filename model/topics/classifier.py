"""A linear rule from TF-IDF vectors to topics."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.svm import LinearSVC


@dataclass(frozen=True)
class Classifier:
    weights: np.ndarray  # terms × topics
    bias: np.ndarray

    @classmethod
    def fit(cls, tfidf: sparse.csr_matrix, labels: np.ndarray, fidelity: float = 1) -> Self:
        """`labels` run from 0 without gaps. A lower `fidelity` (the SVM's C) gives a smoother rule."""
        if not labels.any():
            return cls(np.zeros((tfidf.shape[1], 1), np.float32), np.zeros(1, np.float32))
        svm = LinearSVC(C=fidelity, tol=0.01, dual=True, random_state=0).fit(tfidf, labels)
        weights, bias = svm.coef_, svm.intercept_
        if len(weights) == 1:  # two classes share one boundary
            weights, bias = np.vstack([-weights, weights]), np.hstack([-bias, bias])
        return cls(np.ascontiguousarray(weights.T, np.float32), bias.astype(np.float32))

    def scores(self, tfidf: sparse.csr_matrix) -> np.ndarray:
        return tfidf @ self.weights + self.bias
