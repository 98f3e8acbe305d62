"""Choose the neighbours that explain a comment: near in meaning, well attested, and in other words."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from danvec.model.encoder import GruEncoder
from danvec.model.index import ATTESTED_VIDEOS, Index
from danvec.model.sounds import SoundIndex
from danvec.model.wording import Wording

Hit = dict[str, Any]  # a row of the texts table, with its `score`

_POOL = 100
_MIN_HOMOPHONE_SCORE = 0.1  # below this, a text sounds alike by accident
# What each quality is worth, in units of cosine similarity.
_PER_LOG_VIDEO = 0.07
_SOUNDS_ALIKE = 0.4
_REPEATS_QUERY = -0.3
_OPPOSES_QUERY = -0.3
_REPEATS_RESULT = -0.3


@dataclass
class _Candidate:
    hit: Hit
    wording: Wording
    worth: float
    repetition: float = 0  # its greatest overlap with a result that is already chosen


class NeighbourChooser:
    def __init__(self, encoder: GruEncoder, index: Index) -> None:
        self._encoder, self._index = encoder, index
        self._attested = index.attested_texts()
        self._sounds = SoundIndex(self._attested["text"].to_pylist(), encoder.vocabulary)

    def explain(self, query: str, k: int) -> tuple[list[Hit], bool]:
        """Up to `k` hits for a normalised query, most helpful first, and whether the corpus supports them."""
        vector, wording = self._encoder.encode([query]), self._wording(query)
        homophones = self._homophones(query, vector[0])
        # The rare texts are most of the index, so they are searched only when the attested ones fall short.
        hits: dict[str, Hit] = {}
        for attested in (True, False):
            found = self._index.search(vector, max(_POOL, 3 * k), attested=attested).to_pylist()
            hits |= {hit["text"]: hit for hit in found} | homophones
            candidates = [self._appraise(hit, wording, text in homophones) for text, hit in hits.items()]
            supported = _is_supported(wording, candidates)
            chosen = _choose_varied([c for c in candidates if c.wording.core != wording.core], k)
            if supported and len(chosen) == k:
                break
        return chosen, supported

    def _wording(self, text: str) -> Wording:
        return Wording.of(self._encoder.vocabulary.fold(text))

    def _homophones(self, query: str, vector: np.ndarray) -> dict[str, Hit]:
        hits = self._attested.take(np.array(self._sounds.alike(query), np.int64)).to_pylist()
        scores = self._encoder.encode([hit["text"] for hit in hits]) @ vector
        pairs = zip(hits, scores, strict=True)
        return {hit["text"]: hit | {"score": float(score)} for hit, score in pairs if score >= _MIN_HOMOPHONE_SCORE}

    def _appraise(self, hit: Hit, query: Wording, sounds_alike: bool) -> _Candidate:
        wording = self._wording(hit["text"])
        worth = hit["score"] + _PER_LOG_VIDEO * math.log(hit["videos"]) + _SOUNDS_ALIKE * sounds_alike
        worth += _REPEATS_QUERY * wording.overlap(query) ** 2 + _OPPOSES_QUERY * wording.opposes(query)
        return _Candidate(hit, wording, worth)


def _is_supported(query: Wording, candidates: list[_Candidate]) -> bool:
    """Most of the query's wording was posted in several videos. Any vector has neighbours, so scores cannot tell."""
    witnesses = [c.hit for c in candidates if query.share_in(c.wording) > 0.7]
    return len({at["video_id"] for hit in witnesses for at in hit["seen_at"]}) >= ATTESTED_VIDEOS


def _choose_varied(candidates: list[_Candidate], k: int) -> list[Hit]:
    """Take the worthiest in turn. Each one removes its respellings and makes its near-repeats worth less."""
    chosen: list[Hit] = []
    while candidates and len(chosen) < k:
        best = max(candidates, key=lambda c: c.worth + _REPEATS_RESULT * c.repetition)
        chosen.append(best.hit)
        candidates = [c for c in candidates if c.wording.core != best.wording.core]
        for candidate in candidates:
            if not candidate.wording.opposes(best.wording):
                candidate.repetition = max(candidate.repetition, candidate.wording.overlap(best.wording))
    return chosen
