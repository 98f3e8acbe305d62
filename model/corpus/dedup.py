"""Remove repeated captures of one comment, and keep a crowd that really said the same thing."""

import polars as pl

from danvec.model.corpus.hashing import hashed

CAPTURED = ["video_id", "comment_id", "offset_s", "text", "user", "sent_at", "capture", "batch"]
_BY_ID, _BY_SENDER = 0, 1


def identified(captured: pl.DataFrame) -> pl.DataFrame:
    """Reduce each row's ids to a `record`, and the `scope` in which it holds.

    A row is identified by its site's id, or else by who sent it and when. Rows with neither can only be told apart
    by their position in one capture.
    """
    has_id, has_user = pl.col("comment_id").is_not_null(), pl.col("user").is_not_null()
    has_sender = has_user & pl.col("sent_at").is_not_null()
    offset_ms = (pl.col("offset_s") * 1000).round(mode="half_away_from_zero").cast(pl.Int64)
    return captured.select(
        "video_id",
        "text",
        "batch",
        offset_ms=offset_ms,
        sender=pl.when(has_user).then(hashed("user")),
        scope=pl.when(has_id).then(_BY_ID).when(has_sender).then(_BY_SENDER).otherwise("capture"),
        record=pl.when(has_id).then(hashed("comment_id")).otherwise(hashed(offset_ms, "user", "sent_at")),
    )


def without_recaptures(rows: pl.DataFrame) -> pl.DataFrame:
    """One row per comment of whole videos, with an `occurrence` that numbers look-alikes.

    Look-alikes are counted in each scope, and the largest count stands.
    """
    batch, look_alike = pl.min("batch"), ["video_id", "text", "offset_ms", "sender"]
    # Most texts come once in their video, and have nothing to be compared with.
    recurs = rows.select(hashed("video_id", "text").is_duplicated()).to_series()
    records = rows.filter(recurs).group_by("video_id", "text", "scope", "record")
    copies = pl.when(pl.col("scope").is_in([_BY_ID, _BY_SENDER])).then(1).otherwise("len").alias("copies")
    counted = records.agg(pl.min("offset_ms", "sender"), pl.len(), batch).with_columns(copies)
    per_scope = counted.group_by(*look_alike, "scope").agg(pl.sum("copies"), batch)
    crowds = per_scope.group_by(look_alike).agg(pl.max("copies"), batch)
    numbered = crowds.select(*look_alike, "batch", occurrence=pl.int_ranges("copies")).explode("occurrence")
    alone = rows.filter(~recurs).select(*look_alike, "batch", occurrence=pl.lit(0, pl.Int64))
    # Dividing by a constant would multiply by its inverse, and 9 ms would become 0.009000000000000001 s.
    return pl.concat([alone, numbered]).with_columns(offset_s=(pl.col("offset_ms") / 1000).round(3))
