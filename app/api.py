"""The Python API: load a release, then explain or encode. Needs neither Spark nor Java."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from danvec.conf.errors import DanvecError
from danvec.store.files import local_folder
from danvec.store.releases import Release, Releases

# Importing danvec stays cheap: every Spark worker and every `--help` does it.
if TYPE_CHECKING:
    import numpy as np

    from danvec.model.explaining import NeighbourChooser

MAX_NEIGHBOURS = 1000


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

    def __init__(self, release: Release) -> None:
        from danvec.model.encoder import GruEncoder

        self._release = release
        self._encoder = GruEncoder.load(release.folder / "model")

    def encode(self, texts: Iterable[str]) -> "np.ndarray":
        """One float32 unit vector per text, in order."""
        if isinstance(texts, str):
            raise TypeError("encode takes a list of texts, not one string.")
        return self._encoder.encode([self._encoder.normalise(text) for text in texts])

    def explain(self, text: str, k: int = 10) -> Explanation:
        """Up to `k` real comments that mean the same as `text`, never `text` itself."""
        if not 1 <= k <= MAX_NEIGHBOURS:
            raise DanvecError(f"k must be between 1 and {MAX_NEIGHBOURS}, not {k}.")
        hits, supported = self._chooser.explain(self._encoder.normalise(text), k)
        neighbours = [
            Neighbour(hit["posted"], round(hit["score"], 4), hit["count"], [Sighting(**at) for at in hit["seen_at"]])
            for hit in hits
        ]
        return Explanation(text, neighbours, supported)

    @cached_property
    def _chooser(self) -> "NeighbourChooser":
        from danvec.model.explaining import NeighbourChooser
        from danvec.model.index import Index, Shard

        shards = self._release.manifest["stages"]["index"]["facts"]["shards"]
        index = Index(self._release.folder / "index", [Shard(**shard) for shard in shards])
        return NeighbourChooser(self._encoder, index)


def load(store: str | os.PathLike[str]) -> Explainer:
    """Open the store's current release."""
    return Explainer(Releases(local_folder(store)).current())
