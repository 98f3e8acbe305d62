"""Explanations as users get them, one at a time or as a table."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from danvec.conf.errors import DanvecError
from danvec.model.shard_table import TEXTS

if TYPE_CHECKING:
    from danvec.model.explaining import Answer

MAX_NEIGHBOURS = 1000
_NEIGHBOUR = pa.struct([("text", pa.string()), ("score", pa.float64()), ("count", pa.int64()), TEXTS.field("seen_at")])
EXPLANATIONS = pa.schema([("query", pa.string()), ("neighbours", pa.list_(_NEIGHBOUR)), ("supported", pa.bool_())])


def check_k(k: int) -> None:
    if not 1 <= k <= MAX_NEIGHBOURS:
        raise DanvecError(f"k must be between 1 and {MAX_NEIGHBOURS}, not {k}.")


def neighbours(answer: "Answer") -> list[dict[str, Any]]:
    return [
        {"text": hit["posted"], "score": round(hit["score"], 4), "count": hit["count"], "seen_at": hit["seen_at"]}
        for hit in answer.hits
    ]


def explanation_table(queries: Sequence[str], answers: Iterable["Answer"]) -> pa.RecordBatch:
    rows = [
        {"query": query, "neighbours": neighbours(answer), "supported": answer.supported}
        for query, answer in zip(queries, answers, strict=True)
    ]
    return pa.RecordBatch.from_pylist(rows, EXPLANATIONS)
