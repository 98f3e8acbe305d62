"""How long one explanation takes from cold and from warm, and how many a second come in a batch.

    python benchmarks/query.py COMMENTS.parquet --store DIR

The queries are a random sample of the comments, common and rare alike.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np
import pandas as pd

import danvec
from danvec.jobs.report import table


def seconds(function: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("comments")
    parser.add_argument("--store", required=True)
    arguments = parser.parse_args()
    queries = pd.read_parquet(arguments.comments, columns=["text"])["text"].sample(6000, random_state=0).tolist()
    explainer = danvec.load(arguments.store)
    supported = [explanation.supported for explanation in explainer.explain_each(queries[:500])]
    rare = queries[supported.index(False)]

    def cold(query: str) -> str:
        command = [sys.executable, "-m", "danvec", "explain", "--store", arguments.store, "--", query]
        return f"{np.median([seconds(subprocess.check_output, command) for _ in range(3)]):.2f} s"

    def warm(some: list[str]) -> str:
        times = 1000 * np.array([seconds(explainer.explain, query) for query in some])
        return f"{np.median(times):.1f} ms, and {np.quantile(times, 0.9):.1f} for the slowest tenth"

    rows = [
        ("From cold, a common text", cold("awsl")),
        ("From cold, a text that needs every shard", cold(rare)),
        ("Warm, the median of random comments", warm(queries[500:1000])),
        ("Warm, common expressions", warm(explainer.glossary(200)["expression"].to_pylist())),
        ("In a batch", f"{5000 / seconds(lambda: list(explainer.explain_each(queries[1000:]))):,.0f} a second"),
    ]
    print(table(["explain", "Time"], rows))


if __name__ == "__main__":
    main()
