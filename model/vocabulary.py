"""Characters to token ids and back."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

END = 0
# A character that training never saw still matches itself, through a bucket chosen by its code point.
_UNKNOWN_BUCKETS = 512
_MAX_CHARACTERS = 30_000  # ids are stored in 16 bits
_MIN_COUNT = 2
_HAN = [chr(point) for point in range(0x3400, 0xA000)]


@dataclass(frozen=True)
class Tokens:
    """Many texts end to end, with no padding."""

    ids: np.ndarray
    lengths: np.ndarray

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def rows(self) -> np.ndarray:
        """For each token, the text that it belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def positions(self) -> np.ndarray:
        """For each token, its place in its text."""
        return spans(np.zeros_like(self.lengths), self.lengths)

    def adjacent(self) -> tuple["Tokens", "Tokens"]:
        """The first and the second of every two tokens in a row, with `END` standing before and after each text."""
        ends, lengths = np.cumsum(self.lengths), self.lengths + 1
        firsts, seconds = np.insert(self.ids, ends - self.lengths, END), np.insert(self.ids, ends, END)
        return Tokens(firsts, lengths), Tokens(seconds, lengths)

    def take(self, texts: np.ndarray) -> "Tokens":
        starts = np.cumsum(self.lengths) - self.lengths
        return Tokens(self.ids[spans(starts[texts], self.lengths[texts])], self.lengths[texts])


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`range(start, start + length)` for each pair, end to end."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def character_counts(text: str) -> Counter[str]:
    counts = np.bincount(code_points(text))
    return Counter(dict(zip(map(chr, np.flatnonzero(counts)), counts[counts > 0].tolist(), strict=True)))


@dataclass(frozen=True)
class Vocabulary:
    """Frozen with the model, so that no library upgrade can change a vector."""

    characters: str  # most frequent first; the first has id 1
    traditional: str  # each of these is read as the character at the same place in `simplified`
    simplified: str
    max_tokens: int
    pinyin: str = ""  # the commonest reading of each of `characters`, comma-separated; empty for one that has none

    @classmethod
    def from_counts(cls, counts: Mapping[str, int], max_tokens: int, fold_script: bool) -> Self:
        import opencc
        import pypinyin

        converted = opencc.OpenCC("t2s").convert("\n".join(_HAN)).split("\n") if fold_script else _HAN
        folds = {old: new for old, new in zip(_HAN, converted, strict=True) if old != new and len(new) == 1}
        totals: dict[str, int] = {}
        for character, count in counts.items():
            folded = folds.get(character, character)
            totals[folded] = totals.get(folded, 0) + count
        known = sorted((c for c in totals if totals[c] >= _MIN_COUNT), key=lambda c: (-totals[c], c))
        characters = "".join(known[:_MAX_CHARACTERS])
        pinyin = ",".join("".join(pypinyin.lazy_pinyin(character, errors="ignore")) for character in characters)
        return cls(characters, "".join(folds), "".join(folds.values()), max_tokens, pinyin)

    def __len__(self) -> int:
        return 1 + len(self.characters) + _UNKNOWN_BUCKETS

    def tokenise(self, texts: Sequence[str]) -> Tokens:
        """Keeps the first `max_tokens` characters. An empty text becomes one space, so that every text has a token."""
        kept = [text[: self.max_tokens] or " " for text in texts]
        lengths = np.fromiter(map(len, kept), np.int64, len(kept))
        return Tokens(self._ids[code_points("".join(kept))].astype(np.int64), lengths)

    def spell(self, ids: Sequence[int]) -> str:
        return "".join(self.characters[token - 1] if token <= len(self.characters) else "\ufffd" for token in ids)

    def fold(self, text: str) -> str:
        """The text as the model reads it: in one script."""
        return text.translate(self._folds)

    def unknown_share(self, counts: Mapping[str, int]) -> float:
        """The share of these characters that training did not see."""
        known = set(self.characters)
        return sum(n for c, n in counts.items() if self.fold(c) not in known) / max(1, sum(counts.values()))

    def readings(self) -> dict[str, str]:
        """The pinyin of each Chinese character, in either script."""
        known = {c: reading for c, reading in zip(self.characters, self.pinyin.split(","), strict=False) if reading}
        scripts = zip(self.traditional, self.simplified, strict=True)
        return known | {old: known[new] for old, new in scripts if new in known}

    @cached_property
    def _folds(self) -> dict[int, int]:
        return str.maketrans(self.traditional, self.simplified)

    @cached_property
    def _ids(self) -> np.ndarray:
        ids = (1 + len(self.characters) + np.arange(0x110000) % _UNKNOWN_BUCKETS).astype(np.uint16)
        ids[code_points(self.characters)] = np.arange(1, 1 + len(self.characters))
        ids[code_points(self.traditional)] = ids[code_points(self.simplified)]
        return ids
