"""Embed texts on executors."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd
from pyspark import TaskContext
from pyspark.sql import Column
from pyspark.sql import functions as F

from danvec.model.vectors import pack_vectors
from danvec.store.location import Location

if TYPE_CHECKING:
    from danvec.model.encoder import GruEncoder


def embedded(column: str, model: Location, version: str) -> Column:
    @F.pandas_udf("binary")  # type: ignore[call-overload]
    def embed(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        encoder = worker_encoder(model, version)
        for texts in batches:
            yield pd.Series(pack_vectors(encoder.encode(texts.tolist())))

    return embed(column)


@functools.lru_cache(maxsize=1)
def worker_encoder(model: Location, version: str) -> "GruEncoder":
    """Loaded once in a worker's life. The `version` keeps a retrained model from being served from this cache."""
    import torch

    from danvec.model.encoder import GruEncoder

    task = TaskContext.get()
    assert task is not None
    torch.set_num_threads(task.cpus())
    gpus = task.resources().get("gpu")
    return GruEncoder.load(model.fetched(), f"cuda:{gpus.addresses[0]}" if gpus else "cpu")
