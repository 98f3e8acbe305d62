import random

import pyarrow.parquet as pq
from pyspark.sql import functions as F

from danvec.conf.loading import load_settings
from danvec.conf.settings import PrepareSettings
from danvec.jobs import grouping, prepare
from danvec.jobs.context import Run
from danvec.jobs.dedup import without_recaptures
from danvec.jobs.splits import first_uploads, with_split
from danvec.jobs.texts import distinct_texts, spellings_of
from danvec.store.transfers import put

CAPTURED = "comment_id string, offset_s double, text string, user string, sent_at long, capture long"
COMMENTS = "video_id string, offset_s double, posted string, sender long, batch int"


def comments(spark, rows):
    table = spark.createDataFrame(rows, COMMENTS).withColumn("text", F.lower("posted"))
    return table.withColumn("draw", F.xxhash64(*table.columns)).withColumn("split", F.lit("test"))


def test_recaptures_go_and_crowds_stay(spark):
    rows = [
        *[("1", 5.0, "same id", None, None, 10), ("1", 5.004, "same id", "u", 9, 11)],
        *[("2", 5.0, "two ids", None, None, 10), ("3", 5.0, "two ids", None, None, 10)],
        *[(None, 5.0, "same sender and second", "u", 9, 10)] * 2,
        *[(None, 5.0, "crowd", None, None, 10)] * 3,
        *[(None, 5.0, "crowd", None, None, 11)] * 4,
        *[("4", 5.0, "with and without id", "u", 9, 10), (None, 5.0, "with and without id", "u", 9, 11)],
    ]
    captured = spark.createDataFrame(rows, CAPTURED).withColumns({"video_id": F.lit("v"), "batch": F.lit(0)})
    assert dict(without_recaptures(captured).groupBy("text").count().collect()) == {
        "same id": 1,
        "two ids": 2,
        "same sender and second": 1,
        "crowd": 4,
        "with and without id": 1,
    }


def test_a_later_shifted_reupload_joins_its_original_and_moves_no_video(spark):
    def splits(rows):
        split = with_split(comments(spark, rows).drop("split"), PrepareSettings(test_share=0.2, validation_share=0.2))
        return dict(split.select("video_id", "split").distinct().collect())

    def video(name, content, shift, batch):
        own = [(name, 7.3 * n + shift, f"comment {n} on {content}", None, batch) for n in range(10)]
        return [*own, (name, 1.0, "a meme in every video", None, batch)]

    originals = [row for n in range(40) for row in video(f"video {n}", n, 0, batch=0)]
    copies = [row for n in range(40) for row in video(f"copy {n}", n, 12.5, batch=1)]
    before, after = splits(originals), splits(originals + copies)
    assert set(before.values()) == {"train", "validation", "test"}
    assert after == before | {f"copy {n}": before[f"video {n}"] for n in range(40)}


def test_a_chain_of_reuploads_is_one_family():
    assert first_uploads([((1, "b"), (2, "a")), ((0, "c"), (1, "b"))]) == {"a": "c", "b": "c"}


def test_a_huge_window_is_cut_into_bounded_runs_and_loses_nothing(spark):
    flood = spark.range(100_001).select(
        F.lit("v").alias("video_id"),
        F.lit(1.0).alias("offset_s"),
        F.col("id").cast("string").alias("text"),
        F.col("id").alias("sender"),
    )
    sizes = grouping.windows(flood, PrepareSettings(window_size=32)).agg(F.min("size"), F.max("size"), F.sum("size"))
    assert tuple(sizes.first()) == (31, 32, 100_001)


def test_a_partner_is_other_words_by_another_sender_in_the_same_moment(spark):
    rows = [("same text", 1.0, "a", 1, 0), ("same text", 2.0, "a", 2, 0)]
    rows += [("same sender", 1.0, "a", 1, 0), ("same sender", 2.0, "b", 1, 0)]
    rows += [("far apart", 1.0, "a", 1, 0), ("far apart", 4.5, "b", 2, 0)]
    rows += [("good", 1.0, "a", None, 0), ("good", 2.0, "b", None, 0)]
    (moment,) = grouping.moments(comments(spark, rows), "test").collect()
    assert (moment.video_id, {moment.query, moment.partner}, moment.context) == ("good", {"a", "b"}, [moment.partner])


def test_a_text_has_its_commonest_spelling_and_a_few_sightings(spark):
    rows = [(f"v{n}", float(n), "AWSL", None, 0) for n in range(5)] + [("v4", 9.0, "awsl", None, 0)] * 2
    (text,) = distinct_texts(spellings_of(comments(spark, rows), F.lit(False), 1)).collect()
    assert (text.text, text.posted, text["count"], text.videos, text.in_train) == ("awsl", "AWSL", 7, 5, False)
    assert [tuple(sighting) for sighting in text.seen_at] == [("v4", 4), ("v0", 0), ("v1", 1)]


def test_row_order_and_partition_count_change_nothing(store, tmp_path, spark):
    first, second = (Run.at(folder, None, load_settings()) for folder in (store, tmp_path))
    table = pq.read_table(list(store.glob("comments/batches/*/*.parquet")))
    shuffled = table.take(random.Random(0).sample(range(len(table)), len(table)))
    parts = {}
    for number in range(3):
        pq.write_table(shuffled[number::3], path := tmp_path / f"{number}.parquet")
        parts[path.name] = put(path, second.store.comments.folder / "batch" / path.name)
    second.store.comments.append("batch", parts, {}, first.work.receipt("prepare").accounts[0])
    partitions = spark.conf.get("spark.sql.shuffle.partitions")
    spark.conf.set("spark.sql.shuffle.partitions", 3)
    spark.conf.set("spark.sql.adaptive.enabled", False)
    try:
        prepare.main(second)
    finally:
        spark.conf.set("spark.sql.shuffle.partitions", partitions)
        spark.conf.unset("spark.sql.adaptive.enabled")

    def contents(run):
        folder = (run.work / "prepare").path
        tables = [pq.read_table(folder / name).to_pylist() for name in ("windows", "validation", "test")]
        texts = pq.read_table(folder / "texts").sort_by("text").to_pylist()
        return tables, texts, (folder / "vocabulary.json").read_text()

    assert contents(first) == contents(second)
