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

SHARPNESS = 11.0  # the inverse temperature of the contrastive loss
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
        one, other = one_pair_each(windows.sizes, random)
        if settings.similarity == "contrastive":
            tokens, neighbours = windows.tokens, np.repeat(other, windows.sizes)
            vectors = self.network(tokens)
            loss = contrastive_loss(F.normalize(vectors.float()), windows, settings.chance_share)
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


def contrastive_loss(units: Tensor, windows: Windows, chance_share: float) -> Tensor:
    """Pull together every pair in a window, and push away other windows' comments."""
    first, second = windows.close_pairs()
    # One sender's run of comments shows a habit, not a shared meaning.
    weights = (windows.senders[first] != windows.senders[second]) | (windows.senders[first] == 0)
    # Without this a crowd would count by the square of its size.
    company = 1 + np.bincount(first, weights, len(units)) + np.bincount(second, weights, len(units))
    weights = weights / np.sqrt(company[first] * company[second])

    starts = np.cumsum(windows.sizes) - windows.sizes
    blocks = max(1, round(len(units) / _BLOCK))
    cuts = np.append(starts[np.arange(blocks) * len(starts) // blocks], len(units))
    total = units.new_zeros((), dtype=torch.float32)
    for block, start, (low, high) in zip(
        units.split(np.diff(cuts).tolist()), cuts, pairwise(np.searchsorted(first, cuts)), strict=False
    ):
        pairs = (first[low:high] - start, second[low:high] - start, weights[low:high].astype(np.float32))
        tensors = (torch.as_tensor(array, device=units.device) for array in pairs)
        total = total + _BlockLoss.apply(block, *tensors, chance_share)
    return total / max(2 * weights.sum(), 1e-9)


class _BlockLoss(torch.autograd.Function):
    """The sum, over pairs in both directions, of −weight × log(chance + (1 − chance) × lift) / (1 − chance).

    A pair's lift is the exponential of its score, over the mean of that for strangers. Many neighbours have nothing
    to do with each other; `chance` lets the model give up on those, where the usual loss would make it learn them.
    Scores are symmetric and bounded, so the gradient needs one matrix product and no softmax pass.
    """

    @staticmethod
    def forward(ctx: Any, units: Tensor, first: Tensor, second: Tensor, weights: Tensor, chance: float) -> Tensor:
        with torch.autocast(units.device.type, enabled=False):
            slopes = ((SHARPNESS * units) @ units.T).exp_().fill_diagonal_(0)
            paired, sides = slopes[first, second], torch.stack([first, second])
            slopes[first, second] = slopes[second, first] = 0
            strangers = 1 + slopes.sum(dim=1)
            lift = paired * len(units) / strangers[sides]
            likelihood = chance + (1 - chance) * lift
            pull = weights * lift / likelihood
            push = units.new_zeros(len(units)).index_add_(0, sides.ravel(), pull.ravel()) / strangers
            slopes *= push[:, None] + push
            slopes[first, second] = slopes[second, first] = -pull.sum(dim=0)
            ctx.save_for_backward(slopes @ units)
            return -(weights * likelihood.log()).sum() / (1 - chance)

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor, None, None, None, None]:
        return ctx.saved_tensors[0] * (SHARPNESS * outer[0]), None, None, None, None


def one_pair_each(sizes: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Two different comments of each window."""
    starts, one = np.cumsum(sizes) - sizes, random.integers(sizes)
    return starts + one, starts + (one + random.integers(1, sizes)) % sizes
