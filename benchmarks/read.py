"""Time the XML reader against its two usual rivals, on generated files.

python benchmarks/read.py large [--comments N]    one large file, against xml.dom.minidom
python benchmarks/read.py small [--files N]       ingest of many small files, against Spark's XML reader
"""

import argparse
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from xml.dom import minidom
from xml.sax.saxutils import escape

from danvec import formats
from danvec.conf.reading import ReadSettings

PHRASES = ["哈哈哈", "前方高能", "泪目", "awsl", "这段配乐真好听", "完结撒花", "233", "来了来了", "名场面", "？"]


def write_xml(path: Path, cid: int, comments: int) -> None:
    rng = random.Random(cid)
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?><i><chatserver>chat.bilibili.com</chatserver>')
        file.write(f"<chatid>{cid}</chatid>")
        for _ in range(comments):
            text = "".join(rng.choices(PHRASES, k=rng.randint(1, 4))) + (">_<" if rng.random() < 0.01 else "")
            sent = f"{rng.randrange(1_500_000_000, 1_700_000_000)},0,{rng.getrandbits(32):x},{rng.getrandbits(60)}"
            file.write(f'<d p="{rng.uniform(0, 1500):.5f},1,25,16777215,{sent},10">{escape(text)}</d>')
        file.write("</i>")


def compare(contenders: dict[str, Callable[[], int]], comments: int, rounds: int, clock: Callable[[], float]) -> None:
    """Run the two in turn, so that both meet the same load, and report medians. The first is ours."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            start = clock()
            found = contender()
            times[name].append(clock() - start)
            if found != comments:
                raise SystemExit(f"{name} found {found:,} of {comments:,} comments")
    for name, seconds in times.items():
        print(f"{name}: {median(seconds):.2f} s (from {min(seconds):.2f} to {max(seconds):.2f})")
    ours, theirs = map(median, times.values())
    print(f"{theirs / ours:.1f} times as fast, on {comments:,} comments")


def large(folder: Path, arguments: argparse.Namespace) -> None:
    """CPU time. minidom only builds its tree, while danvec also splits, converts and checks every field."""
    path = folder / "large.xml"
    write_xml(path, 1, arguments.comments)
    print(f"{path.stat().st_size / 2**20:.0f} MB")
    next(formats.read(path, ReadSettings()))  # lazy imports are no part of parsing
    contenders = {
        "danvec": lambda: sum(map(len, formats.read(path, ReadSettings()))),
        "minidom": lambda: len(minidom.parse(str(path)).childNodes[0].childNodes) - 2,
    }
    compare(contenders, arguments.comments, arguments.rounds, time.process_time)


def small(folder: Path, arguments: argparse.Namespace) -> None:
    """Wall time in one warm session, from a folder of XML to Parquet. Spark is given the schema, to spare it a pass."""
    from pyspark.sql import functions as F

    from danvec.conf.settings import Settings
    from danvec.jobs import ingest
    from danvec.jobs.context import Run
    from danvec.jobs.session import read_table, spark

    def with_danvec(inputs: Path) -> int:
        store = Path(tempfile.mkdtemp(dir=folder))
        ingest.main(Run.at(str(store), None, Settings(), (str(inputs),)))
        return read_table(*store.rglob("*.parquet")).count()

    def with_spark(inputs: Path) -> int:
        output = Path(tempfile.mkdtemp(dir=folder)) / "comments"
        records = spark().read.xml(str(inputs), rowTag="d", schema="_p string, _VALUE string")
        p = F.split("_p", ",")
        records.select(
            F.input_file_name().alias("video_id"),
            p[7].alias("comment_id"),
            p[0].cast("double").alias("offset_s"),
            F.col("_VALUE").alias("text"),
            p[6].alias("user"),
            p[4].cast("long").alias("sent_at"),
            p[1].cast("int").alias("mode"),
        ).write.parquet(str(output))
        return read_table(output).count()

    for name, files in ("warm-up", 100), ("input", arguments.files):
        (folder / name).mkdir()
        for cid in range(1, files + 1):
            write_xml(folder / name / f"{cid}.xml", cid, arguments.comments)
    with_danvec(folder / "warm-up")
    with_spark(folder / "warm-up")
    contenders = {"danvec": lambda: with_danvec(folder / "input"), "Spark XML": lambda: with_spark(folder / "input")}
    compare(contenders, arguments.files * arguments.comments, arguments.rounds, time.perf_counter)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for benchmark, comments in (large, 500_000), (small, 100):
        command = commands.add_parser(benchmark.__name__, help=benchmark.__doc__)
        command.add_argument("--comments", type=int, default=comments, help="in each file")
        command.add_argument("--rounds", type=int, default=3)
        command.set_defaults(benchmark=benchmark)
    commands.choices["small"].add_argument("--files", type=int, default=10_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        arguments.benchmark(Path(folder), arguments)


if __name__ == "__main__":
    main()
