"""Words as the paper cleans them, their TF-IDF vectors, and a logistic regression on those."""

import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from danvec.conf.errors import DanvecError

_LINK = re.compile(r"(?:https?://|www\.)[!-~]+")
# Chinese and Japanese have no spaces, so each of their characters is a word.
_UNSPACED = "\u3041-\u3096\u30a1-\u30fa\u3400-\u4dbf\u4e00-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W\d_{_UNSPACED}]{{2,}}")


def words(text: str) -> list[str]:
    """Lower-cased, without digits, punctuation, stop words or links."""
    text = _LINK.sub(" ", unicodedata.normalize("NFKC", text).lower())
    return [word for word in _WORD.findall(text) if word not in ENGLISH_STOP_WORDS]


class TfIdf:
    """Kept as JSON, where scikit-learn would need a pickle."""

    def __init__(self, terms: list[str], idf: list[float], longest: int) -> None:
        self.state = {"terms": terms, "idf": idf, "longest": longest}
        self.width = len(terms)
        self._vectoriser = _vectoriser(longest, vocabulary=terms)
        self._vectoriser.idf_ = np.array(idf, np.float32)

    @classmethod
    def fit(cls, texts: Sequence[str], longest: int, most: int) -> Self:
        try:
            fitted = _vectoriser(longest, min_df=2, max_features=most).fit(texts)
        except ValueError:
            raise DanvecError("No word occurs in two of the training films, so there is nothing to learn.") from None
        return cls(fitted.get_feature_names_out().tolist(), fitted.idf_.tolist(), longest)

    def encode(self, texts: Sequence[str]) -> Any:
        return self._vectoriser.transform(texts)


def _vectoriser(longest: int, **options: Any) -> TfidfVectorizer:
    cleaning = {"tokenizer": words, "token_pattern": None, "lowercase": False}
    return TfidfVectorizer(**cleaning, ngram_range=(1, longest), sublinear_tf=True, dtype=np.float32, **options)


@dataclass(frozen=True)
class NgramReader:
    tfidf: TfIdf
    weights: np.ndarray  # a column a genre; the last row is the bias

    @classmethod
    def fit(cls, texts: Sequence[str], truth: np.ndarray) -> Self:
        tfidf = TfIdf.fit(texts, longest=2, most=200_000)
        features = tfidf.encode(texts)
        fitted = [LogisticRegression(C=4, max_iter=500).fit(features, genre) for genre in truth.T]
        return cls(tfidf, np.column_stack([np.append(one.coef_, one.intercept_) for one in fitted]))

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        return self.tfidf.encode(texts) @ self.weights[:-1] + self.weights[-1]

    def save(self, folder: Path) -> None:
        (folder / "ngrams.json").write_text(json.dumps(self.tfidf.state))
        np.save(folder / "ngrams.npy", self.weights)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(TfIdf(**json.loads((folder / "ngrams.json").read_text())), np.load(folder / "ngrams.npy"))
