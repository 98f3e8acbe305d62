"""Encodings, packing, limits, and files that hold no comments."""

import gzip
import json
import os
import zipfile

import pytest

from danvec import formats
from danvec.cli import main
from danvec.conf.reading import ReadSettings
from danvec.formats.source import HEAD_BYTES

COMMENTS = [(1.5, "开头就来了"), (62.25, "这段配乐真好听"), (300, "完结撒花")]
TABLE = "time,text\n" + "".join(f"{offset},{text}\n" for offset, text in COMMENTS)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16", "utf-16-le"])
def test_encodings(reader, bilibili_xml, encoding):
    for content in TABLE, bilibili_xml(*COMMENTS):
        assert reader.comments(content.encode(encoding)) == COMMENTS


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
@pytest.mark.parametrize("padding", range(3))
def test_the_sample_for_detection_may_end_inside_a_character(reader, encoding, padding):
    text = "这段配乐真好听，完结撒花" * (HEAD_BYTES // 20)
    assert reader.comments(f"time,text\n{'0' * padding}1,{text}".encode(encoding)) == [(1, text)]


def test_a_bad_byte_costs_one_record(reader, bilibili_xml):
    content = bilibili_xml(*COMMENTS).encode().replace("配".encode(), b"\xe9\x85")
    assert reader.comments(content) == [COMMENTS[0], "undecodable", COMMENTS[2]]


def test_the_encoding_can_be_set(reader):
    assert reader.comments("time,text\n1,привет".encode("koi8-r"), encoding="koi8-r") == [(1, "привет")]
    with pytest.raises(ValueError, match="not a text encoding"):
        ReadSettings(encoding="gkb")


def test_gzip_whole_or_cut(reader):
    packed = gzip.compress(TABLE.encode())
    assert reader.comments(packed) == reader.comments(packed[:-6]) == COMMENTS


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("", "the file is empty"),
        ("<!DOCTYPE html><html><title>502 Bad Gateway</title></html>", "an HTML page, not comments: 502 Bad Gateway"),
        ('{"code":-412,"message":"blocked","timestamp":16,"data":[]}', 'API reply without comments: {"code":-412'),
        ("<rss><item/></rss>", "its root is <rss>"),
        ('{"name": "x", "files": []}', "no known comment format"),
        ("Downloaded on Monday", "no known comment format"),
        (bytes(range(256)) * 4, "binary data"),
        ('<!DOCTYPE i [<!ENTITY a "aaaa">]><i><d p="1">&a;</d></i>', "declares entities"),
        ("[" * 100 + "]" * 100, "nested more than 64 deep"),
        ("[" * 100_000, "nested more than 64 deep"),
        ('{"a" ' * 3000, "broken in more than 2000 places"),
        ("[" * 500 + "1,", "nested more than 64 deep"),
        ("time,text" + ",a" * 1000, "more than 1000 columns"),
        ("time,text\n1," + "a" * 3_000_000, "a line is longer"),
        (gzip.compress(b"<i>" + b" " * (40 << 20)), "500 times its size"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_refusals_give_the_reason(reader, content, reason):
    assert reason in reader.refusal(content)


def test_size_limits(reader):
    assert "read.max_file_mb" in reader.refusal(TABLE * 100, max_file_mb=0.001)
    assert "read.max_unpacked_mb" in reader.refusal(gzip.compress(TABLE.encode() * 100), max_unpacked_mb=0.001)


def test_archives(reader):
    path = reader.folder / "archive"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.xml", "<i/>")
    assert "unpack it first" in reader.refusal(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", b" " * (2 << 20))
    assert "read.max_unpacked_mb" in reader.refusal(path, max_unpacked_mb=1)


def test_paths_that_are_no_files(reader):
    os.mkfifo(reader.folder / "pipe")
    assert reader.refusal(reader.folder / "pipe") == reader.refusal(reader.folder) == "not a regular file"
    assert "No such file" in reader.refusal(reader.folder / "missing")


def test_the_command_prints_comments_and_an_account(reader, capsys):
    main(["read", str(reader.write(TABLE + "4, \n"))])
    out, err = capsys.readouterr()
    assert [(row["offset_s"], row["text"]) for row in map(json.loads, out.splitlines())] == COMMENTS
    assert err.endswith("4 records, 3 usable, 1 dropped (blank 1)\n")
    with pytest.raises(SystemExit, match=r"nothing\.xml: the file is empty"):
        main(["read", str(reader.write("", "nothing.xml"))])


def test_small_files_read_together_give_the_rows_that_each_gives_alone(reader):
    def xml(offset, fields):
        return f'<i><chatid>7</chatid><d p="{offset},{fields}">好</d><d p="{offset},1">短</d></i>'

    contents = [xml(offset, "1,25,255,1700000000,0,abc,42") for offset in (1, 2)]
    contents += ["offset_s,text\n3,表\n", xml(4, "1,25,16,777,215,1700000000,0,abc,43"), xml(5, "1"), xml(100, "1")]
    paths, settings = [reader.write(content) for content in contents], ReadSettings()
    together = formats.to_records([piece for path in paths for piece in formats.scan(path, settings)], settings)
    alone = [row for path in paths for row in reader.rows(path)]
    assert [row for batch in together for row in batch.to_pylist()] == alone
    assert [row["comment_id"] for row in alone if row["comment_id"]] == ["42", "42", "43"]
