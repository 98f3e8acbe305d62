"""How two normalised texts relate on the surface: in spelling and in negation."""

import re
from operator import itemgetter
from typing import NamedTuple

from danvec.model.text import ngrams

# Punctuation, faces and the particles that end a sentence add tone, not meaning.
_PUNCTUATION = re.compile(r"(?![+-]\d)[\W_]")
_PARTICLES = "啊呀啦哦哇吧呢嘛了"
_REPEAT = re.compile(r"(.{1,8}?)\1+")
_ONCE = itemgetter(1)
_NEGATION = re.compile(r"[不没别无未莫]|非(?!常)|ない|ません|\b(?:not?|never)\b|n't")
_LATIN_WORD = re.compile("[a-z]+")
# Longer texts are compared by their beginning, as the model reads them.
_MAX_LENGTH = 64


def core_of(text: str) -> str:
    """The text without decoration or repeats."""
    text = text[:_MAX_LENGTH]
    bare = text if text.isalnum() else _PUNCTUATION.sub("", text) or text
    if len(set(bare)) < len(bare):
        bare = _REPEAT.sub(_ONCE, bare)
    return bare.rstrip(_PARTICLES) or bare


class Wording(NamedTuple):
    core: str
    parts: frozenset[str]
    negations: int

    @classmethod
    def of(cls, text: str) -> "Wording":
        text, core = text[:_MAX_LENGTH], core_of(text)
        parts = frozenset(core)
        # One Chinese character says something. One Latin letter does not.
        if words := _LATIN_WORD.findall(core):
            parts = parts.difference(*words).union(pair for word in words for pair in ngrams(word, 2) or [word])
        negations = len(_NEGATION.findall(_REPEAT.sub(_ONCE, text))) if _NEGATION.search(text) else 0
        return cls(core, parts, negations)

    def share_in(self, other: "Wording") -> float:
        """How much of this wording the other one repeats, from 0 to 1."""
        return len(self.parts & other.parts) / max(1, len(self.parts))

    def overlap(self, other: "Wording") -> float:
        """How much of the shorter wording the longer one repeats."""
        shared = len(self.parts & other.parts)
        return shared and shared / min(len(self.parts), len(other.parts))

    def opposes(self, other: "Wording") -> bool:
        """The same words, one side negated: 好看 and 不好看."""
        return (self.negations - other.negations) % 2 == 1 and self.overlap(other) >= 0.6
