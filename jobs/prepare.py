"""From comments as posted to training windows, distinct texts and held-out moments."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from danvec.conf.errors import DanvecError
from danvec.conf.settings import PrepareSettings
from danvec.jobs import grouping
from danvec.jobs.context import Outcome, Run
from danvec.jobs.dedup import without_recaptures
from danvec.jobs.pipeline import submit
from danvec.jobs.session import read_table, write_table
from danvec.jobs.splits import with_split
from danvec.model.vocabulary import Vocabulary
from danvec.store.account import Account
from danvec.udfs.text import character_counts, normalised, packed

_SIGHTINGS = 3
_MIN_PAIRED_COMMENTS = 20
_COMMENTS_PER_FILE = 65_536


def main(run: Run) -> Outcome:
    settings, folder = run.settings.prepare, run.work_folder / "prepare"
    captured = read_table(*run.comments.parts())
    judged = write_table(normalise(without_recaptures(captured), settings), folder / "comments")
    dropped: dict[Any, int] = dict(judged.groupBy("dropped").count().collect())
    kept = dropped.pop(None, 0)
    rows = captured.count()
    account = Account("comments", rows, kept, {"recaptured": rows - kept - sum(dropped.values()), **dropped})
    if kept < _MIN_PAIRED_COMMENTS:
        raise DanvecError(f"Too little data: training needs at least {_MIN_PAIRED_COMMENTS} comments ({account}).")

    # Split before filtering, so that models with different text rules can be compared on the same videos.
    comments = with_split(judged, settings).where(F.col("dropped").isNull())
    sizes = comments.groupBy("split").agg(F.count("*").alias("comments"), F.count_distinct("video_id").alias("videos"))
    splits = {row.split: {"comments": row.comments, "videos": row.videos} for row in sizes.orderBy("split").collect()}
    training = comments.where(F.col("split") == "train")
    vocabulary = build_vocabulary(training, settings)
    (folder / "vocabulary.json").write_text(json.dumps(asdict(vocabulary)))
    paired, alone = write_windows(grouping.windows(training, settings), vocabulary, folder / "windows")
    if paired < _MIN_PAIRED_COMMENTS:
        raise DanvecError(
            f"Too little data: only {paired} comments have a different one in their {settings.window_s:g} s window "
            f"(prepare.window_s), and training needs {_MIN_PAIRED_COMMENTS}."
        )
    trained = splits["train"]["comments"]
    unpaired = {"held_out": kept - trained, "alone_in_window": alone, "repeated_in_window": trained - paired - alone}

    for split in ("validation", "test"):
        write_table(grouping.moments(comments, split), folder / split)
    texts = write_table(distinct_texts(comments), folder / "texts")
    text_count, counted = texts.agg(F.count("*"), F.sum("count")).collect()[0]
    return Outcome(
        [
            account,
            Account("comments for windows", kept, paired, unpaired),
            Account("comments for texts", kept, text_count, {"counted_with_same_text": counted - text_count}),
        ],
        {"splits": splits, "texts": text_count, "window_comments": paired, "characters": len(vocabulary.characters)},
    )


def normalise(comments: DataFrame, settings: PrepareSettings) -> DataFrame:
    """Keeps the text as `posted`, and adds a `dropped` reason and a `draw`: a random number fixed by the content."""
    comments = comments.withColumnRenamed("text", "posted").withColumn(
        "text", normalised("posted", settings.fold_repeats)
    )
    length = F.length("text")
    reason = F.when(length == 0, "blank").when(length < settings.min_length, "too_short")
    if settings.max_length is not None:
        reason = reason.when(length > settings.max_length, "too_long")
    draw = F.xxhash64("video_id", "offset_s", "posted", "sender", "occurrence")
    return comments.select(
        "video_id", "offset_s", "text", "posted", "sender", "batch", draw.alias("draw"), reason.alias("dropped")
    )


def build_vocabulary(comments: DataFrame, settings: PrepareSettings) -> Vocabulary:
    counts = character_counts(comments).groupBy("point").sum("count").collect()
    return Vocabulary.from_counts({chr(point): n for point, n in counts}, settings.max_tokens, settings.fold_script)


def distinct_texts(comments: DataFrame) -> DataFrame:
    """One row per text: its commonest spelling, its counts, and a sighting in each of the videos that use it most."""
    spellings = comments.groupBy("text", "posted", "video_id").agg(
        F.count("*").alias("count"),
        F.min_by("offset_s", "draw").alias("offset_s"),
        F.bool_or(F.col("split") == "train").alias("in_train"),
    )
    # From here a text has at most one row per spelling and video, so even 哈哈哈 is a small group.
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


def write_windows(windows: DataFrame, vocabulary: Vocabulary, path: Path) -> tuple[int, int]:
    """Shuffle and write the windows that hold a pair. Returns the comments in them, and those left alone."""
    windows = windows.persist()
    comments: dict[bool, int] = dict(windows.groupBy(F.col("size") > 1).sum("size").collect())
    paired, alone = comments.get(True, 0), comments.get(False, 0)
    # A file is one row group: Petastorm's unit of sharding, and the pool that a batch is drawn from.
    shuffled = windows.where(F.col("size") > 1).repartition(1 + paired // _COMMENTS_PER_FILE, "draw")
    write_table(packed(shuffled.sortWithinPartitions("draw"), vocabulary), path)
    windows.unpersist()
    return paired, alone


if __name__ == "__main__":
    submit("prepare")
