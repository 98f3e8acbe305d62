import gzip
from pathlib import Path

import pytest


def test_files_without_an_id_are_told_apart_by_a_hidden_path(reader, bilibili_xml, monkeypatch):
    content = bilibili_xml((1, "a"), cid=0)
    (first,), (second,) = (reader.column("video_id", content, f"{folder}/danmaku.xml") for folder in ("secret", "b"))
    assert first != second
    assert "secret" not in first
    monkeypatch.chdir(reader.folder / "b")
    assert reader.column("video_id", Path("../secret/danmaku.xml")) == [first]
    assert reader.column("video_id", gzip.compress(content.encode()), "secret/danmaku.xml.gz") == [first]


def test_sites_do_not_share_ids(reader, bilibili_xml):
    content = bilibili_xml("<chatserver>cmts.iqiyi.com</chatserver>", (1, "a"))
    assert reader.column("video_id", content) == ["iqiyi-7"]


@pytest.mark.parametrize(
    "name", ["10473709/seg2.so", "10473709/2.so", "10473709_2.pb", "10473709-seg-02.so", "seg.so?oid=10473709&index=2"]
)
def test_a_segment_joins_its_xml(reader, bilibili_xml, protobuf, name):
    from_xml = reader.column("video_id", bilibili_xml((400, "a"), cid=10473709))
    assert reader.column("video_id", protobuf({1: 1, 2: 400_000, 7: "a"}), name) == from_xml


@pytest.mark.parametrize(
    ("one", "other", "other_ms", "same"),
    [
        ("x/seg_1.so", "x/seg_2.so", 400_000, True),
        ("x/show_1.so", "x/show_2.so", 400_000, True),
        ("x/0.so", "x/1.so", 400_000, True),
        ("x/show_1.so", "x/show_2.so", 1000, False),
        ("x/seg.so", "y/seg.so", 1000, False),
        ("x/20240101/seg.so", "y/20240101/seg.so", 1000, False),
    ],
)
def test_segments_merge_but_episodes_do_not(reader, protobuf, one, other, other_ms, same):
    first = reader.column("video_id", protobuf({1: 1, 2: 1000, 7: "a"}), one)
    assert (first == reader.column("video_id", protobuf({1: 2, 2: other_ms, 7: "b"}), other)) == same


@pytest.mark.parametrize(
    ("ids", "kept"),
    [
        (["0", "NULL", "", "7"], [None, None, None, "7"]),
        (["5.44047E+16", "7"], [None, "7"]),
        (["1748883656816480000", "1748883522833760000"], [None, None]),
        (["7842400908083200", "7842294109569024"], ["7842400908083200", "7842294109569024"]),
        (["1", "1", "2"], [None, None, "2"]),
    ],
)
def test_only_real_comment_ids_are_kept(reader, ids, kept):
    content = "id,time,text\n" + "".join(f"{value},{second},a\n" for second, value in enumerate(ids))
    assert reader.column("comment_id", content) == kept


def test_an_id_may_repeat_with_its_comment_or_in_another_video(reader):
    assert reader.column("comment_id", "video_id,id,time,text\nv,1,1,a\nv,1,1,a\nw,1,2,a") == ["1", "1", "1"]


def test_a_recorders_numbers_are_no_ids(reader, bilibili_xml):
    assert reader.column("comment_id", bilibili_xml('<d p="1,1,25,0,0,0,ab,55" user="x">a</d>')) == [None]


def test_video_columns(reader):
    assert reader.column("video_id", "video_id,time,text\n007,1,a\n,2,a") == ["007", ""]
    for content in "cid,time,text\n0,1,a", "aid,time,text\n1.16148E+14,1,a":
        assert reader.column("video_id", content) != reader.column("video_id", content)
