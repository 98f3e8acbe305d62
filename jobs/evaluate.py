"""Score the model and the index on the test split, searching only texts seen in training."""

import math
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from danvec.jobs.context import Outcome, Run, say
from danvec.jobs.pipeline import submit
from danvec.jobs.report import show
from danvec.jobs.session import read_table, slots
from danvec.model.baselines import BagOfWords, TfIdf
from danvec.model.exhibits import make_exhibits
from danvec.model.index import Index, Shard
from danvec.model.metrics import MIN_POOL, POOL, fluency_ngrams, in_whole_pools
from danvec.model.scoring import METRICS, Encoder, intervals, rank_moments, recall_draws, summarise
from danvec.store.account import Account
from danvec.store.work import Work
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
    """The driver needs only the attested shards, or of a tiny corpus its one shard, and a few videos."""
    from danvec.model.encoder import GruEncoder

    shown = [shard for shard in shards if shard.attested] or shards[:1]
    index = Index((work / "index").fetched(*(name for s in shown for name in (s.name, s.table))), shown)
    comments = read_table(work / "prepare" / "comments").where(F.col("dropped").isNull())
    sizes = comments.groupBy("video_id").count().where(F.col("count") <= _MAX_TIMELINE_COMMENTS)
    busiest = [row.video_id for row in sizes.orderBy(F.desc("count"), "video_id").head(_TIMELINES)]
    videos: pd.DataFrame = comments.where(F.col("video_id").isin(busiest)).toPandas()
    exhibits = make_exhibits(
        GruEncoder.load((work / "train" / "model").fetched()), index, videos.sort_values(["offset_s", "draw"])
    )
    (work / "evaluate" / "exhibits.json").write_record(exhibits)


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
