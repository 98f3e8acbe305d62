"""Run stages in order, skipping those already done with the same input and settings."""

import argparse
import importlib
import os
import time
from collections.abc import Sequence
from typing import Any

from danvec.conf.errors import DanvecError, exit_on_error
from danvec.jobs.context import Outcome, Run, add_run_arguments, say
from danvec.jobs.inputs import find_files
from danvec.store.work import CHAIN, Receipt

STAGES = {
    "ingest": "load comment files into the store",
    "prepare": "normalise, dedup, split and group the comments into windows",
    "train": "train the encoder",
    "embed": "embed every distinct text",
    "index": "build the ScaNN shards",
    "evaluate": "score the model on the test split",
    "publish": "make a release",
}
# The sections of the settings that a stage's output depends on.
_SECTIONS = {"prepare": {"prepare"}, "train": {"model", "train"}, "index": {"index"}, "evaluate": {"evaluate"}}


def run_command(name: str, arguments: argparse.Namespace) -> None:
    """`name` is a stage, or `run` for all of them."""
    run = Run.from_arguments(arguments)
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        run_stages(run, list(STAGES) if name == "run" else [name])
    elif name == "train":
        importlib.import_module("danvec.jobs.train").main_under_torchrun(run)
    else:
        raise DanvecError(f"torchrun can start only the train stage, not {name}.")


def run_stages(run: Run, stages: Sequence[str]) -> None:
    # Mistakes are caught before any folder is made.
    if stages[0] == "ingest":
        find_files(run)
    else:
        run.work.source(CHAIN[0])
    with run.work.claimed():
        for stage in stages:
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


def submit(name: str) -> None:
    """The entry point of `spark-submit jobs/<name>.py`."""
    parser = argparse.ArgumentParser(prog=f"spark-submit jobs/{name}.py", description=STAGES.get(name))
    add_run_arguments(parser, takes_input=name in ("ingest", "run"))
    with exit_on_error():
        run_command(name, parser.parse_args())


def _settings(run: Run, stage: str) -> dict[str, Any]:
    return run.settings.model_dump(mode="json", include=_SECTIONS.get(stage, set()))
