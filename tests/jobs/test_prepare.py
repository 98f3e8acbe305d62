import random

import polars as pl
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F

from danvec import DanvecError
from danvec.conf.loading import load_settings
from danvec.conf.settings import PrepareSettings
from danvec.jobs import frames, prepare
from danvec.jobs.comments import by_video, captured_comments
from danvec.jobs.context import Run
from danvec.model.corpus.splits import with_split
from danvec.store.account import Account
from danvec.store.location import locate
from danvec.store.parts import parts_in, write_part
from danvec.store.transfers import put


def test_a_later_shifted_reupload_joins_its_original_and_moves_no_video(tmp_path):
    def splits(*parts):
        folder = locate(tmp_path / str(len(parts)))
        for number, rows in enumerate(parts):
            part = pl.DataFrame(rows, ["video_id", "offset_s", "posted", "batch"], orient="row")
            write_part(part.with_columns(draw=0, dropped=pl.lit(None, pl.String)), folder, number)
        comments, _ = prepare.split_comments(parts_in(folder), PrepareSettings(test_share=0.2, validation_share=0.2), 1)
        return dict(frames.collected(comments).select("video_id", "split").unique().rows())

    def video(name, content, shift, batch):
        own = [(name, 7.3 * n + shift, f"comment {n} on {content}", batch) for n in range(10)]
        return [*own, (name, 1.0, "a meme in every video", batch)]

    originals = [row for n in range(40) for row in video(f"video {n}", n, 0, batch=0)]
    copies = [row for n in range(40) for row in video(f"copy {n}", n, 12.5, batch=1)]
    before, after = splits(originals), splits(originals, copies)
    assert set(before.values()) == {"train", "validation", "test"}
    assert after == before | {f"copy {n}": before[f"video {n}"] for n in range(40)}


def test_the_split_can_be_worked_out_in_spark_sql(spark):
    videos = spark.range(500).select(F.concat(F.lit("视频"), F.col("id").cast("string")).alias("video_id"))
    expected = pl.DataFrame(videos.withColumn("test", F.expr("pmod(xxhash64(video_id), 10000) < 500")).toArrow())
    assert (with_split(expected, PrepareSettings(), {})["split"] == "test").to_list() == expected["test"].to_list()


def test_a_video_over_the_limit_is_refused_by_name_until_it_is_removed(store):
    def gather(most, removed=()):
        run = Run.at(store, None, load_settings(overrides=[f"prepare.max_video_comments={most}"]))
        run.store.removed = {"videos": removed}
        return frames.collected(by_video(run, captured_comments(run), run.store.comments.rows()))

    sizes = gather(10**9)["video_id"].value_counts()
    largest = sizes["count"].max()
    assert len(gather(largest)) == sizes["count"].sum()
    with pytest.raises(DanvecError, match=f"Video .+ has {largest:,} rows"):
        gather(largest - 1)
    assert len(gather(largest - 1, sizes.filter(count=largest)["video_id"].to_list())) == sizes["count"].sum()


def test_row_order_and_the_number_of_tasks_change_nothing(store, tmp_path, monkeypatch):
    first, second = (Run.at(folder, None, load_settings()) for folder in (store, tmp_path))
    table = pq.read_table(list(store.glob("comments/batches/*/*.parquet")))
    shuffled = table.take(random.Random(0).sample(range(len(table)), len(table)))
    parts = {}
    for number in range(3):
        pq.write_table(shuffled[number::3], path := tmp_path / f"{number}.parquet")
        parts[path.name] = put(path, second.store.comments.folder / "batch" / path.name)
    second.store.comments.append("batch", parts, {}, Account("records", len(table), len(table)))
    monkeypatch.setattr(frames, "_ROWS_PER_TASK", len(table) // 5)
    monkeypatch.setattr(frames, "_RESULTS_AT_ONCE", 2)
    assert prepare.main(second).accounts == first.work.receipt("prepare").accounts

    def contents(run):
        folder = (run.work / "prepare").path
        tables = [pq.read_table(folder / name).to_pylist() for name in ("windows", "validation", "test")]
        texts = pq.read_table(folder / "texts").sort_by("text").to_pylist()
        return tables, texts, (folder / "vocabulary.json").read_text()

    assert contents(first) == contents(second)
