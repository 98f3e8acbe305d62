"""Blind sheets on which people rate results, and the human score that their votes give."""

import hashlib
import re
import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path

import openpyxl
import pandas as pd
from openpyxl.worksheet.datavalidation import DataValidation

from danvec.conf.errors import DanvecError

_KEY = "key.parquet"
_HEADER = ("id", "comment", "result", "similar (1 or 0)")
_ANSWERS = {"1": True, "true": True, "yes": True, "是": True, "0": False, "false": False, "no": False, "否": False}
_NOT_XML = re.compile("[\x00-\x1f\ufffe\uffff]")


def write_for_raters(results: pd.DataFrame, folder: Path) -> None:
    """`results` has `model`, `query` and `result`. The sheet has each pair once, in an order that hides its model."""
    results.to_parquet(folder / _KEY, index=False)
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.append(_HEADER)
    pairs = results.assign(id=_pair_ids(results)).drop_duplicates("id").sort_values("id")
    for row, values in enumerate(pairs[["id", "query", "result"]].to_numpy(), start=2):
        for column, value in enumerate(values, start=1):
            cell = sheet.cell(row, column, _NOT_XML.sub(" ", value))
            # A comment that starts with = is text, and stays text when a rater edits the cell.
            cell.data_type, cell.number_format = "s", "@"
    choices = DataValidation(type="list", formula1='"1,0"', showErrorMessage=True, sqref=f"D2:D{len(pairs) + 2}")
    sheet.add_data_validation(choices)
    sheet.freeze_panes = "A2"
    for letter, width in zip("ABCD", (16, 50, 50, 16), strict=True):
        sheet.column_dimensions[letter].width = width
    workbook.save(folder / "sheet.xlsx")


def human_scores(folder: Path, sheets: Sequence[Path]) -> pd.DataFrame:
    """For each model, the number of results and the share that more than half of the raters call similar."""
    if len({sheet.resolve() for sheet in sheets}) < len(sheets):
        raise DanvecError("One sheet is named twice, which would give its rater two votes.")
    results = pd.read_parquet(folder / _KEY)
    ids = _pair_ids(results)
    votes = pd.DataFrame([_read_answers(sheet, set(ids)) for sheet in sheets]).sum()
    similar = ids.map(votes) > len(sheets) / 2
    return similar.groupby(results["model"], sort=False).agg(results="size", score="mean")


def _pair_ids(results: pd.DataFrame) -> pd.Series:
    """The leading letter keeps Excel from taking an id for a number."""
    pairs = results["query"] + "\n" + results["result"]
    return pairs.map(lambda pair: "p" + hashlib.sha256(pair.encode()).hexdigest()[:12])


def _read_answers(path: Path, ids: Collection[str]) -> dict[str, bool]:
    try:
        rows = pd.read_excel(path, dtype=str, engine="openpyxl", keep_default_na=False)
        answers = rows[[_HEADER[0], _HEADER[-1]]].to_numpy()
    except (zipfile.BadZipFile, KeyError):
        raise DanvecError(f"{path} is not a rating sheet: save it as .xlsx, with its first row unchanged.") from None
    found: dict[str, bool] = {}
    for row, (pair, answer) in enumerate(answers, start=2):
        if not pair:
            continue
        if pair not in ids or pair in found:
            raise DanvecError(f"{path}, row {row}: id {pair} is repeated, or belongs to another comparison.")
        if (meaning := _ANSWERS.get(answer.strip().lower())) is None:
            raise DanvecError(f"{path}, row {row}: the answer must be 1 or 0, not {answer!r}.")
        found[pair] = meaning
    if len(found) < len(ids):
        raise DanvecError(f"{path} has lost {len(ids) - len(found)} of its {len(ids)} rows.")
    return found
