"""What this machine offers, for the defaults that fit themselves to it."""

import ctypes
import os
from pathlib import Path

import psutil

_CGROUP_MEMORY_LIMIT = Path("/sys/fs/cgroup/memory.max")
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -3, -4, -8  # from malloc.h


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
    _set_malloc({_TRIM_THRESHOLD: 1 << 30, _MMAP_MAX: 0, _ARENA_MAX: 1})


def reuse_small_blocks() -> None:
    """The same for a batch's arrays alone, in a process that also holds large ones for a while."""
    _set_malloc({_TRIM_THRESHOLD: 128 << 20, _MMAP_THRESHOLD: 32 << 20})


def return_freed_memory() -> None:
    """glibc would keep it, and a Spark worker lives on after its task."""
    ctypes.CDLL(None).malloc_trim(0)


def _set_malloc(options: dict[int, int]) -> None:
    for option, value in options.items():
        ctypes.CDLL(None).mallopt(option, value)
