"""Explain texts, find highlights and choose what the report shows, on executors."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from danvec.conf import machine
from danvec.conf.settings import HighlightSettings
from danvec.model.answers import EXPLANATIONS, explanation_table
from danvec.model.exhibits import make_exhibits
from danvec.model.highlights import find_highlights
from danvec.model.index import Index, Shard
from danvec.model.removals import Removals
from danvec.store.location import Location
from danvec.store.manifest import Manifest
from danvec.udfs.embed import worker_encoder

_HIGHLIGHTS = pa.schema(
    [
        ("video_id", pa.string()),
        *((name, pa.float64()) for name in ("start_s", "end_s", "score")),
        ("viewers", pa.int64()),
        ("comments", pa.list_(pa.string())),
    ]
)


def explained(texts: DataFrame, parts: Location, release: Manifest, removals: Removals, k: int) -> DataFrame:
    """`texts` has one column, `query`."""

    def explain(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        from danvec.model.explaining import NeighbourChooser

        encoder = worker_encoder(parts / release.model, release.model)
        shards = [Shard(**shard) for shard in release.shards]
        # Every core of the machine may be running a task like this one.
        index = Index(parts.fetched(*release.index_parts), shards, machine.memory_bytes() // 4 // machine.cores())
        chooser = NeighbourChooser(encoder, index, removals)
        for batch in batches:
            queries = batch["query"].to_pylist()
            yield explanation_table(queries, chooser.explain(list(map(encoder.normalise, queries)), k))

    return texts.mapInArrow(explain, from_arrow_schema(EXPLANATIONS))


def highlighted(comments: pl.DataFrame, model: Location, version: str, settings: HighlightSettings) -> pa.Table:
    """The highlights of whole videos."""
    rows = []
    for (name,), video in comments.sort("offset_s", "draw").group_by("video_id"):
        for found in find_highlights(_for_highlights(video), worker_encoder(model, version), settings):
            shown = video["posted"].gather(found.rows).to_list()
            rows.append({"video_id": name, **asdict(found), "comments": shown})
    return pa.Table.from_pylist(rows, _HIGHLIGHTS)


def exhibited(videos: pl.DataFrame, model: Location, version: str, index: Location, shard: Shard) -> dict[str, Any]:
    searched = Index(index.fetched(shard.name, shard.table), [shard])
    return make_exhibits(worker_encoder(model, version), searched, _for_highlights(videos.sort("offset_s", "draw")))


def _for_highlights(comments: pl.DataFrame) -> pd.DataFrame:
    """Senders are numbered, since pandas would round their hashes to floats wherever one is null."""
    return comments.select("video_id", "offset_s", "text", "posted", pl.col("sender").rank("dense")).to_pandas()
