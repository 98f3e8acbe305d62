"""The encoder: a character GRU on top of a table of character n-grams, with a decoder where training needs one."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from danvec.conf.settings import ModelSettings
from danvec.model.decoder import Decoder
from danvec.model.gru import CharacterGru
from danvec.model.ngram_table import NgramTable, scramble
from danvec.model.vocabulary import Tokens


class Network(nn.Module):
    def __init__(self, settings: ModelSettings, characters: int, with_decoder: bool) -> None:
        super().__init__()
        self.settings = settings
        dimensions, units, width = settings.dimensions, settings.gru_units, settings.character_width
        self.ngrams = NgramTable(characters, settings.ngram_rows, dimensions) if settings.ngram_rows else None
        self.gru = CharacterGru(characters, width, units) if units else None
        # The paper's vector is the GRU's last state itself.
        self.projection = nn.Linear(units, dimensions) if units and (self.ngrams or units != dimensions) else None
        self.decoder = Decoder(characters, width, dimensions) if with_decoder else None

    def forward(self, tokens: Tokens) -> Tensor:
        """One vector per text. Its length says how much the text tells."""
        parts = [self.ngrams(tokens)] if self.ngrams else []
        if self.gru:
            state = self.gru(tokens)
            parts.append(self.projection(state) if self.projection else state)
        return sum(parts[1:], parts[0])

    def to_unit(self, vectors: Tensor, tokens: Tokens) -> Tensor:
        """Unit vectors, in which a text that tells little is far from every other.

        Plain scaling would make 哈哈 as sure of its meaning as a full sentence is. So each text first gains a step of
        fixed length in a direction of its own, which outweighs a short vector and barely turns a long one.
        """
        if self.settings.vagueness:
            own = torch.as_tensor(_own_bits(tokens, vectors.shape[1]), device=vectors.device)
            step = self.settings.vagueness / vectors.shape[1] ** 0.5
            vectors = vectors.float().add(own, alpha=2 * step) - step
        return F.normalize(vectors.float())


def _own_bits(tokens: Tokens, count: int) -> np.ndarray:
    """Random bits for each text, fixed by its tokens."""
    hashes = np.add.reduceat(scramble(tokens.positions << 16 | tokens.ids), np.cumsum(tokens.lengths) - tokens.lengths)
    words = scramble(hashes[:, None] + np.arange(-(-count // 64), dtype=np.uint64))
    return np.unpackbits(words.view(np.uint8), axis=1, count=count)
