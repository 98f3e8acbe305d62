"""Each video's highlights: `danvec highlights`, or `spark-submit jobs/highlights.py`."""

import argparse

import polars as pl
import pyarrow as pa

from danvec.conf.errors import DanvecError
from danvec.conf.settings import PrepareSettings
from danvec.jobs.arguments import configure_highlights
from danvec.jobs.comments import by_video, captured_comments, judged
from danvec.jobs.context import Run, expect_little_java_work, say
from danvec.jobs.frames import counted
from danvec.jobs.pipeline import submit
from danvec.jobs.reach import release_parts
from danvec.jobs.report import deliver
from danvec.model.corpus.judging import KEPT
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
    expect_little_java_work()
    release, removals = run.store.releases.current(), Removals(**run.store.removed)
    captured, rows, wanted = captured_comments(run), run.store.comments.rows(), arguments.video
    if wanted:
        captured, rows = counted(captured.map(lambda frame: frame.filter(pl.col("video_id").is_in(wanted))))
    # Short comments make a reaction, whatever lengths the model was trained on.
    rules = PrepareSettings(fold_repeats=release.stages["prepare"]["settings"]["prepare"]["fold_repeats"])
    with release_parts(run, release, [release.model]) as parts:
        model, version, settings = parts / release.model, release.model, run.settings.highlights

        def find(videos: pl.DataFrame) -> tuple[pa.Table, pl.Series]:
            comments, _ = judged(videos, rules, removals)
            return highlighted(thinned(comments.filter(KEPT)), model, version, settings), videos["video_id"].unique()

        tables, names = zip(*by_video(run, captured, rows).map(find).collect(), strict=True)
    videos = pl.concat(names).unique()
    if absent := set(wanted).difference(videos):
        raise DanvecError(f"{run.store.location} holds no video {min(absent)}.")
    table = pa.concat_tables(tables).sort_by([("video_id", "ascending"), ("start_s", "ascending")])
    deliver(table, arguments.output)
    with_any, removed = len(table["video_id"].unique()), len(removals.videos.intersection(videos))
    reasons = {"removed": removed, "without_highlight": len(videos) - with_any - removed}
    say(f"highlights: {len(table):,} found; {Account('videos', len(videos), with_any, reasons)}")


def thinned(comments: pl.DataFrame) -> pl.DataFrame:
    """An even sample of each video that has too many comments."""
    return comments.filter(pl.col("draw") % pl.len().over("video_id") < _MAX_COMMENTS)


if __name__ == "__main__":
    submit("highlights", configure_highlights)
