"""Give videos their topics on executors."""

from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame

from danvec.model.topics.model import TopicModel
from danvec.model.topics.words import read_videos


def with_topics(videos: DataFrame, model: TopicModel, representation: str) -> DataFrame:
    shared = videos.sparkSession.sparkContext.broadcast(model)

    def assign(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            texts = read_videos(batch, representation)
            topics, marks = shared.value.assign(texts), shared.value.has_too_little(texts)
            yield pa.record_batch(
                [batch["row"], batch["video_id"], topics, marks, batch["title"]],
                ["row", "video_id", "topic", "too_little_text", "title"],
            )

    return videos.mapInArrow(assign, "row long, video_id string, topic int, too_little_text boolean, title string")
