"""Each video's highlights: `danvec highlights`, or `spark-submit jobs/highlights.py`."""

import argparse

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from danvec.conf.errors import DanvecError
from danvec.conf.settings import PrepareSettings
from danvec.jobs.arguments import configure_highlights
from danvec.jobs.context import Run, expect_little_java_work, say
from danvec.jobs.dedup import without_recaptures
from danvec.jobs.pipeline import submit
from danvec.jobs.reach import comments_table, release_parts
from danvec.jobs.report import deliver
from danvec.jobs.texts import judge
from danvec.model.removals import Removals
from danvec.store.account import Account
from danvec.store.results import check_output
from danvec.udfs.answers import highlighted

# A video is one task's work, and its texts' vectors must fit in that task's memory.
_MAX_COMMENTS = 300_000


def main(arguments: argparse.Namespace) -> None:
    run = Run.from_arguments(arguments)
    if arguments.output:
        check_output(arguments.output)
    if arguments.video:
        expect_little_java_work()
    release, removals = run.store.releases.current(), Removals(**run.store.removed)
    captured = comments_table(run, run.store.comments.batches)
    if arguments.video:
        captured = captured.where(F.col("video_id").isin(arguments.video))
    sizes = captured.groupBy("video_id").count().persist()
    if arguments.video and (absent := set(arguments.video) - {row.video_id for row in sizes.collect()}):
        raise DanvecError(f"{run.store.location} holds no video {min(absent)}.")
    # Short comments make a reaction, whatever lengths the model was trained on.
    rules = PrepareSettings(fold_repeats=release.stages["prepare"]["settings"]["prepare"]["fold_repeats"])
    comments = judge(without_recaptures(captured), rules, removals).where(F.col("dropped").isNull())
    with release_parts(run, release, [release.model]) as parts:
        found = highlighted(thinned(comments, sizes), parts / release.model, release.model, run.settings.highlights)
        table = found.toArrow().sort_by([("video_id", "ascending"), ("start_s", "ascending")])
    deliver(table, arguments.output)
    videos, with_any = sizes.count(), len(table["video_id"].unique())
    removed = sizes.where(F.col("video_id").isin(list(removals.videos))).count() if removals.videos else 0
    account = Account(
        "videos", videos, with_any, {"removed": removed, "without_highlight": videos - with_any - removed}
    )
    say(f"highlights: {len(table):,} found; {account}")


def thinned(comments: DataFrame, sizes: DataFrame) -> DataFrame:
    """An even sample of each video that has too many comments."""
    huge = F.broadcast(sizes.where(F.col("count") > _MAX_COMMENTS))
    is_drawn = F.col("count").isNull() | (F.pmod("draw", F.col("count")) < _MAX_COMMENTS)
    return comments.join(huge, "video_id", "left").where(is_drawn).drop("count")


if __name__ == "__main__":
    submit("highlights", configure_highlights)
