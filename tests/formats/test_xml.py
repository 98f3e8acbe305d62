import pytest

from danvec.formats.source import CHUNK


@pytest.mark.parametrize(
    ("p", "fields"),
    [
        ("1.5,5,25,255,1600000000,0,ab,99,10", ("99", "ab", 1600000000, 5)),
        ("1.5,1,25,16,777,215,1600000000123,0,ab,99", ("99", "ab", 1600000000, 1)),
        ("1.5,1,25,65,280,1600000000,0,ab,99", ("99", "ab", 1600000000, 1)),
        ("1.5,1,25,0,0,0,NULL,0", (None, None, None, 1)),
        ("1.5,1,25,0,1600000000", (None, None, 1600000000, 1)),
        ("1.5", (None, None, None, None)),
        ("99,0,1500,4,25,255,1600000000,0,ab", ("99", "ab", 1600000000, 4)),
    ],
)
def test_layouts_of_p(reader, bilibili_xml, p, fields):
    (row,) = reader.rows(bilibili_xml(f'<d p="{p}">来了</d>'))
    assert (row["offset_s"], row["comment_id"], row["user"], row["sent_at"], row["mode"]) == (1.5, *fields)


@pytest.mark.parametrize(
    ("element", "found"),
    [
        ("<d p='2'>a</d>", (2, "a")),
        ('<d\n user="x>y" p = "2" raw="[1,&quot;/&quot;]" >a</d >', (2, "a")),
        ('<d p="2">&amp;lt; &#x54C8;&#55357;&#56832; &nbsp;</d>', (2, "&lt; 哈😀 &nbsp;")),
        ('<d p="2"><![CDATA[<b>&amp;]]></d>', (2, "<b>&amp;")),
        ('<d p="2">猫&狗<第二集> <!-- </i></d>', (2, "猫&狗<第二集> <!-- </i>")),
        ('<d p="2"> a\x08b </d>', (2, " ab ")),
        ('<d p="2,7">[0,0,"1-1",4,"a, \\"b\\"",0,"M1,2L</d>', (2, 'a, "b"')),
        ('<d p="2,7">["0","0","1-1"]</d>', "malformed"),
        ('<d p="2,8">trace(1)</d>', "script"),
        ('<d p="2">\u3000\u200b</d>', "blank"),
        ('<d p="2"/>', "blank"),
        ('<d p="-1">a</d>', "impossible_offset"),
        ('<d p="2147483.647">a</d>', "impossible_offset"),
        ('<d p="soon">a</d>', "malformed"),
        ('<d p="2">never closed', "malformed"),
        ('<d p="2,1,2', "malformed"),
    ],
)
def test_an_odd_record_leaves_its_neighbours_alone(reader, bilibili_xml, element, found):
    assert reader.comments(bilibili_xml((1, "前"), element, (3, "后-->"))) == [(1, "前"), found, (3, "后-->")]


def test_only_comments_count(reader, bilibili_xml):
    others = '<!-- <d p="1">old</d> --><gift ts="1"/><sc ts="2">paid</sc>'
    assert reader.comments(bilibili_xml(others, (3, "a"))) == [(3, "a")]
    assert reader.comments(bilibili_xml()) == []


def test_each_document_has_its_own_video_and_layout(reader, bilibili_xml):
    version_2 = '<?xml version="2.0"?><i><oid>9</oid><d p="5,0,2500,1,25,0,0,0,ab">b</d></i>'
    rows = reader.rows(bilibili_xml((1, "a"), cid=8) + version_2)
    assert [(row["video_id"], row["offset_s"]) for row in rows] == [("bili-cid8", 1), ("bili-cid9", 2.5)]


def test_records_survive_the_cuts_between_pieces(reader, bilibili_xml):
    records = [(second, f"第{second}条") for second in range(3 * CHUNK // 50)]
    rows = reader.rows(bilibili_xml(*records))
    assert [(row["offset_s"], row["text"]) for row in rows] == records
    assert {row["video_id"] for row in rows} == {"bili-cid7"}


def test_niconico(reader):
    rows = reader.rows(
        '<packet><chat thread="5" no="1" vpos="150" date="1600000000" mail="184 ue" user_id="u">a&amp;b</chat>'
        '<chat thread="6" no="1" vpos="0" fork="1">@置換 a b</chat><chat thread="5" vpos="9" deleted="1"/></packet>'
    )
    assert list(rows[0].values()) == ["nico-5", "1@1600000000", 1.5, "a&b", "u", 1600000000, 5, None]
    assert [(row["video_id"], row["dropped"]) for row in rows[1:]] == [("nico-5", "script"), ("nico-5", "blank")]
