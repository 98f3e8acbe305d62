"""Bring the current release up to date with the store's comments and removals, keeping its model."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import polars as pl

from danvec.conf.errors import DanvecError
from danvec.jobs import index
from danvec.jobs.context import Outcome, Run, say
from danvec.jobs.drift import measure_drift
from danvec.jobs.embed import embed
from danvec.jobs.frames import each_numbered, regrouped, scan_frames
from danvec.jobs.pipeline import submit
from danvec.jobs.publish import release, screened_exhibits
from danvec.jobs.reach import comment_files, release_parts
from danvec.jobs.recount import Recount, recount
from danvec.jobs.report import describe_drift
from danvec.jobs.session import on_executors
from danvec.model.compaction import worth_rebuilding
from danvec.model.index import Shard
from danvec.model.shard_build import rows_within
from danvec.store.account import Account
from danvec.store.files import digest
from danvec.store.location import Location
from danvec.store.manifest import Manifest
from danvec.store.parts import parts_in
from danvec.store.transfers import Damaged
from danvec.udfs.index import Embedded, revise_shard
from danvec.udfs.tables import write_texts

# The driver holds a hash of each new comment. With more than this, every shard is built again.
_MAX_NEW_COMMENTS = 20_000_000


def main(run: Run) -> Outcome:
    current = run.store.releases.current()
    # A rebuild is a reindex of a release that holds nothing but its model.
    bare = replace(current, shards=[], spellings=[], batches=[], queries="", removals="")
    base = bare if run.rebuild or run.store.comments.rows(after=len(current.batches)) > _MAX_NEW_COMMENTS else current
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
    batches, files, purging = run.store.comments.batches, comment_files(run), run.store.has_unpurged(base)
    counted = recount(run, base, files, parts, folder)
    # Most of these Spark jobs are one short task, so two at a time keep more cores busy.
    with ThreadPoolExecutor(1) as beside:
        drifting = beside.submit(measure_drift, run, base, files, parts, counted.comments)
        kept, texts, vectors = revise_shards(run, base, parts, counted, folder), folder / "texts", folder / "vectors"
        source = Embedded(texts, vectors, embed(texts, vectors, parts / base.model, base.model))
        if not kept and not source.sizes:
            raise DanvecError("Every comment has been removed, and a release cannot be empty.")
        if queries := base.queries:
            query_vectors = np.load((parts / queries).fetched()).astype(np.float32)
        else:
            queries, query_vectors = index.write_queries(source, folder)
        built = index.build(source, base.model, query_vectors, run.settings.index, folder)
    say(f"reindex: kept {len(kept)} of {len(base.shards)} shard(s), and built {len(built)}")
    shards, recall = index.tuned(dict.fromkeys(kept, parts) | dict.fromkeys(built, folder), run.settings.index)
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
        index_recall=recall,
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


def revise_shards(run: Run, base: Manifest, parts: Location, counted: Recount, folder: Location) -> list[Shard]:
    """Tell each shard its news. Returns the shards that go on, and writes the `texts` that none of them holds."""
    listing = [Shard(**shard) for shard in base.shards]
    capacity = rows_within(run.settings.index.shard_memory_mb, base.stages["train"]["facts"]["dimensions"])
    dissolved = worth_rebuilding(listing, capacity)
    revise = partial(revise_shard, parts=parts, news=counted.news, folder=folder, fold=run.store.has_unpurged(base))
    revised = on_executors(revise, [(shard, shard in dissolved) for shard in listing])
    news = scan_frames(parts_in(counted.news)).map(lambda frame: frame.with_columns(carried=pl.lit(None, pl.Boolean)))
    held = scan_frames([folder / each.held for each in revised])
    rows = counted.most_news + sum(shard.texts for shard in dissolved)
    is_homeless = pl.col("carried").fill_null((pl.col("count") > 0) & pl.col("text").is_unique())
    homeless = regrouped(news + held, "text", rows).map(lambda frame: frame.filter(is_homeless).drop("carried"))
    each_numbered(homeless, partial(write_texts, folder=folder / "texts"))
    return [each.shard for each in revised if each.shard]


if __name__ == "__main__":
    submit("reindex")
