"""Tables that Spark spreads over its tasks as Polars frames.

Spark shuffles each frame as one block of bytes. Turning it into Java's rows and back would take most of the time.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias, TypeVar

import numpy as np
import polars as pl
from pyspark import RDD, StorageLevel

from danvec.jobs.session import parallelized, slots, spark_context
from danvec.model.corpus.hashing import hashed
from danvec.store.location import Location
from danvec.store.parts import read_part, write_part

T = TypeVar("T")
Frames: TypeAlias = "RDD[pl.DataFrame]"

_ROWS_PER_TASK = 800_000
_ROWS_AT_ONCE = 1_000_000
_RESULTS_AT_ONCE = 32


def read_frames(parts: Sequence[Location], columns: list[str] | None = None) -> Frames:
    """A frame for each part, in a task of its own."""
    return parallelized(parts, len(parts)).map(lambda part: read_part(part, columns))


def scan_frames(files: Sequence[Location], columns: list[str] | None = None) -> Frames:
    """Frames of bounded size, from files of any size."""

    def scan(file: Location) -> Iterator[pl.DataFrame]:
        with file.opened() as path:
            table = pl.scan_parquet(path, glob=False, hive_partitioning=False).select(columns or pl.all())
            for start in range(0, max(1, table.select(pl.len()).collect().item()), _ROWS_AT_ONCE):
                yield table.slice(start, _ROWS_AT_ONCE).collect()

    return parallelized(files, max(1, min(len(files), 8 * slots()))).flatMap(scan)


def regrouped(frames: Frames, key: str | pl.Expr, rows: int) -> Frames:
    """One frame a task, which holds all the rows of its keys. `rows` sets the number of tasks."""
    tasks = math.ceil(max(rows, 1) / _ROWS_PER_TASK)
    if tasks > 1:
        tasks = math.ceil(tasks / slots()) * slots()

    def split(frame: pl.DataFrame) -> Iterator[tuple[int, pl.DataFrame]]:
        # An empty piece carries the schema, so that a table without rows still has a frame.
        pieces = frame.with_columns(task=hashed(key) % tasks).partition_by("task", as_dict=True, include_key=False)
        yield from ((task, piece) for (task,), piece in (pieces or {(0,): frame}).items())

    def join(pieces: Iterable[tuple[int, pl.DataFrame]]) -> Iterator[pl.DataFrame]:
        if held := [piece for _, piece in pieces]:
            yield pl.concat(held, rechunk=True)

    return frames.flatMap(split).partitionBy(tasks, int).mapPartitions(join)


def among(frames: Frames, wanted: Frames, keys: list[str], invert: bool = False) -> Frames:
    """The rows whose keys are `wanted`, with no shuffle. The driver holds a hash for each, and those can collide."""
    hashes = wanted.map(lambda frame: frame.select(hashed(*keys).unique()).to_series().to_numpy()).collect()
    # Sorted once, they need no hash table for each frame. No hash is -1, which keeps the array from being empty.
    shared = spark_context().broadcast(np.sort(np.concatenate([[-1], *hashes])))

    def keep(frame: pl.DataFrame) -> pl.DataFrame:
        found = frame.select(hashed(*keys)).to_series().to_numpy()
        return frame.filter((shared.value[shared.value.searchsorted(found, "right") - 1] == found) != invert)

    return frames.map(keep)


def counted(frames: Frames) -> tuple[Frames, int]:
    """The frames, kept on disk so that they are not made again, and their rows."""
    kept = frames.persist(StorageLevel.DISK_ONLY)
    return kept, kept.map(len).sum()


def each_numbered(frames: Frames, function: Callable[[pl.DataFrame, int], T]) -> list[T]:
    """The results of calling `function` on each task's one frame and its number."""
    return frames.mapPartitionsWithIndex(lambda number, held: [function(frame, number) for frame in held]).collect()


def written_frames(frames: Frames, folder: Location) -> Frames:
    """The same frames, each written as a part on its way to the next step."""

    def write(number: int, held: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for frame in held:
            write_part(frame, folder, number)
            yield frame

    return frames.mapPartitionsWithIndex(write)


def write_frames(frames: Frames, folder: Location) -> None:
    written_frames(frames, folder).count()


def reduced(values: "RDD[T]", combine: Callable[[T, T], T]) -> T:
    """The driver takes each task's result if they are few. Otherwise executors combine them first."""
    return values.treeReduce(combine, depth=1 if values.getNumPartitions() <= _RESULTS_AT_ONCE else 2)


def collected(frames: Frames) -> pl.DataFrame:
    return pl.concat(frames.collect())
