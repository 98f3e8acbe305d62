"""A store's current release, opened below the Python API."""

from pathlib import Path

from danvec.model.encoder import GruEncoder
from danvec.model.index import Index, Shard
from danvec.store.location import locate
from danvec.store.store import Store


def opened(store: Path) -> tuple[GruEncoder, Index]:
    releases = Store(locate(store)).releases
    release, parts = releases.current(), releases.parts.fetched()
    return GruEncoder.load(parts / release.model), Index(parts, [Shard(**shard) for shard in release.shards])
