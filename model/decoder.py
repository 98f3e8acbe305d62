"""The GRU that turns a vector back into text."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from danvec.model.gru import CharacterGru
from danvec.model.vocabulary import END, Tokens


class Decoder(nn.Module):
    def __init__(self, characters: int, width: int, dimensions: int) -> None:
        super().__init__()
        self.gru = CharacterGru(characters, width, dimensions)
        # Ids go by frequency, so most tokens are scored against a thirtieth of the vocabulary.
        cutoffs = sorted({max(1, characters // share) for share in (32, 8, 3)})
        self.output = nn.AdaptiveLogSoftmaxWithLoss(dimensions, characters, cutoffs, div_value=1, head_bias=True)

    def loss(self, vectors: Tensor, targets: Tokens) -> Tensor:
        """The negative log-likelihood per token of each target, given its vector."""
        given, following = targets.adjacent()
        # DistributedDataParallel waits for every weight's gradient, so each tier gets one target that is not counted.
        tiers, states = self.output.cutoffs[:-1], self.gru(given, vectors, every_state=True).float()
        expected = torch.as_tensor(np.append(following.ids, tiers), device=vectors.device)
        with torch.autocast(vectors.device.type, enabled=False):  # the adaptive softmax cannot mix precisions
            return -self.output(F.pad(states, (0, 0, 0, len(tiers))), expected).output[: len(states)].mean()

    def generate(self, vectors: Tensor, max_tokens: int) -> list[list[int]]:
        """The likeliest character at each step, until the end mark."""
        ids = torch.full((len(vectors), max_tokens + 1), END, device=vectors.device)
        running, state = torch.arange(len(vectors), device=vectors.device), vectors
        for position in range(max_tokens):
            state = self.gru.step(self.gru.gate_inputs(ids[running, position]), state)
            chosen = self.output.predict(state)
            ids[running, position + 1] = chosen
            running, state = running[chosen != END], state[chosen != END]
        return [[token for token in row if token != END] for row in ids.tolist()]
