"""The comments that a release's report shows. Each keeps its text and sightings, so that a removal can find it."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from danvec.conf.settings import HighlightSettings
from danvec.model.removals import Removals

if TYPE_CHECKING:
    from danvec.model.encoder import GruEncoder
    from danvec.model.index import Index

_MAPPED = 1500
_MIN_MAPPED = 10
_REGIONS = 20
_EXPLAINED, _NEIGHBOURS = 12, 5
_TIMELINE_BINS = 240
_TIMELINE_HIGHLIGHTS = HighlightSettings(per_video=5)


def make_exhibits(encoder: "GruEncoder", index: "Index", videos: pd.DataFrame) -> dict[str, Any]:
    """`videos` holds all the comments of the few videos to draw timelines for."""
    from danvec.model.explaining import NeighbourChooser
    from danvec.model.glossary import distinctive

    common = index.texts().sort_by([("videos", "descending"), ("count", "descending"), ("text", "ascending")])
    queries = distinctive(common, encoder, Removals(), _EXPLAINED)
    answers = NeighbourChooser(encoder, index, Removals()).explain([query["text"] for query in queries], _NEIGHBOURS)
    return {
        "map": _map(common.slice(0, _MAPPED).to_pylist(), encoder),
        "explained": [query | {"neighbours": answer.hits} for query, answer in zip(queries, answers, strict=True)],
        "timelines": [_timeline(str(name), comments, encoder) for name, comments in videos.groupby("video_id")],
    }


def screened(exhibits: dict[str, Any], removals: Removals) -> dict[str, Any]:
    def without_removed(rows: list[dict[str, Any]], key: str) -> list[dict[str, Any]]:
        return [row | {key: removals.screen(row[key])} for row in rows]

    timelines = [timeline for timeline in exhibits["timelines"] if timeline["video_id"] not in removals.videos]
    return {
        "map": removals.screen(exhibits["map"]),
        "explained": without_removed(removals.screen(exhibits["explained"]), "neighbours"),
        "timelines": [each | {"highlights": without_removed(each["highlights"], "comments")} for each in timelines],
    }


def _map(rows: list[dict[str, Any]], encoder: "GruEncoder") -> list[dict[str, Any]]:
    from sklearn.cluster import KMeans
    from sklearn.manifold import TSNE

    if len(rows) < _MIN_MAPPED:
        return []
    vectors = encoder.encode([row["text"] for row in rows])
    places = TSNE(perplexity=min(20, len(rows) / 4), max_iter=400, random_state=0).fit_transform(vectors)
    regions = KMeans(min(_REGIONS, len(rows) // 5), random_state=0).fit_predict(places)
    return [
        row | {"x": round(x, 2), "y": round(y, 2), "region": region}
        for row, (x, y), region in zip(rows, places.tolist(), regions.tolist(), strict=True)
    ]


def _timeline(video: str, comments: pd.DataFrame, encoder: "GruEncoder") -> dict[str, Any]:
    from danvec.model.highlights import find_highlights

    # A few stray offsets lie far beyond a video's end.
    length = max(1.0, min(comments["offset_s"].max(), 1.1 * comments["offset_s"].quantile(0.99)))
    counts, _ = np.histogram(comments["offset_s"], _TIMELINE_BINS, (0, length))
    shown = comments[["text", "posted"]].assign(videos=1, seen_at=[[{"video_id": video}]] * len(comments))
    highlights = [
        {**vars(found), "comments": shown.iloc[found.rows].to_dict("records")}
        for found in find_highlights(comments, encoder, _TIMELINE_HIGHLIGHTS)
    ]
    return {"video_id": video, "bin_s": length / _TIMELINE_BINS, "counts": counts.tolist(), "highlights": highlights}
