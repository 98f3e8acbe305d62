"""The paper's model as it is usually written: `nn.GRU`, which is cuDNN's on a GPU, on padded texts."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from danvec.conf.settings import ModelSettings
from danvec.model.losses import one_pair_each
from danvec.model.vocabulary import Tokens
from danvec.model.windows import Windows

MAX_TOKENS = 20  # and an end mark


class Padded(nn.Module):
    def __init__(self, settings: ModelSettings, characters: int) -> None:
        super().__init__()
        width, units = settings.character_width, settings.gru_units
        self.embedding = nn.Embedding(characters, width)
        self.encoder, self.decoder = (nn.GRU(width, units, batch_first=True) for _ in range(2))
        self.output = nn.Linear(units, characters)

    def encode(self, tokens: Tokens) -> tuple[Tensor, Tensor]:
        ids = np.zeros((len(tokens), MAX_TOKENS + 1), np.int64)
        ids[tokens.rows, tokens.positions] = tokens.ids
        padded = torch.as_tensor(ids, device=self.output.weight.device)
        return self.encoder(self.embedding(padded))[0][np.arange(len(ids)), tokens.lengths - 1], padded

    def forward(self, windows: Windows, random: np.random.Generator) -> Tensor:
        vectors, padded = self.encode(windows.tokens.take(np.concatenate(one_pair_each(windows.sizes, random))))
        states, _ = self.decoder(self.embedding(padded.roll(1, 1)), vectors[None].contiguous())
        likelihood = F.cross_entropy(self.output(states).flatten(0, 1), padded.ravel())
        return likelihood + 1 - F.cosine_similarity(*vectors.chunk(2)).mean()
