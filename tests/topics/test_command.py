import pandas as pd
import pytest

from danvec.cli import main

HOSTILE = "=1+1 </script><img src=x> 火锅 烧烤 饺子"


def danvec(*arguments):
    main(list(map(str, arguments)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, spark, make_videos):
    """One run. Videos 100 to 102 have no words of their own, and can be placed only by a log."""
    folder = tmp_path_factory.mktemp("topics") / "[弹幕] #1"
    (folder / "comments").mkdir(parents=True)
    bare = [{"video_id": number, "title": "!"} for number in (103, 102, 101, 100)]
    odd = [{"video_id": 104, "title": HOSTILE}, {"video_id": 105, "title": "钢琴"}, {"video_id": 0, "title": "again"}]
    pd.DataFrame(bare + make_videos(60) + odd).to_parquet(folder / "videos.parquet")
    (folder / "queries.csv").write_text("query,video_id\n火锅 烧烤 面条,100\n")
    (folder / "clicks.csv").write_text("visit,video_id\nv,101\nv,1\nv,4\n")
    comments = {"video_id": ["102", "103"], "offset_s": 1.0, "text": "吉他 歌手 旋律"}
    pd.DataFrame(comments).to_parquet(folder / "danmaku.parquet")
    danvec("ingest", folder / "danmaku.parquet", "--store", folder)
    danvec("remove", "--video", "103", "--store", folder)
    logs = ["--queries", folder / "queries.csv", "--clicks", folder / "clicks.csv", "--store", folder]
    danvec("cluster", folder / "videos.parquet", *logs, "--k", 3, "--work", folder, "--output", folder / "out.parquet")
    return folder


def test_every_video_gets_a_row_in_order_and_each_log_places_its_video(folder):
    result = pd.read_parquet(folder / "out.parquet").set_index("video_id")
    food, games, music = result.topic[[0, 1, 2]]
    assert result.index.tolist() == [103, 102, 101, 100, *range(60), 104, 105]
    assert result.topic[range(60)].tolist() == [food, games, music] * 20
    assert result.topic[range(100, 106)].tolist() == [food, games, music, -1, food, music]
    assert result.index[result.too_little_text].tolist() == [103, 105]
    assert not list(folder.glob("danvec-topics-*"))


def test_topics_are_described_in_a_table_and_a_page(folder):
    result, topics = pd.read_parquet(folder / "out.parquet"), pd.read_parquet(folder / "out.topics.parquet")
    assert sorted(topics["size"]) == [21, 22, 22]
    for topic in topics.itertuples():
        titles = result.title[result.topic == topic.topic].tolist()
        assert set(topic.typical_titles) < set(titles)
        assert topic.keywords[0] in " ".join(titles)
    page = (folder / "out.html").read_text()
    assert "67 videos in = 66 out + 1 repeated_id" in page
    assert "img src=x" in page
    assert "<img src=x" not in page
    assert "\\u003cimg" not in page


def test_the_saved_model_gives_new_videos_the_same_topics(folder, capsys):
    (folder / "new.csv").write_text(f"video_id,title,tags\n007,{HOSTILE},\nb,新歌,钢琴|乐队\n")
    danvec("cluster", folder / "new.csv", "--from-model", folder / "out.model", "--output", folder / "new.out.csv")
    old, new = pd.read_parquet(folder / "out.parquet").set_index("video_id"), pd.read_csv(folder / "new.out.csv")
    assert (new.video_id.tolist(), new.topic.tolist()) == (["007", "b"], old.topic[[104, 2]].tolist())
    assert new.title[0] == f"'{HOSTILE}"
    assert "also used queries, co_clicks, danmaku" in capsys.readouterr().err


def test_scores_are_printed_for_each_representation_with_data(folder, capsys):
    options = ["--classes", 2, 10, "--runs", 2, "--methods", "kmeans", "tnmf"]
    danvec("cluster-score", folder / "videos.parquet", "--label", "Subject", *options)
    lines = capsys.readouterr().out.splitlines()
    assert [line.partition(":")[0] for line in lines if "ACC" in line] == [
        "ACC / NMI on 2 classes, 40 videos",
        "ACC / NMI on 3 classes, 60 videos",
    ]
    assert lines.count("| Method | title | queries |") == 2
    assert sum(line.startswith("| tnmf") and line.endswith("1.000±0.000 / 1.000±0.000 |") for line in lines) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--k 1", "--k must be between 2 and"),
        ("--k 3 --output out.txt", "must end in .parquet or .csv"),
        ("--k 3 --output videos.parquet", "would overwrite the input"),
        ("--k 3 --representation co-clicks", "needs --clicks"),
        ("--k 3 --queries lost.csv", "lost.csv does not exist"),
        ("--k 3 --store nowhere", "holds no comments"),
        ("--k 3 --queries other.csv", "other.csv cannot be used.*video ids must be written as"),
        ("--from-model queries.csv", "cannot be read as a topic model"),
        ("--from-model out.model --method lda", "leave those options out"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(folder, monkeypatch, options, message):
    monkeypatch.chdir(folder)
    (folder / "other.csv").write_text("query,video_id\ncat,av1\n")
    with pytest.raises(SystemExit, match=message):
        danvec("cluster", "videos.parquet", "--output", "failed.csv", *options.split())
    assert not list(folder.glob("failed*"))
