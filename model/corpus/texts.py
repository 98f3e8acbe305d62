"""From comments to distinct texts, by way of their spellings. `prepare` and `reindex` both count like this."""

import polars as pl

_SIGHTINGS = 3
_ROWS = pl.len().cast(pl.Int64)
_SPELLING = ["text", "posted", "video_id"]


def spellings_of(comments: pl.DataFrame, batches: int) -> pl.DataFrame:
    """One row per spelling and video, as counted when the store had this many `batches`."""
    counted = (
        comments.with_columns(in_train=pl.col("split") == "train")
        .group_by(_SPELLING)
        .agg(_ROWS.alias("count"), pl.col("offset_s").min_by("draw"), pl.col("in_train").any())
    )
    return counted.with_columns(batches=pl.lit(batches, pl.Int32))


def latest(spellings: pl.DataFrame) -> pl.DataFrame:
    """Of several counts of one spelling in one video, the last."""
    return spellings.group_by(_SPELLING).agg(
        pl.col("count", "offset_s").max_by("batches"), pl.col("in_train").any(), pl.max("batches")
    )


def distinct_texts(spellings: pl.DataFrame) -> pl.DataFrame:
    """One row per text: its commonest spelling, its counts, and a sighting in each of the videos that use it most."""
    sighting, recurs = pl.struct("video_id", "offset_s"), spellings["text"].is_duplicated()
    # Nine texts in ten have one row, which needs no choosing.
    alone = spellings.filter(~recurs).select(
        "text", "posted", "count", pl.lit(1, pl.Int64).alias("videos"), "in_train", seen_at=pl.list(sighting)
    )
    ranked = spellings.filter(recurs).sort(
        -pl.sum("count").over("text", "posted"), pl.col("posted").str.len_chars(), "posted"
    )
    per_video = ranked.group_by("text", "video_id", maintain_order=True).agg(
        pl.first("posted", "offset_s"), pl.sum("count"), pl.col("in_train").any()
    )
    summed = per_video.group_by("text").agg(
        pl.first("posted"),
        pl.sum("count"),
        _ROWS.alias("videos"),
        pl.col("in_train").any(),
    )
    most_used = per_video.sort(-pl.col("count"), "video_id").group_by("text").agg(seen_at=sighting.head(_SIGHTINGS))
    return pl.concat([alone, summed.join(most_used, on="text")])
