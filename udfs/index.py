"""Build and revise shards on executors."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from danvec.conf import machine
from danvec.model.index import Shard
from danvec.model.searcher import ROUNDED_FILE
from danvec.model.shard_build import build_shard
from danvec.model.shard_table import ATTESTED_VIDEOS, TEXTS, ShardTable, as_batch
from danvec.store.files import unique_name
from danvec.store.location import Location
from danvec.store.parts import read_part, vectors_name

_MAX_REVISED_SHARE = 0.1


class Span(NamedTuple):
    part: str
    start: int
    stop: int


@dataclass(frozen=True)
class Embedded:
    """A texts table, its vectors, and the size of each part."""

    texts: Location
    vectors: Location
    sizes: dict[str, int]

    def sizes_of(self, kind: str) -> dict[str, int]:
        return {part: size for part, size in self.sizes.items() if part.startswith(kind)}

    def vectors_of(self, part: str, rows: np.ndarray | slice) -> np.ndarray:
        with (self.vectors / vectors_name(part)).opened() as path:
            return np.array(np.load(path, mmap_mode="r")[rows])

    def vectors_in(self, spans: list[Span], dimensions: int) -> np.ndarray:
        vectors, filled = np.empty((sum(span.stop - span.start for span in spans), dimensions), np.float16), 0
        for part, start, stop in spans:
            vectors[filled : (filled := filled + stop - start)] = self.vectors_of(part, slice(start, stop))
        return vectors

    def table_of(self, spans: list[Span]) -> ShardTable:
        pieces = [read_part(self.texts / part, TEXTS.names)[start:stop].to_arrow() for part, start, stop in spans]
        return ShardTable.of(as_batch(pa.concat_tables(pieces)))


def build_one(
    spans: list[Span], source: Embedded, model: str, queries: np.ndarray, target: float, folder: Location
) -> Shard:
    """How many leaves to search is left at 0: it depends on the other shards."""
    name, table = unique_name("shard"), source.table_of(spans)
    attested = table.base["videos"][0].as_py() >= ATTESTED_VIDEOS
    with folder.staged() as local:
        shard = _with_table(Shard(name, "", None, model, attested, len(table.base), 0, 0, 0, 0), table, local)
        del table
        pa.default_memory_pool().release_unused()
        build_shard(source.vectors_in(spans, queries.shape[1]), queries, target, local / name)
        loaded = sum(path.stat().st_size for path in (local / name).iterdir() if path.name != ROUNDED_FILE)
    machine.return_freed_memory()
    return replace(shard, bytes=loaded)


@dataclass(frozen=True)
class Revised:
    """What became of one shard."""

    shard: Shard | None  # None if it is dissolved
    held: str  # a table of the texts whose news it took, and of those that are `carried` from it to a new shard


def revise_shard(task: tuple[Shard, bool], parts: Location, news: Location, folder: Location, fold: bool) -> Revised:
    """`task` is a shard, and whether to dissolve it. With `fold`, no file keeps a row that was revised."""
    shard, dissolve = task
    before = shard.load_table(parts.fetched(*shard.table_files))
    table, staying = before.revised(as_batch(pq.read_table(news.fetched())), shard.attested)
    remaining = int(np.count_nonzero(table.column("count")))
    held = pa.table(table.occupied() if dissolve else staying)
    name = unique_name("held", ".parquet")
    with folder.staged() as local:
        pq.write_table(held.append_column("carried", pa.repeat(dissolve, len(held))), local / name)
        if dissolve or not remaining:
            revised = None
        elif (fold and len(table.revisions)) or len(table.revisions) > _MAX_REVISED_SHARE * shard.rows:
            revised = _with_table(shard, table.folded(), local)
        else:
            revised = shard if table is before else _with_table(shard, table, local)
    return Revised(revised, name)


def _with_table(shard: Shard, table: ShardTable, folder: Path) -> Shard:
    """Save the part of the table that is new."""
    counts, name = table.column("count"), unique_name("revisions" if len(table.revisions) else "texts", ".arrow")
    shard = replace(shard, texts=int(np.count_nonzero(counts)), comments=int(counts.sum()))
    if len(table.revisions):
        table.save_revisions(folder / name)
        return replace(shard, revisions=name)
    table.save_base(folder / name)
    return replace(shard, table=name, revisions=None)
