"""Choose the neighbours that explain a comment: near in meaning, well attested, and in other words."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from danvec.model.encoder import GruEncoder
from danvec.model.index import Index, as_hits
from danvec.model.removals import Removals
from danvec.model.shard_table import ATTESTED_VIDEOS, as_batch
from danvec.model.sounds import SoundIndex
from danvec.model.wording import Wording

Hit = dict[str, Any]  # a row of the texts table, with its `score`

_POOL = 100
_HITS_AT_ONCE = 1 << 19
_MIN_HOMOPHONE_SCORE = 0.1  # below this, a text sounds alike by accident
# What each quality is worth, in units of cosine similarity.
_PER_LOG_VIDEO = 0.07
_SOUNDS_ALIKE = 0.4
_REPEATS_QUERY = -0.3
_OPPOSES_QUERY = -0.3
_REPEATS_RESULT = -0.3


class Answer(NamedTuple):
    hits: list[Hit]  # most helpful first
    supported: bool


class _Candidate(NamedTuple):
    """Turning a whole row into Python costs more than judging it, so only the chosen ones are."""

    batch: pa.RecordBatch
    row: int
    wording: Wording
    worth: float

    def hit(self) -> Hit:
        return self.batch.slice(self.row, 1).to_pylist()[0]


class NeighbourChooser:
    def __init__(self, encoder: GruEncoder, index: Index, removals: Removals) -> None:
        self._encoder, self._index, self._removals = encoder, index, removals
        self._attested = as_batch(index.texts(attested=True))
        self._attested_texts = self._attested["text"].to_pylist()
        self._sounds = SoundIndex(self._attested_texts, encoder.vocabulary)
        self._wording = lru_cache(1 << 17)(lambda text: Wording.of(encoder.vocabulary.fold(text)))

    def explain(self, queries: Sequence[str], k: int) -> Iterator[Answer]:
        """Up to `k` hits for each normalised query, and whether the corpus supports them."""
        depth = max(_POOL, 3 * k)
        for start in range(0, len(queries), _HITS_AT_ONCE // depth):
            yield from self._explain(queries[start : start + _HITS_AT_ONCE // depth], k, depth)

    def _explain(self, queries: Sequence[str], k: int, depth: int) -> list[Answer]:
        wordings = list(map(self._wording, queries))
        vectors, homophones = self._encode_with_homophones(queries)
        pools = dict(enumerate(self._by_query(homophones, wordings, _SOUNDS_ALIKE)))
        answers: dict[int, Answer] = {}
        # The rare texts are most of the index, so they are searched only when the attested ones fall short.
        for attested in (True, False):
            pending = list(pools)
            hits = self._index.search(vectors[pending], depth, attested=attested)
            for n, found in zip(pending, self._by_query(hits, [wordings[n] for n in pending]), strict=True):
                pools[n] = found | pools[n]
                others = [candidate for candidate in pools[n].values() if candidate.wording.core != wordings[n].core]
                supported = _is_supported(wordings[n], pools[n].values())
                if not attested or (supported and len({candidate.wording.core for candidate in others}) >= k):
                    answers[n] = Answer([candidate.hit() for candidate in _choose_varied(others, k)], supported)
                    del pools[n]
            if not pools:
                break
        return [answers[n] for n in range(len(queries))]

    def _encode_with_homophones(self, queries: Sequence[str]) -> tuple[np.ndarray, pa.RecordBatch]:
        """The queries' vectors, and the texts that sound like them. For one query, a call costs more than its texts."""
        pairs = [(n, row) for n, query in enumerate(queries) for row in self._sounds.alike(query)]
        query, rows = np.array(pairs, np.int64).reshape(-1, 2).T
        encoded = self._encoder.encode([*queries, *(self._attested_texts[row] for _, row in pairs)])
        scores = np.einsum("hd,hd->h", encoded[len(queries) :], encoded[query])
        related = scores >= _MIN_HOMOPHONE_SCORE
        return encoded[: len(queries)], as_hits(self._attested.take(rows[related]), query[related], scores[related])

    def _by_query(
        self, hits: pa.RecordBatch, queries: list[Wording], bonus: float = 0
    ) -> Iterator[dict[str, _Candidate]]:
        """Each query's candidates by their texts. `hits` come in the order of their queries."""
        hits = self._removals.screen_table(hits)
        texts = hits["text"].to_pylist()
        worths = (hits["score"].to_numpy() + _PER_LOG_VIDEO * np.log(hits["videos"].to_numpy()) + bonus).tolist()
        ends = np.searchsorted(hits["query"].to_numpy(), np.arange(len(queries) + 1)).tolist()
        for query, start, end in zip(queries, ends, ends[1:], strict=False):
            candidates = {}
            for row, wording in enumerate(map(self._wording, texts[start:end]), start):
                worth = worths[row]
                if overlap := wording.overlap(query):
                    worth += _REPEATS_QUERY * overlap**2 + _OPPOSES_QUERY * wording.opposes(query)
                candidates[texts[row]] = _Candidate(hits, row, wording, worth)
            yield candidates


def _is_supported(query: Wording, candidates: Iterable[_Candidate]) -> bool:
    """Most of the query's wording was posted in several videos. Any vector has neighbours, so scores cannot tell."""
    videos: set[str] = set()
    for candidate in candidates:
        if query.share_in(candidate.wording) > 0.7:
            hit = candidate.hit()
            videos.update(at["video_id"] for at in hit["seen_at"])
            if max(len(videos), hit["videos"]) >= ATTESTED_VIDEOS:
                return True
    return False


def _choose_varied(candidates: list[_Candidate], k: int) -> list[_Candidate]:
    """Take the worthiest in turn. Each one removes its respellings and makes its near-repeats worth less.

    Worth can only fall, so a candidate is judged again only when it comes to the top.
    """
    # Each entry: minus the worth, the place, the greatest overlap with a result, and how many results that covers.
    queue = [(-candidate.worth, place, 0.0, 0) for place, candidate in enumerate(candidates)]
    heapq.heapify(queue)
    chosen: list[_Candidate] = []
    while queue and len(chosen) < k:
        _, place, repetition, compared = heapq.heappop(queue)
        candidate = candidates[place]
        if compared == len(chosen):
            chosen.append(candidate)
            continue
        for other in chosen[compared:]:
            if other.wording.core == candidate.wording.core:
                break
            overlap = candidate.wording.overlap(other.wording)
            if overlap > repetition and not candidate.wording.opposes(other.wording):
                repetition = overlap
        else:
            heapq.heappush(queue, (-candidate.worth - _REPEATS_RESULT * repetition, place, repetition, len(chosen)))
    return chosen
