"""What each topic is about, from a sample of its videos."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

from danvec.model.topics.corpus import Lexicon, membership
from danvec.model.topics.model import TopicModel
from danvec.model.topics.words import Text, read

_KEYWORDS = 10
_TYPICAL_TITLES = 5
_MAP_POINTS = 1200
_MEANINGLESS = re.compile(r"\d+|[a-z]")


@dataclass(frozen=True)
class Summary:
    keywords: list[list[str]]
    typical_titles: list[list[str]]
    points: list[tuple[float, float, int, str]]  # x, y, topic, title


def summarise(model: TopicModel, texts: Sequence[Text], titles: Sequence[str | None]) -> Summary:
    """`texts` are those that the model was fitted on, in a random order, so every topic is among them."""
    topics = model.assign(texts)
    placed = np.flatnonzero(topics >= 0).tolist()
    texts, topics, names = [texts[n] for n in placed], topics[placed], [titles[n] or "" for n in placed]
    tfidf = model.encode(texts).tfidf
    title_tfidf = model.encode([read([name]) for name in names]).tfidf
    typical = []
    for topic, centre in enumerate(membership(topics) @ tfidf):
        members, direction = np.flatnonzero(topics == topic), centre.toarray().ravel()
        # The title itself must be central too: a video can owe its place to its tags alone.
        centrality = (tfidf[members] @ direction) * (title_tfidf[members] @ direction)
        chosen = members[_varied(centrality, title_tfidf[members])]
        typical.append(list(dict.fromkeys(names[n] for n in chosen if names[n])))
    places = _flattened(model.classifier.scores(tfidf[:_MAP_POINTS]))
    points = [(x, y, topic, name) for (x, y), topic, name in zip(places.tolist(), topics.tolist(), names, strict=False)]
    return Summary(keywords(texts, topics), typical, points)


def keywords(texts: Sequence[Text], topics: np.ndarray) -> list[list[str]]:
    """A word scores its share of the topic's videos, times the log of how far that exceeds its share of all."""
    words = [[word for word in text.words if not _MEANINGLESS.fullmatch(word)] for text in texts]
    lexicon = Lexicon.fit(words, min_documents=1)
    uses = membership(topics) @ lexicon.encode(words).counts.sign()
    overall = np.asarray(uses.sum(axis=0)).ravel() / len(texts)
    found = []
    for row, size in zip(uses, np.bincount(topics), strict=True):
        shares = row.data / size
        best = row.indices[np.argsort(-shares * np.log(shares / overall[row.indices]), kind="stable")[:_KEYWORDS]]
        found.append([lexicon.terms[word] for word in best])
    return found


def _varied(scores: np.ndarray, titles: sparse.csr_matrix) -> list[int]:
    """The best few, each choice lowering the scores of titles like it, so that one series does not fill the list."""
    chosen = []
    for _ in range(min(_TYPICAL_TITLES, len(scores))):
        chosen.append(best := int(scores.argmax()))
        scores = scores * (1 - titles @ titles[best].toarray().ravel()) ** 2
        scores[chosen] = -1
    return chosen


def _flattened(scores: np.ndarray) -> np.ndarray:
    directions = normalize(scores - scores.mean(axis=0))
    if scores.shape[1] == 1:
        return np.zeros((len(scores), 2))
    tsne = TSNE(perplexity=min(30, len(scores) / 3), init="random", max_iter=400, angle=0.8, random_state=0)
    return tsne.fit_transform(directions).round(2)
