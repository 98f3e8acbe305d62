"""Adam for the GRU, and an optimiser for the n-gram table that keeps one number per row."""

from typing import Any

import torch
from torch import Tensor
from torch.optim import Adam, Optimizer

from danvec.conf.settings import TrainSettings
from danvec.model.losses import SHARPNESS
from danvec.model.network import Network


class RowAdagrad(Optimizer):
    """Adagrad by row. It starts as plain SGD, so an n-gram seen once takes a small step and not a full one."""

    def __init__(self, table: Tensor, lr: float, gradient_unit: float) -> None:
        super().__init__([table], {"lr": lr})
        start = 0.125 / table.shape[1] * gradient_unit**2
        self.state[table] = {"squares": table.new_full((len(table),), start)}

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        (table,) = group["params"]
        state, gradient = self.state[table], table.grad.to_sparse(1).coalesce()
        rows, values = gradient.indices()[0], gradient.values()
        state["squares"][rows] += values.norm(dim=1).square() / table.shape[1]
        table.index_add_(0, rows, values.mul_(-group["lr"] * state["squares"][rows].rsqrt()[:, None]))


def make_optimisers(network: Network, settings: TrainSettings, step_comments: int) -> list[Optimizer]:
    optimisers: list[Optimizer] = []
    if dense := [weight for name, weight in network.named_parameters() if not name.startswith("ngrams.")]:
        optimisers.append(Adam(dense, settings.learning_rate, fused=True))
    if network.ngrams:
        table = network.ngrams.rows.weight
        lr = settings.ngram_learning_rate * (256 / table.shape[1]) ** 0.5
        # The loss is a mean, so one comment's gradient shrinks as the batch grows.
        unit = SHARPNESS / step_comments
        optimisers.append(RowAdagrad(table, lr, unit))
    for optimiser in optimisers:
        optimiser.param_groups[0]["peak_lr"] = optimiser.param_groups[0]["lr"]
    return optimisers


def anneal(optimisers: list[Optimizer], done: float) -> None:
    """Full rates for the first half of training, then a straight line to zero."""
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = optimiser.param_groups[0]["peak_lr"] * min(1, 2 * (1 - done))
