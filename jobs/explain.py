"""Explain a whole table of comments: `danvec bulk-explain`, or `spark-submit jobs/explain.py`."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from danvec.conf.errors import DanvecError
from danvec.formats.user_table import read_user_table
from danvec.jobs.arguments import configure_bulk_explain
from danvec.jobs.context import Run, expect_little_java_work, say
from danvec.jobs.pipeline import submit
from danvec.jobs.reach import release_parts
from danvec.jobs.session import read_table, slots, spark, write_table
from danvec.model.answers import check_k
from danvec.model.removals import Removals
from danvec.store.account import Account
from danvec.store.location import locate
from danvec.store.results import check_output, write_result
from danvec.udfs.answers import explained

_QUERIES_PER_TASK = 200_000


def main(arguments: argparse.Namespace) -> None:
    run, column, as_csv = Run.from_arguments(arguments), arguments.column, arguments.output.lower().endswith(".csv")
    check_k(arguments.k)
    expect_little_java_work()
    release = run.store.releases.current()
    if as_csv:
        check_output(Path(arguments.output), Path(arguments.table))
    elif any(not entry.name.startswith("_temporary/") for entry in locate(arguments.output).walk()):
        raise DanvecError(f"{arguments.output} holds files already. Give --output a new folder.")
    table = read_comments(arguments.table, column, run)
    rows = table.count()
    with release_parts(run, release, [release.model, *release.index_parts]) as parts:
        explain = partial(
            explained, parts=parts, release=release, removals=Removals(**run.store.removed), k=arguments.k
        )
        answered = with_explanations(table, column, max(slots(), rows // _QUERIES_PER_TASK), explain)
        if as_csv:
            result = answered.withColumn("neighbours", F.col("neighbours.text")).toArrow()
            write_result(result, Path(arguments.output))
            written, explained_rows = len(result), len(result) - result["supported"].null_count
        else:
            written, explained_rows = (
                write_table(answered, locate(arguments.output)).agg(F.count("*"), F.count("supported")).collect()[0]
            )
    say(f"explain: {Account('rows', rows, explained_rows, {'kept_without_text': written - explained_rows})}")


def read_comments(given: str, column: str, run: Run) -> DataFrame:
    """Spark reads Parquet. Any other table goes through the driver."""
    if "://" in given or (path := Path(given)).is_dir() or (path.is_file() and path.suffix.lower() == ".parquet"):
        spark().conf.set("spark.sql.legacy.parquet.nanosAsLong", "true")  # pandas writes such times
        try:
            table = read_table(locate(given) if "://" in given else Path(given).resolve())
        except (PySparkException, Py4JJavaError) as error:
            cause = str(getattr(error, "java_exception", error)).splitlines()[0]
            raise DanvecError(f"Spark cannot read {given} as Parquet: {cause:.300}") from None
    else:
        table = spark().createDataFrame(read_user_table(path, [column.lower()], run.settings.read))
    names = [name.lower() for name in table.columns]
    if column.lower() not in names:
        raise DanvecError(
            f"{given} has no column {column}, among: {', '.join(table.columns):.200}. Name one with --column."
        )
    if taken := {"neighbours", "supported"}.intersection(names):
        raise DanvecError(f"{given} has a column {taken.pop()} already.")
    return table


def with_explanations(
    table: DataFrame, column: str, tasks: int, explain: Callable[[DataFrame], DataFrame]
) -> DataFrame:
    """Every row, with `neighbours` and `supported`. A text that many rows share is explained once."""
    text = table[f"`{column.replace('`', '``')}`"].cast("string")
    queries = table.select(text.alias("query")).dropna().repartition(tasks, "query").distinct()
    answers = explain(queries).withColumnRenamed("query", "danvec query")
    return table.join(answers, text == F.col("danvec query"), "left").drop("danvec query")


if __name__ == "__main__":
    submit("explain", configure_bulk_explain)
