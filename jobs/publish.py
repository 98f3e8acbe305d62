"""Make an immutable release from the work folder, and point the store at it."""

import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from danvec.conf.errors import DanvecError
from danvec.jobs.context import Outcome, Run, say
from danvec.jobs.pipeline import submit
from danvec.jobs.report import render_report
from danvec.store.account import Account
from danvec.store.files import locked
from danvec.store.releases import Releases
from danvec.store.work import CHAIN


def main(run: Run) -> Outcome:
    receipts = {stage: run.work.receipt(stage) for stage in CHAIN}
    stages = {stage: asdict(receipt) for stage, receipt in receipts.items()}
    shards = receipts["index"].facts["shards"]
    releases = Releases(run.store)
    with locked(releases.folder):
        release = releases.whole_current()
        if release is not None and release.manifest["stages"] == stages:
            say("publish: already done")
        else:
            batches = run.comments.batches()
            drafts = run.work.clear("publish")
            metrics = {"index_recall_at_10": receipts["index"].facts["recall_at_10"], **receipts["evaluate"].facts}
            (drafts / "metrics.json").write_text(json.dumps(metrics, indent=1))
            ingested = [Account(**batch["account"]) for batch in batches]
            (drafts / "report.md").write_text(render_report(ingested, receipts), encoding="utf-8")
            files = _files(drafts, "*") | _files(run.work_folder / "train", "model/*")
            for shard in shards:
                for pattern in ("index/{name}/*", "index/{name}.arrow"):
                    files |= _files(run.work_folder, pattern.format(**shard))
            details = {"danvec": version("danvec"), "input": [batch["id"] for batch in batches], "stages": stages}
            release = releases.publish(files, details)
    print(release.folder / "report.md")
    return Outcome([Account("texts", receipts["prepare"].facts["texts"], sum(shard["rows"] for shard in shards))])


def _files(folder: Path, pattern: str) -> dict[str, Path]:
    files = {str(path.relative_to(folder)): path for path in sorted(folder.glob(pattern))}
    if not files:
        raise DanvecError(f"{folder / pattern} is missing. Delete the work folder and run again.")
    return files


if __name__ == "__main__":
    submit("publish")
