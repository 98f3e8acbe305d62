"""Fit a Python worker, and PyTorch in it, to Spark's tasks."""

import gc
import sys
from functools import cache

from pyspark import TaskContext

from danvec.conf import machine


def claim_device(threads: int | None = None) -> str:
    """Sets the number of threads, by default to the task's cores, and returns its GPU or "cpu"."""
    import torch

    settle()
    task = TaskContext.get()
    assert task is not None
    torch.set_num_threads(threads or task.cpus())
    gpus = task.resources().get("gpu")
    return f"cuda:{gpus.addresses[0]}" if gpus else "cpu"


def settle() -> None:
    """Call it as a task starts, before it holds any data."""
    _settle_with(len(sys.modules))


@cache
def _settle_with(modules: int) -> None:
    machine.reuse_small_blocks()
    # Spark collects garbage after every task. Going through the libraries' objects takes longer than a short task.
    gc.freeze()
