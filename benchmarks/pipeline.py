"""Time and peak memory of each stage of one danvec command.

    python benchmarks/pipeline.py run INPUT --store NEW_FOLDER

Memory is the proportional set size of the whole process tree (driver, JVM, workers and trainers), sampled each second.
"""

import re
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil

from danvec.jobs.report import table


def tree_memory(root: psutil.Process) -> int:
    total = 0
    with suppress(psutil.Error):
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total


def main() -> None:
    started = time.monotonic()
    job = psutil.Popen([sys.executable, "-m", "danvec", *sys.argv[1:]], stderr=subprocess.PIPE, text=True)
    samples: list[int] = []

    def sample() -> None:
        while job.poll() is None:
            samples.append(tree_memory(job))
            time.sleep(1)

    threading.Thread(target=sample, daemon=True).start()
    rows, first_sample = [], 0
    for line in job.stderr:
        sys.stderr.write(line)
        if finished := re.match(r"(\w+): finished in (\d+) s", line):
            rows.append((*finished.groups(), f"{max(samples[first_sample - 1 :] if rows else samples) / 1e9:.1f}"))
            first_sample = len(samples)
    rows.append(("whole run", f"{time.monotonic() - started:.0f}", f"{max(samples) / 1e9:.1f}"))
    print(table(["Stage", "Seconds", "Peak GB"], rows))
    sys.exit(job.wait())


if __name__ == "__main__":
    main()
