import io
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file)
    return file.getvalue()


@pytest.mark.parametrize("offset", [1.5, "1.5", Decimal("1.5"), timedelta(seconds=1.5)])
def test_any_reasonable_types(reader, offset):
    content = parquet(
        video_id=[0],
        offset_s=[offset],
        text=pa.array(["好"], pa.large_string()).dictionary_encode(),
        comment_id=[99],
        user=[None],
        sent_at=[datetime.fromtimestamp(1600000000, UTC)],
        mode=pa.array([5], pa.int8()),
        extra=[[1]],
    )
    assert [list(row.values()) for row in reader.rows(content)] == [["0", "99", 1.5, "好", None, 1600000000, 5, None]]


def test_unusable_rows_are_counted(reader):
    content = parquet(
        video_id=["v", None, "v", "v", "v", "v", "v"],
        offset_s=[360000, 1, None, float("inf"), 1, 1, 1],
        text=pa.array([b"a", b"a", b"a", b"a", None, b"\xff", b'[0,0,"1-1",4,"b"]']).view(pa.string()),
        mode=[None, 1, 1, 1, 1, 1, 7],
    )
    reasons = ["no_video_id", "malformed", "impossible_offset", "blank", "undecodable"]
    assert reader.comments(content) == [(360000, "a"), *reasons, (1, "b")]


def test_hive_folder(reader):
    content = parquet(offset_s=[1], text=["a"])
    assert reader.column("video_id", content, "video_id=a%2Fb/day=1/part-0.parquet") == ["a/b"]
    assert reader.column("dropped", content, "video_id=__HIVE_DEFAULT_PARTITION__/part-0.parquet") == ["no_video_id"]


def test_refusals_name_the_column(reader):
    assert "no column offset_s among" in reader.refusal(parquet(video_id=["v"], time=[1], text=["a"]))
    assert "column text holds list" in reader.refusal(parquet(video_id=["v"], offset_s=[1], text=[["a"]]))
    assert "unreadable" in reader.refusal(parquet(video_id=["v"], offset_s=[1], text=["a"])[:-9])
