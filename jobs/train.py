"""Train the encoder under DistributedDataParallel, started by Spark's TorchDistributor or by torchrun."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
import torch
from pyarrow.fs import LocalFileSystem

from danvec.conf import machine
from danvec.conf.errors import DanvecError
from danvec.jobs import pipeline
from danvec.jobs.context import Outcome, Run
from danvec.model.ranks import Ranks, joined
from danvec.model.trainer import Corpus, Trainer
from danvec.model.vocabulary import Vocabulary
from danvec.model.windows import WindowFiles
from danvec.store.account import Account
from danvec.store.files import read_record

# Each CPU rank receives every other rank's gradient, so more of them gain little.
_MAX_CPU_RANKS = 4
_CHECKPOINT = "checkpoint.safetensors"


def main(run: Run) -> Outcome:
    from pyspark.ml.torch.distributor import TorchDistributor

    from danvec.jobs.session import concurrent_tasks, is_local, slots, spark

    conf, ranks = spark().conf, run.settings.train.ranks
    if is_local(conf.get("spark.master") or ""):
        # Spark need not know of this machine's GPUs: the ranks find them.
        gpus, cores = torch.cuda.device_count(), min(slots(), machine.cores())
        ranks = ranks or gpus or min(cores, _MAX_CPU_RANKS)
        distributor = TorchDistributor(ranks, local_mode=True, use_gpu=False)
        threads = max(1, cores // ranks)
    else:
        gpus = int(float(conf.get("spark.task.resource.gpu.amount", None) or 0))
        threads = int(conf.get("spark.task.cpus", None) or 1)
        tasks = concurrent_tasks()
        ranks = ranks or (tasks * gpus if gpus else min(tasks, _MAX_CPU_RANKS))
        distributor = TorchDistributor(ranks, local_mode=False, use_gpu=gpus > 0)
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))  # or torchrun prints a banner about it
    distributor.logger.setLevel("WARNING")
    with redirect_stdout(sys.stderr):
        outcome: Any = distributor.run(_train_for_spark, run, threads)
    if isinstance(outcome, DanvecError):
        raise outcome
    return outcome


def main_under_torchrun(run: Run) -> None:
    """Every rank comes here, and the first keeps the books. Needs neither Spark nor Java."""
    started = time.monotonic()
    with joined() as ranks, ExitStack() as claims:
        run.work.source("train")
        if ranks.rank == 0:
            claims.enter_context(run.work.claimed())
        if ranks.from_first(ranks.rank == 0 and pipeline.begin(run, "train")):
            outcome = train(run, ranks)
            if ranks.rank == 0:
                pipeline.finish(run, "train", outcome, time.monotonic() - started)


def train(run: Run, ranks: Ranks) -> Outcome:
    folder, corpus = run.work / "train", load_corpus(run)
    trainer = Trainer(corpus, run.settings.model, run.settings.train, ranks)

    @contextmanager
    def next_checkpoint() -> Iterator[Path]:
        with folder.staged() as local:
            yield local / _CHECKPOINT

    progress = trainer.train((folder / _CHECKPOINT).fetched(), next_checkpoint)
    if ranks.rank == 0:
        with (folder / "model").staged() as local:
            trainer.encoder.save(local)
        (folder / _CHECKPOINT).delete()
    epochs = progress.step / trainer.epoch_steps
    reached = min(corpus.comments, round(epochs * corpus.comments))
    facts = {
        "dimensions": run.settings.model.dimensions,
        "ranks": ranks.count,
        "device": ranks.device.type,
        "steps": progress.step,
        "epochs": epochs,
        "seconds": progress.seconds,
        "seconds_waiting_for_batches": progress.waited,
        "history": progress.history,
    }
    account = Account("comments", corpus.comments, reached, {"not_reached_in_time": corpus.comments - reached})
    # TorchDistributor returns the value of whichever rank ends last, so all ranks return the first one's.
    return ranks.from_first(Outcome([account], facts))


def load_corpus(run: Run) -> Corpus:
    folder, prepared = run.work / "prepare", run.work.receipt("prepare")
    validation = pq.read_table((folder / "validation").fetched()).sort_by("draw")
    paths = sorted((folder / "windows").fetched().glob("*.parquet"))
    files = [str(path) for path in paths if pq.read_metadata(path).num_rows]
    return Corpus(
        WindowFiles(LocalFileSystem(), files),
        prepared.facts["window_comments"],
        Vocabulary(**read_record((folder / "vocabulary.json").fetched())),
        prepared.settings["prepare"]["fold_repeats"],
        validation["query"].to_pylist(),
        validation["partner"].to_pylist(),
    )


def _train_for_spark(run: Run, threads: int) -> Outcome | DanvecError:
    """A user's error is returned, since raising it would reach the driver buried in torchrun's traceback."""
    with joined(threads) as ranks:
        try:
            return train(run, ranks)
        except DanvecError as error:
            return error


if __name__ == "__main__":
    pipeline.submit("train")
