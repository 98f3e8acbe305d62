"""Build and revise shards on executors."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from danvec.model.index import Shard
from danvec.model.shard_table import ATTESTED_VIDEOS, TEXTS, ShardTable
from danvec.model.shards import build_shard
from danvec.model.vectors import unpack_vectors
from danvec.store.files import unique_name
from danvec.store.location import Location

_TYPES = {int: pa.int64(), bool: pa.bool_()}
_SHARD = pa.schema([(name, _TYPES.get(kind, pa.string())) for name, kind in Shard.__annotations__.items()])
_MAX_REVISED_SHARE = 0.1


def build_shards(
    vectors: DataFrame, model: str, queries: np.ndarray, target_recall: float, folder: Location
) -> list[Shard]:
    """One shard from each partition that has rows."""

    def build(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        texts, halves = [], []
        for batch in batches:
            texts.append(pa.concat_batches([batch.select(TEXTS.names).cast(TEXTS)]))
            halves.append(unpack_vectors(batch["vector"].to_pylist()))
        if not texts:
            return
        table, matrix = ShardTable.of(pa.concat_batches(texts)), np.concatenate(halves, dtype=np.float32)
        del texts, halves
        name = unique_name("shard")
        with folder.staged() as local:
            leaves = build_shard(matrix, queries, target_recall, local / name)
            size = sum(path.stat().st_size for path in (local / name).iterdir())
            attested = table.base["videos"][0].as_py() >= ATTESTED_VIDEOS
            shard = _with_table(Shard(name, "", None, model, attested, len(matrix), 0, 0, leaves, size), table, local)
        yield pa.RecordBatch.from_pylist([asdict(shard)], _SHARD)

    return [Shard(*row) for row in vectors.mapInArrow(build, from_arrow_schema(_SHARD)).collect()]


@dataclass(frozen=True)
class Revised:
    """What became of one shard."""

    shard: Shard | None  # None if it is dissolved
    held: str  # a table of the texts whose news it took, and of those that are `carried` from it to a new shard


def revise_shard(task: tuple[Shard, bool], parts: Location, news: Location, folder: Location, fold: bool) -> Revised:
    """`task` is a shard, and whether to dissolve it. With `fold`, no file keeps a row that was revised."""
    shard, dissolve = task
    before = shard.load_table(parts.fetched(*shard.table_files))
    texts = pq.read_table(news.fetched(), columns=TEXTS.names).cast(TEXTS)
    table, staying = before.revised(pa.concat_batches(texts.to_batches() or [before.base[:0]]), shard.attested)
    remaining = int(np.count_nonzero(table.column("count")))
    held = pa.table(table.occupied() if dissolve else {"text": staying})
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
