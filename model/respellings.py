"""The ways to write a phrase so that it is still read as that phrase, as patterns for Arrow's RE2."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from danvec.model.sounds import slur, syllables
from danvec.model.vocabulary import Vocabulary

_HAN = [chr(point) for point in range(0x4E00, 0x9FA6)]
_GAP = r"[^\pL\pN]{0,2}"
_ANY = r"[\pL\pN]"
_LOOK_ALIKES = (
    "a4@",
    "e3",
    "il1!",
    "o0",
    "s5$",
    "t7",
    "g9",
    "一1",
    "二2",
    "三3",
    "四4",
    "五5",
    "六6",
    "七7",
    "八8",
    "九9",
)
_MIN_FOR_TYPOS = 4  # with a character of a shorter phrase changed, it is another phrase
# What a change costs, in characters.
_LOOKS_ALIKE, _IN_PINYIN, _SAME_SYLLABLE, _NEAR_SYLLABLE, _INITIAL = 0.05, 0.1, 0.25, 0.4, 0.4
_SWAPPED, _INSERTED, _REPLACED, _LEFT_OUT = 0.5, 0.7, 1.1, 1.5


@dataclass(frozen=True)
class Form:
    """The phrase's characters in some order, where None stands for any character."""

    characters: Sequence[str | None]
    cost: float = 0


class Respeller:
    def __init__(self, vocabulary: Vocabulary) -> None:
        from pypinyin import lazy_pinyin

        self._stand_ins = cache(self._find_stand_ins)
        # The vocabulary knows the sound only of characters that training saw, and a disguise may use any other.
        self._syllables = {character: lazy_pinyin(character)[0] for character in _HAN} | syllables(vocabulary)
        self._by_sound, self._by_fold = defaultdict(list), defaultdict(list)
        for character, syllable in self._syllables.items():
            self._by_sound[slur(syllable)].append(character)
        for character in vocabulary.traditional:
            self._by_fold[vocabulary.fold(character)].append(character)

    def forms(self, phrase: str) -> Iterator[Form]:
        """The phrase itself, then its typos, cheapest first."""
        yield Form(phrase)
        if len(phrase) < _MIN_FOR_TYPOS + phrase.isascii():
            return
        for n in range(1, len(phrase)):
            yield Form([*phrase[: n - 1], phrase[n], phrase[n - 1], *phrase[n + 1 :]], _SWAPPED)
        yield from (Form([*phrase[:n], None, *phrase[n:]], _INSERTED) for n in range(1, len(phrase)))
        yield from (Form([*phrase[:n], None, *phrase[n + 1 :]], _REPLACED) for n in range(len(phrase)))
        yield from (Form(phrase[:n] + phrase[n + 1 :], _LEFT_OUT) for n in range(1, len(phrase) - 1))

    def sieves(self, phrase: str) -> tuple[str, str]:
        """Nearly every text with a form of the phrase matches both patterns, since a typo leaves a half intact.

        The first lets more through, but its automaton is small enough for RE2's cache, so it can run on every text.
        """
        middle = len(phrase) // 2
        halves = [phrase] if len(phrase) < _MIN_FOR_TYPOS + phrase.isascii() else [phrase[:middle], phrase[middle:]]
        if len(halves) > 1:
            halves.append(phrase[middle - 2] + phrase[middle] + phrase[middle - 1] + phrase[middle + 1])
        units = [[f"(?:{self._options(character)})" for character in half] for half in halves]
        return "|".join(".{0,2}".join(half[:2]) for half in units), "|".join(map(_GAP.join, units))

    def pattern(self, form: Form) -> str:
        """Captures the whole as `span`, and each character's stand-in as `c0`, `c1` and so on."""
        units = []
        for place, character in enumerate(form.characters):
            edges = (r"\b" * (place == 0), r"\b" * (place == len(form.characters) - 1))
            units.append(f"(?P<c{place}>{self._options(character, *edges) if character else _ANY})")
        return f"(?P<span>{_GAP.join(units)})"

    def cost(self, form: Form, stand_ins: Sequence[str]) -> float:
        pairs = zip(form.characters, stand_ins, strict=True)
        return form.cost + sum(self._stand_ins(character)[found] for character, found in pairs if character)

    def is_by_sound(self, form: Form, stand_ins: Sequence[str]) -> bool:
        pairs = zip(form.characters, stand_ins, strict=True)
        return any(self._stand_ins(character)[found] > _LOOKS_ALIKE for character, found in pairs if character)

    def _options(self, character: str, before: str = "", after: str = "") -> str:
        """Latin letters at either end must not be part of a longer word, as sb is of usb."""
        options = sorted(self._stand_ins(character), key=len, reverse=True)
        words = [option for option in options if option.isascii() and option.isalnum()]
        marks = _escaped(option for option in options if option not in words)
        return "|".join([*(before + word + after for word in words), *([f"[{marks}]"] if marks else [])])

    def _find_stand_ins(self, character: str) -> dict[str, float]:
        costs: dict[str, float] = {}
        if syllable := self._syllables.get(character):
            for other in self._by_sound[slur(syllable)]:
                costs[other] = _SAME_SYLLABLE if self._syllables[other] == syllable else _NEAR_SYLLABLE
            costs |= {syllable[0]: _INITIAL, syllable: _IN_PINYIN}
        alike = [other for group in _LOOK_ALIKES if character in group for other in group]
        return costs | dict.fromkeys([*alike, *self._by_fold.get(character, ())], _LOOKS_ALIKE) | {character: 0}


def bare(text: str) -> str:
    """Letters and digits only, if there are any."""
    return re.sub(r"[\W_]", "", text) or text


def literal(text: str) -> str:
    """A pattern for the text as it stands, but not as part of a longer Latin word."""
    before, after = (r"\b" * (end.isascii() and end.isalpha()) for end in (text[:1], text[-1:]))
    return before + _escaped(text) + after


def _escaped(characters: Iterable[str]) -> str:
    return "".join(f"\\x{{{ord(character):x}}}" for character in characters)
