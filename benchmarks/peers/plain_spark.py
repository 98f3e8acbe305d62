"""Ingest and prepare in plain PySpark: row UDFs, `dropDuplicates`, and `groupBy` with `collect_list`.

    python benchmarks/peers/plain_spark.py CORPUS OUTPUT

It makes danvec's tables of comments, windows, spellings and texts. It is spared the checks of the input, the search
for re-uploads and the test moments.
"""

import os
import sys

import numpy as np
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from danvec.conf import machine
from danvec.model.text import normalise

WINDOW_S, WINDOW_SIZE, WINDOW_FILES, MAX_TOKENS = 12, 32, 16, 32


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
    in_train = F.pmod(F.xxhash64("video_id"), F.lit(10_000)) >= 1000
    text = F.udf(lambda posted: normalise(posted), "string").asNondeterministic()("text")
    named = {"posted": F.col("text"), "text": text, "sender": sender, "in_train": in_train}
    judged = raw.select("video_id", "offset_s", *(column.alias(name) for name, column in named.items()))
    comments = saved(judged.where("text != ''"), "comments")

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
