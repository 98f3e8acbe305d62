"""The Spark session, and Parquet tables by their location."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pyspark import RDD, SparkConf, SparkContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from danvec.conf import machine
from danvec.conf.errors import DanvecError
from danvec.jobs.context import is_submitted
from danvec.store.local import LocalLocation
from danvec.store.location import Location
from danvec.udfs.worker import settle

T = TypeVar("T")

_DEFAULTS = {
    "spark.app.name": "danvec",
    "spark.log.level": "ERROR",
    "spark.ui.showConsoleProgress": "false",
    "spark.buffer.size": str(1 << 20),
    # A shuffle's files stay on disk until the driver's Java collects its garbage, which it seldom needs to.
    "spark.cleaner.periodicGC.interval": "1min",
    # Polars would give each large block back at once, and spend a sixth of its time on getting fresh pages.
    "spark.executorEnv._RJEM_MALLOC_CONF": "oversize_threshold:0,dirty_decay_ms:3000,background_thread:true",
    # SQL's UDFs set this for themselves. Spark keeps a pool of workers for each environment, and one is enough.
    "spark.executorEnv.SPARK_SIMPLIFIED_TRACEBACK": "1",
}


@cache
def spark() -> SparkSession:
    """Spark SQL takes seconds to start, so a job that needs only `spark_context` does not ask for this."""
    spark_context()
    return SparkSession.builder.getOrCreate()


@cache
def spark_context() -> SparkContext:
    """The process's one context, started on first use. Whatever spark-submit was told wins over the defaults."""
    if active := SparkContext._active_spark_context:
        return active
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    if is_submitted():
        SparkContext._ensure_initialized()  # until it is connected, SparkConf cannot see spark-submit's options
        conf = SparkConf()
    else:
        _require_java()
        conf = _this_machine()
    for key, value in _DEFAULTS.items():
        conf.setIfMissing(key, value)
    conf.setIfMissing("spark.executorEnv.POLARS_MAX_THREADS", conf.get("spark.task.cpus", "1"))
    if is_local(conf.get("spark.master", "")):
        conf.setIfMissing("spark.sql.shuffle.partitions", str(8 * machine.cores()))
    return SparkContext(conf=conf)


def is_local(master: str) -> bool:
    return master.partition("[")[0] == "local"


def slots() -> int:
    """How many tasks to cut a job into, to keep every core busy."""
    return spark_context().defaultParallelism


def concurrent_tasks() -> int:
    """How many tasks the executors can run at once, given the cores and GPUs that each task takes."""
    # Executors register a moment after the session starts. A finished job shows that they have begun to.
    spark_context().range(slots()).count()
    context = spark_context()._jsc.sc()
    return max(1, context.maxNumConcurrentTasks(context.resourceProfileManager().defaultResourceProfile()))


def parallelized(items: Sequence[T], tasks: int) -> "RDD[T]":
    def settled(held: Iterable[T]) -> Iterable[T]:
        settle()
        return held

    return spark_context().parallelize(items, tasks).mapPartitions(settled)


def on_executors(function: Callable[[Any], Any], items: Sequence[Any], tasks: int | None = None) -> list[Any]:
    """`map`, in Spark tasks. A mistake that a user can mend is raised as itself, not buried in Spark's traceback."""

    def attempt(item: Any) -> Any:
        try:
            return function(item)
        except (DanvecError, OSError) as error:
            return error

    if not items:
        return []
    results = parallelized(items, tasks or min(len(items), 2 * slots())).map(attempt).collect()
    for result in results:
        if isinstance(result, Exception):
            raise result
    return results


def read_table(*places: Location | Path, schema: StructType | None = None) -> DataFrame:
    reader = spark().read.schema(schema) if schema else spark().read
    # Spark takes every path for a glob, and a folder may well be called "[2024] anime".
    return reader.parquet(*(re.sub(r"([\\\[\]{}*?])", r"\\\1", _url(place)) for place in places))


def write_table(table: DataFrame, place: Location | Path) -> DataFrame:
    """Returns the table as written, so that later steps do not compute it again."""
    table.write.mode("overwrite").parquet(_url(place), compression="zstd")
    return read_table(place, schema=table.schema)


def _url(place: Location | Path) -> str:
    return (LocalLocation(place) if isinstance(place, Path) else place).spark_url


def _this_machine() -> SparkConf:
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    # Most memory is left to the Python workers, which hold the model and build the index.
    heap_mb = min(max(machine.memory_bytes() // 6 >> 20, 1024), 1280 * machine.cores())
    return SparkConf().setAll(
        [
            ("spark.master", f"local[{machine.cores()}]"),
            ("spark.driver.memory", f"{heap_mb}m"),
            ("spark.ui.enabled", "false"),
        ]
    )


def _require_java() -> None:
    # `make` links the Java that it installs into the environment, which need not be activated.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(f"{home}/bin/java" if home else "java"):
        raise DanvecError("Spark needs Java 17 or newer: install it, and put it on PATH or point JAVA_HOME at it.")
