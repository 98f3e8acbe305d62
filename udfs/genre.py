"""Read videos, or score films, on executors."""

import json
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import pandas as pd
from pyspark.sql import Column
from pyspark.sql import functions as F

from danvec.conf.errors import DanvecError
from danvec.udfs.worker import claim_device

# Given a torch device, it loads its models and returns the function to apply to each item.
MakeWorker: TypeAlias = Callable[[str], Callable[[Any], Any]]


def worked(column: str, make_worker: MakeWorker, threads: int | None) -> Column:
    """JSON in, and JSON out: a `result`, or an `error` for the user that Spark would have buried in a traceback."""

    @F.pandas_udf("string")  # type: ignore[call-overload]
    def work(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        worker = None
        for items in batches:
            try:
                worker = worker or make_worker(claim_device(threads))
                outcomes = [{"result": worker(json.loads(item))} for item in items]
            except (DanvecError, OSError) as error:
                outcomes = [{"error": str(error)}] * len(items)
            yield pd.Series(map(json.dumps, outcomes))

    return work(column)
