"""A character GRU that does no work on padding."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from danvec.model.vocabulary import Tokens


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
        device = self.embedding.weight.device
        # With the longest texts first, each step works on a prefix of the batch.
        longest_first = np.argsort(-tokens.lengths, kind="stable")
        seats = np.argsort(longest_first)
        active = np.bincount(tokens.positions)
        places = (np.cumsum(active) - active)[tokens.positions] + seats[tokens.rows]
        ids = np.empty_like(tokens.ids)
        ids[places] = tokens.ids

        # The input's share of the gates depends on the character alone, so it is worked out once for each.
        present = np.bincount(ids) > 0
        table = self.gate_inputs(torch.as_tensor(np.flatnonzero(present), device=device))
        inputs = F.embedding(torch.as_tensor((np.cumsum(present) - 1)[ids], device=device), table)

        state = table.new_zeros(len(tokens), self.units) if initial is None else initial[longest_first].to(table.dtype)
        states, finished = [], []
        for step_inputs in inputs.split(active.tolist()):
            state, done = state.split([len(step_inputs), len(state) - len(step_inputs)])
            state = self.step(step_inputs, state)
            states.append(state)
            finished.append(done)
        joined, order = (states, places) if every_state else ([state, *reversed(finished)], seats)
        return torch.cat(joined).index_select(0, torch.as_tensor(order, device=device))

    def gate_inputs(self, ids: Tensor) -> Tensor:
        return self.from_input(self.embedding(ids))

    def step(self, inputs: Tensor, state: Tensor) -> Tensor:
        input_gates, input_candidate = inputs.split([2 * self.units, self.units], dim=1)
        state_gates, state_candidate = self.from_state(state).split([2 * self.units, self.units], dim=1)
        reset, keep = (input_gates + state_gates).sigmoid().chunk(2, dim=1)
        candidate = torch.addcmul(input_candidate, reset, state_candidate).tanh()
        return torch.lerp(candidate.to(state.dtype), state, keep.to(state.dtype))
