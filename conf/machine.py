"""What this machine offers, for the defaults that fit themselves to it."""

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
