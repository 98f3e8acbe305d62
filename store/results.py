"""Write a table of results for a user: Parquet, or CSV that is safe to open in a spreadsheet."""

import csv
import re
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from danvec.conf.errors import DanvecError
from danvec.store.files import drafted

# Excel runs a cell that starts with one of these, in either width. In some locales a semicolon starts a cell.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@＝＋－＠])")


def check_output(path: Path, *inputs: Path | None, suffixes: tuple[str, ...] = (".parquet", ".csv")) -> None:
    """Call this before the work, so that a slip in a name does not waste it."""
    if re.fullmatch(r"\w+:", next(iter(path.parts), "")):
        raise DanvecError("The output must be a local file, not a URL.")
    if path.suffix.lower() not in suffixes:
        raise DanvecError(f"The output {path} must end in {' or '.join(suffixes)}.")
    if path.is_dir():
        raise DanvecError(f"The output {path} is a folder.")
    for given in filter(None, inputs):
        if path.exists() and given.exists() and path.samefile(given):
            raise DanvecError(f"The output would overwrite the input {given}.")
    path.parent.mkdir(parents=True, exist_ok=True)


def write_result(table: pa.Table | pa.RecordBatchReader, path: Path) -> None:
    """The file is whole or absent. A reader is written as it comes, so it may be larger than memory."""
    check_output(path)
    batches = table.to_reader() if isinstance(table, pa.Table) else table
    with drafted(path) as draft:
        if path.suffix.lower() == ".parquet":
            with pq.ParquetWriter(draft, batches.schema, compression="zstd") as writer:
                for batch in batches:
                    writer.write_batch(batch)
            return
        # Without the byte-order mark, Excel would take the file for the system's code page.
        with draft.open("w", encoding="utf-8-sig", newline="") as file:
            sheet = csv.writer(file)
            sheet.writerow(map(_cell, batches.schema.names))
            for batch in batches:
                sheet.writerows(map(_cell, row.values()) for row in batch.to_pylist())


def as_cell(value: Any) -> Any:
    """A value as a person would read it in a sheet."""
    if isinstance(value, list):
        return " | ".join(str(as_cell(item)) for item in value)
    if isinstance(value, dict):
        return " ".join(str(as_cell(item)) for item in value.values())
    return round(value, 4) if isinstance(value, float) else value


def _cell(value: Any) -> Any:
    cell = as_cell(value)
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell
