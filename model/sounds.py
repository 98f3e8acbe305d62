"""Find the texts that a pun or an abbreviation sounds like: 激动 for 鸡冻, and 笑死我了 for xswl."""

import re
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

from danvec.model.vocabulary import Vocabulary

_DIGITS = ["ling", "yi", "er", "san", "si", "wu", "liu", "qi", "ba", "jiu"]
_SILENT = re.compile("[^a-z\n]")
_MIN_LIKENESS = 0.75
_MIN_SYLLABLES = 2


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
        self._by_key: dict[str, list[int]] = defaultdict(list)
        for row, key in enumerate(self._key("\n".join(texts)).split("\n")):
            self._by_key[key].append(row)

    def alike(self, query: str) -> list[int]:
        """The rows of the texts that sound like the query, or whose initials it is."""
        key = self._key(query)
        if len(key) < _MIN_SYLLABLES:
            return []
        rows = self._by_key.get(key, [])
        if query.isascii() and query.isalpha():
            return [row for row in rows if self._spell(self._texts[row], self._initials) == query]
        sound = SequenceMatcher(b=self._spell(query, self._sounds))
        return [row for row in rows if self._likeness(sound, row) >= _MIN_LIKENESS]

    def _likeness(self, sound: SequenceMatcher[str], row: int) -> float:
        sound.set_seq1(self._spell(self._texts[row], self._sounds))
        return sound.ratio()

    def _key(self, text: str) -> str:
        return self._spell(text, self._initials).replace("n", "l")

    @staticmethod
    def _spell(text: str, table: dict[int, str]) -> str:
        return _SILENT.sub("", text.translate(table))
