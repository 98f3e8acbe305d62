"""Fit PyTorch to what Spark gave this task."""

from pyspark import TaskContext


def claim_device(threads: int | None = None) -> str:
    """Sets the number of threads, by default to the task's cores, and returns its GPU or "cpu"."""
    import torch

    task = TaskContext.get()
    assert task is not None
    torch.set_num_threads(threads or task.cpus())
    gpus = task.resources().get("gpu")
    return f"cuda:{gpus.addresses[0]}" if gpus else "cpu"
