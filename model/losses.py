"""What training asks of the network, for the default model, the paper's and its baselines."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from danvec.conf.settings import TrainSettings
from danvec.model.network import Network
from danvec.model.windows import Windows

SHARPNESS = 8.0  # the inverse temperature of the contrastive loss
# Comments compete within blocks of about this size. A block's scores fit in the processor's cache.
_BLOCK = 1024


class Objective(nn.Module):
    """The loss as a module, so that DistributedDataParallel sees the whole forward pass."""

    def __init__(self, network: Network, settings: TrainSettings) -> None:
        super().__init__()
        self.network = network
        self._settings = settings

    def forward(self, windows: Windows, random: np.random.Generator) -> Tensor:
        settings = self._settings
        one, other = _one_pair_each(windows.sizes, random)
        if settings.similarity == "contrastive":
            tokens, neighbours = windows.tokens, np.repeat(other, windows.sizes)
            vectors = self.network(tokens)
            loss = contrastive_loss(self.network.to_unit(vectors, tokens), windows, settings.half_life_s)
        else:
            tokens = windows.tokens.take(np.concatenate([one, other]))
            neighbours = np.roll(np.arange(len(tokens)), len(one))
            vectors = self.network(tokens)
            distance = 1 - F.cosine_similarity(*vectors.chunk(2)).mean()
            loss = distance * (settings.similarity == "cosine")
        if self.network.decoder is not None:
            chosen = random.permutation(len(tokens))[: max(1, round(settings.decoded_share * len(tokens)))]
            targets = tokens.take(neighbours[chosen] if settings.decode_neighbour else chosen)
            loss = loss + settings.decoder_weight * self.network.decoder.loss(vectors[chosen], targets)
        return loss


def contrastive_loss(units: Tensor, windows: Windows, half_life_s: float) -> Tensor:
    """Pull together every pair in a window, the more the closer in time, and push away other windows' comments."""
    first, second = windows.close_pairs()
    weights = 0.5 ** ((windows.offsets[second] - windows.offsets[first]) / half_life_s)
    # One sender's run of comments shows a habit, not a shared meaning.
    weights *= (windows.senders[first] != windows.senders[second]) | (windows.senders[first] == 0)
    # Without this a crowd would count by the square of its size.
    company = 1 + np.bincount(first, weights, len(units)) + np.bincount(second, weights, len(units))
    weights = weights / np.sqrt(company[first] * company[second])

    starts = np.cumsum(windows.sizes) - windows.sizes
    blocks = max(1, round(len(units) / _BLOCK))
    cuts = np.append(starts[np.arange(blocks) * len(starts) // blocks], len(units))
    total = units.new_zeros((), dtype=torch.float32)
    for block, start, (low, high) in zip(
        units.float().split(np.diff(cuts).tolist()), cuts, pairwise(np.searchsorted(first, cuts)), strict=False
    ):
        pairs = (first[low:high] - start, second[low:high] - start, weights[low:high].astype(np.float32))
        total = total + _BlockLoss.apply(block, *(torch.as_tensor(array, device=units.device) for array in pairs))
    return total / max(2 * weights.sum(), 1e-9)


class _BlockLoss(torch.autograd.Function):
    """The sum, over pairs in both directions, of weight × (log Σ exp(score of a stranger) − score of the pair).

    Scores are symmetric and bounded, so the gradient needs one matrix product and no softmax pass.
    """

    @staticmethod
    def forward(ctx: Any, units: Tensor, first: Tensor, second: Tensor, weights: Tensor) -> Tensor:
        with torch.autocast(units.device.type, enabled=False):
            scores = (SHARPNESS * units) @ units.T
            attraction = 2 * weights @ scores[first, second]
            slopes = scores.exp_().fill_diagonal_(0)
            slopes[first, second] = slopes[second, first] = 0
            strangers = 1 + slopes.sum(dim=1)
            pull = units.new_zeros(len(units)).index_add_(0, first, weights).index_add_(0, second, weights)
            share = pull / strangers
            slopes *= share[:, None] + share
            slopes[first, second] = slopes[second, first] = -2 * weights
            ctx.save_for_backward(slopes @ units)
            return pull @ strangers.log() - attraction

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor, None, None, None]:
        return ctx.saved_tensors[0] * (SHARPNESS * outer[0]), None, None, None


def _one_pair_each(sizes: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Two different comments of each window."""
    starts, one = np.cumsum(sizes) - sizes, random.integers(sizes)
    return starts + one, starts + (one + random.integers(1, sizes)) % sizes
