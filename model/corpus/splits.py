"""Assign comments to train, validation and test, with the re-uploads of a video on one side."""

from collections.abc import Mapping

import polars as pl
from xxhash import xxh64_intdigest

from danvec.conf.settings import PrepareSettings

_PLACES = 10_000


def with_split(comments: pl.DataFrame, settings: PrepareSettings, originals: Mapping[str, str]) -> pl.DataFrame:
    """Adds `split`. It follows from a hash, so it stays the same as the corpus grows."""
    if settings.split_by == "comment":
        place = pl.col("draw") % _PLACES
    else:
        places = {video: _place(originals.get(video, video)) for video in comments["video_id"].unique()}
        place = pl.col("video_id").replace_strict(places, default=None, return_dtype=pl.Int64)
    test, held_out = (round(_PLACES * (settings.test_share + more)) for more in (0, settings.validation_share))
    split = pl.when(place < test).then(pl.lit("test")).when(place < held_out).then(pl.lit("validation"))
    return comments.with_columns(split=split.otherwise(pl.lit("train")))


def _place(video: str) -> int:
    """The same as Spark's `pmod(xxhash64(video_id), 10000)`, so users can work out a split in SQL."""
    unsigned = xxh64_intdigest(video.encode(), seed=42)
    return (unsigned - (unsigned >> 63 << 64)) % _PLACES
