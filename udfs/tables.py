"""Write the tables of windows and of texts, in the parts that later stages need."""

from collections import Counter

import polars as pl
import pyarrow.parquet as pq

from danvec.model import windows
from danvec.model.shard_table import ATTESTED_VIDEOS
from danvec.store.account import Account
from danvec.store.location import Location
from danvec.store.parts import write_part, written

ATTESTED, RARE = "attested", "rare"


def write_windows(packed: pl.DataFrame, folder: Location) -> Counter[bool]:
    """A file is one row group: Petastorm's unit of sharding, and the pool that a batch is drawn from.

    Returns the number of comments, by whether their window held a pair and so was written.
    """
    paired = pl.col("size") > 1
    for (file,), rows in packed.filter(paired).sort("draw").group_by("file"):
        with written(folder, f"part-{file:05}.parquet") as path:
            table = rows.select(windows.SCHEMA.names).to_arrow().cast(windows.SCHEMA)
            pq.write_table(table, path, compression="zstd", use_dictionary=False)
    return Counter(dict(packed.group_by(paired=paired).agg(pl.sum("size")).rows()))


def write_texts(texts: pl.DataFrame, number: int, folder: Location) -> Account:
    """Attested texts and the rest get parts of their own, so that each shard reads only what it will hold.

    They are sorted, because the encoder works out a prefix once for all the texts that share it.
    """
    attested, ordered = pl.col("videos") >= ATTESTED_VIDEOS, texts.sort("text")
    for (is_attested,), part in ordered.group_by(attested):
        write_part(part, folder, number, ATTESTED if is_attested else RARE)
    comments = int(texts["count"].sum())
    return Account("comments", comments, len(texts), {"counted_with_same_text": comments - len(texts)})
