"""Training and encoding beside the same networks on a padded `nn.GRU`, which is cuDNN's on a GPU.

    python benchmarks/gru.py WORK/prepare [--device cuda] [--threads N]

Both sides get the same comments, from the tables that `prepare` wrote. Encoding includes tokenising.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import torch
from pyarrow.fs import LocalFileSystem
from torch import Tensor, nn
from torch.nn import functional as F

from danvec.conf import machine
from danvec.conf.loading import load_settings
from danvec.conf.settings import Settings
from danvec.jobs.report import table
from danvec.model.encoder import GruEncoder
from danvec.model.losses import Objective, one_pair_each
from danvec.model.network import Network
from danvec.model.optimisers import make_optimisers
from danvec.model.ranks import Ranks
from danvec.model.vocabulary import Tokens, Vocabulary
from danvec.model.windows import WindowFiles, Windows
from danvec.store.files import read_record

PADDED = 21
_SECONDS = 4


class Padded(nn.Module):
    """The paper's model as it is usually written."""

    def __init__(self, characters: int, width: int, units: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(characters, width)
        self.encoder, self.decoder = (nn.GRU(width, units, batch_first=True) for _ in range(2))
        self.output = nn.Linear(units, characters)

    def encode(self, tokens: Tokens) -> tuple[Tensor, Tensor]:
        ids = np.zeros((len(tokens), PADDED), np.int64)
        ids[tokens.rows, tokens.positions] = tokens.ids
        padded = torch.as_tensor(ids, device=self.output.weight.device)
        return self.encoder(self.embedding(padded))[0][np.arange(len(ids)), tokens.lengths - 1], padded

    def forward(self, windows: Windows, random: np.random.Generator) -> Tensor:
        vectors, padded = self.encode(windows.tokens.take(np.concatenate(one_pair_each(windows.sizes, random))))
        states, _ = self.decoder(self.embedding(padded.roll(1, 1)), vectors[None].contiguous())
        likelihood = F.cross_entropy(self.output(states).flatten(0, 1), padded.ravel())
        return likelihood + 1 - F.cosine_similarity(*vectors.chunk(2)).mean()


def rate(work: Iterator[int]) -> float:
    """Items a second, after a warm-up. Each step of `work` says how many it did."""
    list(islice(work, 2))
    started, done = time.perf_counter(), 0
    while time.perf_counter() - started < _SECONDS:
        done += next(work)
    return done / (time.perf_counter() - started)


def training(model: nn.Module, optimisers: list, batches: list[Windows], ranks: Ranks) -> Iterator[int]:
    random = np.random.default_rng(0)
    for windows in cycle(batches):
        with ranks.mixed_precision():
            loss = model(windows, random)
        loss.backward()
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
        loss.item()
        yield 2 * len(windows.sizes)


def encoding(encode: Callable[[list[str]], object], texts: list[str], size: int) -> Iterator[int]:
    for start in cycle(range(0, len(texts) - size + 1, size)):
        encode(texts[start : start + size])
        yield size


def network_for(settings: Settings, vocabulary: Vocabulary, device: str) -> Network:
    network = Network(settings.model, len(vocabulary), settings.train.decoded_share > 0)
    if network.ngrams:
        network.ngrams.randomise()
    return network.to(device)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prepared", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    device, on_gpu = arguments.device, arguments.device != "cpu"
    torch.set_num_threads(arguments.threads)
    machine.reuse_freed_memory()
    vocabulary = Vocabulary(**read_record(arguments.prepared / "vocabulary.json") | {"max_tokens": PADDED - 1})
    texts = pq.read_table(arguments.prepared / "texts", columns=["text"])["text"][: 1 << 17].to_pylist()
    files = WindowFiles(LocalFileSystem(), [str(path) for path in sorted(arguments.prepared.glob("windows/*.parquet"))])

    def cut(windows: Windows) -> Windows:
        tokens = windows.tokens
        kept = Tokens(tokens.ids[tokens.positions < PADDED - 1], tokens.lengths.clip(max=PADDED - 1))
        return Windows(windows.sizes, kept, windows.senders)

    paper, ranks, rows = load_settings("paper"), Ranks(0, 1, torch.device(device)), []
    batches = [cut(windows) for windows in islice(files.batches(32768 if on_gpu else 2048, seed=0), 20)]
    network = network_for(paper, vocabulary, device)
    peer = Padded(len(vocabulary), paper.model.character_width, paper.model.gru_units).to(device)
    ours = rate(training(Objective(network, paper.train), make_optimisers(network, paper.train, 1), batches, ranks))
    theirs = rate(training(peer, [torch.optim.Adam(peer.parameters(), fused=True)], batches, ranks))
    rows.append(("Train the paper's model, comments/s", ours, theirs))

    for name, settings in (("the paper's model", paper), ("the default model", load_settings())):
        encoder = GruEncoder(network_for(settings, vocabulary, device), vocabulary, True)
        peer = Padded(len(vocabulary), settings.model.character_width, settings.model.gru_units).to(device)

        @torch.no_grad()
        def encode_padded(some: list[str], peer: Padded = peer) -> np.ndarray:
            return F.normalize(peer.encode(vocabulary.tokenise(some))[0]).cpu().numpy()

        theirs = max(rate(encoding(encode_padded, texts, size)) for size in ((4096, 32768) if on_gpu else (256, 1024)))
        rows.append((f"Encode with {name}, texts/s", rate(encoding(encoder.encode, texts, 32768)), theirs))
    figures = [(name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}") for name, ours, theirs in rows]
    print(table(["", "danvec", "Padded nn.GRU", "Ratio"], figures))


if __name__ == "__main__":
    main()
