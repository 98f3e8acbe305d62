"""How training grows from one rank to two, with a core each, and how long it waits for Petastorm.

python benchmarks/ranks.py STORE
"""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import finished_run, python

from danvec.conf.loading import load_settings
from danvec.jobs.report import table
from danvec.jobs.train import load_corpus
from danvec.model.ranks import joined
from danvec.model.trainer import Trainer

# The store's windows are four times as full as the paper's, so this batch holds as many pairs as that profile's.
_OVERRIDES = {"default": ["train.steps=200"], "paper": ["train.steps=100", "train.batch_size=1024"]}


def train(store: str, profile: str) -> None:
    """What each rank runs."""
    settings, corpus = load_settings(profile, _OVERRIDES[profile]), load_corpus(finished_run(store))
    corpus.validation_queries.clear()
    with joined(threads=1) as ranks, TemporaryDirectory() as folder:
        trainer, unused = Trainer(corpus, settings.model, settings.train, ranks), Path(folder, "checkpoint")
        progress = trainer.train(unused, lambda: nullcontext(unused))
        if ranks.rank == 0:
            print(json.dumps({"seconds": progress.seconds, "waited": progress.waited}))


def main(store: str) -> None:
    def timed(profile: str, ranks: int) -> dict[str, float]:
        launch = ["-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={ranks}"]
        return next(json.loads(line) for _, line in python(*launch, __file__, store, profile).log if line[0] == "{")

    rows = []
    for profile in _OVERRIDES:
        one, two = timed(profile, 1), timed(profile, 2)
        rows.append((f"Two ranks over one, {profile} model", f"{2 * one['seconds'] / two['seconds']:.2f}"))
    facts = finished_run(store).work.receipt("train").facts
    rows.append(
        ("Waiting for Petastorm, in the whole run", f"{facts['seconds_waiting_for_batches'] / facts['seconds']:.1%}")
    )
    print(table(["Training", ""], rows))


if __name__ == "__main__":
    (train if len(sys.argv) > 2 else main)(*sys.argv[1:])
