import csv
import io
import json
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from danvec.formats import RefusedFile

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
syntax = st.sampled_from([*"<>&\"',;{}[]\\ \n\t", "</d>", '<d p="1">', "<!--", "-->", "&amp;", "哈", "😀"])
texts = st.lists(syntax | st.characters(categories=["L", "N", "P", "S"]), max_size=8).map(lambda s: "好" + "".join(s))
comments = st.lists(st.tuples(st.integers(0, 10**7), texts), min_size=1, max_size=6)
KINDS = ["bilibili", "niconico", "protobuf", "json", "jsonl", "csv", "ass"]


@pytest.fixture(scope="module")
def write(bilibili_xml, protobuf):
    def content(kind, records):
        objects = [{"offset_ms": ms, "text": text} for ms, text in records]
        match kind:
            case "bilibili":
                return bilibili_xml(*((ms / 1000, escape(text)) for ms, text in records)).encode()
            case "niconico":
                chats = (f'<chat vposMs="{ms}">{escape(text)}</chat>' for ms, text in records)
                return f"<packet>{''.join(chats)}</packet>".encode()
            case "protobuf":
                return protobuf(*({1: 1, 2: ms, 7: text} for ms, text in records))
            case "json":
                return json.dumps({"comments": objects}, ensure_ascii=False).encode()
            case "jsonl":
                return "\n".join(map(json.dumps, objects)).encode()
            case "csv":
                file = io.StringIO()
                csv.writer(file).writerows([("offset_ms", "text"), *records])
                return file.getvalue().encode()
            case "ass":
                lines = (f"Dialogue: 0,0:00:{ms % 60}.00,,,,,,,,{text}\n" for ms, text in records)
                return f"[Events]\n{''.join(lines)}".encode()

    return content


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "ass"])  # ASS cannot spell every text
@quick
@given(records=comments)
def test_what_is_written_is_read(reader, write, kind, records):
    assert reader.comments(write(kind, records)) == [(ms / 1000, text) for ms, text in records]


@pytest.mark.parametrize("kind", KINDS)
@quick
@given(records=comments, place=st.floats(0, 1), lost=st.integers(0, 20), noise=st.binary(max_size=6))
def test_damage_is_read_or_refused_on_purpose(reader, write, kind, records, place, lost, noise):
    content = write(kind, records)
    cut = int(place * len(content))
    try:
        reader.rows(content[:cut] + noise + content[cut + lost :])
    except RefusedFile as refusal:
        assert refusal.__cause__ is None, "a parser crashed"
