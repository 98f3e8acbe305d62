"""Explain texts and find highlights, on executors."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from danvec.conf import machine
from danvec.conf.settings import HighlightSettings
from danvec.model.answers import EXPLANATIONS, explanation_table
from danvec.model.highlights import find_highlights
from danvec.model.index import Index, Shard
from danvec.model.removals import Removals
from danvec.store.location import Location
from danvec.store.manifest import Manifest
from danvec.udfs.embed import worker_encoder

_HIGHLIGHTS = "video_id string, start_s double, end_s double, score double, viewers long, comments array<string>"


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


def highlighted(comments: DataFrame, model: Location, version: str, settings: HighlightSettings) -> DataFrame:
    def find(video: pd.DataFrame) -> pd.DataFrame:
        video = video.sort_values(["offset_s", "draw"])
        found = find_highlights(video, worker_encoder(model, version), settings)
        name, posted = video["video_id"].iloc[0], video["posted"].to_numpy()
        return pd.DataFrame([(name, h.start_s, h.end_s, h.score, h.viewers, posted[h.rows].tolist()) for h in found])

    columns = comments.select("video_id", "offset_s", "text", "posted", "sender", "draw")
    return columns.groupBy("video_id").applyInPandas(find, _HIGHLIGHTS)
