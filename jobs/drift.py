"""How well the model still fits comments that came after its training."""

import json
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from danvec.jobs import grouping
from danvec.jobs.context import Run
from danvec.jobs.reach import comments_table
from danvec.model.scoring import interval, recall_draws
from danvec.model.vocabulary import Vocabulary
from danvec.store.location import Location
from danvec.store.manifest import Manifest
from danvec.udfs.search import ranked
from danvec.udfs.text import character_counts

_MAX_UNKNOWN_SHARE = 0.01
_MIN_KEPT_RECALL = 0.85
_MIN_VIDEOS = 30  # videos differ so much that a handful of ordinary ones can score a third lower
_MOMENTS = 10_000


def measure_drift(run: Run, release: Manifest, parts: Location, comments: DataFrame) -> dict[str, Any]:
    """Moment recall is measured on videos that are new to the model, in pools as large as those of its test."""
    trained_on, model = release.stages["prepare"]["facts"]["batches"], parts / release.model
    vocabulary = Vocabulary(**json.loads((model / "model.json").fetched().read_bytes())["vocabulary"])
    unknown = vocabulary.unknown_share(character_counts(comments.where(F.col("batch") >= trained_on)))
    known_videos = comments_table(run, run.store.comments.batches[:trained_on]).select("video_id").distinct()
    new = comments.join(known_videos, "video_id", "left_anti").withColumn("split", F.lit("new"))
    recall, videos, tested = None, 0, release.stages["evaluate"]["facts"]
    if tested["metrics"]:
        ranks = ranked(grouping.moments(new, "new").limit(_MOMENTS), model, release.model, tested["pool"])
        videos = ranks["video_id"].nunique()
        recall = interval(recall_draws(ranks)["moment_recall"]) if videos else None
    at_training = tested["metrics"] and tested["metrics"]["moment_recall"]
    faded = recall is not None and videos >= _MIN_VIDEOS and recall["high"] < _MIN_KEPT_RECALL * at_training["value"]
    return {
        "unknown_characters": unknown,
        "videos": videos,
        "moment_recall": recall,
        "moment_recall_at_training": at_training,
        "retrain": faded or unknown > _MAX_UNKNOWN_SHARE,
    }
