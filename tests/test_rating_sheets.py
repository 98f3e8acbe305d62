import openpyxl
import pandas as pd
import pytest

from danvec import DanvecError
from danvec.store.rating_sheets import human_scores, write_for_raters

ROWS = [
    ("ours", "awsl", "太可爱了"),
    ("ours", "awsl", "=1+1"),
    ("theirs", "awsl", "=1+1"),
    ("theirs", "0233", "#N/A\uffff"),
]


@pytest.fixture
def folder(tmp_path):
    write_for_raters(pd.DataFrame(ROWS, columns=["model", "query", "result"]), tmp_path)
    return tmp_path


def rate(folder, name, similar, yes=1, no=0, edit=lambda sheet: None):
    workbook = openpyxl.load_workbook(folder / "sheet.xlsx")
    for _, _, result, answer in workbook.active.iter_rows(min_row=2):
        answer.value = yes if result.value in similar else no
    edit(workbook.active)
    workbook.save(folder / name)
    return folder / name


def test_the_sheet_is_blind_holds_each_pair_once_and_has_only_text(folder):
    _, *rows = openpyxl.load_workbook(folder / "sheet.xlsx").active.iter_rows(max_col=3)
    assert sorted((query.value, result.value) for _, query, result in rows) == [
        ("0233", "#N/A "),
        ("awsl", "=1+1"),
        ("awsl", "太可爱了"),
    ]
    assert {cell.data_type for row in rows for cell in row} == {"s"}


def test_a_result_needs_more_than_half_of_the_votes_in_any_order_of_rows(folder):
    first = rate(folder, "a.xlsx", {"太可爱了", "=1+1"})
    second = rate(folder, "b.xlsx", {"太可爱了"}, "是", " No", edit=lambda sheet: sheet.move_range("A2:D2", rows=5))
    third = rate(folder, "c.xlsx", {"=1+1"}, True, 0.0)
    assert human_scores(folder, [first, second])["score"].to_dict() == {"ours": 0.5, "theirs": 0}
    assert human_scores(folder, [first, second, third])["score"].to_dict() == {"ours": 1, "theirs": 0.5}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda sheet: sheet.cell(3, 4, ""), "row 3: the answer must be 1 or 0"),
        (lambda sheet: sheet.cell(2, 1, "p0"), "row 2: id p0"),
        (lambda sheet: sheet.delete_rows(2), "lost 1 of its 3 rows"),
        (lambda sheet: sheet.delete_rows(1), "not a rating sheet"),
    ],
)
def test_a_sheet_that_would_skew_the_score_is_refused(folder, edit, message):
    with pytest.raises(DanvecError, match=message):
        human_scores(folder, [rate(folder, "a.xlsx", set(), edit=edit)])


def test_one_rater_cannot_vote_twice(folder):
    with pytest.raises(DanvecError, match="named twice"):
        human_scores(folder, [rate(folder, "a.xlsx", set())] * 2)
