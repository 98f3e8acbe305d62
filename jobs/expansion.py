"""Spark steps that turn raw logs into a few telling texts for each video.

A `judged` table has one row for each `rows` of the log, and a `dropped` reason that is null for those it keeps.
"""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from danvec.conf.topics import TopicSettings
from danvec.udfs.text import normalised

_MAX_CHARACTERS = 300
_MAX_TAGS = 50
# A click is paired with this many after it, so pairs grow with the log and not with the square of a visit.
_REACH = 10
# Keeps a video that was clicked once from being the perfect match of whatever it was clicked with.
_PRIOR_VISITORS = 10
# Excel's 45304.41, and 20240113 or 202401131005. Taken for Unix times, they would make one visit of everything.
_DATE_AS_NUMBER = r"^(4\d{4}\.\d*[1-9]\d*|20\d\d(0\d|1[0-2])[0-3]\d(\d{4})?)$"


def judge_videos(videos: DataFrame) -> DataFrame:
    """Of rows with one id, the first is kept. `tags` and `description` become lists, like the other expansions."""
    place = F.row_number().over(Window.partitionBy("video_id").orderBy("row"))
    reason = F.when(F.col("video_id").isNull(), "no_id").when(place > 1, "repeated_id")
    lists = {
        "tags": F.slice(F.split(F.left("tags", F.lit(_MAX_TAGS * 40)), r"[,，;；|、\n]"), 1, _MAX_TAGS),
        "description": F.array_compact(F.array(_clipped("description"))),
    }
    changed = {name: column for name, column in lists.items() if name in videos.columns}
    return videos.withColumns({**changed, "title": _clipped("title"), "rows": F.lit(1), "dropped": reason})


def judge_texts(log: DataFrame, videos: DataFrame, most: int) -> DataFrame:
    """Keep each video's `most` telling queries or comments: frequent on it, and rare on other videos."""
    clipped = log.select("video_id", F.coalesce(_clipped("text"), F.lit("")).alias("text"))
    texts = clipped.withColumn("text", normalised("text", fold_repeats=True))
    uses = _with_known(texts.groupBy("video_id", "text").agg(F.count("*").alias("rows")), videos)
    # From here a text has one row a video at most, however often a crawler sent it.
    spread = F.count("*").over(Window.partitionBy("text"))
    score = F.log1p("rows") * F.log1p(F.lit(videos.count()) / spread)
    scored = uses.withColumn("score", F.when(F.col("text") != "", score))
    place = F.row_number().over(Window.partitionBy("video_id").orderBy(F.desc("score"), F.xxhash64("video_id", "text")))
    reason = (
        F.when(F.col("known").isNull(), "unknown_video")
        .when(F.col("text") == "", "blank")
        .when(F.col("place") > most, "less_telling")
    )
    return scored.withColumn("place", place).select("video_id", "text", "place", "rows", reason.alias("dropped"))


def judge_clicks(log: DataFrame, videos: DataFrame, settings: TopicSettings) -> DataFrame:
    """Cut a click log into visits: one row for each `visitor`, `visit` and video."""
    given = [name for name in ("user", "visit") if name in log.columns]
    clicks = log.select(
        "video_id",
        F.coalesce(*given).alias("visitor"),
        (_seconds("time") if "time" in log.columns else F.col("row").cast("double")).alias("seconds"),
        *(["visit"] if "visit" in given else []),
    )
    incomplete = F.col("video_id").isNull() | F.col("visit" if "visit" in given else "visitor").isNull()
    fault = F.when(incomplete, "incomplete").when(F.col("seconds").isNull(), "unreadable_time")
    clicks = clicks.withColumn("dropped", fault)
    faulty = clicks.where(F.col("dropped").isNotNull()).groupBy("dropped").agg(F.count("*").alias("rows"))
    clicks = clicks.where(F.col("dropped").isNull())
    if "visit" not in given:
        clicks = _with_visits(clicks, 60 * settings.visit_gap_minutes)
    seen = clicks.groupBy("visitor", "visit", "video_id").agg(F.count("*").alias("rows"), F.min("seconds").alias("at"))
    sized = seen.withColumn("size", F.count("*").over(Window.partitionBy("visitor", "visit")))
    reason = F.when(F.col("size") > settings.max_visit_videos, "crawler").when(F.col("known").isNull(), "unknown_video")
    judged = _with_known(sized, videos).select("visitor", "visit", "video_id", "at", "rows", reason.alias("dropped"))
    return judged.unionByName(faulty, allowMissingColumns=True)


def co_clicked(visits: DataFrame, videos: DataFrame, most: int) -> DataFrame:
    """The titles of the videos that the most visitors clicked near each video, discounted for their popularity."""
    in_order = Window.partitionBy("visitor", "visit").orderBy("at", F.xxhash64("visitor", "video_id"))
    following = visits.withColumn("following", F.collect_list("video_id").over(in_order.rowsBetween(1, _REACH)))
    forward = following.select("visitor", "video_id", F.explode("following").alias("other"))
    both_ways = F.array(
        F.struct("video_id", "other"), F.struct(F.col("other").alias("video_id"), F.col("video_id").alias("other"))
    )
    pairs = forward.select("visitor", F.inline(both_ways))
    # A visitor counts once for a pair, so a script that replays one visit gains nothing.
    shared = pairs.groupBy("video_id", "other").agg(F.count_distinct("visitor").alias("shared"))
    audiences = visits.groupBy("video_id").agg(F.count_distinct("visitor").alias("audience"))
    titled = videos.where(F.col("title").isNotNull()).select("video_id", F.col("title").alias("text"))
    others = audiences.join(titled, "video_id", "inner").withColumnRenamed("video_id", "other")
    affinity = F.col("shared") / F.sqrt(F.col("audience") + _PRIOR_VISITORS)
    place = F.row_number().over(Window.partitionBy("video_id").orderBy(affinity.desc(), "other"))
    ranked = shared.join(others, "other", "inner").select("video_id", "text", place.alias("place"))
    return ranked.where(F.col("place") <= most)


def with_expansion(videos: DataFrame, name: str, texts: DataFrame) -> DataFrame:
    """Add each video's `texts` as a list, best first."""
    lists = texts.groupBy("video_id").agg(F.sort_array(F.collect_list(F.struct("place", "text")))["text"].alias(name))
    return videos.join(lists, "video_id", "left")


def _with_visits(clicks: DataFrame, gap_s: float) -> DataFrame:
    in_order = Window.partitionBy("visitor").orderBy("seconds", "video_id")
    paused = F.col("seconds") - F.lag("seconds").over(in_order) > gap_s
    so_far = in_order.rowsBetween(Window.unboundedPreceding, Window.currentRow)
    return clicks.withColumn("paused", paused).withColumn("visit", F.count_if("paused").over(so_far))


def _with_known(log: DataFrame, videos: DataFrame) -> DataFrame:
    return log.join(videos.select("video_id", F.lit(True).alias("known")), "video_id", "left")


def _seconds(column: str) -> Column:
    """Unix seconds or milliseconds, or a time that starts with its year. 01/02/2024 could be either of two days."""
    time = F.col(column)
    number = time.try_cast("double")
    written = F.regexp_replace(time, "/", "-").try_cast("timestamp").cast("double")
    return (
        F.when(time.rlike(_DATE_AS_NUMBER), None)
        .when(time.rlike(r"^\d{1,11}(\.\d*)?$"), number)
        .when(time.rlike(r"^\d{12,13}(\.\d*)?$"), number / 1000)
        .when(time.rlike(r"^\d{4}[-/]"), written)
    )


def _clipped(column: str) -> Column:
    return F.left(column, F.lit(_MAX_CHARACTERS))
