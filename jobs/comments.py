"""The store's comments as frames of whole videos: each comment once, normalised and judged."""

import polars as pl

from danvec.conf.errors import DanvecError
from danvec.conf.settings import PrepareSettings
from danvec.jobs.context import Run
from danvec.jobs.frames import Frames, collected, each_numbered, regrouped, scan_frames
from danvec.jobs.reach import comment_files
from danvec.model.corpus.dedup import CAPTURED, identified, without_recaptures
from danvec.model.corpus.judging import KEPT, judge
from danvec.model.removals import Removals
from danvec.store.account import Account
from danvec.store.location import Location
from danvec.store.parts import write_part


def captured_comments(run: Run) -> Frames:
    """Every row of the store."""
    return scan_frames(comment_files(run), CAPTURED)


def by_video(run: Run, captured: Frames, rows: int) -> Frames:
    """A video is one task's work, so one that would not fit is refused before any memory is spent on it."""
    most, huge = run.settings.prepare.max_video_comments, {}
    if rows > most:
        counts = regrouped(captured.map(lambda frame: frame.group_by("video_id").len()), "video_id", rows // 20)
        sizes = counts.map(lambda frame: frame.group_by("video_id").agg(pl.col("len").cast(pl.Int64).sum()))
        huge = dict(collected(sizes.map(lambda frame: frame.filter(pl.col("len") > most))).rows())
    if refused := huge.keys() - set(run.store.removed["videos"]):
        raise DanvecError(
            f"Video {min(refused)} has {huge[min(refused)]:,} rows, more than prepare.max_video_comments = {most}. "
            "Remove the video, or raise that setting and allow a task 1 GB of memory for each million."
        )
    # The rows of a removed video need only be counted, and for that they need not stay together.
    key = pl.when(pl.col("video_id").is_in(list(huge))).then("text").otherwise("video_id")
    return regrouped(captured.map(identified), key, rows)


def judged(videos: pl.DataFrame, rules: PrepareSettings, removals: Removals) -> tuple[pl.DataFrame, Account]:
    """Each comment of a `by_video` frame once, with the reason if it is `dropped`."""
    comments = judge(without_recaptures(videos), rules, removals)
    dropped = dict(comments["dropped"].drop_nulls().value_counts().rows())
    kept = comments.select(KEPT.sum()).item()
    return comments, Account("comments", len(videos), kept, {"recaptured": len(videos) - len(comments), **dropped})


def write_judged(videos: Frames, rules: PrepareSettings, removals: Removals, folder: Location) -> Account:
    def write(frame: pl.DataFrame, number: int) -> Account:
        comments, account = judged(frame, rules, removals)
        write_part(comments, folder, number)
        return account

    return Account.total(each_numbered(videos, write))
