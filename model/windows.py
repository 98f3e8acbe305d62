"""Windows of comments: how they are packed for Petastorm, and unpacked into training batches."""

import itertools
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from pyarrow.fs import FileSystem

from danvec.model.petastorm_adapter import read_row_groups
from danvec.model.vocabulary import Tokens, spans

# Petastorm refuses ragged lists, and reads binary columns four times as fast as lists.
_COLUMNS = {"tokens": "<u2", "lengths": "u1", "senders": "<u4"}
SCHEMA = pa.schema(dict.fromkeys(_COLUMNS, pa.binary()))


@dataclass(frozen=True)
class Windows:
    """Consecutive windows. All fields but `sizes` have one entry per comment."""

    sizes: np.ndarray
    tokens: Tokens
    senders: np.ndarray  # a hash; 0 when unknown

    def pack(self) -> pa.RecordBatch:
        comments = np.concatenate([[0], np.cumsum(self.sizes)])
        tokens = np.concatenate([[0], np.cumsum(self.tokens.lengths)])[comments]
        values = [self.tokens.ids, self.tokens.lengths, self.senders]
        columns = {}
        for (name, dtype), value, bounds in zip(_COLUMNS.items(), values, [tokens, comments, comments], strict=True):
            byte_bounds = (bounds * np.dtype(dtype).itemsize).astype(np.int32)
            buffers = [None, pa.py_buffer(byte_bounds), pa.py_buffer(value.astype(dtype))]
            columns[name] = pa.Array.from_buffers(pa.binary(), len(self.sizes), buffers)
        return pa.record_batch(columns)

    @classmethod
    def unpack(cls, columns: Mapping[str, np.ndarray]) -> Self:
        ids, lengths, senders = (np.frombuffer(b"".join(columns[name]), dtype) for name, dtype in _COLUMNS.items())
        sizes = np.fromiter(map(len, columns["lengths"]), np.int64)
        return cls(sizes, Tokens(ids.astype(np.int64), lengths.astype(np.int64)), senders)

    def close_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Every pair of comments that share a window, the lower row first."""
        later = np.repeat(self.sizes, self.sizes) - spans(np.ones_like(self.sizes), self.sizes)
        comments = np.arange(len(later))
        return np.repeat(comments, later), spans(comments + 1, later)


@dataclass(frozen=True)
class WindowFiles:
    """The Parquet files that `prepare` wrote."""

    filesystem: FileSystem
    paths: list[str]

    def batches(
        self, size: int, seed: int, rank: int = 0, ranks: int = 1, skip: int = 0
    ) -> Generator[Windows, None, None]:
        """Batches of about `size` comments, without end: a rank with a small shard just starts its next epoch sooner.

        The stream depends on the arguments alone, so `skip` puts a resumed run exactly where it stopped.
        """
        yield from map(Windows.unpack, itertools.islice(self._packed_batches(size, seed, rank, ranks), skip, None))

    def _packed_batches(self, size: int, seed: int, rank: int, ranks: int) -> Iterator[dict[str, np.ndarray]]:
        # With fewer files than ranks, every rank reads them all, each in its own order.
        shard, shards = (rank, ranks) if len(self.paths) >= ranks else (0, 1)
        random = np.random.default_rng([seed, rank])
        while True:
            for columns in read_row_groups(self.filesystem, self.paths, int(random.integers(2**31)), shard, shards):
                order = random.permutation(len(columns["lengths"]))
                ends = np.cumsum(np.fromiter(map(len, columns["lengths"][order]), np.int64))
                count = max(1, round(ends[-1] / size))
                cuts = np.searchsorted(ends, np.arange(1, count) * ends[-1] / count, side="right")
                for rows in np.split(order, cuts):
                    if len(rows):
                        yield {name: column[rows] for name, column in columns.items()}
