"""Build ScaNN shards within a memory budget, and measure their recall against exact search."""

import math
from collections.abc import Iterable
from dataclasses import asdict

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from danvec.conf.settings import IndexSettings
from danvec.jobs.context import Outcome, Run, say
from danvec.jobs.pipeline import submit
from danvec.jobs.session import read_table
from danvec.model.index import Shard
from danvec.model.shard_table import ATTESTED_VIDEOS
from danvec.model.shards import TRIAL_FILE, Trial, recall, rows_within
from danvec.model.vectors import unpack_vectors
from danvec.store.account import Account
from danvec.store.files import unique_name
from danvec.store.location import Location
from danvec.udfs.index import build_shards

_QUERIES = 1000  # half to choose search settings, half to measure them


def main(run: Run) -> Outcome:
    folder, trained = run.work / "index", run.work.receipt("train")
    count = run.work.receipt("prepare").facts["texts"]
    vectors = read_table(run.work / "embed" / "vectors")
    name, queries = write_queries(vectors, count, folder)
    shards = build(vectors, f"model-{trained.id}", queries, run.settings.index, folder)
    measured = measured_recall(folder / shard.name for shard in shards)
    say(f"index: recall@10 is {measured:.3f} over {len(shards)} shard(s)")
    return Outcome(
        [Account("texts", count, sum(shard.rows for shard in shards))],
        {"recall_at_10": measured, "queries": name, "shards": [asdict(shard) for shard in shards]},
    )


def build(
    vectors: DataFrame, model: str, queries: np.ndarray, settings: IndexSettings, folder: Location
) -> list[Shard]:
    """As few shards as the budget allows. Well-attested texts and the rest never share one."""
    attested, dimensions = F.col("videos") >= ATTESTED_VIDEOS, queries.shape[1]
    sizes: dict[bool, int] = dict(vectors.groupBy(attested).count().collect())
    if not sizes:
        return []
    folder.require_space(sum(sizes.values()) * (2 * dimensions + 200))
    shard_rows = rows_within(settings.shard_memory_mb, dimensions)
    rare, common = (max(1, math.ceil(sizes.get(kind, 0) / shard_rows)) for kind in (False, True))
    spread = F.xxhash64("text")
    shard = F.when(attested, rare + F.pmod(spread, F.lit(common))).otherwise(F.pmod(spread, F.lit(rare)))
    sharded = vectors.repartitionById(rare + common, shard.cast("int"))
    return build_shards(sharded, model, queries, settings.target_recall, folder)


def write_queries(vectors: DataFrame, count: int, folder: Location) -> tuple[str, np.ndarray]:
    """A sample of the vectors, kept so that shards built on later nights are measured with the same ones."""
    draw = F.xxhash64("text", F.lit("query"))
    few = vectors.where(F.pmod(draw, F.lit(count)) < 2 * _QUERIES).orderBy(draw).limit(_QUERIES)
    name, queries = unique_name("queries", ".npy"), unpack_vectors([row.vector for row in few.collect()])
    with folder.staged() as local:
        np.save(local / name, queries)
    return name, queries.astype(np.float32)


def measured_recall(shards: Iterable[Location]) -> float:
    return recall([Trial.load((shard / TRIAL_FILE).fetched()) for shard in shards])


if __name__ == "__main__":
    submit("index")
