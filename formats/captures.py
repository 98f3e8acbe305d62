"""Tell captures apart. Look-alike comments add up within one capture, and are the same comments across two."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable

_TABLE_PART = re.compile(r"(?<=/)part[-.]\d+(?=[^/]*\.parquet$)")


def captures(files: dict[str, str], earlier: Iterable[Iterable[str]]) -> dict[str, int]:
    """A number for each of `files`, which map paths to fingerprints. `earlier` has the paths of each batch before.

    Each file is one capture, but the parts of one table share theirs, since a crowd may be spread over them. A table
    is a new capture whenever one of its parts has been written again.
    """
    seen: set[str] = set()
    rewrites: Counter[str] = Counter()
    for batch in [*earlier, files]:
        paths = set(batch)
        rewrites.update({_TABLE_PART.sub("", path) for path in paths & seen})
        seen |= paths
    tables = {path: _TABLE_PART.sub("", path) for path in files}
    names = {path: files[path] if table == path else f"{table} {rewrites[table]}" for path, table in tables.items()}
    return {path: _number(name) for path, name in names.items()}


def _number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode(errors="surrogateescape")).digest()[:8], signed=True)
