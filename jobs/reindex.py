"""Bring the current release up to date with the store's comments and removals, keeping its model."""

from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from danvec.conf.errors import DanvecError
from danvec.conf.settings import PrepareSettings
from danvec.jobs import index, texts
from danvec.jobs.context import Outcome, Run, say
from danvec.jobs.drift import measure_drift
from danvec.jobs.pipeline import submit
from danvec.jobs.publish import release, screened_exhibits
from danvec.jobs.reach import comments_table, release_parts
from danvec.jobs.session import on_executors, read_table, write_table
from danvec.model.compaction import worth_rebuilding
from danvec.model.index import Shard
from danvec.model.removals import Removals
from danvec.model.shards import rows_within
from danvec.store.account import Account
from danvec.store.files import digest, unique_name
from danvec.store.location import Location
from danvec.store.manifest import Manifest
from danvec.store.transfers import Damaged
from danvec.udfs.embed import embedded
from danvec.udfs.index import revise_shard

_MAX_SPELLING_TABLES = 30


def main(run: Run) -> Outcome:
    current = run.store.releases.current()
    # A rebuild is a reindex of a release that holds nothing but its model.
    bare = replace(current, shards=[], spellings=[], batches=[], queries="", removals="")
    base = bare if run.rebuild else current
    with ExitStack() as opened:
        try:
            parts = opened.enter_context(release_parts(run, base, base.parts))
        except Damaged as damage:
            base = bare
            parts = opened.enter_context(release_parts(run, base, base.parts))
            say(f"reindex: {damage} Every shard is built again.")
        if len(base.batches) == len(run.store.comments.batches) and base.removals == digest(run.store.removed):
            say("reindex: nothing is new, so nothing is published")
            return Outcome([])
        outcome = Reindexing(run, base, parts, run.work.clear("reindex")).publish()
    run.work.clear("reindex")
    return outcome


@dataclass(frozen=True)
class Reindexing:
    run: Run
    base: Manifest
    parts: Location  # holds the parts of `base`
    folder: Location  # takes the new parts

    @property
    def _rules(self) -> PrepareSettings:
        """The model's own, whatever this run was told."""
        return PrepareSettings(**self.base.stages["prepare"]["settings"]["prepare"])

    @property
    def _purging(self) -> bool:
        return self.base.removals != digest(self.run.store.removed)

    def publish(self) -> Outcome:
        run, base = self.run, self.base
        removals = Removals(**run.store.removed)
        judged, revisited = texts.write_judged(self._revisited(), self._rules, removals, self.folder / "comments")
        kept = judged.where(F.col("dropped").isNull())
        spellings, gained, removed = self._recount(kept, removals)
        shards, queries, changes = self._update_shards()
        if not self._purging and [asdict(shard) for shard in shards] == base.shards:
            say("reindex: the new files add no comment, so nothing is published")
            return Outcome([revisited])
        if not shards:
            raise DanvecError("Every comment has been removed, and a release cannot be empty.")

        comments = sum(shard.comments for shard in shards)
        accounts = [revisited, Account("comments, old and new", base.comments + gained, comments, removed), changes]
        places = {name: self.parts / name for name in base.parts}
        manifest = base.successor(
            shards=[asdict(shard) for shard in shards],
            spellings=spellings,
            queries=queries,
            exhibits=screened_exhibits(run, base, self.parts, self.folder) if self._purging else base.exhibits,
            batches=[batch["id"] for batch in run.store.comments.batches],
            removals=digest(run.store.removed),
            ingested=[batch["account"] for batch in run.store.comments.batches],
            index_recall=index.measured_recall(places.get(shard.name, self.folder / shard.name) for shard in shards),
            reindexed={
                "accounts": [asdict(account) for account in accounts],
                "drift": measure_drift(run, base, self.parts, kept),
            },
        )
        new = {name: self.folder / name for name in manifest.parts if name not in places}
        release(
            run,
            manifest,
            new,
            (places | new)[manifest.exhibits],
            removed["removed"] + revisited.dropped.get("removed", 0),
        )
        return Outcome(accounts)

    def _revisited(self) -> DataFrame:
        """The new comments, and the old ones that they may be further captures of."""
        captured = comments_table(self.run, self.run.store.comments.batches)
        if not self.base.batches:
            return captured
        new = captured.where(F.col("batch") >= len(self.base.batches))
        revisited = captured.join(new.select("video_id", "text"), ["video_id", "text"], "left_semi")
        return write_table(revisited, self.folder / "revisited")

    def _recount(self, comments: DataFrame, removals: Removals) -> tuple[list[str], int, dict[str, int]]:
        """Write the `news`: the texts that changed. Returns the spelling tables, and comments gained and lost."""
        name, batches = unique_name("spellings"), len(self.run.store.comments.batches)
        added = write_table(texts.spellings_of(comments, F.lit(False), batches), self.folder / name)
        old = (
            read_table(*(self.parts / part for part in self.base.spellings)) if self.base.spellings else added.limit(0)
        )
        is_removed = texts.is_removed(removals, self._rules) if self._purging else F.lit(False)
        touched = added.select("text").union(old.where(is_removed).select("text"))
        before = write_table(texts.latest(old.join(touched, "text", "left_semi")), self.folder / "before")
        after = texts.latest(before.where(~is_removed).unionByName(added))
        gone = (
            before.select("text")
            .distinct()
            .join(after, "text", "left_anti")
            .withColumns({"count": F.lit(0), "videos": F.lit(0)})
        )
        news = write_table(
            texts.distinct_texts(after).unionByName(gone, allowMissingColumns=True), self.folder / "news"
        )

        def total(table: DataFrame) -> int:
            return table.agg(F.sum("count")).collect()[0][0] or 0

        removed = total(before.where(is_removed)) if self._purging else 0
        tables = [*self.base.spellings, name]
        if self.base.spellings and (self._purging or len(tables) > _MAX_SPELLING_TABLES):
            tables = [unique_name("spellings")]
            write_table(texts.latest(old.where(~is_removed).unionByName(added)), self.folder / tables[0])
        return tables, total(news) - total(before) + removed, {"removed": removed}

    def _update_shards(self) -> tuple[list[Shard], str, Account]:
        """Tell each shard its news, and build new shards from the texts that none of them holds."""
        run, base, news = self.run, self.base, read_table(self.folder / "news")
        listing = [Shard(**shard) for shard in base.shards]
        capacity = rows_within(run.settings.index.shard_memory_mb, base.stages["train"]["facts"]["dimensions"])
        dissolved = worth_rebuilding(listing, capacity)
        revise = partial(
            revise_shard, parts=self.parts, news=self.folder / "news", folder=self.folder, fold=self._purging
        )
        revised = on_executors(revise, [(shard, shard in dissolved) for shard in listing])

        homeless = news.where(F.col("count") > 0)
        if revised:
            held = read_table(
                *(self.folder / shard.held for shard in revised), schema=news.withColumn("carried", F.lit(True)).schema
            )
            homeless = homeless.join(held, "text", "left_anti").unionByName(held.where("carried").drop("carried"))
        vectors = homeless.withColumn("vector", embedded("text", self.parts / base.model, base.model))
        if name := base.queries:
            queries = np.load((self.parts / name).fetched()).astype(np.float32)
        else:
            name, queries = index.write_queries(vectors, homeless.count(), self.folder)
        built = index.build(vectors, base.model, queries, run.settings.index, self.folder)
        kept = [shard.shard for shard in revised if shard.shard]
        shards = kept + built
        total, embedded_texts = (sum(shard.texts for shard in some) for some in (shards, built))
        say(f"reindex: kept {len(kept)} of {len(listing)} shard(s), and built {len(built)}")
        return (
            shards,
            name,
            Account("texts to embed", total, embedded_texts, {"already_indexed": total - embedded_texts}),
        )


if __name__ == "__main__":
    submit("reindex")
