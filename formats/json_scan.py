"""Read JSON or JSON Lines of any size in bounded memory, and go on after damage."""

import json
import re
from collections import Counter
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
    buffer, position = _Buffer(chunks), 0
    failures: Counter[int] = Counter()  # by place: every value around a fault fails at the same one
    damage: list[int] = []  # places that are yet to be reported, which happens once they are passed
    while match := buffer.next_start(position):
        start = match.end() if match[1] else match.start()
        try:
            value, position = _decode(buffer.text, start)
        except RecursionError:
            raise RefusedFile(TOO_DEEP) from None
        except ValueError as error:
            position, distance = match.end(), getattr(error, "pos", start) - start
            place = buffer.base + start + distance
            failures[place] += 1
            _check(failures, place)
            if distance < CHUNK // 2 and place not in damage:  # further on, it may only have outrun the buffer
                damage.append(place)
            continue
        yield from (DAMAGE for place in damage if place < buffer.base + position)
        # A comma too many or too few between records costs none of them.
        gap = None if match[1] else _GAP.match(buffer.text, position)
        harmless = gap and buffer.base + gap.end()
        damage = [place for place in damage if place >= buffer.base + position and place != harmless]
        yield Found({match[1]: value}, is_member=True) if match[1] else Found(value)
    yield from (DAMAGE for _ in damage)


def _check(failures: Counter[int], latest: int) -> None:
    if failures[latest] > 2 * MAX_DEPTH:  # a value under a key is tried twice
        raise RefusedFile(TOO_DEEP)
    if failures.total() > _MAX_FAILURES:
        raise RefusedFile(f"JSON broken in more than {_MAX_FAILURES} places")
