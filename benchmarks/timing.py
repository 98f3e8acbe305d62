"""What the benchmarks share: a command's time and memory, a loop's rate, and a finished run."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import psutil

from danvec.conf.loading import load_settings
from danvec.jobs.context import Run


class Sample(NamedTuple):
    """Proportional set sizes in GB. On one machine, Java is both the driver and the executors."""

    seconds: float
    total: float
    driver: float
    java: float


@dataclass
class Watched:
    seconds: float = 0
    samples: list[Sample] = field(default_factory=list)
    log: list[tuple[float, str]] = field(default_factory=list)

    def peak(self, start: float = 0, end: float = float("inf")) -> Sample:
        during = [sample for sample in self.samples if start - 1 <= sample.seconds <= end] or self.samples[:1]
        return Sample(*map(max, zip(*during, strict=True)))


def watch(*command: object, on_line: Callable[[str], object] = len) -> Watched:
    """Run a command to its end, and sample the memory of its whole process tree each second."""
    started, watched = time.monotonic(), Watched()
    job = psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def sample() -> None:
        while not watched.seconds:
            with suppress(psutil.Error):
                sizes = {each: each.memory_full_info().pss / 1e9 for each in [job, *job.children(recursive=True)]}
                java = sum(size for each, size in sizes.items() if each.name() == "java")
                watched.samples.append(Sample(time.monotonic() - started, sum(sizes.values()), sizes[job], java))
            time.sleep(1)

    threading.Thread(target=sample, daemon=True).start()
    for line in job.stdout:
        watched.log.append((time.monotonic() - started, line))
        on_line(line)
    watched.seconds = time.monotonic() - started
    if job.wait():
        sys.exit("".join(line for _, line in watched.log[-40:]))
    return watched


def python(*arguments: object, on_line: Callable[[str], object] = len) -> Watched:
    return watch(sys.executable, *arguments, on_line=on_line)


def rate(work: Iterator[int], seconds: float = 8, warm_up: int = 2) -> float:
    """Items a second, after a warm-up. Each step of `work` says how many it did."""
    list(islice(work, warm_up))
    started, done = time.perf_counter(), 0
    while time.perf_counter() - started < seconds:
        done += next(work)
    return done / (time.perf_counter() - started)


def finished_run(store: str) -> Run:
    return Run.at(store, None, load_settings())
