"""Write a large input for `danvec cluster`.

    python benchmarks/topics_scale.py DATA FOLDER [--videos 1000000]
    python benchmarks/pipeline.py cluster FOLDER/videos.parquet --queries FOLDER/queries.parquet \
        --clicks FOLDER/clicks.parquet --k 10 --output FOLDER/out.parquet

A made-up video is a real one with the end of another's title from its category, so few texts are equal. The logs are
synthetic and follow the categories: they show time and memory, and say nothing about quality. A fifth of the clicks
are one crawler's, and one hit is in every second visit.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

_VISIT = 4


def make(data: Path, folder: Path, count: int) -> None:
    random = np.random.default_rng(0)
    real = pd.read_parquet(data / "clustering/bilibili_popular.parquet").query("subset10")
    videos = real.sample(count, replace=True, random_state=random).sort_values("category", ignore_index=True)
    sizes = videos.groupby("category").title.transform("size").to_numpy()
    firsts = np.arange(count) - videos.groupby("category").cumcount().to_numpy()

    def alike(numbers: np.ndarray) -> np.ndarray:
        return firsts[numbers] + random.integers(sizes[numbers])

    ids = np.arange(count)
    titles = videos.title.str[:12] + videos.title.str[-8:].to_numpy()[alike(ids)]
    folder.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({"video_id": ids, "title": titles, "tags": videos.tags}).to_parquet(folder / "videos.parquet")
    found = random.integers(count, size=count)
    queries = videos.tags.str[0].to_numpy()[alike(found)]
    pd.DataFrame({"query": queries, "video_id": found}).to_parquet(folder / "queries.parquet")

    users = np.arange(count * 2) // _VISIT
    clicked = alike(random.integers(count, size=count * 2)[users])
    clicked[:: 2 * _VISIT] = 0
    people = pd.DataFrame({"user": users, "video_id": clicked, "time": np.arange(len(users))})
    crawler = pd.DataFrame({"user": -1, "video_id": ids[: count // 2], "time": ids[: count // 2]})
    pd.concat([people, crawler]).to_parquet(folder / "clicks.parquet", index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--videos", type=int, default=1_000_000)
    arguments = parser.parse_args()
    make(arguments.data, arguments.folder, arguments.videos)
