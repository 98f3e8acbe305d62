"""A pretrained text encoder with a linear head, fine-tuned to tell genres."""

import math
import sys
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
import torch
from safetensors.torch import load_model, save_model
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits
from tqdm import tqdm
from transformers import AutoModel, AutoTokenizer

from danvec.conf.genre import GenreSettings
from danvec.model.genre.pretrained import NO_CODE, load_weights, loading

Passage: TypeAlias = list[int]  # token ids

_PASSAGE_TOKENS, _MOST_PASSAGES = 126, 16
_BATCH, _SORTED_TOGETHER, _SAMPLE = 16, 1024, 128
_EPOCHS, _MOST_EPOCHS, _FEWEST_STEPS = 3, 6, 100
_HEAD_LEARNING_RATE, _WARM_UP, _HINT_WEIGHT, _KEPT_TOKENS = 5e-4, 0.1, 0.5, 0.8


class TunedReader(nn.Module):
    """A long text is cut into passages, and its logits are the mean of theirs."""

    def __init__(self, encoder: str | Path, outputs: int, device: str) -> None:
        super().__init__()
        with loading("genre.encoder", str(encoder)):
            self.tokenizer = AutoTokenizer.from_pretrained(encoder, **NO_CODE)
            self.encoder = load_weights(AutoModel, encoder, device)
            if None in (self.tokenizer.pad_token_id, self.tokenizer.cls_token_id):
                raise ValueError("it is not a text encoder of BERT's family")
        self.head = _Head(self.encoder.config.hidden_size, outputs).to(device)

    @classmethod
    def fit(
        cls, texts: Sequence[str], truth: np.ndarray, names: Sequence[str], settings: GenreSettings, device: str
    ) -> Self:
        """`names` are the columns of `truth`: the labels, and then other genres that are learnt only as hints."""
        reader = cls(settings.encoder, len(names), device)
        passages, targets = reader._passages(texts), torch.tensor(truth, device=device).float()
        random = np.random.default_rng(settings.seed)
        sample = [passages[row][0] for row in random.permutation(len(texts))[:_SAMPLE]]
        prompts = reader._passages([f"a {name.replace('_', ' ')} movie" for name in names])
        reader.head.aim(reader._vectors(sample), reader._vectors([first for first, *_ in prompts]), targets.mean(dim=0))
        reader._descend(passages, targets, settings, random)
        reader.head.keep(len(settings.labels))
        return reader

    def _descend(
        self, passages: list[list[Passage]], truth: torch.Tensor, settings: GenreSettings, random: np.random.Generator
    ) -> None:
        """Leaving out tokens takes the place of dropout, which on a CPU costs time where this saves it."""
        layers = next(module for module in self.encoder.modules() if isinstance(module, nn.ModuleList))
        self.encoder.requires_grad_(False)
        layers[len(layers) // 3 :].requires_grad_(True)
        weights = torch.full_like(truth[0], _HINT_WEIGHT)
        weights[: len(settings.labels)] = 1
        rates = settings.learning_rate, _HEAD_LEARNING_RATE
        optimiser = torch.optim.AdamW([{"params": part.parameters()} for part in (self.encoder, self.head)], fused=True)
        an_epoch = math.ceil(len(passages) / _BATCH)
        steps = math.ceil(an_epoch * (settings.epochs or np.clip(_FEWEST_STEPS / an_epoch, _EPOCHS, _MOST_EPOCHS)))
        started, batches = time.monotonic(), islice(_batches(passages, random), steps)
        for step, (rows, batch) in enumerate(tqdm(batches, "genre: fine-tuning", steps, disable=None, leave=False)):
            # Whichever runs out first, steps or time, the learning rate comes down to meet it.
            progress = max((step + 0.5) / steps, (time.monotonic() - started) / (60 * settings.minutes))
            if progress >= 1:
                tqdm.write(f"genre: genre.minutes ended fine-tuning after {step:,} of {steps:,} steps", sys.stderr)
                break
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
            binary_cross_entropy_with_logits(self.head(self._pooled(batch)), truth[rows], weights).backward()
            nn.utils.clip_grad_norm_(self.parameters(), 1)
            optimiser.step()
            optimiser.zero_grad()

    @torch.no_grad()
    def logits(self, texts: Sequence[str]) -> np.ndarray:
        passages = self._passages(texts)
        logits = self.head(self._vectors([passage for text in passages for passage in text]))
        return torch.stack([text.mean(dim=0) for text in logits.split(list(map(len, passages)))]).cpu().numpy()

    def _passages(self, texts: Sequence[str]) -> list[list[Passage]]:
        tokenizer = self.tokenizer
        tokens = tokenizer(list(texts), add_special_tokens=False, truncation=False, verbose=False).input_ids
        return [[[tokenizer.cls_token_id, *part, tokenizer.sep_token_id] for part in cut(ids)] for ids in tokens]

    @torch.no_grad()
    def _vectors(self, passages: list[Passage]) -> torch.Tensor:
        order = torch.tensor(list(map(len, passages))).argsort(stable=True)
        return torch.cat([self._pooled([passages[n] for n in rows]) for rows in order.split(_BATCH)])[order.argsort()]

    def _pooled(self, batch: list[Passage]) -> torch.Tensor:
        padded = self.tokenizer.pad({"input_ids": batch}, return_tensors="pt").to(self.encoder.device)
        states, mask = self.encoder(**padded).last_hidden_state, padded.attention_mask[..., None]
        return (states * mask).sum(dim=1) / mask.sum(dim=1)

    def save(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder)
        self.encoder.save_pretrained(folder)
        save_model(self.head, str(folder / "head.safetensors"))

    @classmethod
    def load(cls, folder: Path, labels: int, device: str) -> Self:
        reader = cls(folder, labels, device)
        load_model(reader.head, folder / "head.safetensors")
        return reader


class _Head(nn.Module):
    """A linear layer on standardised vectors, so that one learning rate suits every encoder."""

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.zeros(outputs, width)), nn.Parameter(torch.zeros(outputs))
        self.centre, self.spread = nn.Buffer(torch.zeros(width)), nn.Buffer(torch.ones(()))

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        return (vectors - self.centre) / self.spread @ self.weight.T + self.bias

    @torch.no_grad()
    def aim(self, sample: torch.Tensor, names: torch.Tensor, shares: torch.Tensor) -> None:
        """Start as a zero-shot classifier: each genre's weights point at its name."""
        self.centre.copy_(sample.mean(dim=0))
        self.spread.copy_((sample - self.centre).std().clamp(min=1e-6))
        self.weight.copy_(names - names.mean(dim=0))
        self.weight.div_(self(sample).std(dim=0).clamp(min=1e-3)[:, None])
        self.bias.copy_(shares.logit(eps=1e-3))

    def keep(self, outputs: int) -> None:
        self.weight, self.bias = (nn.Parameter(part[:outputs].clone()) for part in (self.weight, self.bias))


def cut(tokens: list[int]) -> list[Passage]:
    """Into equal parts. Of a very long text, only some are kept, evenly spaced."""
    parts = np.array_split(tokens, max(1, math.ceil(len(tokens) / _PASSAGE_TOKENS)))
    return [part.tolist() for part in parts[:: math.ceil(len(parts) / _MOST_PASSAGES)]]


def _batches(passages: list[list[Passage]], random: np.random.Generator) -> Iterator[tuple[list[int], list[Passage]]]:
    """Epoch after epoch, one passage of each text. A batch's passages are of like length, so little is padding."""
    while True:
        drawn = [_thinned(text[random.integers(len(text))], random) for text in passages]
        order, batches = random.permutation(len(drawn)).tolist(), []
        for start in range(0, len(order), _SORTED_TOGETHER):
            rows = sorted(order[start : start + _SORTED_TOGETHER], key=lambda row: len(drawn[row]))
            batches += [rows[first : first + _BATCH] for first in range(0, len(rows), _BATCH)]
        for number in random.permutation(len(batches)):
            yield batches[number], [drawn[row] for row in batches[number]]


def _thinned(passage: Passage, random: np.random.Generator) -> Passage:
    first, *inner, last = passage
    kept = np.sort(random.permutation(len(inner))[: math.ceil(_KEPT_TOKENS * len(inner))])
    return [first, *(inner[position] for position in kept), last]
