from collections import Counter

import pyarrow as pa
import pytest

from danvec.conf.topics import TopicSettings
from danvec.jobs import expansion


@pytest.fixture(scope="module")
def frame(spark):
    return lambda names, rows: spark.createDataFrame(
        pa.table(dict(zip(names.split(), zip(*rows, strict=True), strict=True)))
    )


@pytest.fixture(scope="module")
def videos(frame):
    return frame("video_id title", [(name, name.upper()) for name in [*"abcdefg", "hit"]])


def reasons(judged):
    rows = Counter()
    for row in judged:
        rows[row.dropped] += row.rows
    return rows


def test_a_click_log_is_cut_into_visits_and_every_click_is_accounted_for(frame, videos):
    noon = 1_704_110_400  # 2024-01-01 12:00 UTC
    clicks = [
        ("ann", "a", str(noon)),
        ("ann", "a", f"{noon + 5}.5"),
        ("ann", "b", f"{noon + 1800}000"),
        ("ann", "c", "2024-01-01T13:00:00Z"),
        ("ann", "d", "2024-01-01T21:30:01+08:00"),
        ("bob", "a", "2024/1/1 9:05"),
        ("bob", "gone", "2024-01-01 09:06:00"),
        ("bob", "b", "01/02/2024 10:00"),
        ("bob", "c", "45304.41"),
        ("bob", "d", "20240113"),
        (None, "b", "0"),
        *(("crawler", video, "0") for video in "abcd"),
    ]
    judged = expansion.judge_clicks(frame("user video_id time", clicks), videos, TopicSettings(max_visit_videos=3))
    judged = judged.collect()
    assert reasons(judged) == {None: 6, "unknown_video": 1, "unreadable_time": 3, "incomplete": 1, "crawler": 4}
    assert {row.video_id: row.visit for row in judged if row.visitor == "ann"} == {"a": 0, "b": 0, "c": 0, "d": 1}


def test_neither_a_hit_nor_a_replayed_visit_beats_a_real_neighbour(frame, videos):
    visits = [(f"fan{n}", 0, video, 0) for n in range(3) for video in ("a", "b", "hit")]
    visits += [("passer", 0, video, 0) for video in ("a", "hit")]
    visits += [(f"crowd{n}", 0, "hit", 0) for n in range(100)]
    visits += [("script", n, video, 0) for n in range(50) for video in "ac"]
    texts = expansion.co_clicked(frame("visitor visit video_id at", visits), videos, most=2)
    lists = {row.video_id: row.co_clicks for row in expansion.with_expansion(videos, "co_clicks", texts).collect()}
    assert (lists["a"], lists["c"], lists["g"]) == (["B", "HIT"], ["A"], None)


def test_telling_comments_are_frequent_here_and_rare_elsewhere(frame, videos):
    comments = [(video, "哈哈哈哈") for video in "aaabcdefg"] + [("a", "ＡＷＳＬ"), ("a", "awsl"), ("a", "once")]
    comments += [("a", None), ("a", " "), ("gone", "hello"), (None, "hello")]
    judged = expansion.judge_texts(frame("video_id text", comments), videos, most=2).collect()
    assert {row.place: row.text for row in judged if row.video_id == "a" and not row.dropped} == {1: "awsl", 2: "once"}
    assert reasons(judged) == {None: 9, "less_telling": 3, "blank": 2, "unknown_video": 2}
