"""How well topics match known classes."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import normalized_mutual_info_score

from danvec.model.topics.corpus import membership


def best_matching(labels: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """For each label, its partner in the one-to-one matching that covers the most documents, or -1."""
    overlaps = (membership(labels) @ membership(reference).T).toarray()
    matched, partners = linear_sum_assignment(overlaps, maximize=True)
    matching = np.full(len(overlaps), -1)
    matching[matched] = partners
    return matching


def acc_and_nmi(topics: np.ndarray, classes: np.ndarray) -> tuple[float, float]:
    """A video with no topic (-1) is an error for ACC. For NMI, such videos are one more cluster."""
    has_topic = topics >= 0
    guesses = best_matching(topics[has_topic], classes[has_topic])[topics[has_topic]]
    return float((guesses == classes[has_topic]).sum() / len(classes)), normalized_mutual_info_score(classes, topics)
