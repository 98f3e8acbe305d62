"""Topics that were found in some videos, and can be given to any."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from danvec.conf.errors import DanvecError
from danvec.conf.topics import DEFAULT_METHOD, TopicSettings
from danvec.model.text import RULES_VERSION
from danvec.model.topics import consensus, factorising, libraries
from danvec.model.topics.classifier import Classifier
from danvec.model.topics.corpus import Corpus, Lexicon, TooLittleText, renumbered
from danvec.model.topics.words import Text

NO_TOPIC = -1
# Raise the first with any change to the file's layout or to words.py.
_FORMAT = f"danvec topics 1.{RULES_VERSION}"


@dataclass(frozen=True)
class TopicModel:
    """A text that the method saw keeps the method's topic. Any other goes by a classifier trained on those."""

    method: str
    settings: TopicSettings
    lexicon: Lexicon
    classifier: Classifier
    seen_keys: np.ndarray  # sorted
    seen_topics: np.ndarray

    @classmethod
    def fit(cls, texts: Sequence[Text], k: int, method: str, settings: TopicSettings) -> Self:
        corpus = training_corpus(texts, method, settings)
        if len(corpus) < k:
            raise TooLittleText(
                f"Too little text for {k} topics: only {len(corpus)} different videos have enough words that others "
                "use too (topics.min_documents, topics.min_words). Give more videos or more text, or lower --k."
            )
        topics = renumbered(_implementation(method)(corpus, k, settings))
        return cls(method, settings, corpus.lexicon, Classifier.fit(corpus.tfidf, topics), corpus.keys, topics)

    def encode(self, texts: Sequence[Text]) -> Corpus:
        return self.lexicon.encode(_documents(texts, self.method))

    def assign(self, texts: Sequence[Text]) -> np.ndarray:
        """A text with no known term gets `NO_TOPIC`."""
        corpus = self.encode(texts)
        guesses = np.where(corpus.tokens.lengths > 0, self.classifier.scores(corpus.tfidf).argmax(axis=1), NO_TOPIC)
        places = np.searchsorted(self.seen_keys, corpus.keys) % len(self.seen_keys)
        return np.where(self.seen_keys[places] == corpus.keys, self.seen_topics[places], guesses).astype(np.int32)

    def has_too_little(self, texts: Sequence[Text]) -> np.ndarray:
        return self.lexicon.encode([text.words for text in texts]).tokens.lengths < self.settings.min_words

    def save(self, path: Path, notes: dict[str, Any]) -> None:
        """One safetensors file. `load` gives the `notes` back."""
        arrays = {"idf": self.lexicon.idf, "keys": self.seen_keys, "topics": self.seen_topics, **vars(self.classifier)}
        record = {"method": self.method, "settings": self.settings.model_dump(), "terms": self.lexicon.terms}
        save_file(
            arrays, path, {"format": _FORMAT, "record": json.dumps(record | {"notes": notes}, ensure_ascii=False)}
        )

    @classmethod
    def load(cls, path: Path) -> tuple[Self, dict[str, Any]]:
        try:
            with safe_open(path, "numpy") as file:
                header = file.metadata() or {}
                if header.get("format") != _FORMAT:
                    raise DanvecError(f"{path} is not in the format {_FORMAT!r}: cluster the videos again.")
                record, array = json.loads(header["record"]), file.get_tensor
                lexicon, classifier = (
                    Lexicon(record["terms"], array("idf")),
                    Classifier(array("weights"), array("bias")),
                )
                settings = TopicSettings(**record["settings"])
                model = cls(record["method"], settings, lexicon, classifier, array("keys"), array("topics"))
                return model, record["notes"]
        except (SafetensorError, OSError, KeyError, ValueError) as error:
            raise DanvecError(f"{path} cannot be read as a topic model: {error}") from None


def training_corpus(texts: Sequence[Text], method: str, settings: TopicSettings) -> Corpus:
    """Each usable text once, in the order of its key. The published methods leave out rare words and short texts."""
    documents = _documents(texts, method)
    published = method != DEFAULT_METHOD
    min_documents = settings.min_documents or (min(max(len(texts) // 100, 2), 10) if published else 2)
    corpus = Lexicon.fit(documents, min_documents).encode(documents)
    distinct = np.unique(corpus.keys, return_index=True)[1]
    return corpus.take(distinct[corpus.tokens.lengths[distinct] >= (settings.min_words if published else 1)])


def _documents(texts: Sequence[Text], method: str) -> list[list[str]]:
    return [text.terms if method == DEFAULT_METHOD else text.words for text in texts]


def _implementation(method: str) -> Callable[[Corpus, int, TopicSettings], np.ndarray]:
    if method == "gsdmm":
        from danvec.model.topics.gsdmm import gsdmm  # numba is slow to import, and executors do not need it

        return gsdmm
    functions = (
        consensus.consensus,
        factorising.gnmf,
        factorising.tnmf,
        libraries.kmeans,
        libraries.lda,
        libraries.btm,
    )
    return {function.__name__: function for function in functions}[method]
