"""Bring the current release up to date with the store's comments and removals, keeping its model."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import partial

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from danvec.conf.errors import DanvecError
from danvec.jobs import index
from danvec.jobs.context import Outcome, Run, say
from danvec.jobs.drift import measure_drift
from danvec.jobs.pipeline import submit
from danvec.jobs.publish import release, screened_exhibits
from danvec.jobs.reach import release_parts
from danvec.jobs.recount import recount
from danvec.jobs.report import describe_drift
from danvec.jobs.session import on_executors, read_table
from danvec.model.compaction import worth_rebuilding
from danvec.model.index import Shard
from danvec.model.shards import rows_within
from danvec.store.account import Account
from danvec.store.files import digest
from danvec.store.location import Location
from danvec.store.manifest import Manifest
from danvec.store.transfers import Damaged
from danvec.udfs.embed import embedded
from danvec.udfs.index import revise_shard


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
        if base is current and run.store.is_indexed():
            say("reindex: nothing is new, so nothing is published")
            return Outcome([])
        outcome = reindex(run, base, parts, run.work.clear("reindex"))
    run.work.clear("reindex")
    return outcome


def reindex(run: Run, base: Manifest, parts: Location, folder: Location) -> Outcome:
    """`parts` holds the parts of `base`, and `folder` takes the new ones."""
    batches, purging = run.store.comments.batches, base.removals != digest(run.store.removed)
    counted = recount(run, base, parts, folder)
    # Most of these Spark jobs are one short task, so two at a time keep more cores busy.
    with ThreadPoolExecutor(1) as beside:
        drifting = beside.submit(measure_drift, run, base, parts, counted.comments)
        kept, homeless = revise_shards(run, base, parts, counted.news, folder)
        vectors = homeless.withColumn("vector", embedded("text", parts / base.model, base.model))
        if queries := base.queries:
            query_vectors = np.load((parts / queries).fetched()).astype(np.float32)
        else:
            queries, query_vectors = index.write_queries(vectors, homeless.count(), folder)
        built = index.build(vectors, base.model, query_vectors, run.settings.index, folder)
    say(f"reindex: kept {len(kept)} of {len(base.shards)} shard(s), and built {len(built)}")
    shards = [asdict(shard) for shard in kept + built]
    if not shards:
        raise DanvecError("Every comment has been removed, and a release cannot be empty.")
    if shards == base.shards and not purging:
        say("reindex: the new files add no comment, so nothing is published")
        run.store.note_unchanged()
        return Outcome([counted.account])

    old = {name: parts / name for name in base.parts}
    manifest = base.successor(
        shards=shards,
        spellings=counted.spellings,
        queries=queries,
        exhibits=screened_exhibits(run, base, parts, folder) if purging else base.exhibits,
        batches=[batch["id"] for batch in batches],
        removals=digest(run.store.removed),
        removed=base.removed + counted.removed if base.batches else counted.account.dropped.get("removed", 0),
        ingested=[batch["account"] for batch in batches],
        index_recall=index.measured_recall(old.get(shard.name, folder / shard.name) for shard in kept + built),
    )
    reused = sum(shard.texts for shard in kept)
    accounts = [
        counted.account,
        Account(
            "comments, old and new", base.comments + counted.gained, manifest.comments, {"removed": counted.removed}
        ),
        Account("texts to embed", manifest.texts, manifest.texts - reused, {"already_indexed": reused}),
    ]
    drift = drifting.result()
    say(f"reindex: {describe_drift(drift)}")
    manifest = replace(manifest, reindexed={"accounts": [asdict(account) for account in accounts], "drift": drift})
    new = {name: folder / name for name in manifest.parts if name not in old}
    release(run, manifest, new, (old | new)[manifest.exhibits])
    return Outcome(accounts)


def revise_shards(
    run: Run, base: Manifest, parts: Location, news: Location, folder: Location
) -> tuple[list[Shard], DataFrame]:
    """Tell each shard its news. Returns the shards that go on, and the texts that none of them holds."""
    listing, changed = [Shard(**shard) for shard in base.shards], read_table(news)
    if not listing:
        return [], changed
    capacity = rows_within(run.settings.index.shard_memory_mb, base.stages["train"]["facts"]["dimensions"])
    dissolved, purging = worth_rebuilding(listing, capacity), base.removals != digest(run.store.removed)
    revise = partial(revise_shard, parts=parts, news=news, folder=folder, fold=purging)
    revised = on_executors(revise, [(shard, shard in dissolved) for shard in listing])
    held = read_table(
        *(folder / each.held for each in revised), schema=changed.withColumn("carried", F.lit(True)).schema
    )
    unheld = changed.where(F.col("count") > 0).join(held.select("text"), "text", "left_anti")
    return [each.shard for each in revised if each.shard], unheld.unionByName(held.where("carried").drop("carried"))


if __name__ == "__main__":
    submit("reindex")
