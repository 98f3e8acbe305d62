"""Read JSON or JSON Lines of any size in bounded memory, and go on after damage."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from danvec.formats.schema import RefusedFile
from danvec.formats.source import CHUNK

MAX_DEPTH = 64
TOO_DEEP = f"JSON nested more than {MAX_DEPTH} deep"
_MAX_FAILURES = 2000  # each costs a pass over the buffer
_START = re.compile(r'"(\w{1,64})"\s*+:\s*+|\{(?=\s*+["}])|\[(?=\s*+[-\d{\["\]])')
_GAP = re.compile(r"[\s,]*+(?=[\]{])")
_decode = json.JSONDecoder(strict=False).raw_decode


class Found(NamedTuple):
    value: Any
    is_member: bool = False  # `value` is {key: item}, taken from an object that could not be read whole


DAMAGE = Found(None)


class _Buffer:
    """A window on the text that reaches at least `CHUNK` characters past each start that it finds."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks = chunks
        self.text = ""
        self.base = 0  # how much text came before

    def next_start(self, position: int) -> re.Match[str] | None:
        while True:
            match = _START.search(self.text, position)
            if (match and len(self.text) - match.start() >= CHUNK) or (chunk := next(self._chunks, None)) is None:
                return match
            done = match.start() if match else max(position, len(self.text) - 100)  # a key may straddle the end
            self.text, self.base, position = self.text[done:] + chunk, self.base + done, 0


def scan(chunks: Iterator[str]) -> Iterator[Found]:
    """Yield the outermost values that parse. One that is too large or broken is entered, and its parts are tried."""
    buffer, position, failures = _Buffer(chunks), 0, 0
    damage = None  # where the values being entered all fail; reported once it is passed
    while match := buffer.next_start(position):
        start = match.end() if match[1] else match.start()
        if damage is not None and buffer.base + match.start() >= damage:
            damage = None
            yield DAMAGE
        try:
            value, position = _decode(buffer.text, start)
        except RecursionError:
            raise RefusedFile(TOO_DEEP) from None
        except ValueError as error:
            position, failures = match.end(), failures + 1
            if failures > _MAX_FAILURES:
                raise RefusedFile(f"JSON broken in more than {_MAX_FAILURES} places") from None
            place = getattr(error, "pos", start)
            if place - start < CHUNK // 2:  # further on, it may only have outrun the buffer
                damage = buffer.base + place
        else:
            gap = _GAP.match(buffer.text, position)
            if gap and not match[1] and buffer.base + gap.end() == damage:
                damage = None  # a comma too many or too few between records has cost none of them
            yield Found({match[1]: value}, is_member=True) if match[1] else Found(value)
    if damage is not None:
        yield DAMAGE
