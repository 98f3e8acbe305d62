"""Score the model and the index on the test split, searching only texts seen in training."""

import math
from functools import partial
from typing import Any

import pandas as pd
import polars as pl
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from danvec.jobs.context import Outcome, Run, say
from danvec.jobs.frames import read_frames, reduced
from danvec.jobs.pipeline import submit
from danvec.jobs.report import show
from danvec.jobs.session import on_executors, read_table, slots
from danvec.model.baselines import BagOfWords, TfIdf
from danvec.model.corpus.judging import KEPT
from danvec.model.index import Shard
from danvec.model.metrics import MIN_POOL, POOL, fluency_ngrams, in_whole_pools
from danvec.model.scoring import METRICS, Encoder, intervals, rank_moments, recall_draws, summarise
from danvec.store.account import Account
from danvec.store.parts import parts_in
from danvec.store.work import Work
from danvec.udfs.answers import exhibited
from danvec.udfs.search import scored
from danvec.udfs.text import ngrams_found

_IDF_TEXTS = 100_000
_TIMELINES = 3
_MAX_TIMELINE_COMMENTS = 20_000


def main(run: Run) -> Outcome:
    settings, work = run.settings.evaluate, run.work
    shards = [Shard(**shard) for shard in work.receipt("index").facts["shards"]]
    write_exhibits(work, shards)
    moments = read_table(work / "prepare" / "test")
    available = moments.count()
    if available < MIN_POOL:
        say(f"evaluate: too little data to score: the test split has {available} moments, and needs {MIN_POOL}.")
        return Outcome([Account("moments", available, 0, {"too_few_to_score": available})], {"metrics": None})

    count = in_whole_pools(min(available, settings.queries))
    version = run.work.receipt("train").id
    pools = in_pools(moments, count)
    answered = scored(pools, work / "train" / "model", version, work / "index", shards, settings.decode)
    scores: pd.DataFrame = answered.toPandas()
    corpus = read_table(work / "prepare" / "texts")
    metrics = summarise(scores, unseen_ngrams(scores["sample"], corpus))
    for name, title in METRICS.items():
        say(f"evaluate: {title} {show(metrics[name])}")
    account = Account("moments", available, len(scores), {"not_sampled": available - count})
    return Outcome(
        [account], {"metrics": metrics, "pool": min(POOL, count), "baselines": score_baselines(pools, corpus)}
    )


def write_exhibits(work: Work, shards: list[Shard]) -> None:
    """One task draws them from one shard, an attested one if there is any, and from a few videos."""

    def busiest(comments: pl.DataFrame) -> pl.DataFrame:
        sizes = comments.group_by("video_id").len().filter(pl.col("len") <= _MAX_TIMELINE_COMMENTS)
        chosen = sizes.sort(["len", "video_id"], descending=[True, False]).head(_TIMELINES)
        return comments.join(chosen, on="video_id", how="semi")

    each = read_frames(parts_in(work / "prepare" / "comments")).map(lambda frame: busiest(frame.filter(KEPT)))
    videos = reduced(each, lambda *both: busiest(pl.concat(both)))
    shard, version = max(shards, key=lambda shard: shard.attested), work.receipt("train").id
    draw = partial(exhibited, model=work / "train" / "model", version=version, index=work / "index", shard=shard)
    (work / "evaluate" / "exhibits.json").write_record(*on_executors(draw, [videos]))


def score_baselines(moments: DataFrame, corpus: DataFrame) -> dict[str, Any]:
    pairs: pd.DataFrame = moments.select("video_id", "draw", "query", "partner").orderBy("draw").toPandas()
    encoders: dict[str, Encoder] = {
        "TF-IDF": TfIdf(sample_training_texts(corpus, _IDF_TEXTS)),
        "Bag of words": BagOfWords(),
    }
    return {name: intervals(recall_draws(rank_moments(pairs, encoder))) for name, encoder in encoders.items()}


def sample_training_texts(corpus: DataFrame, count: int) -> list[str]:
    """Texts in the order in which a shuffle of all the comments would first show them."""
    uniform = (F.pmod(F.xxhash64("text"), F.lit(1 << 40)) + 1) / (1 << 40)
    first = corpus.where("in_train").orderBy(-F.log(uniform) / F.col("count"), "text").limit(count)
    return first.select("text").toArrow()["text"].to_pylist()


def in_pools(moments: DataFrame, count: int) -> DataFrame:
    """The first `count` moments, with whole pools in each partition. The table is small enough for one task to sort."""
    place = F.row_number().over(Window.partitionBy(F.lit(0)).orderBy("draw")) - 1
    first = moments.withColumn("place", place).where(F.col("place") < count)
    tasks = min(slots(), math.ceil(count / POOL))
    return first.repartitionById(tasks, F.floor(F.col("place") / POOL).cast("int"))


def unseen_ngrams(samples: pd.Series, corpus: DataFrame) -> set[str]:
    """The n-grams of the sampled results that no text of the corpus holds."""
    sampled = set(samples.explode().dropna())
    results = corpus.sparkSession.createDataFrame([(text,) for text in sampled], "text string")
    # A result that is itself in the corpus brings all its n-grams, so only invented ones cost a scan.
    real = {row.text for row in corpus.join(F.broadcast(results), "text", "left_semi").select("text").collect()}
    wanted = {gram for text in sampled - real for gram in fluency_ngrams(text)}
    return wanted - {row.gram for row in ngrams_found(corpus, wanted).distinct().collect()} if wanted else set()


if __name__ == "__main__":
    submit("evaluate")
