"""Whole commands on a finished run, each with a small and a large input, by each way of starting it.

python benchmarks/answers.py PARQUET_FOLDER STORE
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from timing import watch

from danvec.jobs.report import table

_BIN, _JOBS = Path(sys.executable).parent, Path(__file__).parents[1] / "jobs"
_DANVEC = [_BIN / "danvec"]
_SUBMIT = [_BIN / "spark-submit", "--conf", f"spark.pyspark.python={sys.executable}"]


def commands(comments: pl.DataFrame, folder: Path) -> dict[str, list]:
    for rows in (10, 20_000):
        comments.select("text").sample(rows, seed=1).write_parquet(folder / f"{rows}.parquet")
    phrases = comments.filter(pl.col("text").str.contains(r"^\p{Han}{3,6}$"))["text"].sample(30, seed=1)
    (folder / "seeds.txt").write_text("\n".join(phrases), encoding="utf-8")
    video = ["--video", comments["video_id"][len(comments) // 2]]
    return {
        "`variants`, one seed": [*_DANVEC, "variants", phrases[0]],
        "`variants`, 30 seeds": [*_DANVEC, "variants", "--file", folder / "seeds.txt"],
        "`glossary`, 500 entries": [*_DANVEC, "glossary"],
        "`highlights`, one video": [*_DANVEC, "highlights", *video],
        "The same by `spark-submit`": [*_SUBMIT, _JOBS / "highlights.py", *video],
        "`highlights`, every video": [*_DANVEC, "highlights"],
        "`bulk-explain`, 10 rows": [*_DANVEC, "bulk-explain", folder / "10.parquet"],
        "`bulk-explain`, 20,000 rows": [*_DANVEC, "bulk-explain", folder / "20000.parquet"],
        "Those by `spark-submit`": [*_SUBMIT, _JOBS / "explain.py", folder / "20000.parquet"],
    }


def main(corpus: str, store: str) -> None:
    with TemporaryDirectory() as folder:
        listed = commands(pl.read_parquet(f"{corpus}/*.parquet", columns=["video_id", "text"]), Path(folder))
        runs = [watch(*command, "--store", store, "--output", f"{folder}/out.csv") for command in listed.values()]
    rows = [(name, f"{run.seconds:.0f}", f"{run.peak().total:.1f}") for name, run in zip(listed, runs, strict=True)]
    print(table(["Command", "Seconds", "Peak GB"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
