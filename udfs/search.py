"""Answer and score held-out queries on executors."""

from collections.abc import Iterator

import pandas as pd
from pyspark.sql import DataFrame

from danvec.model.index import Index, Shard
from danvec.model.metrics import TOP, in_whole_pools
from danvec.model.scoring import rank_moments, score_moments
from danvec.store.location import Location
from danvec.udfs.embed import worker_encoder

_SCORES = "video_id string, rank long, reworded boolean, bleu array<double>, diversity double, sample array<string>"


def scored(
    moments: DataFrame, model: Location, version: str, index: Location, shards: list[Shard], decode: bool
) -> DataFrame:
    """Each partition must hold whole pools of moments."""

    def score(frames: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        if not (held := list(frames)):
            return
        pools = pd.concat(held).sort_values("draw")
        encoder, queries = worker_encoder(model, version), pools["query"].tolist()
        # One search for all the queries, so shards are loaded in turn and never held together.
        hits = Index(index.fetched(), shards, memory_bytes=0).search(encoder.encode(queries), TOP + 1, in_train=True)
        results: list[list[str]] = [[] for _ in queries]
        for query, text in zip(hits["query"].to_pylist(), hits["text"].to_pylist(), strict=True):
            if text != queries[query] and len(results[query]) < TOP:
                results[query].append(text)
        yield score_moments(pools, encoder, encoder.reconstruct_each(results) if decode else results)

    return moments.mapInPandas(score, _SCORES)


def ranked(moments: pd.DataFrame, model: Location, version: str, pool: int) -> pd.DataFrame:
    """The ranks of as many moments as make whole pools of this size."""
    return rank_moments(moments.head(in_whole_pools(len(moments), pool)), worker_encoder(model, version), pool)
