"""Time and peak memory of each stage of one danvec command.

python benchmarks/pipeline.py run INPUT --store NEW_FOLDER
"""

import re
import sys

from timing import Watched, python

from danvec.jobs.report import table


def stages(watched: Watched) -> dict[str, tuple[float, float]]:
    """When each stage began and ended. The first includes Spark's start."""
    ends = {found[1]: at for at, line in watched.log if (found := re.match(r"(\w+): finished in", line))}
    return dict(zip(ends, zip([0, *ends.values()], ends.values(), strict=False), strict=True))


def report(watched: Watched) -> str:
    spans = stages(watched) | {"Whole command": (0, watched.seconds)}
    rows = [
        (name, f"{end - start:.0f}", *(f"{size:.1f}" for size in watched.peak(start, end)[1:]))
        for name, (start, end) in spans.items()
    ]
    return table(["Stage", "Seconds", "Peak GB", "Driver's Python", "Java"], rows)


if __name__ == "__main__":
    print(report(python("-m", "danvec", *sys.argv[1:], on_line=sys.stderr.write)))
