import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from danvec import DanvecError
from danvec.conf.reading import ReadSettings
from danvec.jobs.topic_inputs import CLICKS, VIDEOS, stage
from danvec.jobs.topic_scores import without_names


def staged(source, layout=VIDEOS):
    return pq.read_table(stage(source, layout, source.with_name("staged.parquet"), ReadSettings()).path).to_pylist()


def test_parquet_from_pandas_and_csv_from_excel_stage_alike(tmp_path):
    videos = {"Video_ID": [7, None, 12345678901], "Title": [" 猫咪 ", "", None], "tags": [["猫", "宠物"], None, []]}
    pd.DataFrame(videos).to_parquet(tmp_path / "videos.parquet")
    text = "My videos\r\nvideo_id;title;tags;likes\r\n7;猫咪;猫,宠物;1\r\n;;;2\r\n12345678901;;;3\r\n"
    (tmp_path / "videos.csv").write_text(text, encoding="utf-8-sig")
    assert staged(tmp_path / "videos.parquet") == staged(tmp_path / "videos.csv")
    assert staged(tmp_path / "videos.csv")[0] == {"row": 0, "video_id": "7", "title": "猫咪", "tags": "猫,宠物"}


def test_floats_keep_a_fraction_that_tells_them_apart(tmp_path):
    log = pa.table({"user": [1.0] * 4, "video": ["a"] * 4, "time": [45304.41, 3.0, 1.7e12 + 0.5, float("nan")]})
    pq.write_table(log, tmp_path / "clicks.parquet")
    assert [row["time"] for row in staged(tmp_path / "clicks.parquet", CLICKS)] == [
        "45304.41",
        "3",
        "1700000000000",
        None,
    ]


def test_a_partitioned_folder_with_nanosecond_times_is_a_log(tmp_path):
    times = pd.to_datetime(["2024-01-02 03:04:05", "2024-01-03 00:00:00"])
    log = pd.DataFrame({"user_id": [1, 2], "video": ["a", "b"], "timestamp": times, "day": [2, 3]})
    log.to_parquet(tmp_path / "clicks", partition_cols=["day"])
    rows = staged(tmp_path / "clicks", CLICKS)
    assert [(row["row"], row["user"], row["time"][:19]) for row in rows] == [
        (0, "1", "2024-01-02 03:04:05"),
        (1, "2", "2024-01-03 00:00:00"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "layout", "message"),
    [
        ("a.csv", "video_id,name\n1,x\n", VIDEOS, "has no column title. Its columns are: video_id, name"),
        ("a.csv", "video_id,user\n1,x\n", CLICKS, "has no column time or visit"),
        ("a.csv", "video_id,title\n", VIDEOS, "has no rows"),
        ("a.parquet", "PAR1 and no more", VIDEOS, "a.parquet cannot be read"),
    ],
)
def test_a_bad_table_is_named(tmp_path, name, content, layout, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(DanvecError, match=message):
        staged(tmp_path / name, layout)


def test_tags_that_name_a_class_are_hidden_however_they_are_written():
    videos = pa.table({"tags": [["#单机游戏", "游戏攻略", " ｍｖ"], None]})
    assert without_names(videos, ["单机游戏", "MV"])["tags"].to_pylist() == [["游戏攻略"], []]
