"""A character GRU that does no work on padding, and none twice for a prefix that texts share."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from danvec.model.vocabulary import Tokens

_MIN_FUSED_UNITS, _MIN_FUSED_NODES = 64, 4096


class CharacterGru(nn.Module):
    """The same function as `nn.GRU` over an embedding, several times as fast on short texts."""

    def __init__(self, characters: int, width: int, units: int) -> None:
        super().__init__()
        self.units = units
        self.embedding = nn.Embedding(characters, width)
        self.from_input = nn.Linear(width, 3 * units)
        self.from_state = nn.Linear(units, 3 * units)
        nn.init.normal_(self.embedding.weight, std=0.3)

    def forward(self, tokens: Tokens, initial: Tensor | None = None, every_state: bool = False) -> Tensor:
        """The last state of each text or, with `every_state`, the state after each token."""
        tree = _PrefixTree.of(tokens, shared=initial is None)
        on_device = partial(torch.as_tensor, device=self.embedding.weight.device)

        # The input's share of the gates depends on the character alone, so it is worked out once for each.
        present = np.bincount(tree.ids) > 0
        table = self.gate_inputs(on_device(np.flatnonzero(present)))
        inputs = (np.cumsum(present) - 1)[tree.ids]
        if initial is None and _is_bulk_work(table, len(inputs)):
            from danvec.model.gru_fused import fused_states

            cuts = np.cumsum(tree.widths[:-1], dtype=int)
            levels = zip(np.split(inputs, cuts), np.split(tree.parents, cuts), strict=True)
            states = fused_states(self.from_state, table, levels, len(inputs))
        else:
            states = self._states(table, on_device(inputs), on_device(tree.parents), tree.widths, initial)
        wanted = tree.nodes if every_state else tree.nodes[np.cumsum(tokens.lengths) - 1]
        return states.index_select(0, on_device(wanted))

    def _states(
        self, table: Tensor, inputs: Tensor, parents: Tensor, widths: list[int], initial: Tensor | None
    ) -> Tensor:
        states = [table.new_zeros(1, self.units) if initial is None else initial.to(table.dtype)]
        # One lookup for all levels has one gradient for the table. One for each level stays in the processor's cache.
        if table.requires_grad:
            levels: Iterable[Tensor] = F.embedding(inputs, table).split(widths)
        else:
            levels = (F.embedding(level, table) for level in inputs.split(widths))
        for level, above in zip(levels, parents.split(widths), strict=True):
            states.append(self.step(level, states[-1].index_select(0, above)))
        return torch.cat(states[1:])

    def gate_inputs(self, ids: Tensor) -> Tensor:
        return self.from_input(self.embedding(ids))

    def step(self, inputs: Tensor, state: Tensor) -> Tensor:
        input_gates, input_candidate = inputs.split([2 * self.units, self.units], dim=1)
        state_gates, state_candidate = self.from_state(state).split([2 * self.units, self.units], dim=1)
        reset, keep = (input_gates + state_gates).sigmoid_().chunk(2, dim=1)
        candidate = _tanh(torch.addcmul(input_candidate, reset, state_candidate))
        return torch.lerp(candidate.to(state.dtype), state, keep.to(state.dtype))


@dataclass(frozen=True)
class _PrefixTree:
    """The GRU's steps, level by level. A text shares the nodes of its beginning with the text before it."""

    widths: list[int]  # of each level
    ids: np.ndarray  # each node's token
    parents: np.ndarray  # each node's parent, by its place in the level above
    nodes: np.ndarray  # each token's node

    @classmethod
    def of(cls, tokens: Tokens, shared: bool) -> Self:
        """Unless nodes are `shared`, each text has a root of its own."""
        count = len(tokens)
        cells = tokens.positions * count + tokens.rows
        grid = np.full((tokens.lengths.max(), count), -1, np.int32)
        grid.ravel()[cells] = tokens.ids
        is_new = grid >= 0
        if shared:
            differs = np.zeros(count - 1, bool)
            for level, new in zip(grid, is_new, strict=True):
                differs |= level[1:] != level[:-1]
                new[1:] &= differs
        fresh, widths = np.flatnonzero(is_new), is_new.sum(axis=1)
        places = np.cumsum(is_new, axis=1, dtype=np.int32) - 1
        roots = np.zeros(count, np.int32) if shared else np.arange(count, dtype=np.int32)
        parents = np.concatenate([roots, places.ravel()])[fresh]
        nodes = places.ravel()[cells] + (np.cumsum(widths) - widths)[tokens.positions]
        return cls(widths.tolist(), grid.ravel()[fresh], parents, nodes)


def _is_bulk_work(table: Tensor, nodes: int) -> bool:
    """Compiling the fused steps takes a second, which a narrow GRU would not repay, and they run on one core."""
    is_plain = table.is_cpu and table.dtype == torch.float32 and not table.requires_grad
    is_large = table.shape[1] >= 3 * _MIN_FUSED_UNITS and nodes >= _MIN_FUSED_NODES
    return is_plain and torch.get_num_threads() == 1 and is_large


def _tanh(values: Tensor) -> Tensor:
    """On a CPU, PyTorch's tanh takes three times as long as its sigmoid. bfloat16 is too coarse for the detour."""
    if values.dtype != torch.float32 or not values.is_cpu:
        return values.tanh()
    return values.mul_(2).sigmoid_().mul(2).sub_(1)
