"""Say what a file is, when it is no comment file."""

import json
import re

from danvec.formats import markup
from danvec.formats.source import Source

_SIGNATURES = {
    b"\xd0\xcf\x11\xe0": "an old .xls or an encrypted workbook: save it as .xlsx or CSV",
    b"Rar!": "a RAR archive: unpack it first",
    b"7z\xbc\xaf": "a 7z archive: unpack it first",
    b"\x1f\x8b": "gzip inside gzip: unpack it first",
}


def describe(source: Source) -> str:
    for signature, description in _SIGNATURES.items():
        if source.head.startswith(signature):
            return description
    if not source.text_head:
        return "the file is empty"
    if source.is_binary:
        return "binary data in no known comment format"
    root = markup.root(source)
    if root and root.lower() in ("html", "head", "body", "script"):
        title = re.search(r"<title[^<>]*>([^<]{1,100})", source.text_head, re.I)
        return "an HTML page, not comments" + (f": {' '.join(title[1].split())}" if title else "")
    if root:
        return f"XML in no known comment format: its root is <{root:.50}>"
    return _api_error(source.text_head) or f"no known comment format: it begins {source.text_head[:60]!r}"


def _api_error(text: str) -> str | None:
    try:
        reply = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if isinstance(reply, dict) and reply.keys() & {"code", "error", "errorCode", "message", "meta", "msg", "status"}:
        return f"an API reply without comments: {' '.join(text.split()):.200}"
    return None
