"""The Python API: load a release, then ask it. Needs neither Spark nor Java."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from danvec.model.removals import Removals
from danvec.store.location import locate
from danvec.store.reading import OpenRelease
from danvec.store.store import Store

# Importing danvec stays cheap: every Spark worker and every `--help` does it.
if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

    from danvec.model.explaining import NeighbourChooser
    from danvec.model.index import Index
    from danvec.model.variants import VariantFinder


@dataclass(frozen=True)
class Sighting:
    video_id: str
    offset_s: float


@dataclass(frozen=True)
class Neighbour:
    text: str  # a real comment, in its commonest spelling
    score: float  # cosine similarity to the query
    count: int  # how often it was posted, in any spelling
    seen_at: list[Sighting]


@dataclass(frozen=True)
class Explanation:
    query: str
    neighbours: list[Neighbour]  # most helpful first
    supported: bool  # False when the corpus has too little on the query for the neighbours to be trusted


class Explainer:
    """One release. It keeps answering from that release when a newer one is published."""

    def __init__(self, release: OpenRelease, removals: Removals, memory_bytes: int | None) -> None:
        from danvec.model.encoder import GruEncoder

        self._release, self._removals, self._memory_bytes = release, removals, memory_bytes
        self._encoder = GruEncoder.load(release.folder / release.manifest.model)

    def encode(self, texts: Iterable[str]) -> "np.ndarray":
        """One float32 unit vector per text, in order."""
        return self._encoder.encode([self._encoder.normalise(text) for text in _listed(texts)])

    def explain(self, text: str, k: int = 10) -> Explanation:
        """Up to `k` real comments that mean the same as `text`, never `text` itself."""
        return next(self.explain_each([text], k))

    def explain_each(self, texts: Iterable[str], k: int = 10) -> Iterator[Explanation]:
        """The same answers as `explain` gives, in order, and several times as fast."""
        from danvec.model.answers import check_k, neighbours

        check_k(k)
        queries = _listed(texts)
        answers = self._chooser.explain(list(map(self._encoder.normalise, queries)), k)
        return (
            Explanation(query, [_neighbour(**found) for found in neighbours(answer)], answer.supported)
            for query, answer in zip(queries, answers, strict=True)
        )

    def variants(self, seeds: Iterable[str], min_score: float = 0.4, limit: int = 100) -> "pa.Table":
        """For each seed, the other ways in which the corpus writes or says it, best first."""
        import pyarrow as pa

        from danvec.model.variants import VARIANTS

        found = [self._finder.variants(seed, min_score, limit) for seed in _listed(seeds)]
        return pa.concat_tables([VARIANTS.empty_table(), *found])

    def glossary(self, limit: int = 500) -> "pa.Table":
        """The corpus's most distinctive recurring expressions, each with its explanation and examples."""
        from danvec.model.glossary import make_glossary

        return make_glossary(self._encoder, self._index, self._chooser, self._removals, limit)

    @cached_property
    def _index(self) -> "Index":
        from danvec.model.index import Index, Shard

        return Index(
            self._release.folder, [Shard(**shard) for shard in self._release.manifest.shards], self._memory_bytes
        )

    @cached_property
    def _chooser(self) -> "NeighbourChooser":
        from danvec.model.explaining import NeighbourChooser

        return NeighbourChooser(self._encoder, self._index, self._removals)

    @cached_property
    def _finder(self) -> "VariantFinder":
        from danvec.model.variants import VariantFinder

        return VariantFinder(self._encoder, self._index, self._chooser, self._removals)


def _listed(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise TypeError("This takes a list of texts, not one string.")
    return list(texts)


def _neighbour(text: str, score: float, count: int, seen_at: list[dict[str, Any]]) -> Neighbour:
    return Neighbour(text, score, count, [Sighting(**at) for at in seen_at])


def load(store: str | os.PathLike[str], memory_bytes: int | None = None) -> Explainer:
    """Open the current release of a store: a folder, or an `s3://` URL.

    Up to `memory_bytes` of the index stay loaded, by default a quarter of the machine's memory. With 0, the first
    answer comes sooner and later ones are slower.
    """
    return _open(store, memory_bytes, with_index=True)


def encode(store: str, texts: Iterable[str]) -> "np.ndarray":
    """`load(store).encode(texts)`, but a store in S3 need not send its index."""
    return _open(store, 0, with_index=False).encode(texts)


def _open(store: str | os.PathLike[str], memory_bytes: int | None, with_index: bool) -> Explainer:
    opened = Store(locate(store))
    manifest = opened.releases.current()
    release = OpenRelease(opened.releases, manifest, [manifest.model, *(manifest.index_parts if with_index else [])])
    return Explainer(release, Removals(**opened.removed), memory_bytes)
