"""Give every video a topic: `spark-submit jobs/cluster.py VIDEOS --k N --output OUT.parquet`.

Spark expands the videos and assigns them. The topics are found in between, on the driver, from a bounded sample.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from danvec.conf.errors import DanvecError
from danvec.conf.loading import load_settings
from danvec.conf.settings import Settings
from danvec.conf.topics import DEFAULT_METHOD, MAX_TOPICS, REPRESENTATIONS
from danvec.jobs.context import expect_little_java_work, say
from danvec.jobs.pipeline import submit
from danvec.jobs.report import table
from danvec.jobs.session import slots, write_table
from danvec.jobs.topic_arguments import add_cluster_arguments
from danvec.jobs.topic_page import render_topics
from danvec.jobs.topic_videos import Videos, expanded_videos, sampled
from danvec.model.topics.model import NO_TOPIC, TopicModel
from danvec.model.topics.summary import summarise
from danvec.model.topics.words import read_videos
from danvec.store.account import Account
from danvec.store.files import drafted
from danvec.store.results import check_output, write_result
from danvec.udfs.topics import with_topics

_SMALL_BYTES = 10 << 20


def main(arguments: argparse.Namespace) -> None:
    settings = load_settings(arguments.profile, arguments.set)
    inputs = (arguments.videos, arguments.queries, arguments.clicks, arguments.comments)
    check_output(arguments.output, *inputs)
    check_output(_topics_file(arguments.output), *inputs)
    if not arguments.store and all(
        path.is_file() and path.stat().st_size < _SMALL_BYTES for path in filter(None, inputs)
    ):
        expect_little_java_work()
    topics = _reuse(arguments, settings) if arguments.from_model else _find(arguments, settings)
    rows = [(row["topic"], f"{row['size']:,}", " ".join(row["keywords"])) for row in topics.to_pylist()]
    print(table(["Topic", "Videos", "Keywords"], rows))


def _find(arguments: argparse.Namespace, settings: Settings) -> pa.Table:
    k, output = arguments.k, arguments.output
    method, representation = arguments.method or DEFAULT_METHOD, arguments.representation or "all"
    if not 2 <= k <= MAX_TOPICS:
        raise DanvecError(f"--k must be between 2 and {MAX_TOPICS}, not {k}.")
    with expanded_videos(arguments, settings, [representation]) as videos:
        sample = sampled(videos.table, settings.topics.sample).toArrow()
        say(f"cluster: finding {k} topics in {len(sample):,} videos by {method}")
        texts = read_videos(sample, representation)
        model = TopicModel.fit(texts, k, method, settings.topics)
        summary = summarise(model, texts, sample["title"].to_pylist())
        if len(summary.keywords) < k:
            say(f"cluster: {method} left {k - len(summary.keywords)} of the {k} topics empty")
        result, account = _assign(videos, model, representation)

    topics = _topic_table(result, summary.keywords).append_column("typical_titles", [summary.typical_titles])
    expansions = [name for name in REPRESENTATIONS[representation] if name in sample.column_names]
    tiles = {"videos": f"{len(result):,}", "topics": str(len(topics)), "method": method}
    page = render_topics(topics, summary, tiles, [*videos.accounts, account])
    with drafted(output.with_suffix(".model")) as model_draft, drafted(output.with_suffix(".html")) as page_draft:
        notes = {"representation": representation, "expansions": expansions, "keywords": summary.keywords}
        model.save(model_draft, notes)
        page_draft.write_text(page, encoding="utf-8")
        write_result(topics, _topics_file(output))
        write_result(result, output)
    say(f"cluster: wrote {output}, and beside it {_topics_file(output).name}, {output.stem}.html, {output.stem}.model")
    return topics


def _reuse(arguments: argparse.Namespace, settings: Settings) -> pa.Table:
    if arguments.method or arguments.representation:
        raise DanvecError("--from-model fixes the method and the representation, so leave those options out.")
    model, notes = TopicModel.load(arguments.from_model)
    settings = settings.model_copy(update={"topics": model.settings})
    with expanded_videos(arguments, settings, ["all"]) as videos:
        if missing := [name for name in notes["expansions"] if name not in videos.table.columns]:
            say(f"cluster: the model also used {', '.join(missing)}; without them its topics are less sure")
        result, _ = _assign(videos, model, notes["representation"])
    write_result(result, arguments.output)
    return _topic_table(result, notes["keywords"])


def _assign(videos: Videos, model: TopicModel, representation: str) -> tuple[pa.Table, Account]:
    """In the order of the input, and with integer ids if it had them."""
    folder = videos.scratch / "topics"
    write_table(with_topics(videos.table.repartition(slots()), model, representation), folder)
    result = pq.read_table(folder).sort_by("row").drop_columns("row").replace_schema_metadata()
    if pa.types.is_integer(videos.id_type):
        result = result.set_column(0, "video_id", result["video_id"].cast(videos.id_type))
    topics, marked = result["topic"].to_numpy(), result["too_little_text"].to_numpy()
    unplaced = int((topics == NO_TOPIC).sum())
    account = Account("videos for topics", videos.accounts[0].rows_out, len(result))
    say(f"cluster: {account}, of which {marked.sum():,} have too little text, and {unplaced:,} of those no topic")
    return result, account


def _topic_table(result: pa.Table, keywords: list[list[str]]) -> pa.Table:
    topics = result["topic"].to_numpy()
    sizes = np.bincount(topics[topics != NO_TOPIC], minlength=len(keywords))
    return pa.table({"topic": np.arange(len(sizes), dtype=np.int32), "size": sizes, "keywords": keywords})


def _topics_file(output: Path) -> Path:
    return output.with_suffix(f".topics{output.suffix}")


if __name__ == "__main__":
    submit("cluster", add_cluster_arguments)
