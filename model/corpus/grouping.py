"""Group the comments of whole videos by time: into windows to train on, and into moments to score with."""

import polars as pl

from danvec.conf.settings import PrepareSettings
from danvec.model.corpus.hashing import hashed
from danvec.model.vocabulary import Vocabulary
from danvec.model.windows import Windows

# Scores keep one definition of "the same moment", whatever window a model is trained on.
MOMENT_S = 3
_MOMENT_SIZE = 32
_MOMENTS_PER_VIDEO = 300
_MAX_MOMENTS = 20_000


def windowed(comments: pl.DataFrame, settings: PrepareSettings) -> pl.DataFrame:
    """Each `text` and `sender` with its `window`, a random number. The rows of a window are adjacent.

    A text counts once in a window, which damps floods. A crowded window is cut into runs of like size.
    """
    ordered = comments.select("text", "sender", "offset_s", "draw", slot=_slot(settings.window_s))
    distinct = ordered.sort("slot", "offset_s", "draw").filter(hashed("slot", "text").is_first_distinct())
    total, place = pl.len().over("slot").cast(pl.Int64), pl.int_range(pl.len()).over("slot")
    run = place * ((total - 1) // settings.window_size + 1) // total
    return distinct.select("text", pl.col("sender").fill_null(0), window=hashed("slot", run.alias("run")))


def packed(rows: pl.DataFrame, vocabulary: Vocabulary) -> pl.DataFrame:
    """One row for each window of `windowed`, as the trainer reads it, with its `size` and a `draw` to shuffle by."""
    runs = rows["window"].rle().struct.unnest().select(size=pl.col("len").cast(pl.Int64), draw="value")
    windows = Windows(runs["size"].to_numpy(), vocabulary.tokenise(rows["text"].to_list()), rows["sender"].to_numpy())
    return runs.hstack(pl.DataFrame(windows.pack()))


def moments(comments: pl.DataFrame, split: str) -> pl.DataFrame:
    """A fixed random sample of moments that hold a comment of `split`, in the order of their `draw`.

    Each gives that `query`, the `context` of other comments, and from it a `partner`: other words by another sender.
    """
    other_split = pl.col("split") != split
    slotted = comments.filter((~other_split).any().over("video_id")).with_columns(slot=_slot(MOMENT_S))
    placed = slotted.sort(other_split, "draw").with_columns(place=pl.int_range(pl.len()).over("slot"))
    queries = placed.filter(pl.col("place") == 0, ~other_split).select(
        "slot", "video_id", query="text", posted_query="posted", asker="sender"
    )
    others = placed.filter(pl.col("place").is_between(1, _MOMENT_SIZE - 1))
    is_partner = (pl.col("text") != pl.col("query")) & (pl.col("sender") != pl.col("asker")).fill_null(True)
    partners = others.join(queries, on="slot").filter(is_partner).sort("place").unique("slot", keep="first")
    balanced = partners.filter(pl.col("slot").rank("ordinal").over("video_id") <= _MOMENTS_PER_VIDEO)
    paired = balanced.join(others.group_by("slot").agg(context="text"), on="slot")
    # A long video keeps only its lowest slots. Without a fresh draw, such videos would fill the first pools.
    drawn = paired.select(
        "video_id", "query", "posted_query", "context", partner="text", posted_partner="posted", draw=hashed("slot")
    )
    return first_moments(drawn)


def first_moments(*samples: pl.DataFrame) -> pl.DataFrame:
    first = pl.concat(samples).sort("draw").head(_MAX_MOMENTS)
    # Strings in a Polars list are views. Unless they are copied, a sample takes all its task's texts to the driver.
    return pl.DataFrame(first.to_arrow(compat_level=pl.CompatLevel.oldest()))


def _slot(seconds: float) -> pl.Expr:
    """A random number for each stretch of each video."""
    offset_ms = (pl.col("offset_s") * 1000).round().cast(pl.Int64)
    return hashed("video_id", offset_ms // round(1000 * seconds))
