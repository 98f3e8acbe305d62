"""How training grows from one rank to two, with a core each, and how long it waits for Petastorm.

python benchmarks/ranks.py STORE
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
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
_OVERRIDES = {"default": ["train.steps=200"], "paper": ["train.steps=200", "train.batch_size=1024"]}
_WARM_UP = 20  # steps


def train(store: str, profile: str) -> None:
    """What each rank runs."""
    settings, corpus = load_settings(profile, _OVERRIDES[profile]), load_corpus(finished_run(store))
    corpus.validation_queries.clear()
    with joined(threads=1) as ranks, TemporaryDirectory() as folder:
        trainer, unused = Trainer(corpus, settings.model, settings.train, ranks), Path(folder, "checkpoint")
        steps = []
        trainer.encoder.network.register_forward_hook(lambda _, __, out: steps.append((time.perf_counter(), len(out))))
        trainer.train(unused, lambda: nullcontext(unused))
        times, comments = zip(*steps[_WARM_UP:], strict=True)
        (rate,) = ranks.mean(sum(comments[:-1]) / (times[-1] - times[0]))
        if ranks.rank == 0:
            print(f"rate {rate * ranks.count}")


def main(store: str) -> None:
    def rate(profile: str, ranks: int) -> float:
        launch = ["-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={ranks}"]
        return next(float(line[5:]) for _, line in python(*launch, __file__, store, profile).log if line[:5] == "rate ")

    rows = []
    for profile in _OVERRIDES:
        one, two = rate(profile, 1), rate(profile, 2)
        with ThreadPoolExecutor() as pool:
            apart = sum(pool.map(rate, [profile] * 2, [1, 1]))
        rows.append((f"Comments/s of one rank and two, {profile} model", f"{one:,.0f}, {two:,.0f}: {two / one:.2f}"))
        rows.append(("The machine's limit: two trainers that share nothing", f"{apart:,.0f}: {apart / one:.2f}"))
    facts = finished_run(store).work.receipt("train").facts
    rows.append(
        ("Waiting for Petastorm, in the whole run", f"{facts['seconds_waiting_for_batches'] / facts['seconds']:.1%}")
    )
    print(table(["Training", ""], rows))


if __name__ == "__main__":
    (train if len(sys.argv) > 2 else main)(*sys.argv[1:])
