"""From the files named on the command line to one table of videos with their expansions."""

import argparse
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from danvec.conf.errors import DanvecError
from danvec.conf.settings import PrepareSettings, Settings
from danvec.conf.topics import REPRESENTATIONS
from danvec.jobs import expansion
from danvec.jobs.comments import by_video, captured_comments, write_judged
from danvec.jobs.context import Run, say
from danvec.jobs.session import read_table, write_table
from danvec.jobs.topic_inputs import CLICKS, COMMENTS, QUERIES, VIDEOS, Layout, stage
from danvec.model.removals import Removals
from danvec.store.account import Account
from danvec.store.location import local_folder, locate

_LOGS = {"queries": ("queries", QUERIES), "co_clicks": ("clicks", CLICKS), "danmaku": ("comments", COMMENTS)}
_ADVICE = {
    "unknown_video": "Its video ids must be written as in the table of videos.",
    "unreadable_time": "Write times as Unix seconds, Unix milliseconds or 2024-01-31 20:15:00.",
    "crawler": "Visits with more videos than topics.max_visit_videos are taken for a crawler's.",
}


@dataclass(frozen=True)
class Videos:
    table: DataFrame  # row, video_id, title, and a list of strings for each expansion
    id_type: pa.DataType
    accounts: list[Account]
    scratch: Path


@contextmanager
def expanded_videos(
    arguments: argparse.Namespace, settings: Settings, representations: Collection[str], layout: Layout = VIDEOS
) -> Iterator[Videos]:
    """Reads only the logs that the `representations` use. The table lasts as long as the context."""
    wanted = {name for representation in representations for name in REPRESENTATIONS[representation]}
    if work := arguments.work and local_folder(arguments.work):
        work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="danvec-topics-", dir=work or None) as name:
        scratch = Path(name)
        given = stage(arguments.videos, layout, scratch / "given.parquet", settings.read)
        logs = {name: found for name in _LOGS if name in wanted and (found := _log(arguments, name, scratch, settings))}
        for representation in representations:
            _require_data(representation, {*given.types, *logs})

        accounts = []

        def kept(judged: DataFrame, unit: str, rows: int, source: object) -> DataFrame:
            judged = write_table(judged, scratch / unit)
            accounts.append(_account(judged, unit, rows, source))
            return judged.where(F.col("dropped").isNull()).drop("dropped", "rows")

        table = videos = kept(expansion.judge_videos(read_table(given.path)), "videos", given.rows, given.source)
        for name, (source, log) in logs.items():
            unit, most = _LOGS[name][0], getattr(settings.topics, name)
            if name == "co_clicks":
                visits = kept(expansion.judge_clicks(log, videos, settings.topics), unit, log.count(), source)
                texts = expansion.co_clicked(visits, videos, most)
            else:
                judged = expansion.judge_texts(log.withColumnRenamed("query", "text"), videos, most)
                texts = kept(judged, unit, log.count(), source)
            table = expansion.with_expansion(table, name, texts)
        if logs:
            table = write_table(table, scratch / "expanded")
        yield Videos(table, given.types["video_id"], accounts, scratch)


def _log(arguments: argparse.Namespace, name: str, scratch: Path, settings: Settings) -> tuple[str, DataFrame] | None:
    """Where an expansion's log came from, and its rows."""
    option, layout = _LOGS[name]
    if source := getattr(arguments, option):
        return str(source), read_table(stage(source, layout, scratch / f"{option}.parquet", settings.read).path)
    if name == "danmaku" and arguments.store:
        run = Run.at(arguments.store, str(scratch), settings)
        run.store.input_id()
        videos = by_video(run, captured_comments(run), run.store.comments.rows())
        write_judged(videos, PrepareSettings(), Removals(**run.store.removed), locate(scratch / "stored"))
        comments = read_table(scratch / "stored").where(F.col("dropped").isNull())
        return arguments.store, comments.select("video_id", F.col("posted").alias("text"))
    return None


def _require_data(representation: str, available: set[str]) -> None:
    needs = {"queries": "--queries or a tags column", "co-clicks": "--clicks", "danmaku": "--comments or --store"}
    if representation in needs and available.isdisjoint(REPRESENTATIONS[representation]):
        raise DanvecError(f"The representation {representation} needs {needs[representation]}.")


def _account(judged: DataFrame, unit: str, rows: int, source: object) -> Account:
    """A file with nothing usable, or mostly unreadable times, is a mistake and not a weak signal."""
    dropped: dict[Any, int] = dict(judged.groupBy("dropped").sum("rows").collect())
    account = Account(unit, rows, dropped.pop(None, 0), dropped)
    say(f"cluster: {account}")
    if not account.rows_out or dropped.get("unreadable_time", 0) > rows / 2:
        advice = _ADVICE.get(max(dropped, key=dropped.__getitem__), "")
        raise DanvecError(f"{source} cannot be used: {account}. {advice}".strip())
    return account


def sampled(videos: DataFrame, size: int) -> DataFrame:
    """The same videos in the same order, however the table is ordered or cut."""
    return videos.orderBy(F.xxhash64("video_id"), "video_id").limit(size)
