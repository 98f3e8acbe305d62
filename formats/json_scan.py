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
_decode = json.JSONDecoder(strict=False).raw_decode


class Found(NamedTuple):
    value: Any
    is_member: bool = False  # `value` is {key: item}, taken from an object that could not be read whole


DAMAGE = Found(None)


def scan(chunks: Iterator[str]) -> Iterator[Found]:
    """Yield the outermost values that parse. One that is too large or broken is entered, and its parts are tried."""
    text, position, exhausted = "", 0, False
    failures, last_damage = 0, -1
    while True:
        while not exhausted and len(text) - position < CHUNK:
            chunk = next(chunks, None)
            text, last_damage, position = text[position:] + (chunk or ""), last_damage - position, 0
            exhausted = chunk is None
        match = _START.search(text, position)
        if not exhausted and (not match or len(text) - match.start() < CHUNK):
            position = match.start() if match else len(text) - 100  # a key may straddle the end
            continue
        if not match:
            return
        start = match.end() if match[1] else match.start()
        try:
            value, position = _decode(text, start)
        except RecursionError:
            raise RefusedFile(TOO_DEEP) from None
        except ValueError as error:
            position, failures = match.end(), failures + 1
            if failures > _MAX_FAILURES:
                raise RefusedFile(f"JSON broken in more than {_MAX_FAILURES} places") from None
            # Every enclosing value fails at the same place, and one that outruns the buffer is not damaged.
            place = getattr(error, "pos", start)
            if place != last_damage and place - start < CHUNK // 2:
                last_damage = place
                yield DAMAGE
        else:
            yield Found({match[1]: value}, is_member=True) if match[1] else Found(value)
