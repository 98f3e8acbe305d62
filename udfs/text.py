"""Text rules for Spark's own tables, over Arrow batches."""

from collections.abc import Iterator

import polars as pl
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from danvec.model.corpus.normalising import normalise_all
from danvec.model.text import ngrams


def normalised(column: str, fold_repeats: bool) -> Column:
    @F.arrow_udf("string")  # type: ignore[call-overload]
    def normalise_batch(texts: pa.Array) -> pa.Array:
        return normalise_all(pl.Series(texts), fold_repeats).to_arrow().cast(pa.string())

    return normalise_batch(column)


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
