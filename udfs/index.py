"""Build shards on executors."""

import uuid
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from danvec.model.index import ATTESTED_VIDEOS, Shard
from danvec.model.shards import Trial, build_shard
from danvec.model.vectors import unpack_vectors

_SCHEMA = "name string, rows long, attested boolean, leaves_searched long, bytes long, trial array<double>"


def build_shards(vectors: DataFrame, queries: np.ndarray, target_recall: float, folder: Path) -> dict[Shard, Trial]:
    """One shard from each partition that has rows."""

    def build(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        texts, halves = [], []
        for batch in batches:
            texts.append(pa.concat_batches([batch.drop_columns("vector")]))
            halves.append(unpack_vectors(batch["vector"].to_pylist()))
        if not texts:
            return
        table, matrix = pa.concat_batches(texts), np.concatenate(halves, dtype=np.float32)
        del texts, halves
        # The name is unique, so a retried task never meets its predecessor's files.
        name = f"shard-{uuid.uuid4().hex[:12]}"
        leaves, trial = build_shard(matrix, queries, target_recall, folder / name)
        with pa.ipc.new_file(str(folder / f"{name}.arrow"), table.schema) as writer:
            writer.write_batch(table)
        size = sum(path.stat().st_size for path in (folder / name).iterdir())
        shard = Shard(name, len(table), table["videos"][0].as_py() >= ATTESTED_VIDEOS, leaves, size)
        scores = np.stack([trial.reported, trial.actual, trial.best]).ravel().tolist()
        yield pa.RecordBatch.from_pylist([{**asdict(shard), "trial": scores}])

    measured = len(queries) - len(queries) // 2
    rows = vectors.mapInArrow(build, _SCHEMA).collect()
    return {Shard(*row[:-1]): Trial(*np.reshape(row.trial, (3, measured, -1))) for row in rows}
