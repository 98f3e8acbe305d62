"""The corpus's own expressions: those that recur, and mean something that their characters do not."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from danvec.model.encoder import GruEncoder
from danvec.model.explaining import NeighbourChooser
from danvec.model.index import Index
from danvec.model.removals import Removals
from danvec.model.respellings import literal
from danvec.model.shard_table import TEXTS
from danvec.model.wording import core_of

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
_WORDS = re.compile("[a-z\u3041-\u30fa\u4e00-\u9fff]")
_ALTERNATIVES = 500  # in one pattern; RE2 is slow once its automaton outgrows its cache


def make_glossary(
    encoder: GruEncoder, index: Index, chooser: NeighbourChooser, removals: Removals, limit: int
) -> pa.Table:
    entries = distinctive(index.texts(attested=True), encoder, removals, limit)
    texts = [entry["text"] for entry in entries]
    rows = [
        entry | {"expression": entry["posted"], "explanation": [hit["posted"] for hit in answer.hits], "examples": uses}
        for entry, answer, uses in zip(
            entries, chooser.explain(texts, _NEIGHBOURS), examples(texts, index, removals), strict=True
        )
    ]
    return pa.Table.from_pylist(rows, _GLOSSARY)


def distinctive(attested: pa.Table, encoder: GruEncoder, removals: Removals, limit: int) -> list[dict[str, Any]]:
    """Rows of `attested` with a `score`, best first.

    It grows with the videos that use a text, with how often they chant it, and with how much of its meaning is lost
    when it is written backwards, which keeps its characters and breaks their pairs.
    """
    short = _of_length(attested, *_LENGTHS).sort_by([("videos", "descending"), ("text", "ascending")])
    by_core: dict[str, dict[str, Any]] = {}
    for row in removals.screen(short.slice(0, _CANDIDATES).to_pylist()):
        by_core.setdefault(core_of(encoder.vocabulary.fold(row["text"])), row)
    rows, cores = list(by_core.values()), list(by_core)
    opacity = 1 - np.einsum("td,td->t", encoder.encode(cores), encoder.encode([core[::-1] for core in cores]))
    videos, counts = (np.array([row[name] for row in rows]) for name in ("videos", "count"))
    scores = opacity * np.log(videos) * np.log1p(counts / videos)
    return [rows[n] | {"score": float(scores[n])} for n in np.argsort(-scores, kind="stable")[:limit]]


def examples(expressions: Sequence[str], index: Index, removals: Removals) -> Iterator[list[str]]:
    """For each expression, the most widely posted comments that use it in a sentence."""
    for start in range(0, len(expressions), _ALTERNATIVES):
        some = expressions[start : start + _ALTERNATIVES]
        using = _of_length(index.matching("|".join(map(literal, some))), *_EXAMPLE_LENGTHS)
        using = using.take(pc.sort_indices(using, [("videos", "descending"), ("text", "ascending")])[:_EXAMPLE_POOL])
        texts = using["text"].to_pylist()
        for expression in some:
            uses = (row for row, text in enumerate(texts) if expression in text and _says_more(text, expression))
            rows = (hit for row in uses for hit in removals.screen(using.slice(row, 1).to_pylist()))
            yield [hit["posted"] for hit in islice(rows, _EXAMPLES)]


def _says_more(text: str, expression: str) -> bool:
    return len(set(_WORDS.findall(text)) - set(expression)) >= 4


def _of_length(texts: pa.Table, shortest: int, longest: int) -> pa.Table:
    lengths = pc.utf8_length(texts["text"])
    return texts.filter(pc.and_(pc.greater_equal(lengths, shortest), pc.less_equal(lengths, longest)))
