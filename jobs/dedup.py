"""Remove repeated captures of one comment, and keep a crowd that really said the same thing."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

_BY_ID, _BY_SENDER = 0, 1


def without_recaptures(captured: DataFrame) -> DataFrame:
    """One row per comment: video_id, offset_s, text, sender, batch, and an `occurrence` that numbers look-alikes.

    A row is identified by its site's id, or else by who sent it and when. Rows with neither can only be told apart
    by their position in one capture. Look-alikes are counted in each of these scopes, and the largest count stands.
    """
    has_id = F.col("comment_id").isNotNull()
    has_sender = F.col("user").isNotNull() & F.col("sent_at").isNotNull()
    offset_ms = F.round(F.col("offset_s") * 1000).cast("long")
    rows = captured.select(
        "video_id",
        "text",
        "batch",
        offset_ms.alias("offset_ms"),
        F.when(F.col("user").isNotNull(), F.xxhash64("user")).alias("sender"),
        F.when(has_id, _BY_ID).when(has_sender, _BY_SENDER).otherwise(F.col("capture")).alias("scope"),
        F.when(has_id, F.xxhash64("comment_id")).otherwise(F.xxhash64(offset_ms, "user", "sent_at")).alias("record"),
    )
    # Every grouping below includes these two columns, so this is the only shuffle.
    rows = rows.repartition("video_id", "text")
    batch = F.min("batch").alias("batch")
    records = rows.groupBy("video_id", "text", "scope", "record").agg(
        F.min("offset_ms").alias("offset_ms"),
        F.min("sender").alias("sender"),
        F.when(F.col("scope").isin(_BY_ID, _BY_SENDER), 1).otherwise(F.count("*")).alias("copies"),
        batch,
    )
    look_alike = ["video_id", "text", "offset_ms", "sender"]
    per_scope = records.groupBy(*look_alike, "scope").agg(F.sum("copies").alias("copies"), batch)
    crowds = per_scope.groupBy(*look_alike).agg(F.max("copies").alias("copies"), batch)
    return crowds.select(
        "video_id",
        (F.col("offset_ms") / 1000).alias("offset_s"),
        "text",
        "sender",
        "batch",
        F.explode(F.sequence(F.lit(1), F.col("copies").cast("int"))).alias("occurrence"),
    )
