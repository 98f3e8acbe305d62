"""A trained model with all that its vectors depend on: text rules, vocabulary and weights."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch.nn import functional as F

from danvec.conf.errors import DanvecError
from danvec.conf.settings import ModelSettings
from danvec.model import text as rules
from danvec.model.network import Network
from danvec.model.vocabulary import Tokens, Vocabulary

# Large enough to share out the cost of each call.
_BATCH = 8192


class OtherTextRules(DanvecError):
    """A stored model's vectors cannot be made by this version."""


@dataclass(frozen=True)
class GruEncoder:
    network: Network
    vocabulary: Vocabulary
    fold_repeats: bool

    def normalise(self, text: str) -> str:
        return rules.normalise(text, self.fold_repeats)

    @torch.inference_mode()
    def encode(self, texts: Sequence[str], dtype: type[np.floating] = np.float32) -> np.ndarray:
        """One unit vector for each normalised text."""
        vectors = np.empty((len(texts), self.network.settings.dimensions), dtype)
        # Sorted, each text shares its beginning with the one before it.
        order, filled = sorted(range(len(texts)), key=texts.__getitem__), torch.from_numpy(vectors)
        for start, tokens in self._batches([texts[place] for place in order]):
            places = torch.from_numpy(np.array(order[start : start + len(tokens)]))
            filled.index_copy_(0, places, F.normalize(self.network(tokens)).to("cpu", filled.dtype))
        return vectors

    @torch.no_grad()
    def reconstruct_each(self, lists: Sequence[Sequence[str]]) -> list[list[str]]:
        """Replace each text by what the decoder makes of its vector."""
        if self.network.decoder is None:
            raise DanvecError("This model has no decoder. Train one with train.decoded_share above 0.")
        texts = sorted({text for texts in lists for text in texts})
        spelt = [
            self.vocabulary.spell(ids)
            for _, tokens in self._batches(texts)
            for ids in self.network.decoder.generate(self.network(tokens), self.vocabulary.max_tokens)
        ]
        decoded = dict(zip(texts, spelt, strict=True))
        return [[decoded[text] for text in texts] for texts in lists]

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # The table is nearly all of the file, and half precision changes no ranking.
        weights = {name: w.half() if name.startswith("ngrams.") else w for name, w in self.network.state_dict().items()}
        save_file(weights, folder / "weights.safetensors")
        description = {
            "normalisation": {"version": rules.RULES_VERSION, "fold_repeats": self.fold_repeats},
            "network": self.network.settings.model_dump(),
            "decoder": self.network.decoder is not None,
            "vocabulary": asdict(self.vocabulary),
        }
        (folder / "model.json").write_text(json.dumps(description))

    @classmethod
    def load(cls, folder: Path, device: str = "cpu") -> Self:
        """The weights are mapped, not read, so loading is quick and workers on one machine share the memory."""
        description = json.loads((folder / "model.json").read_bytes())
        if description["normalisation"]["version"] != rules.RULES_VERSION:
            raise OtherTextRules(f"The model in {folder} follows the text rules of another version of danvec.")
        vocabulary = Vocabulary(**description["vocabulary"])
        network = Network(ModelSettings(**description["network"]), len(vocabulary), description["decoder"])
        network.load_state_dict(load_file(folder / "weights.safetensors", device), assign=True)
        return cls(network, vocabulary, description["normalisation"]["fold_repeats"])

    def _batches(self, texts: Sequence[str]) -> Iterator[tuple[int, Tokens]]:
        for start in range(0, len(texts), _BATCH):
            yield start, self.vocabulary.tokenise(texts[start : start + _BATCH])
