"""Assign comments to train, validation and test, with the re-uploads of a video on one side."""

from collections.abc import Iterable

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from danvec.conf.settings import PrepareSettings

# Shorter texts recur by chance, and prove nothing about two videos.
_TELLING_LENGTH = 6
_MIN_SHARED = 5
_MIN_SHARED_SHARE = 0.2
_MIN_TRAINING_SHARE = 0.5


def with_split(comments: DataFrame, settings: PrepareSettings) -> DataFrame:
    """Adds `split`. It follows from a hash, so it stays the same as the corpus grows."""
    if settings.split_by == "comment":
        return comments.withColumn("split", _split(F.col("draw"), settings))
    originals = first_uploads((row.original, row.copy) for row in reuploads(comments).collect())
    copies = comments.sparkSession.createDataFrame(list(originals.items()), "video_id string, original string")
    linked = comments.join(F.broadcast(copies), "video_id", "left")
    family = F.xxhash64(F.coalesce("original", "video_id"))
    split = linked.withColumn("split", _split(family, settings)).drop("original")
    training_share = split.agg(F.avg((F.col("split") == "train").cast("int"))).collect()[0][0]
    # With a handful of videos, the hash can hold out most of what there is to learn from.
    return split if training_share >= _MIN_TRAINING_SHARE else comments.withColumn("split", F.lit("train"))


def reuploads(comments: DataFrame) -> DataFrame:
    """Pairs of videos that share many long comments at one constant shift in time, each as (batch, video_id).

    Each text links its videos to the first that has it, so the work grows with the rows, not with pairs of videos.
    """
    telling = comments.where(F.length("posted") >= _TELLING_LENGTH)
    sightings = telling.groupBy("video_id", F.xxhash64("posted").alias("text")).agg(F.min("offset_s").alias("offset_s"))
    videos = telling.groupBy("video_id").agg(F.min("batch").alias("batch"), F.count("*").alias("size"))
    sightings = sightings.join(videos, "video_id", "inner")
    first = F.min(F.struct("batch", "video_id", "offset_s", "size")).over(Window.partitionBy("text"))
    repeats = sightings.withColumn("first", first).where(F.col("video_id") != F.col("first.video_id"))
    shared = repeats.groupBy(
        F.struct("first.batch", "first.video_id").alias("original"),
        F.struct("batch", "video_id").alias("copy"),
        F.least("size", "first.size").alias("smaller"),
        F.round((F.col("offset_s") - F.col("first.offset_s")) / 2).alias("shift"),
    ).count()
    enough = F.greatest(F.lit(_MIN_SHARED), F.col("smaller") * _MIN_SHARED_SHARE)
    return shared.where(F.col("count") >= enough).select("original", "copy")


def first_uploads(links: Iterable[tuple[tuple[int, str], tuple[int, str]]]) -> dict[str, str]:
    """Map each re-upload to the earliest-ingested video of its family, so that a newcomer joins the old side."""
    parents: dict[tuple[int, str], tuple[int, str]] = {}

    def root(video: tuple[int, str]) -> tuple[int, str]:
        while video in parents:
            video = parents[video]
        return video

    for link in links:
        earlier, later = sorted(map(root, link))
        if earlier != later:
            parents[later] = earlier
    return {video[1]: root(video)[1] for video in parents}


def _split(hashed: Column, settings: PrepareSettings) -> Column:
    place = F.pmod(hashed, F.lit(10_000)) / 10_000
    held_out = settings.test_share + settings.validation_share
    return F.when(place < settings.test_share, "test").when(place < held_out, "validation").otherwise("train")
