"""Make an immutable release, and point the store at it."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from danvec.jobs.context import Outcome, Run, say
from danvec.jobs.gate import require_fit
from danvec.jobs.pipeline import submit
from danvec.jobs.reach import release_parts
from danvec.jobs.report_page import render_report
from danvec.jobs.session import on_executors
from danvec.model.exhibits import screened
from danvec.model.removals import Removals
from danvec.model.scoring import interval, intervals, rank_as_posted, recall_draws
from danvec.store.account import Account
from danvec.store.files import digest, unique_name
from danvec.store.location import Location
from danvec.store.manifest import Manifest
from danvec.store.transfers import Damaged
from danvec.store.work import CHAIN


def main(run: Run) -> Outcome:
    receipts = {stage: run.work.receipt(stage) for stage in CHAIN}
    stages = {stage: asdict(receipt) for stage, receipt in receipts.items()}
    releases, prepared, indexed = run.store.releases, receipts["prepare"], receipts["index"].facts
    account = Account("texts", prepared.facts["texts"], sum(shard["texts"] for shard in indexed["shards"]))
    current = releases.readable_current()
    withdrawn = [name for name, entry in releases.history.items() if entry["withdrawn"]]
    if current and current.stages == stages and releases.is_whole(current):
        say("publish: already done")
        print(releases.report(current.id))
    elif twins := [name for name in withdrawn if releases.manifest(name).stages == stages]:
        say(f"publish: this is release {twins[0]}, which was rolled back. `danvec rollback --to` brings it back.")
    else:
        manifest = Manifest(
            model=f"model-{receipts['train'].id}",
            shards=indexed["shards"],
            spellings=[f"spellings-{prepared.id}"],
            queries=indexed["queries"],
            exhibits=f"exhibits-{receipts['evaluate'].id}.json",
            batches=[batch["id"] for batch in run.store.comments.batches],
            removals=digest(run.store.removed),
            removed=prepared.accounts[0].dropped.get("removed", 0),
            stages=stages,
            ingested=[batch["account"] for batch in run.store.comments.batches],
            index_recall=indexed["recall_at_10"],
            against_last=against_current(run) if releases.history and receipts["evaluate"].facts["metrics"] else None,
        )
        parts = {name: run.work / "index" / name for name in [*manifest.index_parts, manifest.queries]} | {
            manifest.model: run.work / "train" / "model",
            manifest.spellings[0]: run.work / "prepare" / "spellings",
            manifest.exhibits: run.work / "evaluate" / "exhibits.json",
        }
        release(run, manifest, parts, parts[manifest.exhibits])
    return Outcome([account])


def release(run: Run, manifest: Manifest, new: dict[str, Location], exhibits: Location) -> None:
    """The one way to a new release, for `publish` and `reindex` alike. Prints where its report is."""
    releases = run.store.releases
    require_fit(manifest, releases.readable_current(), run.settings.gate)
    releases.publish(manifest, new, render_report(manifest, exhibits.read_record() or {}), on_executors)
    print(releases.report(manifest.id))


def screened_exhibits(run: Run, base: Manifest, parts: Location, folder: Location) -> str:
    """Write the exhibits again, less what has been removed."""
    name = unique_name("exhibits", ".json")
    (folder / name).write_record(screened((parts / base.exhibits).read_record() or {}, Removals(**run.store.removed)))
    return name


def against_current(run: Run) -> dict[str, Any] | None:
    """The current model's moment recall on this run's test moments, and the share of it that the new one has `lost`."""
    from danvec.model.encoder import GruEncoder, OtherTextRules

    moments = pd.read_parquet((run.work / "prepare" / "test").fetched()).sort_values("draw")
    moments = moments.head(run.work.receipt("evaluate").accounts[0].rows_out)

    def draws(model: Location) -> dict[str, np.ndarray]:
        return recall_draws(rank_as_posted(moments, GruEncoder.load(model.fetched())))

    try:
        current = run.store.releases.current()
        with release_parts(run, current, [current.model]) as parts:
            theirs = draws(parts / current.model)
    except (Damaged, OtherTextRules) as unusable:
        say(f"publish: {unusable} The new model is not compared with it.")
        return None
    lost = 1 - draws(run.work / "train" / "model")["moment_recall"] / np.maximum(theirs["moment_recall"], 1e-9)
    return {
        "release": current.id,
        "scores": intervals(theirs),
        "lost": interval(lost),
    }


if __name__ == "__main__":
    submit("publish")
