"""Normalise comments, and say which are left out and why."""

import polars as pl

from danvec.conf.settings import PrepareSettings
from danvec.model.corpus.hashing import hashed
from danvec.model.corpus.normalising import for_each, normalise_all
from danvec.model.removals import Removals

KEPT = pl.col("dropped").is_null()


def judge(comments: pl.DataFrame, settings: PrepareSettings, removals: Removals) -> pl.DataFrame:
    """Keeps the text as `posted`, and adds a `dropped` reason and a `draw`: a random number fixed by the content."""
    comments = comments.with_columns(posted="text", text=normalise_all(comments["text"], settings.fold_repeats))
    length = pl.col("text").str.len_chars()
    reason = pl.when(is_removed(comments, removals, settings)).then(pl.lit("removed"))
    for name, applies in {
        "blank": length == 0,
        "too_short": length < settings.min_length,
        "too_long": length > pl.lit(settings.max_length, pl.Int64),
    }.items():
        reason = reason.when(applies).then(pl.lit(name))  # type: ignore[assignment]
    draw = hashed("video_id", "offset_ms", "posted", "sender", "occurrence")
    return comments.select("video_id", "offset_s", "text", "posted", "sender", "batch", draw=draw, dropped=reason)


def is_removed(rows: pl.DataFrame, removals: Removals, settings: PrepareSettings) -> pl.Series:
    in_video = rows["video_id"].is_in(list(removals.videos))
    if not removals.texts:
        return in_video
    return in_video | for_each(rows["text"], removals.lists if settings.fold_repeats else removals.covers, pl.Boolean)
