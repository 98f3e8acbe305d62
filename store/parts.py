"""A table as a folder of Parquet parts, each written and read by one task."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from danvec.store.files import drafted
from danvec.store.location import Location


@contextmanager
def written(folder: Location, name: str) -> Iterator[Path]:
    """The file appears whole, so a task that is run twice does no harm."""
    with folder.staged() as local, drafted(local / name) as draft:
        yield draft


def write_part(frame: pl.DataFrame, folder: Location, number: int = 0, kind: str = "part") -> None:
    with written(folder, f"{kind}-{number:05}.parquet") as path, path.open("wb") as file:
        frame.write_parquet(file, compression="zstd", compression_level=1, statistics=False)


def read_part(part: Location, columns: list[str] | None = None) -> pl.DataFrame:
    with part.opened() as path:
        return pl.read_parquet(path, columns=columns, glob=False, hive_partitioning=False)


def part_names(folder: Location) -> list[str]:
    return [entry.name for entry in folder.walk() if entry.name.endswith(".parquet")]


def parts_in(*folders: Location) -> list[Location]:
    return [folder / name for folder in folders for name in part_names(folder)]


def vectors_name(part: str) -> str:
    """The file of float16 vectors that goes row for row with a part of a texts table."""
    return f"{part.removesuffix('.parquet')}.npy"
