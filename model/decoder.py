"""The GRU that turns a vector back into text."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from danvec.model.gru import CharacterGru
from danvec.model.vocabulary import END, Tokens


class Decoder(nn.Module):
    def __init__(self, characters: int, width: int, dimensions: int) -> None:
        super().__init__()
        self.gru = CharacterGru(characters, width, dimensions)
        self.output = nn.Linear(dimensions, characters)

    def loss(self, vectors: Tensor, targets: Tokens) -> Tensor:
        """The negative log-likelihood per token of each target, given its vector."""
        given, following = targets.adjacent()
        expected = torch.as_tensor(following.ids, device=vectors.device)
        return F.cross_entropy(self.output(self.gru(given, vectors, every_state=True)), expected)

    def generate(self, vectors: Tensor, max_tokens: int) -> list[list[int]]:
        """The likeliest character at each step, until the end mark."""
        ids = torch.full((len(vectors), max_tokens + 1), END, device=vectors.device)
        running, state = torch.arange(len(vectors), device=vectors.device), vectors
        for position in range(max_tokens):
            state = self.gru.step(self.gru.gate_inputs(ids[running, position]), state)
            chosen = self.output(state).argmax(dim=1)
            ids[running, position + 1] = chosen
            running, state = running[chosen != END], state[chosen != END]
        return [[token for token in row if token != END] for row in ids.tolist()]
