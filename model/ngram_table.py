"""The sum of a learned vector for each character and each pair of characters in a text."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from danvec.model.vocabulary import Tokens

_KEY_BITS = 32


def _scramble(keys: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser. Stored models depend on it."""
    keys = keys.astype(np.uint64)
    keys = (keys ^ keys >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> 27) * np.uint64(0x94D049BB133111EB)
    return keys ^ keys >> 31


class NgramTable(nn.Module):
    """Each character has its own row. Pairs share `pair_rows` by hash, so even an unseen one matches itself."""

    def __init__(self, characters: int, pair_rows: int, dimensions: int) -> None:
        super().__init__()
        self._characters, self._pair_rows = characters, pair_rows
        # DistributedDataParallel expects a sparse gradient only from an embedding module that says so.
        unset = torch.empty(characters + pair_rows, dimensions)
        self.rows = nn.EmbeddingBag.from_pretrained(unset, freeze=False, sparse=True)

    def randomise(self) -> None:
        """Apart from construction, because it takes seconds that loading a model should not spend."""
        nn.init.normal_(self.rows.weight, std=1.3 / self.rows.embedding_dim**0.5)

    def forward(self, tokens: Tokens) -> Tensor:
        return _SumRows.apply(self.rows.weight, *self._features(tokens), self.rows.sparse).float()

    def _features(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """The text and the row of each distinct feature, by text. The start and the end of a text pair up too."""
        firsts, seconds = tokens.adjacent()
        pairs = firsts.ids << 16 | seconds.ids
        rows = np.concatenate([tokens.ids, self._characters + (_scramble(pairs) % self._pair_rows).astype(np.int64)])
        texts = np.concatenate([tokens.rows, firsts.rows])
        texts, rows = _sorted_together(texts, rows)
        distinct = np.diff(texts, prepend=-1) | np.diff(rows, prepend=-1) != 0
        return texts[distinct], rows[distinct]


class _SumRows(torch.autograd.Function):
    """`embedding_bag`, with a gradient of one row per feature. PyTorch's has one per use, and sorts them later."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, texts: np.ndarray, rows: np.ndarray, sparse: bool) -> Tensor:
        ctx.features, ctx.shape, ctx.sparse = (texts, rows), table.shape, sparse
        return _grouped_sum(table.detach(), texts, rows)[1]

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor, None, None, None]:
        texts, rows = ctx.features
        touched, sums = _grouped_sum(outer[0].contiguous(), *_sorted_together(rows, texts))
        gradient = torch.sparse_coo_tensor(touched[None], sums, ctx.shape, is_coalesced=True, check_invariants=False)
        return gradient if ctx.sparse else gradient.to_dense(), None, None, None


def _sorted_together(major: np.ndarray, minor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    keys = np.sort(major << _KEY_BITS | minor)
    return keys >> _KEY_BITS, keys & (1 << _KEY_BITS) - 1


def _grouped_sum(matrix: Tensor, groups: np.ndarray, rows: np.ndarray) -> tuple[Tensor, Tensor]:
    """The distinct `groups`, which come sorted, and the sum of each one's `rows`."""
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    names, members, offsets = (torch.as_tensor(a, device=matrix.device) for a in (groups[starts], rows, starts))
    return names, F.embedding_bag(members, matrix, offsets, mode="sum")
