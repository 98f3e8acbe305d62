"""Training and encoding on one core or GPU, beside a padded `nn.GRU` of the same size with a full softmax.

    python benchmarks/gru.py STORE [--device cuda]

Both sides get the same comments, from the work folder of a finished run. Encoding includes tokenising.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import cycle, islice

import numpy as np
import torch
from peers.padded import MAX_TOKENS, Padded
from timing import finished_run, rate
from torch import nn
from torch.nn import functional as F

from danvec.conf import machine
from danvec.conf.loading import load_settings
from danvec.conf.settings import ModelSettings
from danvec.jobs.report import table
from danvec.jobs.train import load_corpus
from danvec.model.encoder import GruEncoder
from danvec.model.losses import Objective
from danvec.model.network import Network
from danvec.model.optimisers import make_optimisers
from danvec.model.ranks import Ranks
from danvec.model.trainer import Corpus
from danvec.model.vocabulary import Tokens, Vocabulary
from danvec.model.windows import Windows
from danvec.store.parts import parts_in, read_part


def cut(windows: Windows) -> Windows:
    tokens = windows.tokens
    return replace(
        windows, tokens=Tokens(tokens.ids[tokens.positions < MAX_TOKENS], tokens.lengths.clip(0, MAX_TOKENS))
    )


def training_rates(corpus: Corpus, ranks: Ranks) -> tuple[float, float]:
    paper, characters = load_settings("paper"), len(corpus.vocabulary)
    batches = list(map(cut, islice(corpus.windows.batches(2048 if ranks.device.type == "cpu" else 32768, 0), 20)))

    def steps(model: nn.Module, optimiser: torch.optim.Optimizer) -> Iterator[int]:
        random = np.random.default_rng(0)
        for windows in cycle(batches):
            with ranks.mixed_precision():
                loss = model(windows, random)
            loss.backward()
            optimiser.step()
            optimiser.zero_grad()
            loss.item()
            yield 2 * len(windows.sizes)

    network, peer = Network(paper.model, characters, True).to(ranks.device), Padded(paper.model, characters)
    ours = rate(steps(Objective(network, paper.train), *make_optimisers(network, paper.train, 1, ranks)))
    return ours, rate(steps(peer.to(ranks.device), torch.optim.Adam(peer.parameters(), fused=True)))


def encoding_rates(model: ModelSettings, vocabulary: Vocabulary, texts: list[str], device: str) -> tuple[float, float]:
    """danvec gets a whole part of the texts table at once, as in the embed job. The peer gets its best batch size."""
    network, peer = Network(model, len(vocabulary), False), Padded(model, len(vocabulary)).to(device)
    if network.ngrams:
        network.ngrams.randomise()

    @torch.inference_mode()
    def encode_padded(some: list[str]) -> np.ndarray:
        return F.normalize(peer.encode(vocabulary.tokenise(some))[0]).cpu().numpy()

    def batches(encode: Callable[[list[str]], np.ndarray], size: int) -> Iterator[int]:
        return (len(encode(texts[start : start + size])) for start in cycle(range(0, len(texts), size)))

    encode = GruEncoder(network.to(device), vocabulary, True).encode
    encode(texts[:10_000])
    theirs = max(rate(batches(encode_padded, size), 3) for size in ((256, 1024) if device == "cpu" else (4096, 32768)))
    return rate(batches(encode, len(texts)), 3, warm_up=0), theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    machine.reuse_freed_memory()
    run = finished_run(arguments.store)
    corpus, texts = load_corpus(run), read_part(parts_in(run.work / "prepare" / "texts")[-1])["text"].to_list()
    rates = {"Train the paper's model, comments/s": training_rates(corpus, Ranks(0, 1, torch.device(arguments.device)))}
    vocabulary = replace(corpus.vocabulary, max_tokens=MAX_TOKENS)
    for name, profile in (("the paper's model", "paper"), ("the default model", "default")):
        model = load_settings(profile).model
        rates[f"Encode with {name}, texts/s"] = encoding_rates(model, vocabulary, texts, arguments.device)
    rows = [(name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}") for name, (ours, theirs) in rates.items()]
    print(table(["", "danvec", "Padded nn.GRU", "Ratio"], rows))


if __name__ == "__main__":
    main()
