"""From comments to distinct texts, by way of their spellings. `prepare` and `reindex` both count like this."""

from typing import Any

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from danvec.conf.settings import PrepareSettings
from danvec.jobs.dedup import without_recaptures
from danvec.jobs.session import write_table
from danvec.model.removals import Removals
from danvec.store.account import Account
from danvec.store.location import Location
from danvec.udfs.text import normalised

_SIGHTINGS = 3


def write_judged(
    captured: DataFrame, settings: PrepareSettings, removals: Removals, location: Location
) -> tuple[DataFrame, Account]:
    """Each comment once, with the reason if it is `dropped`."""
    judged = write_table(judge(without_recaptures(captured), settings, removals), location)
    dropped: dict[Any, int] = dict(judged.groupBy("dropped").count().collect())
    rows, kept = captured.count(), dropped.pop(None, 0)
    return judged, Account("comments", rows, kept, {"recaptured": rows - kept - sum(dropped.values()), **dropped})


def judge(comments: DataFrame, settings: PrepareSettings, removals: Removals) -> DataFrame:
    """Keeps the text as `posted`, and adds a `dropped` reason and a `draw`: a random number fixed by the content."""
    comments = comments.withColumnRenamed("text", "posted").withColumn(
        "text", normalised("posted", settings.fold_repeats)
    )
    length = F.length("text")
    reason = F.when(is_removed(removals, settings), "removed").when(length == 0, "blank")
    reason = reason.when(length < settings.min_length, "too_short")
    if settings.max_length is not None:
        reason = reason.when(length > settings.max_length, "too_long")
    draw = F.xxhash64("video_id", "offset_s", "posted", "sender", "occurrence")
    return comments.select(
        "video_id", "offset_s", "text", "posted", "sender", "batch", draw.alias("draw"), reason.alias("dropped")
    )


def is_removed(removals: Removals, settings: PrepareSettings) -> Column:
    in_video = F.col("video_id").isin(list(removals.videos))
    if not removals.texts:
        return in_video
    folded = F.col("text") if settings.fold_repeats else normalised("text", fold_repeats=True)
    return in_video | F.sha2(folded, 256).isin(list(removals.texts))


def spellings_of(comments: DataFrame, in_train: Column, batches: int) -> DataFrame:
    """One row per spelling and video, as counted when the store had this many `batches`."""
    counted = comments.groupBy("text", "posted", "video_id").agg(
        F.count("*").alias("count"),
        F.min_by("offset_s", "draw").alias("offset_s"),
        F.bool_or(in_train).alias("in_train"),
    )
    return counted.withColumn("batches", F.lit(batches))


def latest(spellings: DataFrame) -> DataFrame:
    """Of several counts of one spelling in one video, the last."""
    return spellings.groupBy("text", "posted", "video_id").agg(
        F.max_by("count", "batches").alias("count"),
        F.max_by("offset_s", "batches").alias("offset_s"),
        F.bool_or("in_train").alias("in_train"),
        F.max("batches").alias("batches"),
    )


def distinct_texts(spellings: DataFrame) -> DataFrame:
    """One row per text: its commonest spelling, its counts, and a sighting in each of the videos that use it most."""
    # A text has at most one row per spelling and video, so even 哈哈哈 is a small group.
    spellings = spellings.repartition("text")
    popularity = F.sum("count").over(Window.partitionBy("text", "posted"))
    videos = spellings.withColumn("popularity", popularity).groupBy("text", "video_id")
    per_video = videos.agg(
        F.sum("count").alias("uses"),
        F.min(F.struct(-F.col("popularity"), F.length("posted"), "posted", "offset_s")).alias("best"),
        F.bool_or("in_train").alias("in_train"),
    )
    text = Window.partitionBy("text").orderBy(F.desc("uses"), "video_id")
    whole = text.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    sighting = F.struct("video_id", F.col("best.offset_s").alias("offset_s"))
    summed = per_video.select(
        "text",
        F.min("best").over(whole)["posted"].alias("posted"),
        F.sum("uses").over(whole).alias("count"),
        F.count("*").over(whole).alias("videos"),
        F.bool_or("in_train").over(whole).alias("in_train"),
        F.collect_list(sighting).over(text.rowsBetween(0, _SIGHTINGS - 1)).alias("seen_at"),
        F.row_number().over(text).alias("place"),
    )
    return summed.where(F.col("place") == 1).drop("place")
