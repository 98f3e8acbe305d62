"""Ingest and prepare beside plain PySpark and DuckDB, each from the start of its process.

python benchmarks/prepare.py PARQUET_FOLDER
"""

import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import python

from danvec.jobs.report import table

_BOTH_STAGES = """
import sys
from danvec.conf.loading import load_settings
from danvec.jobs import context, pipeline
run = context.Run.at(sys.argv[2], None, load_settings(), (sys.argv[1],))
pipeline.run_stages(run, ["ingest", "prepare"])
print(run.work.receipt("prepare").facts["texts"], "texts")
"""
_PEERS = Path(__file__).with_name("peers")
_PROGRAMS = {
    "danvec": ["-c", _BOTH_STAGES],
    "Plain PySpark": [_PEERS / "plain_spark.py"],
    "DuckDB": [_PEERS / "plain_duckdb.py"],
}


def main(corpus: str) -> None:
    runs = {}
    for name, program in _PROGRAMS.items():
        with TemporaryDirectory() as folder:
            runs[name] = python(*program, corpus, f"{folder}/output")
    rows = [
        (
            name,
            f"{run.seconds:.0f}",
            f"{run.seconds / runs['danvec'].seconds:.1f}",
            f"{run.peak().total:.1f}",
            *re.findall(r"(\d+) texts$", "".join(line for _, line in run.log), re.MULTILINE),
        )
        for name, run in runs.items()
    ]
    print(table(["Ingest and prepare", "Seconds", "Over danvec's", "Peak GB", "Distinct texts"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
