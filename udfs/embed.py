"""Embed texts on executors."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from pyspark.sql import Column
from pyspark.sql import functions as F

from danvec.store.location import Location
from danvec.store.parts import read_part, vectors_name, written
from danvec.udfs.worker import claim_device

if TYPE_CHECKING:
    from danvec.model.encoder import GruEncoder

_TEXTS_AT_ONCE = 8192  # their vectors go to the file while they are still in the processor's cache


def embedded(part: str, texts: Location, vectors: Location, model: Location, version: str) -> Column:
    """Writes the vectors of each part of `texts` that the column names, and gives their number.

    Sending the vectors back through Java would take longer than making them.
    """

    def embed_part(name: str) -> int:
        encoder, column = worker_encoder(model, version), read_part(texts / name, ["text"])["text"]
        header = {"descr": "<f2", "fortran_order": False, "shape": (len(column), encoder.network.settings.dimensions)}
        with written(vectors, vectors_name(name)) as path, path.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, header)
            for start in range(0, len(column), _TEXTS_AT_ONCE):
                file.write(encoder.encode(column[start : start + _TEXTS_AT_ONCE].to_list(), np.float16).data)
        return len(column)

    @F.pandas_udf("long")  # type: ignore[call-overload]
    def embed(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        for names in batches:
            yield names.map(embed_part)

    return embed(part)


@functools.lru_cache(maxsize=1)
def worker_encoder(model: Location, version: str) -> "GruEncoder":
    """Loaded once in a worker's life. The `version` keeps a retrained model from being served from this cache."""
    from danvec.model.encoder import GruEncoder

    return GruEncoder.load(model.fetched(), claim_device())
