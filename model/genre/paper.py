"""ECnet, TFAnet and MSD, from Vishwakarma et al., arXiv 2109.06488."""

import copy
import json
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.torch import load_model, save_model
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from danvec.conf.genre import GenreSettings
from danvec.model.genre.films import Film, Labelled, joined
from danvec.model.genre.ngrams import TfIdf, words

_TOKENS, _VOCABULARY, _NGRAMS = 330, 10_000, 20_000
_BATCH, _EPOCHS, _PATIENCE = 32, 50, 3


class EcFeatures(nn.Module):
    """Embedding 64 → Conv1D 64 → max-pool 2 → flatten → dense 32."""

    def __init__(self, vocabulary: list[str]) -> None:
        super().__init__()
        self.ids = {word: number for number, word in enumerate(vocabulary, 1)}
        self.embedding = nn.Embedding(len(vocabulary) + 1, 64)
        nn.init.uniform_(self.embedding.weight, -0.05, 0.05)  # torch's unit normal would drown what is learnt
        convolution = nn.Conv1d(64, 64, kernel_size=3, padding="same"), nn.ReLU(), nn.MaxPool1d(2)
        self.layers = nn.Sequential(*convolution, nn.Flatten(), nn.Linear(64 * (_TOKENS // 2), 32), nn.ReLU())

    def forward(self, texts: Sequence[str]) -> torch.Tensor:
        ids = np.zeros((len(texts), _TOKENS), np.int64)
        for row, text in zip(ids, texts, strict=True):
            known = [self.ids[word] for word in words(text) if word in self.ids][:_TOKENS]
            row[: len(known)] = known
        return self.layers(self.embedding(torch.from_numpy(ids).to(self.embedding.weight.device)).transpose(1, 2))


class TfaFeatures(nn.Module):
    """TF-IDF of 1- to 3-grams → dense 64 → dropout 0.4 → dense 32 → dropout 0.2."""

    def __init__(self, tfidf: TfIdf) -> None:
        super().__init__()
        self.tfidf = tfidf
        self.first = nn.Linear(tfidf.width, 64)
        self.layers = nn.Sequential(nn.ReLU(), nn.Dropout(0.4), nn.Linear(64, 32), nn.ReLU(), nn.Dropout(0.2))

    def forward(self, texts: Sequence[str]) -> torch.Tensor:
        vectors = torch.from_numpy(self.tfidf.encode(texts).toarray())
        return self.layers(self.first(vectors.to(self.first.weight.device)))


class PaperNetwork(nn.Module):
    """A film's streams are joined before features are taken. ECnet and TFAnet take one kind each, and MSD both."""

    def __init__(self, genres: int, vocabulary: list[str] | None, tfidf: dict | None) -> None:
        super().__init__()
        self.shape = {"genres": genres, "vocabulary": vocabulary, "tfidf": tfidf}
        self.features = nn.ModuleList()
        if vocabulary is not None:
            self.features.append(EcFeatures(vocabulary))
        if tfidf is not None:
            self.features.append(TfaFeatures(TfIdf(**tfidf)))
        self.output = nn.Linear(32 * len(self.features), genres)

    def forward(self, films: Sequence[Film]) -> torch.Tensor:
        texts = [joined(film) for film in films]
        return self.output(torch.cat([features(texts) for features in self.features], dim=1))

    @classmethod
    def fit(cls, train: Labelled, valid: Labelled, settings: GenreSettings, device: str) -> Self:
        texts = [joined(film) for film in train.films]
        vocabulary = _commonest_words(texts) if settings.method != "tfanet" else None
        tfidf = TfIdf.fit(texts, longest=3, most=_NGRAMS).state if settings.method != "ecnet" else None
        network = cls(len(settings.labels), vocabulary, tfidf).to(device)
        network._descend(train, valid, settings, device)
        return network

    def _descend(self, train: Labelled, valid: Labelled, settings: GenreSettings, device: str) -> None:
        """Ends with the weights of the epoch that did best on the validation films."""
        truth, valid_truth = (torch.tensor(part.truth(settings.labels)).float() for part in (train, valid))
        optimiser = torch.optim.Adam(self.parameters(), fused=True)
        losses: list[float] = []
        for epoch in range(math.ceil(settings.epochs or _EPOCHS)):
            self.train()
            for rows in torch.randperm(len(train)).split(_BATCH):
                optimiser.zero_grad()
                logits = self(train.take(rows.tolist()).films)
                binary_cross_entropy_with_logits(logits, truth[rows].to(device)).backward()
                optimiser.step()
            losses.append(binary_cross_entropy_with_logits(torch.tensor(self.logits(valid.films)), valid_truth).item())
            since_best = epoch - np.argmin(losses)
            if since_best == 0:
                best = copy.deepcopy(self.state_dict())
            elif since_best == _PATIENCE:
                break
        self.load_state_dict(best)

    @torch.inference_mode()
    def logits(self, films: Sequence[Film]) -> np.ndarray:
        self.eval()
        return torch.cat([self(films[start : start + _BATCH]) for start in range(0, len(films), _BATCH)]).cpu().numpy()

    def save(self, folder: Path) -> None:
        (folder / "network.json").write_text(json.dumps(self.shape))
        save_model(self, str(folder / "network.safetensors"))

    @classmethod
    def load(cls, folder: Path, device: str) -> Self:
        network = cls(**json.loads((folder / "network.json").read_text()))
        load_model(network, folder / "network.safetensors")
        return network.to(device)


def _commonest_words(texts: Sequence[str]) -> list[str]:
    return [word for word, _ in Counter(word for text in texts for word in words(text)).most_common(_VOCABULARY)]
