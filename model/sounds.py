"""Find the texts that a pun or an abbreviation sounds like: 激动 for 鸡冻, and 笑死我了 for xswl."""

import re
import sys
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cache
from string import ascii_lowercase

import numpy as np

from danvec.model.vocabulary import Vocabulary, code_points, spans

_DIGITS = ["ling", "yi", "er", "san", "si", "wu", "liu", "qi", "ba", "jiu"]
_SILENT = re.compile("[^a-z]")
_MIN_LIKENESS = 0.75
_MIN_SYLLABLES = 2
_BASE = 1_000_003


@cache
def slur(syllable: str) -> str:
    """Drop the distinctions that puns ignore: zh and z, n and l, ng and n."""
    return re.sub("^n", "l", re.sub("(?<=[zcs])h|(?<=n)g$", "", syllable))


def syllables(vocabulary: Vocabulary) -> dict[str, str]:
    return vocabulary.readings() | dict(zip("0123456789", _DIGITS, strict=True))


class SoundIndex:
    def __init__(self, texts: Sequence[str], vocabulary: Vocabulary) -> None:
        readings = syllables(vocabulary)
        self._sounds = str.maketrans({character: slur(syllable) for character, syllable in readings.items()})
        self._initials = str.maketrans({character: syllable[0] for character, syllable in readings.items()})
        self._texts = texts
        # A text's key is a hash of its initials, with n read as l.
        self._letters = np.zeros(sys.maxunicode + 1, np.uint8)
        for character, syllable in (dict(zip(ascii_lowercase, ascii_lowercase, strict=True)) | readings).items():
            self._letters[ord(character)] = ord(syllable[0].replace("n", "l")) if syllable[0] in ascii_lowercase else 0
        keys, _ = self._keys(texts)
        self._rows = np.argsort(keys, kind="stable")
        self._sorted_keys = keys[self._rows]

    def alike(self, query: str) -> list[int]:
        """The rows of the texts that sound like the query, or whose initials it is."""
        (key,), (initials,) = self._keys([query])
        if initials < _MIN_SYLLABLES:
            return []
        rows = self._rows[self._sorted_keys.searchsorted(key) : self._sorted_keys.searchsorted(key, "right")].tolist()
        if query.isascii() and query.isalpha():
            return [row for row in rows if self._spell(self._texts[row], self._initials) == query]
        sound = SequenceMatcher(b=self._spell(query, self._sounds))
        return [row for row in rows if self._likeness(sound, row) >= _MIN_LIKENESS]

    def _likeness(self, sound: SequenceMatcher[str], row: int) -> float:
        sound.set_seq1(self._spell(self._texts[row], self._sounds))
        return sound.ratio()

    def _keys(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each text's key, and how many initials it has."""
        letters = self._letters[code_points("".join(texts))]
        sounded = np.flatnonzero(letters)
        bounds = sounded.searchsorted(np.cumsum([0, *map(len, texts)]))
        counts = np.diff(bounds)
        terms = letters[sounded] * np.uint64(_BASE) ** spans(np.zeros_like(counts), counts).astype(np.uint64)
        return np.diff(np.append(np.uint64(0), terms.cumsum())[bounds]), counts

    @staticmethod
    def _spell(text: str, table: dict[int, str]) -> str:
        return _SILENT.sub("", text.translate(table))
