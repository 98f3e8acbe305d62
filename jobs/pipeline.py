"""Run stages in order, skipping those already done with the same input and settings."""

import argparse
import importlib
import io
import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from danvec.conf.errors import DanvecError, exit_on_error
from danvec.jobs.context import Outcome, Run, add_run_arguments, expect_little_java_work, is_submitted, say
from danvec.jobs.inputs import require_files
from danvec.store.work import CHAIN, Receipt

_STAGES = {
    "ingest": "load comment files into the store",
    "prepare": "normalise, dedup, split and group the comments into windows",
    "train": "train the encoder",
    "embed": "embed every distinct text",
    "index": "build the ScaNN shards",
    "evaluate": "score the model on the test split",
    "publish": "make a release, if it passes the gate",
}
JOBS = {
    "run": "run every stage that is not yet done",
    "reindex": "add new comments to the current release, with the same model",
    **_STAGES,
}
# The sections of the settings that a stage's output depends on.
_SECTIONS = {"prepare": {"prepare"}, "train": {"model", "train"}, "index": {"index"}, "evaluate": {"evaluate"}}
_WRITE_THE_STORE = {"ingest", "publish", "reindex"}


def configure(name: str, parser: argparse.ArgumentParser) -> None:
    if name in ("run", "ingest", "reindex"):
        count = "*" if name == "reindex" else "+"
        parser.add_argument("inputs", nargs=count, metavar="INPUT", help="comment files, folders, globs or s3:// URLs")
    add_run_arguments(parser)
    if name == "reindex":
        parser.add_argument("--rebuild", action="store_true", help="build every shard again, from the comments")
    parser.set_defaults(command=partial(run_command, name))


def run_command(name: str, arguments: argparse.Namespace) -> None:
    run = Run.from_arguments(arguments)
    if "TORCHELASTIC_RUN_ID" in os.environ:
        if name != "train":
            raise DanvecError(f"torchrun can start only the train stage, not {name}.")
        importlib.import_module("danvec.jobs.train").main_under_torchrun(run)
    elif name == "reindex":
        run.store.releases.current()
        run_stages(replace(run, rebuild=arguments.rebuild), ["ingest", name] if run.inputs else [name])
    else:
        run_stages(run, list(_STAGES) if name == "run" else [name])


def run_stages(run: Run, stages: Sequence[str]) -> None:
    # Mistakes are caught before any folder is made.
    if stages[0] == "ingest":
        require_files(run)
    else:
        run.store.input_id()
    expect_little_java_work()
    with ExitStack() as locks:
        if _WRITE_THE_STORE.intersection(stages):
            locks.enter_context(run.store.writing())
        locks.enter_context(run.work.claimed())
        if is_submitted():
            importlib.import_module("danvec.jobs.reach").require_shared(run.work.root)
        for stage in stages:
            if stage == "prepare" and "publish" in stages and _is_released(run):
                say("run: already done: the current release was trained on this input, with these settings")
                print(run.store.releases.report(run.store.releases.current_id))
                break
            run_stage(run, stage)


def run_stage(run: Run, stage: str) -> None:
    """The caller has claimed the work folder."""
    started = time.monotonic()
    if stage in CHAIN and not begin(run, stage):
        return
    outcome = importlib.import_module(f"danvec.jobs.{stage}").main(run)
    finish(run, stage, outcome, time.monotonic() - started)


def begin(run: Run, stage: str) -> bool:
    """Make the stage's folder ready, or return False because there is nothing to do."""
    if run.work.is_done(stage, _settings(run, stage)):
        say(f"{stage}: already done")
        return False
    run.work.begin(stage, _settings(run, stage))
    say(f"{stage}: started")
    return True


def finish(run: Run, stage: str, outcome: Outcome, seconds: float) -> None:
    if stage in CHAIN:
        receipt = Receipt(run.work.source(stage), _settings(run, stage), outcome.accounts, outcome.facts, seconds)
        run.work.finish(stage, receipt)
    for account in outcome.accounts:
        say(f"{stage}: {account}")
    say(f"{stage}: finished in {seconds:.0f} s")


def submit(name: str, add_arguments: Callable[[argparse.ArgumentParser], None] | None = None) -> None:
    """The entry point of `spark-submit jobs/<name>.py`."""
    parser = argparse.ArgumentParser(prog=f"spark-submit jobs/{name}.py", description=JOBS.get(name))
    (add_arguments or partial(configure, name))(parser)
    execute(parser)


def execute(parser: argparse.ArgumentParser, argv: Sequence[str] | None = None) -> None:
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # cron and containers often have an ASCII locale
    with exit_on_error():
        arguments.command(arguments)


def _settings(run: Run, stage: str) -> dict[str, Any]:
    return run.settings.model_dump(mode="json", include=_SECTIONS.get(stage, set()))


def _is_released(run: Run) -> bool:
    """Lets a retry on a machine with an empty work folder skip training."""
    current = run.store.releases.readable_current()
    if current is None or current.stages["prepare"]["source"] != run.store.input_id():
        return False
    alike = all(current.stages[stage]["settings"] == _settings(run, stage) for stage in CHAIN)
    return alike and run.store.releases.is_whole(current)
