"""Adam for the GRU, and an optimiser for the n-gram table that keeps one number per row."""

from typing import Any

import torch
from torch.optim import Adam, Optimizer

from danvec.conf.settings import TrainSettings
from danvec.model.losses import SHARPNESS
from danvec.model.network import Network
from danvec.model.ngram_table import NgramTable
from danvec.model.ranks import Ranks


class RowAdagrad(Optimizer):
    """Adagrad by row. It starts as plain SGD, so an n-gram seen once takes a small step and not a full one."""

    def __init__(self, table: NgramTable, lr: float, gradient_unit: float, ranks: Ranks) -> None:
        weight = table.rows.weight
        super().__init__([weight], {"lr": lr})
        self._table, self._ranks, self._is_shared = table, ranks, False
        self.state[weight] = {"squares": weight.new_full((len(weight),), 0.125 / weight.shape[1] * gradient_unit**2)}

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Ranks that share memory each update a part of one table, so they must meet before they read it again."""
        weight, lr = self._table.rows.weight, self.param_groups[0]["lr"]
        squares, ranks = self.state[weight]["squares"], self._ranks
        if not self._is_shared:  # not sooner, since loading a checkpoint replaces the state
            ranks.share(weight)
            ranks.share(squares)
            self._is_shared = True
        rows, values = self._table.gradient(ranks.gather, ranks.rank % ranks.sharing, ranks.sharing)
        squares[rows] += values.norm(dim=1).square() / weight.shape[1]
        weight.index_add_(0, rows, values.mul_(-lr * squares[rows].rsqrt()[:, None]))


def make_optimisers(network: Network, settings: TrainSettings, step_comments: int, ranks: Ranks) -> list[Optimizer]:
    optimisers: list[Optimizer] = []
    if dense := [weight for weight in network.parameters() if weight.requires_grad]:
        optimisers.append(Adam(dense, settings.learning_rate, fused=True))
    if network.ngrams:
        lr = settings.ngram_learning_rate * (256 / network.settings.dimensions) ** 0.5
        # The loss is a mean, so one comment's gradient shrinks as the batch grows.
        optimisers.append(RowAdagrad(network.ngrams, lr, SHARPNESS / step_comments, ranks))
    for optimiser in optimisers:
        optimiser.param_groups[0]["peak_lr"] = optimiser.param_groups[0]["lr"]
    return optimisers


def anneal(optimisers: list[Optimizer], done: float) -> None:
    """Full rates for the first half of training, then a straight line to zero."""
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = optimiser.param_groups[0]["peak_lr"] * min(1, 2 * (1 - done))
