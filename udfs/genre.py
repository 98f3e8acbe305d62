"""Read videos, or score films, on executors."""

import json
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import pandas as pd
from pyspark import TaskContext
from pyspark.sql import Column
from pyspark.sql import functions as F

from danvec.conf.errors import DanvecError

# Given a torch device, it loads its models and returns the function to apply to each item.
MakeWorker: TypeAlias = Callable[[str], Callable[[Any], Any]]


def worked(column: str, make_worker: MakeWorker, threads: int | None) -> Column:
    """JSON in, and JSON out: a `result`, or an `error` for the user that Spark would have buried in a traceback."""

    @F.pandas_udf("string")  # type: ignore[call-overload]
    def work(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        import torch

        task = TaskContext.get()
        assert task is not None
        torch.set_num_threads(threads or task.cpus())
        gpus = task.resources().get("gpu")
        worker = None
        for items in batches:
            try:
                worker = worker or make_worker(f"cuda:{gpus.addresses[0]}" if gpus else "cpu")
                outcomes = [{"result": worker(json.loads(item))} for item in items]
            except (DanvecError, OSError) as error:
                outcomes = [{"error": str(error)}] * len(items)
            yield pd.Series(map(json.dumps, outcomes))

    return work(column)
