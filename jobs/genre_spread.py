"""Apply a model to many items: through Spark, or in this process where Spark would only slow it."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from danvec.conf import machine
from danvec.conf.errors import DanvecError
from danvec.jobs.context import is_submitted

_WORKER_BYTES = 5 << 29  # with the speech model, the detector and the verb model loaded


def local_device() -> str:
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def spread(make_worker: Callable[[str], Callable[[Any], Any]], items: Sequence[Any]) -> list[Any]:
    """The results, in the items' order. Both are JSON values, and an item should be worth many seconds."""
    # The session that danvec starts for itself gives its tasks no GPU, and one core gives it nothing to share out.
    gains_nothing = not is_submitted() and (local_device() == "cuda" or machine.cores() == 1)
    if len(items) < 2 or gains_nothing:
        return list(map(make_worker(local_device()), items))
    return _on_executors(make_worker, items)


def _on_executors(make_worker: Callable[[str], Callable[[Any], Any]], items: Sequence[Any]) -> list[Any]:
    from danvec.jobs.session import is_local, slots, spark
    from danvec.udfs.genre import worked

    context = spark().sparkContext
    tasks, threads = min(len(items), 2 * slots()), None
    if is_local(str(context.master)):
        # Each task holds its own models, so memory bounds their number. The cores left over become threads.
        tasks = max(1, min(len(items), slots(), machine.memory_bytes() // _WORKER_BYTES - 1))
        threads = slots() // tasks
    rows = context.parallelize([(json.dumps(item),) for item in items], tasks).toDF("item string")
    outcomes = [json.loads(outcome) for [outcome] in rows.select(worked("item", make_worker, threads)).collect()]
    if errors := [outcome["error"] for outcome in outcomes if "error" in outcome]:
        raise DanvecError(errors[0])
    return [outcome["result"] for outcome in outcomes]
