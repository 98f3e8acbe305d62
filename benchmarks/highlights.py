"""Plant reactions and floods in real held-out videos, and see which of them `highlights` and plain density pick.

    python benchmarks/highlights.py --store DIR [--split validation|test]

Among the best ten moments of a video, a planted reaction competes with the real ones. The store must
still have its work folder.
"""

import argparse
import runpy
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from danvec.conf.settings import HighlightSettings
from danvec.jobs.report import table
from danvec.model.encoder import GruEncoder
from danvec.model.highlights import find_highlights

REACTIONS = [
    phrases.split()
    for phrases in runpy.run_path(str(Path(__file__).parents[1] / "scripts/make_sample.py"))["REACTIONS"].values()
]
CHECK_INS = [
    "来了来了",
    "第一",
    "前排",
    "打卡",
    "我来啦",
    "终于更新了",
    "早",
    "有人吗",
    "大家好",
    "2024年报到",
    "刚来",
    "好耶更新了",
]
# The last two are not in the list of routine phrases, and must be recognised as floods by their sameness.
PASSWORDS = ["抽我抽我", "点点红包抽礼物", "老板大气关注了", "主播最帅我爱主播"]
ADVERTS = ["免费看全集加群", "看片加群私聊", "加群领资源", "全集资源私聊我", "免费资源加我", "高清全集加群"]
_UNLIMITED = HighlightSettings(per_video=10_000)
_WINDOW_S, _TOP, _MIN_LENGTH_S = 8, 10, 300


def planted(video: pd.DataFrame, random: np.random.Generator) -> Iterator[tuple[str, float, pd.DataFrame]]:
    """Each event's kind, the moment that it belongs to, and its comments. Sizes follow the video's own rate."""
    length = video["offset_s"].quantile(0.98)
    usual = len(video) * _WINDOW_S / length
    times = iter(random.permutation(np.linspace(60, length - 40, 7)))

    def crowd(start: float, delays: np.ndarray, phrases: list[str], senders: int | None = None) -> pd.DataFrame:
        texts = random.choice(phrases, len(delays)).astype(object) + random.choice(["", "", "!", "啊"], len(delays))
        who = random.choice(random.integers(1 << 40, size=senders or 1000), len(delays))
        return pd.DataFrame({"offset_s": start + delays, "text": texts, "sender": who})

    for kind, size in (("small reaction", 8 + usual / 2), ("large reaction", 12 + usual)):
        start, lags = next(times), random.lognormal(1.1, 0.5, int(size))
        yield kind, start, crowd(start, lags, REACTIONS[random.integers(len(REACTIONS))])
    flood = int(30 + 3 * usual)
    yield "check-ins", 0, crowd(0, random.exponential(6, flood), CHECK_INS)
    yield "lottery", (start := next(times)), crowd(start, random.uniform(0, 15, flood), [random.choice(PASSWORDS)])
    yield "bot", (start := next(times)), crowd(start, random.uniform(0, 15, flood), ADVERTS, senders=1)
    yield "two strays", (start := next(times)), crowd(start, random.uniform(0, 3, 2), REACTIONS[0])


def densest(video: pd.DataFrame) -> list[tuple[float, float]]:
    counts = np.convolve(np.bincount(video["offset_s"].astype(int)), np.ones(_WINDOW_S), "valid")
    found = []
    for _ in range(_TOP):
        start = int(counts.argmax())
        found.append((start, start + _WINDOW_S))
        counts[max(0, start - 2 * _WINDOW_S) : start + 2 * _WINDOW_S] = -1
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--store", type=Path, required=True)
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    arguments = parser.parse_args()
    work, random = arguments.store / "work", np.random.default_rng(0)
    names = pd.read_parquet(work / "prepare" / arguments.split)["video_id"].unique().tolist()
    comments = pd.read_parquet(
        work / "prepare/comments", filters=[("video_id", "in", names), ("offset_s", "<", 20_000)]
    )
    encoder = GruEncoder.load(work / "train/model")
    picked, errors = defaultdict(lambda: defaultdict(list)), defaultdict(list)
    for _, real in comments[comments["dropped"].isna()].groupby("video_id"):
        if real["offset_s"].quantile(0.98) < _MIN_LENGTH_S:
            continue
        events = list(planted(real, random))
        video = pd.concat([real[["offset_s", "text", "sender"]], *(rows for *_, rows in events)])
        video["text"] = video["text"].map(encoder.normalise)

        def moments(rows: pd.DataFrame) -> dict[str, list[tuple[float, float]]]:
            ours = [(found.start_s, found.end_s) for found in find_highlights(rows, encoder, _UNLIMITED)]
            return {"danvec, best 10": ours[:_TOP], "danvec, all": ours, "Density, best 10": densest(rows)}

        before = moments(real)
        for method, found in moments(video).items():
            for kind, start, _ in events:
                during = [begin for begin, end in found if begin < start + 12 and end > start]
                # A moment that was picked before the planting says nothing of what was planted there.
                if not any(begin < start + 12 and end > start for begin, end in before[method]) or kind == "check-ins":
                    picked[kind][method].append(bool(during))
                    errors[method] += [abs(during[0] - start)] if during and "reaction" in kind else []
    rows = [(kind, *(f"{np.mean(hits):.2f} of {len(hits)}" for hits in by.values())) for kind, by in picked.items()]
    rows.append(("median error of a reaction's start, s", *(f"{np.median(each):.1f}" for each in errors.values())))
    print(table(["Share picked", *errors], rows))


if __name__ == "__main__":
    main()
