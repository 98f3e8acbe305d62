"""The encoders that danvec is measured against. Each fits `scoring.Encoder`."""

from collections.abc import Sequence
from typing import Any

from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.pipeline import make_pipeline

from danvec.conf.errors import DanvecError

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Hashing lets an n-gram that the fitted texts lack still match itself.
_FEATURES = 1 << 22


class BagOfWords:
    """Counts of characters: comments have no spaces, and a segmenter would not know their slang."""

    def encode(self, texts: Sequence[str]) -> Any:
        return HashingVectorizer(analyzer="char", n_features=_FEATURES, alternate_sign=False).transform(texts)


class TfIdf:
    """Over single characters and pairs of them."""

    def __init__(self, texts: Sequence[str]) -> None:
        counts = HashingVectorizer(
            analyzer="char", ngram_range=(1, 2), n_features=_FEATURES, alternate_sign=False, norm=None
        )
        self._pipeline = make_pipeline(counts, TfidfTransformer(sublinear_tf=True)).fit(texts)

    def encode(self, texts: Sequence[str]) -> Any:
        return self._pipeline.transform(texts)


class Transformer:
    """A pretrained sentence-transformer, by its name on Hugging Face or its folder."""

    def __init__(self, name: str = MINILM) -> None:
        try:
            from sentence_transformers import SentenceTransformer
        except ModuleNotFoundError:
            raise DanvecError("A transformer needs the extra: pip install 'danvec[transformer]'.") from None
        self._model = SentenceTransformer(name)

    def encode(self, texts: Sequence[str]) -> Any:
        return self._model.encode(list(texts), batch_size=128, normalize_embeddings=True)
