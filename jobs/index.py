"""Build ScaNN shards within a memory budget, and measure their recall against exact search."""

import math
from dataclasses import asdict

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from danvec.jobs.context import Outcome, Run, say
from danvec.jobs.pipeline import submit
from danvec.jobs.session import read_table
from danvec.model.index import ATTESTED_VIDEOS
from danvec.model.shards import recall, rows_within
from danvec.model.vectors import unpack_vectors
from danvec.store.account import Account
from danvec.store.files import require_space
from danvec.udfs.index import build_shards

_QUERIES = 1000  # half to choose search settings, half to measure them


def main(run: Run) -> Outcome:
    settings, folder = run.settings.index, run.work_folder / "index"
    count, dimensions = run.work.receipt("prepare").facts["texts"], run.work.receipt("train").facts["dimensions"]
    require_space(folder, count * (2 * dimensions + 200))
    vectors = read_table(run.work_folder / "embed/vectors")
    sharded = partition_by_shard(vectors, rows_within(settings.shard_memory_mb, dimensions))
    trials = build_shards(sharded, sample_queries(vectors, count), settings.target_recall, folder)
    measured = recall(list(trials.values()))
    say(f"index: recall@10 is {measured:.3f} over {len(trials)} shard(s)")
    return Outcome(
        [Account("texts", count, sum(shard.rows for shard in trials))],
        {"recall_at_10": measured, "shards": [asdict(shard) for shard in trials]},
    )


def partition_by_shard(vectors: DataFrame, shard_rows: int) -> DataFrame:
    """As few shards as the budget allows. Well-attested texts and the rest never share one."""
    attested = F.col("videos") >= ATTESTED_VIDEOS
    sizes: dict[bool, int] = dict(vectors.groupBy(attested).count().collect())
    rare, common = (max(1, math.ceil(sizes.get(kind, 0) / shard_rows)) for kind in (False, True))
    spread = F.xxhash64("text")
    shard = F.when(attested, rare + F.pmod(spread, F.lit(common))).otherwise(F.pmod(spread, F.lit(rare)))
    return vectors.repartitionById(rare + common, shard.cast("int"))


def sample_queries(vectors: DataFrame, count: int) -> np.ndarray:
    draw = F.xxhash64("text", F.lit("query"))
    few = vectors.where(F.pmod(draw, F.lit(count)) < 2 * _QUERIES)
    return unpack_vectors([row.vector for row in few.orderBy(draw).limit(_QUERIES).collect()]).astype(np.float32)


if __name__ == "__main__":
    submit("index")
