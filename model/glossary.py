"""The corpus's own expressions: those that recur, and mean something that their characters do not."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from danvec.model.encoder import GruEncoder
from danvec.model.explaining import NeighbourChooser
from danvec.model.index import Index
from danvec.model.removals import Removals
from danvec.model.shard_table import TEXTS
from danvec.model.wording import Wording

_GLOSSARY = pa.schema(
    [
        ("expression", pa.string()),
        ("score", pa.float64()),
        ("count", pa.int64()),
        ("videos", pa.int64()),
        ("explanation", pa.list_(pa.string())),
        ("examples", pa.list_(pa.string())),
        TEXTS.field("seen_at"),
    ]
)
_NEIGHBOURS = 5
_CANDIDATES = 30_000
_LENGTHS = (2, 10)
_EXAMPLE_LENGTHS = (8, 40)
_EXAMPLES = 3
_EXAMPLE_POOL = 1 << 17
_ALTERNATIVES = 500  # in one pattern; RE2 is slow once its automaton outgrows its cache


def make_glossary(
    encoder: GruEncoder, index: Index, chooser: NeighbourChooser, removals: Removals, limit: int
) -> pa.Table:
    entries = distinctive(index.texts(attested=True), encoder, removals, limit)
    texts = [entry["text"] for entry in entries]
    rows = [
        entry | {"expression": entry["posted"], "explanation": [hit["posted"] for hit in answer.hits], "examples": uses}
        for entry, answer, uses in zip(
            entries, chooser.explain(texts, _NEIGHBOURS), examples(texts, index.texts(), removals), strict=True
        )
    ]
    return pa.Table.from_pylist(rows, _GLOSSARY)


def distinctive(attested: pa.Table, encoder: GruEncoder, removals: Removals, limit: int) -> list[dict[str, Any]]:
    """Rows of `attested` with a `score`, best first: log videos, times how much the order of characters says.

    Written backwards, a text keeps its characters and loses its pairs of them.
    """
    short = _of_length(attested, *_LENGTHS).sort_by([("videos", "descending"), ("text", "ascending")])
    by_core: dict[str, dict[str, Any]] = {}
    for row in removals.screen(short.slice(0, _CANDIDATES).to_pylist()):
        by_core.setdefault(Wording.of(encoder.vocabulary.fold(row["text"])).core, row)
    rows, cores = list(by_core.values()), list(by_core)
    opacity = 1 - np.einsum("td,td->t", encoder.encode(cores), encoder.encode([core[::-1] for core in cores]))
    scores = opacity * np.log([row["videos"] for row in rows])
    return [rows[n] | {"score": float(scores[n])} for n in np.argsort(-scores, kind="stable")[:limit]]


def examples(expressions: Sequence[str], texts: pa.Table, removals: Removals) -> list[list[str]]:
    """For each expression, the most widely posted longer comments that use it."""
    found = []
    longer = _of_length(
        texts.select(["text", "videos"]).append_column("row", [np.arange(len(texts))]), *_EXAMPLE_LENGTHS
    )
    for start in range(0, len(expressions), _ALTERNATIVES):
        some = expressions[start : start + _ALTERNATIVES]
        pattern = "|".join(
            re.sub(r"[^\w\x80-\U0010ffff]", lambda mark: f"\\x{ord(mark[0]):02x}", each) for each in some
        )
        using = longer.filter(pc.match_substring_regex(longer["text"], pattern))
        using = using.sort_by([("videos", "descending"), ("text", "ascending")]).slice(0, _EXAMPLE_POOL)
        candidates = list(zip(using["text"].to_pylist(), using["row"].to_pylist(), strict=True))
        for expression in some:
            uses = (row for text, row in candidates if text.count(expression) == 1 and len(text) > len(expression) + 3)
            rows = (hit for row in uses for hit in removals.screen(texts.slice(row, 1).to_pylist()))
            found.append([hit["posted"] for hit, _ in zip(rows, range(_EXAMPLES), strict=False)])
    return found


def _of_length(texts: pa.Table, shortest: int, longest: int) -> pa.Table:
    lengths = pc.utf8_length(texts["text"])
    return texts.filter(pc.and_(pc.greater_equal(lengths, shortest), pc.less_equal(lengths, longest)))
