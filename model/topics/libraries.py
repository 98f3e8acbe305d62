"""The published methods that a library provides: K-means++, LDA and the biterm topic model."""

import numpy as np
from sklearn.cluster import KMeans

from danvec.conf.topics import TopicSettings
from danvec.model.topics.corpus import Corpus, TooLittleText
from danvec.model.vocabulary import Tokens

_BITERM_WINDOW = 15


def kmeans(corpus: Corpus, k: int, settings: TopicSettings) -> np.ndarray:
    return KMeans(k, init="k-means++", n_init=1, random_state=settings.seed).fit_predict(corpus.tfidf)


def lda(corpus: Corpus, k: int, settings: TopicSettings) -> np.ndarray:
    import tomotopy

    model = tomotopy.LDAModel(k=k, alpha=0.5, eta=0.1, seed=settings.seed)
    model.optim_interval = 0  # α stays as given
    for document in corpus.documents():
        model.add_doc(list(map(str, document.tolist())))
    model.train(200, workers=1)  # more workers would make a seed's result vary
    return np.array([document.get_topic_dist().argmax() for document in model.docs])


def btm(corpus: Corpus, k: int, settings: TopicSettings) -> np.ndarray:
    import bitermplus

    pairs = biterms(corpus.tokens, settings.biterms, np.random.default_rng(settings.seed))
    if not len(pairs):
        raise TooLittleText("btm learns from pairs of words, and no video has two words that other videos use.")
    terms = np.array(corpus.lexicon.terms, object)
    # bitermplus takes a seed of 0 for the clock.
    model = bitermplus.BTM(
        corpus.counts.astype(int), terms, T=k, alpha=50 / k, beta=0.01, win=_BITERM_WINDOW, seed=settings.seed + 1
    )
    model.fit([pairs.tolist()], iterations=100, verbose=False)
    return model.transform(corpus.documents(), infer_type="sum_b", verbose=False).argmax(axis=1)


def biterms(tokens: Tokens, most: int, random: np.random.Generator) -> np.ndarray:
    """The unordered pairs of words within one window of a document, or a random sample of about `most` of them."""
    share = most / max(np.minimum(tokens.positions, _BITERM_WINDOW - 1).sum(), 1)
    pairs = []
    for distance in range(1, _BITERM_WINDOW):
        ends = np.flatnonzero((tokens.positions >= distance) & (random.random(len(tokens.ids)) < share))
        pairs.append(np.column_stack([tokens.ids[ends - distance], tokens.ids[ends]]))
    return np.sort(np.vstack(pairs), axis=1)
