import io
from datetime import time, timedelta

import openpyxl
import pytest


@pytest.mark.parametrize(
    "content",
    [
        "time,text\n1.5,来了\n1262.25,2333\n",
        "sep=;\r\n弹幕导出\r\n\r\n出现时间;弹幕内容;\r\n1,5;来了;\r\n;;\r\n1.262,25;2333;\r\n",
        "Offset (ms)\tComment\n1500\t来了\nOffset (ms)\tComment\n1,262,250\t2333",
        ",progress,content,time\n0,1500,来了,15:59:38\n1,1262250,2333,15:59:22\n",
        '视频时间, 内容\n0:0:1.5, "来了"\n21分2.25秒, 2333\n',
        "time,timestamp,message\n１．５,1600000000,来了\n1262.25,1600000001,2333\n",
        "time,timestamp,message\n0:01,1.5,来了\n21:02,1262.25,2333\n",
    ],
)
def test_spellings_of_one_table(reader, content):
    assert reader.comments(content) == [(1.5, "来了"), (1262.25, "2333")]


def test_quotes_and_commas(reader):
    content = 'time,text\n1,"a, ""b""\nc"\n2,"open\n3,x,y\nsoon,z\n5,"end"\n'
    assert reader.comments(content) == [(1, 'a, "b"\nc'), (2, '"open'), (3, "x,y"), "malformed", (5, "end")]
    assert reader.comments("text,time\na,1,2\nb,3\n") == ["malformed", (3, "b")]


@pytest.mark.parametrize(
    ("content", "message", "settings"),
    [
        ("time,words\n62.25,a", "no text column among 'time', 'words'", {"text_column": "words"}),
        ("at,text\n62.25,a", "no offset column among 'at', 'text'", {"offset_column": "at"}),
        ("time,text,content\n62.25,a,b", "more than one text column", {"text_column": "text"}),
        ("time,position,text\n62.25,9,a", "more than one offset column", {"offset_column": "time"}),
        ("time,text\n62250,a", "time unit of column 'time' is unclear", {"time_unit": "ms"}),
        ("progress,text\n62.25,a", "time unit of column 'progress' is unclear", {"time_unit": "s"}),
        ("time,at,text\n1600000000,62.25,a", "'time' seems to hold times of sending", {"offset_column": "at"}),
        ("时间,at,text\n15:59:38,62.25,a", "'时间' seems to hold times of sending", {"offset_column": "at"}),
        ("time,at,text\n2024-12-30,62.25,a", "'time' holds '2024-12-30'", {"offset_column": "at"}),
        ("time;text\n62,250;a", "the comma may be a decimal mark", {"time_unit": "ms"}),
    ],
)
def test_what_is_unclear_is_named_and_a_setting_settles_it(reader, content, message, settings):
    assert message in reader.refusal(content)
    assert reader.comments(content, **settings) == [(62.25, "a")]


def test_a_misspelt_column_is_not_ignored(reader):
    assert "read.text_column" in reader.refusal("time,text\n1,a", text_column="txet")


def test_a_set_unit_spares_columns_whose_unit_is_known(reader):
    assert reader.comments("progress,content\n1500,a", time_unit="s") == [(1.5, "a")]
    assert reader.comments("offset_s,content\n2,a", time_unit="ms") == [(2, "a")]


def test_optional_columns(reader):
    (row,) = reader.rows(
        "cid,弹幕id,出现时间,弹幕模式,用户id,发送时间,内容\n7,99,1.5,顶端弹幕,ab,2020-09-13T20:26:40+08:00,a"
    )
    assert list(row.values()) == ["bili-cid7", "99", 1.5, "a", "ab", 1600000000, 5, None]


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def test_workbook_cells_read_as_typed(reader):
    rows = [["导出"], ["视频时间", "内容", "id"], ["0:0:1", 2333, 5.4404712345678e16], [time(0, 1, 2), 0.5, 12]]
    content = workbook(notes=[["none"]], comments=[*rows, [timedelta(hours=25), "a"]])
    assert reader.comments(content) == [(1, "2333"), (62, "0.5"), (90000, "a")]
    assert reader.column("comment_id", content) == [None, "12", None]


def test_each_sheet_is_a_video(reader):
    rows = [["time", "text"], [1, "a"]]
    assert len(set(reader.column("video_id", workbook(one=rows, two=rows)))) == 2


@pytest.mark.parametrize(
    "sent", ["1,630,859,946", "1.630.859.946", "1\u202f630\u202f859\u202f946", "1 630 859 946 000"]
)
def test_a_time_of_sending_with_thousands_separators(reader, sent):
    assert reader.column("sent_at", f'offset_s,text,ctime\n1.5,好,"{sent}"\n') == [1630859946]
