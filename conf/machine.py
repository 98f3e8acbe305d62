"""What this machine offers, for the defaults that fit themselves to it."""

import ctypes
import os
from pathlib import Path

import psutil

_CGROUP_MEMORY_LIMIT = Path("/sys/fs/cgroup/memory.max")


def cores() -> int:
    return len(os.sched_getaffinity(0))


def memory_bytes() -> int:
    """Physical memory, or the container's share of it."""
    physical = psutil.virtual_memory().total
    limit = _CGROUP_MEMORY_LIMIT.read_text().strip() if _CGROUP_MEMORY_LIMIT.exists() else "max"
    return physical if limit == "max" else min(physical, int(limit))


def has_avx2() -> bool:
    with Path("/proc/cpuinfo").open() as lines:
        return {"avx2", "fma"} <= set(next((line for line in lines if line.startswith("flags")), "").split())


def reuse_freed_memory() -> None:
    """Tell glibc to keep what this process frees. Fresh pages for every step's tensors take a third of the time."""
    trim_threshold, mmap_max, arena_max = -1, -4, -8
    for option, value in (trim_threshold, 1 << 30), (mmap_max, 0), (arena_max, 1):
        ctypes.CDLL(None).mallopt(option, value)


def return_freed_memory() -> None:
    """glibc would keep it, and a Spark worker lives on after its task."""
    ctypes.CDLL(None).malloc_trim(0)
