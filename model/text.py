"""The rules that decide when two comments are the same text."""

import re
import unicodedata

# Stored with every model. Raise it with any change below: vectors made under other rules do not mix with these.
RULES_VERSION = 1

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff\ud800-\udfff]")
# Old bilibili wrote a line break as "/n". After a Latin letter it is more likely "y/n" or a link.
_BREAK = re.compile(r"[\x00-\x1f\x7f-\x9f]|(?<![a-z])/n")
# Zeros are spared, since 10000 is not 1000.
_LONG_RUN = re.compile(r"([^0])\1{3,}")
LONGEST_PHRASE = 8
_REPEATED_PHRASE = re.compile(rf"((?!00).{{2,{LONGEST_PHRASE}}}?)\1{{2,}}")


def normalise(text: str, fold_repeats: bool = True) -> str:
    """Fold width, case, spacing and repeats: ２３３３３３３ becomes 2333, and 好看好看好看 becomes 好看好看."""
    # Together these two forms are NFKC, in half of its time.
    text = unicodedata.normalize("NFC", unicodedata.normalize("NFKD", _INVISIBLE.sub("", text))).lower()
    text = " ".join((text if text.isprintable() and "/n" not in text else _BREAK.sub(" ", text)).split())
    # The patterns are slow, and cannot match unless three characters are repeats.
    if fold_repeats and len(text) - len(set(text)) >= 3:
        text = _REPEATED_PHRASE.sub(lambda found: found[1] * 2, _LONG_RUN.sub(lambda found: found[1] * 3, text))
    return text


def ngrams(text: str, n: int) -> list[str]:
    return [text[start : start + n] for start in range(len(text) - n + 1)]
