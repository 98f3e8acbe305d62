"""Ingest and prepare in plain PySpark: row UDFs, `dropDuplicates`, and `groupBy` with `collect_list`.

    python benchmarks/peers/plain_spark.py CORPUS OUTPUT

It makes danvec's tables of comments, windows, spellings, texts and held-out moments, with re-uploads on one side of the
split. It is spared the checks of the input.
"""

import os
import sys

import numpy as np
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from danvec.conf import machine
from danvec.model.corpus.reuploads import first_uploads
from danvec.model.text import normalise

WINDOW_S, WINDOW_SIZE, WINDOW_FILES, MAX_TOKENS = 12, 32, 16, 32


def reuploads(comments: DataFrame) -> dict[str, str]:
    telling = comments.where(F.length("posted") >= 6)
    sizes = F.broadcast(telling.groupBy("video_id").count())
    seen = telling.join(sizes, "video_id").groupBy(F.xxhash64("posted"))
    lists = seen.agg(F.sort_array(F.collect_list(F.struct("video_id", "offset_s", "count"))).alias("all"))
    pairs = lists.where(F.size("all") > 1).select(F.col("all")[0].alias("first"), F.explode("all").alias("copy"))
    shifts = pairs.where("first.video_id != copy.video_id").groupBy(
        F.col("first.video_id").alias("original"),
        "copy.video_id",
        F.least("first.count", "copy.count").alias("smaller"),
        F.round((F.col("copy.offset_s") - F.col("first.offset_s")) / 2),
    )
    links = shifts.count().where("count >= greatest(5, 0.2 * smaller)").collect()
    return first_uploads((0, link.original, 0, link.video_id) for link in links)


def moments(comments: DataFrame) -> DataFrame:
    drawn = F.struct(F.xxhash64("offset_s", "posted", "sender"), "text", "posted", "sender")
    slots = comments.groupBy("video_id", F.floor(F.col("offset_s") / 3).alias("slot"))
    lists = slots.agg(F.slice(F.sort_array(F.collect_list(drawn)), 1, 32).alias("all"))
    partner = F.get(F.filter("all", lambda other: other.text != F.col("all")[0].text), 0)
    paired = lists.withColumns({"partner": partner, "draw": F.xxhash64("video_id", "slot")}).dropna(subset="partner")
    place = F.row_number().over(Window.partitionBy("video_id").orderBy("draw"))
    return paired.withColumn("place", place).where("place <= 300").orderBy("draw").limit(20_000)


def main(corpus: str, output: str) -> None:
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    options = {
        "spark.master": f"local[{machine.cores()}]",
        "spark.driver.memory": "8g",
        "spark.driver.defaultJavaOptions": "-XX:+UseParallelGC",
        "spark.sql.shuffle.partitions": 4 * machine.cores(),
        "spark.sql.execution.pythonUDF.arrow.enabled": "true",
        "spark.sql.parquet.compression.codec": "zstd",
        "spark.ui.enabled": "false",
    }
    spark = SparkSession.builder.config(map=options).getOrCreate()

    def saved(table: DataFrame, name: str) -> DataFrame:
        table.write.parquet(f"{output}/{name}")
        return spark.read.parquet(f"{output}/{name}")

    raw = spark.read.parquet(corpus).dropDuplicates()
    sender = F.xxhash64("user") if "user" in raw.columns else F.lit(0)
    text = F.udf(lambda posted: normalise(posted), "string").asNondeterministic()("text")
    named = {"posted": F.col("text"), "text": text, "sender": sender}
    judged = raw.select("video_id", "offset_s", *(column.alias(name) for name, column in named.items()))
    comments = saved(judged.where("text != ''"), "comments")
    originals = spark.createDataFrame(list(reuploads(comments).items()), "video_id string, original string")
    place = F.pmod(F.xxhash64(F.coalesce("original", "video_id")), F.lit(10_000))
    comments = comments.join(F.broadcast(originals), "video_id", "left").withColumn("in_train", place >= 1000)
    saved(moments(comments.where(place < 500)), "test")
    saved(moments(comments.where(place.between(500, 999))), "validation")

    training = comments.where("in_train")
    counts = training.select(F.explode(F.split("text", "")).alias("character")).groupBy("character").count()
    ids = {row.character: n for n, row in enumerate(counts.orderBy(F.desc("count")).collect(), 1)}

    @F.udf("struct<tokens: binary, lengths: binary>")
    def pack(texts: list[str]) -> tuple[bytes, bytes]:
        kept = [text[:MAX_TOKENS] for text in texts]
        return np.array([ids[character] for character in "".join(kept)], np.uint16).tobytes(), bytes(map(len, kept))

    slotted = training.withColumn("slot", F.floor(F.col("offset_s") / WINDOW_S))
    once = slotted.dropDuplicates(["video_id", "slot", "text"]).groupBy("video_id", "slot")
    slots = once.agg(F.sort_array(F.collect_list(F.struct("offset_s", "text", "sender"))).alias("all"))
    cut = f"transform(sequence(1, size(all), {WINDOW_SIZE}), start -> slice(all, start, {WINDOW_SIZE}))"
    windows = slots.select(F.explode(F.expr(cut)).alias("window")).where(F.size("window") > 1)
    packed = windows.select(pack("window.text").alias("packed"), "window.sender").select("packed.*", "sender")
    saved(packed.repartition(WINDOW_FILES, F.xxhash64("tokens")), "windows")

    totals = F.sum("count").alias("count"), F.bool_or("in_train").alias("in_train")
    by_spelling = comments.withColumn("count", F.lit(1)).groupBy("text", "posted", "video_id")
    spellings = saved(by_spelling.agg(F.min("offset_s").alias("offset_s"), *totals), "spellings")
    uses = F.sort_array(F.collect_list(F.struct("count", "video_id", "offset_s", "posted")), asc=False)
    texts = spellings.groupBy("text").agg(uses.alias("uses"), *totals)
    videos, seen_at = F.size(F.array_distinct("uses.video_id")).alias("videos"), F.slice("uses", 1, 3).alias("seen_at")
    print(saved(texts.select("text", "count", "in_train", videos, seen_at), "texts").count(), "texts")


if __name__ == "__main__":
    main(*sys.argv[1:])
