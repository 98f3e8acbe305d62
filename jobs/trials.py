"""Train models side by side on one store's comments, each in a folder of its own and all on one split by video."""

from dataclasses import replace

import pandas as pd

from danvec.conf.errors import DanvecError
from danvec.conf.loading import with_overrides
from danvec.conf.section import Section
from danvec.conf.settings import PrepareSettings, Settings
from danvec.jobs.context import Run
from danvec.jobs.pipeline import run_stage
from danvec.model.encoder import GruEncoder
from danvec.model.metrics import MIN_POOL, in_whole_pools
from danvec.store.files import digest
from danvec.store.work import Work

_ONE_SPLIT = [
    f"prepare.{key}={getattr(PrepareSettings(), key)}" for key in ("split_by", "validation_share", "test_share")
]


def prepared(run: Run, settings: Settings) -> Run:
    """The caller has claimed the work folder."""
    settings = with_overrides(settings, _ONE_SPLIT)
    # The main run's tables will do if they were made in the same way.
    same = run.work.is_done("prepare", {"prepare": settings.prepare.model_dump(mode="json")})
    folder = run.work.root / "trials" / _name(settings.prepare)
    trial = replace(
        run, settings=settings, work=Work(folder, run.store, {"prepare": run.work / "prepare"} if same else {})
    )
    run_stage(trial, "prepare")
    return trial


def trained(run: Run, settings: Settings) -> Run:
    """Trials with the same `prepare` settings share that stage's output."""
    shared = prepared(run, settings)
    folder = shared.work.root / _name(settings.model, settings.train)
    trial = replace(shared, work=Work(folder, run.store, {"prepare": shared.work / "prepare"}))
    run_stage(trial, "train")
    return trial


def encoder_of(trial: Run) -> GruEncoder:
    return GruEncoder.load((trial.work / "train" / "model").fetched())


def training_seconds(trial: Run) -> float:
    return trial.work.receipt("train").facts["seconds"]


def held_out(trial: Run, split: str) -> pd.DataFrame:
    """The moments to score with, in whole pools."""
    moments = pd.read_parquet((trial.work / "prepare" / split).fetched()).sort_values("draw")
    count = min(len(moments), trial.settings.evaluate.queries)
    if count < MIN_POOL:
        raise DanvecError(f"Too little data: the {split} split has {count} moments, and scoring needs {MIN_POOL}.")
    return moments.head(in_whole_pools(count))


def _name(*sections: Section) -> str:
    return digest([section.model_dump() for section in sections])
