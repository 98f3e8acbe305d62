"""The sum of a learned vector for each character and each pair of characters in a text."""

from collections.abc import Callable
from itertools import accumulate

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
    """Each character has its own row. Pairs share `pair_rows` by hash, so even an unseen one matches itself.

    The rows are outside autograd: their optimiser asks for their `gradient`.
    """

    def __init__(self, characters: int, pair_rows: int, dimensions: int) -> None:
        super().__init__()
        self._characters, self._pair_rows = characters, pair_rows
        self.rows = nn.Embedding.from_pretrained(torch.empty(characters + pair_rows, dimensions))
        self._last_use: tuple[np.ndarray, np.ndarray, Tensor] | None = None

    def randomise(self) -> None:
        """Apart from construction, because it takes seconds that loading a model should not spend."""
        nn.init.normal_(self.rows.weight, std=1.3 / self.rows.embedding_dim**0.5)

    def forward(self, tokens: Tokens) -> Tensor:
        texts, rows = self._features(tokens)
        sums = _grouped_sum(self.rows.weight, texts, rows)[1].float()
        if torch.is_grad_enabled():
            self._last_use = texts, rows, sums.requires_grad_()
        return sums

    def gradient(
        self, gather: Callable[[Tensor], list[Tensor]], part: int = 0, parts: int = 1
    ) -> tuple[Tensor, Tensor]:
        """After a backward pass: the rows that any rank used, and the mean of the ranks' gradients for each.

        It keeps to one `part` of the rows. Ranks exchange a gradient for each text: one for each row would be six
        times the size, and NCCL, which reduces only dense tensors, would send the whole table.
        """
        assert self._last_use is not None
        (texts, rows, sums), self._last_use = self._last_use, None
        assert sums.grad is not None
        outers, keys = gather(sums.grad), gather(torch.as_tensor(_keys(rows, texts), device=sums.device))
        firsts = accumulate(map(len, outers), initial=0)
        every = torch.cat([each + first for each, first in zip(keys, firsts, strict=False)]).cpu().numpy()
        mine = every.compress((every >> _KEY_BITS) % parts == part) if parts > 1 else every
        return _grouped_sum(torch.cat(outers).div_(len(outers)), *_sorted_pairs(mine))

    def _features(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """The text and the row of each distinct feature, by text. The start and the end of a text pair up too."""
        firsts, seconds = tokens.adjacent()
        pairs = firsts.ids << 16 | seconds.ids
        rows = np.concatenate([tokens.ids, self._characters + (_scramble(pairs) % self._pair_rows).astype(np.int64)])
        texts = np.concatenate([tokens.rows, firsts.rows])
        texts, rows = _sorted_pairs(_keys(texts, rows))
        distinct = np.diff(texts, prepend=-1) | np.diff(rows, prepend=-1) != 0
        return texts[distinct], rows[distinct]


def _keys(major: np.ndarray, minor: np.ndarray) -> np.ndarray:
    return major << _KEY_BITS | minor


def _sorted_pairs(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    keys = np.sort(keys)
    return keys >> _KEY_BITS, keys & (1 << _KEY_BITS) - 1


def _grouped_sum(matrix: Tensor, groups: np.ndarray, rows: np.ndarray) -> tuple[Tensor, Tensor]:
    """The distinct `groups`, which come sorted, and the sum of each one's `rows`."""
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    names, members, offsets = (torch.as_tensor(a, device=matrix.device) for a in (groups[starts], rows, starts))
    return names, F.embedding_bag(members, matrix, offsets, mode="sum")
