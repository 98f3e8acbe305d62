"""Score the model and the index on the test split, searching only texts seen in training."""

import math

import pandas as pd
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from danvec.jobs.context import Outcome, Run, say
from danvec.jobs.pipeline import submit
from danvec.jobs.session import read_table, slots
from danvec.model.index import Shard
from danvec.model.metrics import MIN_POOL, POOL, fluency_ngrams, in_whole_pools
from danvec.model.scoring import METRICS, show, summarise
from danvec.store.account import Account
from danvec.udfs.search import scored
from danvec.udfs.text import ngrams_found


def main(run: Run) -> Outcome:
    settings, folder = run.settings.evaluate, run.work_folder
    moments = read_table(folder / "prepare/test")
    available = moments.count()
    if available < MIN_POOL:
        say(f"evaluate: too little data to score: the test split has {available} moments, and needs {MIN_POOL}.")
        return Outcome([Account("moments", available, 0, {"too_few_to_score": available})], {"metrics": None})

    count = in_whole_pools(min(available, settings.queries))
    shards = [Shard(**shard) for shard in run.work.receipt("index").facts["shards"]]
    version = run.work.receipt("train").id
    pools = in_pools(moments, count)
    answered = scored(pools, folder / "train/model", version, folder / "index", shards, settings.decode)
    scores: pd.DataFrame = answered.toPandas()
    metrics = summarise(scores, unseen_ngrams(scores["sample"], read_table(folder / "prepare/texts")))
    for name, title in METRICS.items():
        say(f"evaluate: {title} {show(metrics[name])}")
    account = Account("moments", available, len(scores), {"not_sampled": available - count})
    return Outcome([account], {"metrics": metrics, "pool": min(POOL, count)})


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
