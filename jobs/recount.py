"""Work out which texts the new comments and the removals change, and count those again, exactly."""

from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from danvec.conf.settings import PrepareSettings
from danvec.jobs import texts
from danvec.jobs.context import Run
from danvec.jobs.reach import comments_table
from danvec.jobs.session import read_table, write_table
from danvec.model.removals import Removals
from danvec.store.account import Account
from danvec.store.files import digest, unique_name
from danvec.store.location import Location
from danvec.store.manifest import Manifest

_MAX_SPELLING_TABLES = 30
_MAX_BROADCAST_COMMENTS = 1_000_000


@dataclass(frozen=True)
class Recount:
    comments: DataFrame  # the new ones, and the old ones that were looked at again
    account: Account  # of those
    news: Location  # a texts table of all that changed, where a count of 0 means removed
    spellings: list[str]  # the next release's spelling tables
    gained: int  # comments
    removed: int


def recount(run: Run, base: Manifest, parts: Location, folder: Location) -> Recount:
    """`parts` holds the parts of `base`, and `folder` takes the new tables."""
    # The model's own text rules, whatever this run was told.
    rules = PrepareSettings(**base.stages["prepare"]["settings"]["prepare"])
    batches, removals = run.store.comments.batches, Removals(**run.store.removed)
    few = sum(batch["account"]["rows_out"] for batch in batches[len(base.batches) :]) <= _MAX_BROADCAST_COMMENTS
    captured = comments_table(run, batches)
    if base.batches:
        # A new row may be a further capture of any old one with the same video and spelling.
        new = comments_table(run, batches[len(base.batches) :]) if batches[len(base.batches) :] else captured.limit(0)
        captured = write_table(among(captured, new.select("video_id", "text"), few), folder / "revisited")
    judged, account = texts.write_judged(captured, rules, removals, folder / "comments")
    comments, name = judged.where(F.col("dropped").isNull()), unique_name("spellings")
    added = write_table(texts.spellings_of(comments, F.lit(False), len(batches)), folder / name)
    if not base.spellings:
        write_table(texts.distinct_texts(added), folder / "news")
        return Recount(comments, account, folder / "news", [name], account.rows_out, 0)

    old = read_table(*(parts / part for part in base.spellings), schema=added.schema)
    purging = base.removals != digest(run.store.removed)
    is_removed = texts.is_removed(removals, rules) if purging else F.lit(False)
    touched = added.select("text").union(old.where(is_removed).select("text"))
    before = write_table(texts.latest(among(old, touched, few and not purging)), folder / "before")
    news = texts.distinct_texts(texts.latest(before.where(~is_removed).unionByName(added).repartition("text")))
    news = write_table(with_vanished(news, before) if purging else news, folder / "news")
    removed = _comments_in(before.where(is_removed)) if purging else 0
    gained = _comments_in(news) - _comments_in(before) + removed

    tables = [*base.spellings, name]
    if purging or len(tables) > _MAX_SPELLING_TABLES:
        tables = [unique_name("spellings")]
        write_table(texts.latest(old.where(~is_removed).unionByName(added)), folder / tables[0])
    return Recount(comments, account, folder / "news", tables, gained, removed)


def among(table: DataFrame, keys: DataFrame, few: bool) -> DataFrame:
    """The rows that have one of the keys. With few of them, the table is scanned and never shuffled.

    Keys are compared by hash. A collision only has one more text counted again.
    """
    hashes = keys.select(F.xxhash64(*keys.columns).alias("wanted"))
    return table.join(F.broadcast(hashes) if few else hashes, F.xxhash64(*keys.columns) == F.col("wanted"), "left_semi")


def with_vanished(news: DataFrame, before: DataFrame) -> DataFrame:
    every = before.select("text").distinct().join(news, "text", "full")
    return every.fillna(0, ["count", "videos"])


def _comments_in(table: DataFrame) -> int:
    return table.agg(F.sum("count")).collect()[0][0] or 0
