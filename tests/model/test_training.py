"""Run as a script, under torchrun, this file is also the ranks that the tests look at."""

import itertools
import socket
import subprocess
import sys
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from pyarrow.fs import LocalFileSystem
from safetensors.torch import load_file

from danvec import DanvecError
from danvec.conf.settings import ModelSettings, TrainSettings
from danvec.model.petastorm_adapter import read_row_groups
from danvec.model.ranks import joined
from danvec.model.trainer import Corpus, Trainer
from danvec.model.vocabulary import Vocabulary
from danvec.model.windows import WindowFiles, Windows

VOCABULARY = Vocabulary("abcdefgh", "", "", 8)
# Two ranks get 170 windows and 10.
WINDOWS_PER_FILE = [100, 10, 70]
STEPS = 60


def write_windows(folder):
    random, paths = np.random.default_rng(0), []
    for number, count in enumerate(WINDOWS_PER_FILE):
        texts = ["".join(random.choice(list("abcdefgh"), random.integers(1, 8))) for _ in range(3 * count)]
        senders = 1000 * number + np.arange(3 * count)
        windows = Windows(np.full(count, 3), VOCABULARY.tokenise(texts), senders)
        paths.append(str(folder / f"{number} #?.parquet"))
        pq.write_table(pa.table(windows.pack()), paths[-1])
    return WindowFiles(LocalFileSystem(), paths)


def run_ranks(folder):
    files = WindowFiles(LocalFileSystem(), sorted(map(str, folder.glob("*.parquet"))))
    corpus = Corpus(files, 3 * sum(WINDOWS_PER_FILE), VOCABULARY, True, [], [])

    def trainer(units=8, sharing=2, **settings):
        settings = {"steps": STEPS, "batch_size": 32, "decoded_share": 0.5, "checkpoint_minutes": 0} | settings
        return Trainer(
            corpus,
            ModelSettings(dimensions=16, gru_units=units),
            TrainSettings(**settings),
            replace(ranks, sharing=sharing),
        )

    def train(name, trainer):
        return trainer.train(path := folder / f"{name}.checkpoint", lambda: nullcontext(path))

    def finish(name, trainer):
        progress = train(name, trainer)
        trainer.encoder.save(folder / f"{name}-{ranks.rank}")
        (folder / f"{name}-{ranks.rank}/steps").write_text(str(progress.step))

    with joined() as ranks:
        trainer().encoder.save(folder / f"untrained-{ranks.rank}")
        finish("unbroken", trainer())

        broken, calls = trainer(), itertools.count()
        broken.encoder.network.register_forward_hook(lambda *_: 1 / 0 if next(calls) == 37 else None)
        with suppress(ZeroDivisionError):
            train("resumed", broken)
        torch.distributed.barrier()
        resumed, forwards = trainer(), []
        resumed.encoder.network.register_forward_hook(lambda *_: forwards.append(1))
        finish("resumed", resumed)
        (folder / "steps-after-resume").write_text(str(len(forwards)))

        finish("unshared", trainer(sharing=1))
        finish("table", trainer(units=0, decoded_share=0))
        finish("timed", trainer(steps=10**9, minutes=0.01))

        poisoned = trainer()
        poisoned.encoder.network.register_forward_hook(lambda _, __, out: out * torch.nan if ranks.rank else out)
        try:
            finish("poisoned", poisoned)
        except DanvecError as error:
            (folder / f"poisoned-{ranks.rank}.txt").write_text(str(error))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    write_windows(folder)
    subprocess.run(["torchrun", "--standalone", "--nproc-per-node=2", __file__, folder], check=True, timeout=300)
    return folder


def weights(folder):
    return load_file(folder / "weights.safetensors")


def test_two_ranks_with_uneven_shards_end_with_equal_weights(trained):
    first, second, untrained = (weights(trained / name) for name in ("unbroken-0", "unbroken-1", "untrained-0"))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert not any(torch.equal(first[name], untrained[name]) for name in first if ".tail." not in name)


def test_sharing_one_table_changes_no_weight(trained):
    torch.testing.assert_close(weights(trained / "unshared-0"), weights(trained / "unbroken-0"), rtol=0, atol=0)


def test_machines_with_unequal_numbers_of_ranks_share_no_table():
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = ["--nnodes=2", "--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}", "--no-python"]
    program = "from danvec.model.ranks import joined\nwith joined() as ranks: print(ranks.sharing, end='')"
    machines = [
        subprocess.Popen(
            ["torchrun", f"--node-rank={n}", f"--nproc-per-node={n + 1}", *meeting, sys.executable, "-c", program],
            stdout=subprocess.PIPE,
        )
        for n in range(2)
    ]
    assert [machine.communicate(timeout=120)[0] for machine in machines] == [b"1", b"11"]


def test_ranks_agree_on_a_table_with_no_gru(trained):
    torch.testing.assert_close(weights(trained / "table-0"), weights(trained / "table-1"), rtol=0, atol=0)


def test_a_resumed_run_matches_an_unbroken_one(trained):
    assert (trained / "steps-after-resume").read_text() == str(STEPS - 37)
    torch.testing.assert_close(weights(trained / "resumed-0"), weights(trained / "unbroken-0"), rtol=0, atol=0)


def test_the_clock_stops_both_ranks_at_one_step(trained):
    assert (trained / "timed-0/steps").read_text() == (trained / "timed-1/steps").read_text()


def test_a_nan_on_one_rank_stops_both_and_is_never_saved(trained):
    for rank in range(2):
        assert "The loss became nan at step 1" in (trained / f"poisoned-{rank}.txt").read_text()
    assert not (trained / "poisoned.checkpoint").exists()


def test_petastorm_shards_cover_every_row_once_in_a_seeded_order(tmp_path):
    files = write_windows(tmp_path)

    def senders(seed, shard, shards):
        groups = read_row_groups(files.filesystem, files.paths, seed, shard, shards)
        return [sender for group in groups for sender in Windows.unpack(group).senders.tolist()]

    everything = [1000 * number + n for number, count in enumerate(WINDOWS_PER_FILE) for n in range(3 * count)]
    assert sorted(senders(1, 0, 2) + senders(1, 1, 2)) == everything
    assert senders(1, 0, 1) == senders(1, 0, 1)
    assert len({tuple(senders(seed, 0, 1)) for seed in range(6)}) > 1
    assert not hasattr(pq, "ParquetDatasetPiece")


def test_more_ranks_than_files_all_get_batches(tmp_path):
    files = write_windows(tmp_path)
    firsts = {tuple(next(files.batches(30, 0, rank, ranks=5)).senders) for rank in range(5)}
    assert len(firsts) == 5


if __name__ == "__main__":
    run_ranks(Path(sys.argv[1]))
