"""Group comments by time: into windows to train on, and into moments to score with."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from danvec.conf.settings import PrepareSettings

# Scores keep one definition of "the same moment", whatever window a model is trained on.
MOMENT_S = 3
_MOMENT_SIZE = 32
_MOMENTS_PER_VIDEO = 300
_MAX_MOMENTS = 20_000


def windows(comments: DataFrame, settings: PrepareSettings) -> DataFrame:
    """One row per window: its `comments`, their number as `size`, and a `draw` to shuffle by.

    A text counts once in a window, which damps floods. A crowded window is cut into runs of like size.
    """
    slotted = comments.withColumn("slot", _slot(settings.window_s)).repartition("video_id", "slot")
    first = F.min(F.struct("offset_s", "sender")).alias("first")
    distinct = slotted.groupBy("video_id", "slot", "text").agg(first).select("video_id", "slot", "text", "first.*")
    slot = Window.partitionBy("video_id", "slot").orderBy("offset_s", F.xxhash64("video_id", "slot", "text"))
    total = F.count("*").over(slot.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing))
    run = F.floor((F.row_number().over(slot) - 1) * F.ceil(total / settings.window_size) / total)
    comment = F.struct("text", F.coalesce("sender", F.lit(0)).alias("sender"))
    runs = distinct.withColumn("run", run).groupBy("video_id", "slot", "run")
    return runs.agg(F.sort_array(F.collect_list(comment)).alias("comments")).select(
        "comments", F.size("comments").alias("size"), F.xxhash64("video_id", "slot", "run").alias("draw")
    )


def moments(comments: DataFrame, split: str) -> DataFrame:
    """A fixed random sample of moments that hold a comment of `split`, in the order of their `draw`.

    Each gives that `query`, the `context` of other comments, and from it a `partner`: other words by another sender.
    """
    videos = comments.where(F.col("split") == split).select("video_id").distinct()
    slotted = comments.join(videos, "video_id", "left_semi").withColumn("slot", _slot(MOMENT_S))
    comment = F.struct((F.col("split") != split).alias("other_split"), "draw", "text", "sender", "posted")
    place = F.row_number().over(Window.partitionBy("video_id", "slot").orderBy(comment))
    kept = slotted.withColumn("place", place).where(F.col("place") <= _MOMENT_SIZE)
    grouped = kept.groupBy("video_id", "slot").agg(F.sort_array(F.collect_list(comment)).alias("comments"))

    query, others = F.col("comments")[0], F.slice("comments", 2, _MOMENT_SIZE)

    def is_partner(other: Column) -> Column:
        return (other["text"] != query["text"]) & F.coalesce(other["sender"] != query["sender"], F.lit(True))

    partner = F.get(F.filter(others, is_partner), 0)
    paired = grouped.where(~query["other_split"]).select(
        "video_id",
        F.xxhash64("video_id", "slot").alias("draw"),
        query["text"].alias("query"),
        partner["text"].alias("partner"),
        query["posted"].alias("posted_query"),
        partner["posted"].alias("posted_partner"),
        others["text"].alias("context"),
    )
    in_video = F.row_number().over(Window.partitionBy("video_id").orderBy("draw"))
    balanced = paired.where(F.col("partner").isNotNull()).withColumn("place", in_video)
    # A long video keeps only its lowest draws. Without a fresh draw, such videos would fill the first pools.
    shuffled = balanced.where(F.col("place") <= _MOMENTS_PER_VIDEO).withColumn("draw", F.xxhash64("draw"))
    return shuffled.drop("place").orderBy("draw").limit(_MAX_MOMENTS)


def _slot(seconds: float) -> Column:
    return F.floor(F.col("offset_s") / seconds)
