"""The GRU's steps for bulk encoding on one core, where PyTorch's many passes over the gates are slow."""

from collections.abc import Iterable

import numba
import numpy as np
import torch
from torch import Tensor, nn

_compiled = numba.njit(fastmath={"contract", "nsz", "nnan"}, error_model="numpy")
_ONE, _TWO, _SATURATED = np.float32(1), np.float32(2), np.float32(16)
# The exponential's series, in a sixteenth of its argument.
_SERIES = tuple(np.float32(1 / (factorial * (-16) ** power)) for power, factorial in enumerate((1, 1, 2, 6, 24, 120)))


def fused_states(
    from_state: nn.Linear, table: Tensor, levels: Iterable[tuple[np.ndarray, np.ndarray]], count: int
) -> Tensor:
    """The states of `count` nodes. A level gives its nodes' rows of `table`, and their parents, which ascend."""
    states, above, filled = (
        table.new_empty(count, from_state.in_features),
        table.new_zeros(1, from_state.in_features),
        0,
    )
    for inputs, parents in levels:
        # Siblings share their parent's matrix product.
        is_first = np.diff(parents, prepend=-1) > 0
        before = above.index_select(0, torch.from_numpy(parents[is_first]))
        above = states[filled : (filled := filled + len(inputs))]
        tensors = (table, before @ from_state.weight.T, from_state.bias.detach(), before, above)
        _step(inputs, np.cumsum(is_first) - 1, *(tensor.numpy() for tensor in tensors))
    return states


@_compiled
def _step(
    inputs: np.ndarray,
    parents: np.ndarray,
    table: np.ndarray,
    products: np.ndarray,
    bias: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
) -> None:
    units = before.shape[1]
    gates = np.empty(2 * units, np.float32)
    reset, keep, candidate_bias = gates[:units], gates[units:], bias[2 * units :]
    for node in range(len(inputs)):
        given, product, old, new = table[inputs[node]], products[parents[node]], before[parents[node]], after[node]
        for n in range(2 * units):
            gates[n] = _sigmoid(given[n] + product[n] + bias[n])
        given, product = given[2 * units :], product[2 * units :]
        for n in range(units):
            candidate = _TWO * _sigmoid(_TWO * (given[n] + reset[n] * (product[n] + candidate_bias[n]))) - _ONE
            new[n] = candidate + keep[n] * (old[n] - candidate)


@_compiled
def _sigmoid(value: np.float32) -> np.float32:
    """Right to 1e-6. Unlike the C library's exponential, it runs on whole registers."""
    value, total = min(max(value, -_SATURATED), _SATURATED), _SERIES[5]
    for power in range(4, -1, -1):
        total = total * value + _SERIES[power]
    for _ in range(4):
        total *= total
    return _ONE / (_ONE + total)
