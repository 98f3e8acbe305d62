"""Find the re-uploads of a video: those that share many of its long comments, at one constant shift in time.

Each text links its videos to the first that has it, so the work grows with the rows, not with pairs of videos.
"""

from collections.abc import Iterable

import polars as pl

from danvec.model.corpus.hashing import hashed

# Shorter texts recur by chance, and prove nothing about two videos.
_TELLING_LENGTH = 6
_MIN_SHARED = 5
_MIN_SHARED_SHARE = 0.2
_PAIR = ["original_batch", "original", "batch", "video_id"]


def sightings(comments: pl.DataFrame) -> pl.DataFrame:
    """Where each telling `text` first comes in each of these whole videos."""
    telling = comments.filter(pl.col("posted").str.len_chars() >= _TELLING_LENGTH)
    videos = telling.group_by("video_id").agg(pl.min("batch"), size=pl.len())
    return telling.group_by("video_id", text=hashed("posted")).agg(pl.min("offset_s")).join(videos, on="video_id")


def shared_texts(seen: pl.DataFrame) -> pl.DataFrame:
    """From all the sightings of some texts: how many of them two videos share at each shift."""
    recurring = seen.filter(pl.col("text").is_duplicated()).sort("batch", "video_id")

    def first(column: str) -> pl.Expr:
        return pl.first(column).over("text")

    linked = recurring.with_columns(
        original_batch=first("batch"),
        original=first("video_id"),
        smaller=pl.min_horizontal("size", first("size")),
        shift=((pl.col("offset_s") - first("offset_s")) / 2).round(mode="half_away_from_zero").cast(pl.Int64),
    )
    return linked.filter(pl.col("video_id") != pl.col("original")).group_by(*_PAIR, "smaller", "shift").len()


def links(shared: pl.DataFrame) -> pl.DataFrame:
    """From all the `shared_texts` of some videos: the batch and id of an original, then those of its copy."""
    totals = shared.group_by(*_PAIR, "smaller", "shift").agg(pl.sum("len"))
    return totals.filter(pl.col("len") >= (pl.col("smaller") * _MIN_SHARED_SHARE).clip(_MIN_SHARED)).select(_PAIR)


def first_uploads(pairs: Iterable[tuple[int, str, int, str]]) -> dict[str, str]:
    """Map each re-upload to the earliest-ingested video of its family, so that a newcomer joins the old side."""
    parents: dict[tuple[int, str], tuple[int, str]] = {}

    def root(video: tuple[int, str]) -> tuple[int, str]:
        while video in parents:
            video = parents[video]
        return video

    for pair in pairs:
        earlier, later = sorted([root(pair[:2]), root(pair[2:])])
        if earlier != later:
            parents[later] = earlier
    return {video[1]: root(video)[1] for video in parents}
