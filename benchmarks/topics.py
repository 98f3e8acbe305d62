"""ACC and NMI of every clustering method on the public sets, beside the published figures.

    python benchmarks/topics.py DATA [SET...] [--runs N]

DATA holds `clustering/` and `danmaku/`. The video sets go through `danvec cluster-score`, as a user's would.
"""

import argparse
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from danvec.cli import main as danvec
from danvec.conf.topics import METHODS, TopicSettings
from danvec.jobs.report import table
from danvec.jobs.topic_scores import score
from danvec.model.topics.words import Text, read

# ACC / NMI of TF-IDF, HAC-SD and SCCL, from the table of Zhang et al. (NAACL 2021).
PUBLISHED = {
    "tweet": ("0.570 / 0.807", "0.896 / 0.852", "0.782 / 0.892"),
    "googlenews_t": ("0.589 / 0.793", "0.818 / 0.842", "0.758 / 0.883"),
    "googlenews_s": ("0.619 / 0.830", "0.806 / 0.835", "0.831 / 0.904"),
    "googlenews_ts": ("0.680 / 0.889", "0.858 / 0.880", "0.898 / 0.949"),
    "searchsnippets": ("0.315 / 0.192", "0.827 / 0.638", "0.852 / 0.711"),
    "stackoverflow": ("0.584 / 0.587", "0.648 / 0.595", "0.755 / 0.745"),
    "biomedical": ("0.283 / 0.232", "0.401 / 0.335", "0.462 / 0.415"),
    "agnews": ("0.345 / 0.119", "0.818 / 0.546", "0.882 / 0.682"),
}
# A table of videos whose `class` is null where they are not scored, and the options that go with it.
VideoSet = tuple[pd.DataFrame, list[object]]


def popular(data: Path, held_out: bool, classes: int, *options: str) -> VideoSet:
    """The default method's settings were chosen on the third that `held_out` leaves out."""
    videos = pd.read_parquet(data / "clustering/bilibili_popular.parquet")
    scored = videos.video_id.map(lambda video: not held_out or zlib.crc32(video.encode()) % 3 != 0)
    labels = videos.label3 if classes == 3 else videos.category.where(videos.subset10)
    hidden = ["--hide", "category", "subcategory"]
    return videos.assign(**{"class": labels.where(scored)}), ["--classes", classes, *hidden, *options]


def other_site(videos: pd.DataFrame) -> VideoSet:
    videos = videos[videos.title != ""].rename(columns={"category": "class", "cover_text": "description"})
    return videos, ["--classes", 10, "--hide", "subcategory", "--representations", "all"]


def movielens(data: Path) -> VideoSet:
    """Films with one genre. Ratings stand in for clicks."""
    films = pd.read_parquet(data / "clustering/movielens_films.parquet").rename(columns={"label": "class"})
    return films, ["--clicks", data / "clustering/movielens_events.parquet"]


def danmaku(data: Path) -> VideoSet:
    """The six subsections of one collection, so that no class is known by its source."""
    videos = pd.read_parquet(data / "danmaku/videos.parquet").rename(columns={"category": "class"})
    videos = videos[videos["class"].str.startswith("knowledge/", na=False)]
    return videos, ["--classes", 6, "--comments", data / "danmaku/comments"]


VIDEO_SETS: dict[str, Callable[[Path], VideoSet]] = {
    "popular": lambda data: popular(data, False, 10, "--representations", "queries"),
    "popular_held_out": lambda data: popular(data, True, 10),
    "popular3_held_out": lambda data: popular(data, True, 3),
    "weekly": lambda data: other_site(pd.read_parquet(data / "clustering/bilibili_weekly.parquet")),
    "kuairec": lambda data: other_site(pd.read_parquet(data / "clustering/kuairec_captions.parquet")),
    "movielens": movielens,
    "danmaku": danmaku,
}


def standard_set(data: Path, name: str) -> tuple[list[Text], np.ndarray]:
    rows = pd.read_parquet(data / f"clustering/benchmarks/{name}.parquet")
    return [read([text]) for text in rows.text], pd.factorize(rows.label)[0]


def score_videos(videos: pd.DataFrame, options: list[object]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        videos.to_parquet(path := Path(folder) / "videos.parquet")
        danvec(list(map(str, ["cluster-score", path, "--label", "class", *options])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=[*VIDEO_SETS, *PUBLISHED])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--methods", nargs="+", default=METHODS)
    arguments = parser.parse_args()
    for name in arguments.sets:
        print(f"## {name}\n", flush=True)
        if name in VIDEO_SETS:
            videos, options = VIDEO_SETS[name](arguments.data)
            score_videos(videos, [*options, "--runs", arguments.runs, "--methods", *arguments.methods])
            continue
        texts, classes = standard_set(arguments.data, name)
        rows = [
            (method, score(texts, classes, method, TopicSettings(), arguments.runs)) for method in arguments.methods
        ]
        rows += zip(("TF-IDF, published", "HAC-SD, published", "SCCL, published"), PUBLISHED[name], strict=True)
        print(table(["Method", f"ACC / NMI, {arguments.runs} runs"], rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
