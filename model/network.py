"""The encoder: a character GRU on top of a table of character n-grams, with a decoder where training needs one."""

from torch import Tensor, nn

from danvec.conf.settings import ModelSettings
from danvec.model.decoder import Decoder
from danvec.model.gru import CharacterGru
from danvec.model.ngram_table import NgramTable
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
        """One vector per text, not yet of unit length."""
        parts = [self.ngrams(tokens)] if self.ngrams else []
        if self.gru:
            state = self.gru(tokens)
            parts.append(self.projection(state) if self.projection else state)
        return sum(parts[1:], parts[0])
