"""How well the model still fits comments that came after its training."""

import json
from functools import partial
from operator import add
from typing import Any

import polars as pl

from danvec.jobs.context import Run
from danvec.jobs.frames import Frames, among, reduced, scan_frames
from danvec.jobs.session import on_executors
from danvec.model.corpus import grouping
from danvec.model.scoring import interval, recall_draws
from danvec.model.vocabulary import Vocabulary, character_counts
from danvec.store.location import Location
from danvec.store.manifest import Manifest
from danvec.udfs.search import ranked

_MAX_UNKNOWN_SHARE = 0.01
_MIN_KEPT_RECALL = 0.85
_MIN_VIDEOS = 30  # videos differ so much that a handful of ordinary ones can score a third lower
_MOMENTS = 10_000


def measure_drift(
    run: Run, release: Manifest, files: list[Location], parts: Location, comments: Frames
) -> dict[str, Any]:
    """Moment recall is measured on videos that are new to the model, in pools as large as those of its test."""
    trained_on, model = release.stages["prepare"]["facts"]["batches"], parts / release.model
    vocabulary = Vocabulary(**json.loads((model / "model.json").fetched().read_bytes())["vocabulary"])
    later = comments.map(lambda frame: frame.filter(pl.col("batch") >= trained_on)["text"].str.join().item())
    unknown = vocabulary.unknown_share(reduced(later.map(character_counts), add))
    seen = scan_frames(files[: run.store.comments.file_count(trained_on)], ["video_id"]).map(pl.DataFrame.unique)
    moments = among(comments, seen, ["video_id"], invert=True).map(partial(grouping.moments, split="new"))
    sample = reduced(moments, grouping.first_moments).head(_MOMENTS).to_pandas()
    recall, videos, tested = None, 0, release.stages["evaluate"]["facts"]
    if tested["metrics"] and len(sample) >= tested["pool"]:
        (ranks,) = on_executors(partial(ranked, model=model, version=release.model, pool=tested["pool"]), [sample])
        recall, videos = interval(recall_draws(ranks)["moment_recall"]), ranks["video_id"].nunique()
    at_training = tested["metrics"] and tested["metrics"]["moment_recall"]
    faded = recall is not None and videos >= _MIN_VIDEOS and recall["high"] < _MIN_KEPT_RECALL * at_training["value"]
    return {
        "unknown_characters": unknown,
        "videos": videos,
        "moment_recall": recall,
        "moment_recall_at_training": at_training,
        "retrain": faded or unknown > _MAX_UNKNOWN_SHARE,
    }
