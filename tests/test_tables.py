"""Users' tables, on the way in and on the way out."""

import csv
import re

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from danvec import DanvecError
from danvec.conf.reading import ReadSettings
from danvec.formats.user_table import read_user_table
from danvec.store.results import write_result

ROWS = [{"id": "007", "text": "好,看"}, {"id": "2", "text": None}]


@pytest.mark.parametrize(
    "content",
    [
        'id,text\n007,"好,看"\n2,\n'.encode(),
        "\ufeffMy export\r\n\r\n ID ;Text\r\n007;好,看\r\n;\r\n2\r\n".encode(),
        '```csv\nid,text\n007,"好,看"\n2,\n```\n'.encode(),
        "id\ttext\n007\t好,看\n2\t\n".encode("utf-16"),
    ],
)
def test_a_table_as_people_save_it(tmp_path, content):
    (tmp_path / "table").write_bytes(content)
    assert read_user_table(tmp_path / "table", ["text"], ReadSettings()).to_pylist() == ROWS


def test_a_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["id", "text"], ["007", "好,看"], [2]):
        workbook.active.append(row)
    workbook.save(tmp_path / "table.xlsx")
    assert read_user_table(tmp_path / "table.xlsx", ["text"], ReadSettings()).to_pylist() == ROWS
    (tmp_path / "cut.xlsx").write_bytes((tmp_path / "table.xlsx").read_bytes()[:-200])
    with pytest.raises(DanvecError, match=r"cut\.xlsx: "):
        read_user_table(tmp_path / "cut.xlsx", ["text"], ReadSettings())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,body\n1,a", "no column text among: id"),
        ("id,text\n1,a,b", "row 2 has more cells"),
        ("text,Text\n", "more than one"),
        ("id,text\n1,a\n合计,\n\n", "row 3 looks like a total"),
        ("", "no column"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, content, message):
    (tmp_path / "table.csv").write_text(content)
    with pytest.raises(DanvecError, match=message):
        read_user_table(tmp_path / "table.csv", ["text"], ReadSettings())


@given(text=st.text("=+-@＝＠;,\"'\t\r\n 弹a1", min_size=1))
def test_no_cell_is_a_formula_whichever_separator_excel_expects(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "result.csv"
    write_result(pa.table({"score": [1.5], "text": [text], "list": [[text]]}), path)
    for delimiter in ",;":
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
        assert not any(re.match(r"\s*[=+\-@＝＠]", cell) for cell in cells)
        assert delimiter == ";" or cells[4].replace("'", "") == text.replace("'", "")
