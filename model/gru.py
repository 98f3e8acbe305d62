"""A character GRU that does no work on padding."""

import warnings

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

        if initial is None:
            state = self.embedding.weight.new_zeros(len(tokens), self.units)
        else:
            state = initial[longest_first].float()
        run = self._fused if device.type == "cuda" else self._stepwise
        order = torch.as_tensor(places if every_state else seats, device=device)
        return run(ids, active, state, every_state).index_select(0, order)

    def _stepwise(self, ids: np.ndarray, active: np.ndarray, state: Tensor, every_state: bool) -> Tensor:
        # The input's share of the gates depends on the character alone, so it is worked out once for each.
        present = np.bincount(ids) > 0
        table = self.gate_inputs(torch.as_tensor(np.flatnonzero(present), device=state.device))
        inputs = F.embedding(torch.as_tensor((np.cumsum(present) - 1)[ids], device=state.device), table)
        states, finished = [], []
        for step_inputs in inputs.split(active.tolist()):
            state, done = state.split([len(step_inputs), len(state) - len(step_inputs)])
            state = self.step(step_inputs, state)
            states.append(state)
            finished.append(done)
        return torch.cat(states if every_state else [state, *reversed(finished)])

    def _fused(self, ids: np.ndarray, active: np.ndarray, state: Tensor, every_state: bool) -> Tensor:
        """On a GPU, launching each step's kernels takes longer than running them. cuDNN takes all steps in one call."""
        weights = [self.from_input.weight, self.from_state.weight, self.from_input.bias, self.from_state.bias]
        inputs = self.embedding(torch.as_tensor(ids, device=state.device))
        # Autocast would choose float16 here, whose small gradients vanish. The warning is of a small copy.
        with torch.autocast(state.device.type, enabled=False), warnings.catch_warnings(action="ignore"):
            states, last = torch.gru(
                inputs, torch.as_tensor(active), state[None], weights, True, 1, 0.0, torch.is_grad_enabled(), False
            )
        return states if every_state else last[0]

    def gate_inputs(self, ids: Tensor) -> Tensor:
        return self.from_input(self.embedding(ids))

    def step(self, inputs: Tensor, state: Tensor) -> Tensor:
        input_gates, input_candidate = inputs.split([2 * self.units, self.units], dim=1)
        state_gates, state_candidate = self.from_state(state).split([2 * self.units, self.units], dim=1)
        reset, keep = (input_gates + state_gates).sigmoid().chunk(2, dim=1)
        candidate = torch.addcmul(input_candidate, reset, state_candidate).tanh()
        return torch.lerp(candidate.to(state.dtype), state, keep.to(state.dtype))
