"""Text rules and tokenising, over Arrow batches."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from danvec.model import windows
from danvec.model.text import ngrams, normalise
from danvec.model.vocabulary import Vocabulary, code_points


def normalised(column: str, fold_repeats: bool) -> Column:
    @F.arrow_udf("string")  # type: ignore[call-overload]
    def normalise_batch(texts: pa.Array) -> pa.Array:
        coded = texts.dictionary_encode()
        distinct = [normalise(text, fold_repeats) for text in coded.dictionary.to_pylist()]
        return pa.array(distinct, pa.string()).take(coded.indices)

    return normalise_batch(column)


def character_counts(comments: DataFrame) -> dict[str, int]:
    def count(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        counts = np.zeros(0x110000, np.int64)
        for batch in batches:
            np.add.at(counts, code_points("".join(batch["text"].to_pylist())), 1)
        yield pa.record_batch({"point": np.flatnonzero(counts), "count": counts[counts > 0]})

    partial = comments.select("text").mapInArrow(count, "point long, count long")
    return {chr(point): times for point, times in partial.groupBy("point").sum("count").collect()}


def packed(grouped: DataFrame, vocabulary: Vocabulary) -> DataFrame:
    """Pack `comments`, a list of (text, sender) per window, keeping the order of the rows."""

    def pack(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            texts, senders = batch["comments"].flatten().flatten()
            sizes = batch["comments"].value_lengths().to_numpy()
            tokens = vocabulary.tokenise(texts.to_pylist())
            yield windows.Windows(sizes, tokens, senders.to_numpy()).pack()

    return grouped.select("comments").mapInArrow(pack, windows.SCHEMA)


def ngrams_found(texts: DataFrame, wanted: set[str]) -> DataFrame:
    """Those of the `wanted` n-grams that some text holds, per partition."""
    shared = texts.sparkSession.sparkContext.broadcast(wanted)
    orders = {len(gram) for gram in wanted}

    def find(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        found: set[str] = set()
        for batch in batches:
            # Normalised text holds no line break, so no wanted n-gram spans two texts.
            joined = "\n".join(batch["text"].to_pylist())
            for n in orders:
                found |= shared.value.intersection(ngrams(joined, n))
        yield pa.record_batch({"gram": pa.array(list(found), pa.string())})

    return texts.select("text").mapInArrow(find, "gram string")
