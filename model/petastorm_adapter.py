"""Petastorm on today's pyarrow and numpy.

Petastorm 0.12.1 uses APIs that both have removed, and does not import without help. This module rebinds those names
inside Petastorm alone. It never reads `_common_metadata`, which Petastorm would unpickle.
"""

import functools
import sys
import types
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.fs import FileSystem


def read_row_groups(
    filesystem: FileSystem, paths: list[str], seed: int, shard: int, shards: int
) -> Iterator[dict[str, np.ndarray]]:
    """One pass over a shard's row groups, as columns, in an order that the seed fixes."""
    with _reader_factory()(
        [f"file:///{number}" for number in range(len(paths))],
        filesystem=_Files(filesystem, paths),
        workers_count=1,  # more threads would race, and a resumed run would see another order
        results_queue_size=2,
        shuffle_row_groups=True,
        seed=seed,
        cur_shard=shard,
        shard_count=shards,
    ) as reader:
        for columns in reader:
            yield columns._asdict()


@dataclass
class _Files:
    """Petastorm knows the files by number, because it would read `#` and `?` in their paths as parts of a URL."""

    filesystem: FileSystem
    paths: list[str]

    def open(self, name: str) -> pa.NativeFile:
        return self.filesystem.open_input_file(self.paths[int(name.lstrip("/"))])


@dataclass
class _Piece:
    """Stands in for `pyarrow.parquet.ParquetDatasetPiece`."""

    path: str
    open_file_func: Callable[[str], pa.NativeFile]
    row_group: int | None = None
    partition_keys: tuple[()] = ()

    def get_metadata(self) -> pq.FileMetaData:
        with self.open_file_func(self.path) as file:
            return pq.read_metadata(file)

    def read(self, columns: set[str], partitions: None = None) -> pa.Table:
        with self.open_file_func(self.path) as file:
            return pq.ParquetFile(file).read_row_group(self.row_group, columns=sorted(columns), use_threads=False)


class _Dataset:
    """Stands in for the legacy `pyarrow.parquet.ParquetDataset`."""

    metadata = common_metadata = partitions = None

    def __init__(self, paths: list[str], filesystem: _Files, **_: Any) -> None:
        self.fs = filesystem
        self.pieces = [_Piece(path, filesystem.open) for path in paths]


def _with(module: types.ModuleType, **extra: Any) -> types.SimpleNamespace:
    return types.SimpleNamespace(**vars(module) | extra)


@functools.cache
def _reader_factory() -> Callable[..., Any]:
    removed = {"pyarrow.filesystem": "LocalFileSystem", "pyarrow.hdfs": "HadoopFileSystem"}
    for name, class_name in removed.items():
        sys.modules[name] = types.ModuleType(name)
        setattr(sys.modules[name], class_name, type(class_name, (), {}))
    try:
        with warnings.catch_warnings(action="ignore"):
            from petastorm import arrow_reader_worker, reader, unischema
            from petastorm.etl import dataset_metadata
    finally:
        for name in removed:
            del sys.modules[name]
    legacy_parquet = _with(pq, ParquetDataset=_Dataset, ParquetDatasetPiece=_Piece)
    reader.pq = arrow_reader_worker.pq = dataset_metadata.pq = legacy_parquet
    arrow_reader_worker.np = unischema.np = _with(np, unicode_=np.str_, string_=np.bytes_)
    return reader.make_batch_reader
