"""Scan XML for flat records with patterns.

Real files hold control characters, bare `&` and `<`, several documents or half of one, so a strict parser would lose
them. Patterns are also faster, and can neither expand an entity nor fetch one. Every repeat is possessive and stops at
the next record, which keeps the scan linear.
"""

import re
import sys
from collections.abc import Iterable, Iterator

from danvec.formats.schema import RefusedFile
from danvec.formats.source import CHUNK, Source

_ROOT = re.compile(r"(?:<\?[^>]*+>|<!--.*?-->|<!DOCTYPE[^>]*+>|\s)*+<([\w:.-]+)", re.S | re.I)
_COMMENT = re.compile(r"<!--(?![^<>]*+</)(?:[^-]++|-(?!-))*+-->")  # not a viewer's bare "<!--"
_ESCAPE = re.compile(r"&(amp|lt|gt|quot|apos);|&#(\d{1,7});|&#x([\da-fA-F]{1,6});|<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.S)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}


def root(source: Source) -> str | None:
    """The name of the first element, or None for a file that is not markup."""
    if not source.text_head.startswith("<"):
        return None
    if re.match(r"(?:<[?!][^<]*+)*?<!ENTITY", source.text_head):
        raise RefusedFile("the XML declares entities, which are never expanded")
    match = _ROOT.match(source.text_head)
    return match and match[1]


def attributes(tag: str) -> str:
    """A pattern for what is left of a start tag, up to its `>` or `/>`."""
    quoted = "|".join(f"{quote}[^{quote}<]*+(?:<(?!{tag}\\s)[^{quote}<]*+)*+{quote}" for quote in "\"'")
    return rf"""(?:[^<>"'/]++|{quoted})*+"""


def content(tag: str) -> str:
    """A pattern for what follows the attributes. It captures the text, then a `/` unless the element is left open."""
    return rf"(?:>([^<]*+(?:<(?!/{tag}\s*+>|{tag}\s)[^<]*+)*+)<(?=/))?(/?)"


def pieces(source: Source, tag: str) -> Iterator[str]:
    """The text without its XML comments, in pieces of bounded size that split no `tag` element."""
    text = ""
    for chunk in source.chunks():
        if text:
            cut = max(text.rfind(f"<{tag}{space}") for space in " \t\n")
            cut = cut if cut >= 0 and len(text) - cut < CHUNK else max(0, len(text) - len(tag) - 1)
            yield _COMMENT.sub("", text[:cut])
            text = text[cut:]
        text += chunk
    yield _COMMENT.sub("", text)


def texts(raw: Iterable[str]) -> list[str]:
    """Element texts with their escapes undone once, less the control characters that XML forbids."""
    unescaped = [_ESCAPE.sub(_unescape, text) if "&" in text or "<" in text else text for text in raw]
    return [_CONTROL.sub("", text) for text in unescaped] if _CONTROL.search("".join(unescaped)) else unescaped


def _unescape(match: re.Match[str]) -> str:
    name, decimal, hexadecimal, cdata = match.groups()
    if cdata is not None:
        return cdata
    if name:
        return _ENTITIES[name]
    code = int(decimal) if decimal else int(hexadecimal, 16)
    return chr(code) if code <= sys.maxunicode else match[0]
