"""An Airflow DAG: reindex every night, train again once a week, then collect garbage. Copy it to your dags folder.

Every job works from what the store holds, never from the run's date, so a retry or a backfill repeats no work and
doubles no comment. It needs these Airflow variables:

    danvec_jobs     the `jobs` folder that `make dist` wrote
    danvec_input    files, a folder, a glob or an s3:// URL
    danvec_store    a folder or an s3:// URL
    danvec_work     a folder or an s3a:// URL that every executor sees
    danvec_profile  optional: a profile's name, or a TOML file
    danvec_spark    optional: a file of Spark properties. Unless the nodes have danvec installed, it needs
                        spark.archives               /path/to/dist/environment.tar.gz#environment
                        spark.pyspark.python         ./environment/bin/python
                        spark.pyspark.driver.python  /path/to/.venv/bin/python
"""

from datetime import UTC, datetime, timedelta
from typing import Any

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG, Param, task

RETRAIN_WEEKDAY = 6  # Sunday
STORE = ["--store", "{{ var.value.danvec_store }}", "--profile", "{{ var.value.get('danvec_profile', 'default') }}"]
BUILD = ["{{ var.value.danvec_input }}", "--work", "{{ var.value.danvec_work }}", *STORE]


def job(task_id: str, script: str, arguments: list[str], **options: Any) -> SparkSubmitOperator:
    return SparkSubmitOperator(
        task_id=task_id,
        name=f"danvec-{task_id}",
        application="{{ var.value.danvec_jobs }}/" + script,
        application_args=arguments,
        properties_file="{{ var.value.get('danvec_spark', '') }}",
        **options,
    )


with DAG(
    "danvec",
    schedule="0 3 * * *",
    start_date=datetime(2026, 1, 1, tzinfo=UTC),
    catchup=False,
    max_active_runs=1,
    default_args={"retries": 2, "retry_delay": timedelta(minutes=10)},
    params={"retrain": Param(False, type="boolean", description="Train today. The first run must.")},
    doc_md=__doc__,
):

    @task.branch
    def choose(**context: Any) -> str:
        day = context.get("logical_date")
        return "retrain" if context["params"]["retrain"] or (day and day.weekday() == RETRAIN_WEEKDAY) else "reindex"

    builds = [job("retrain", "run.py", BUILD), job("reindex", "reindex.py", BUILD)]
    choose() >> builds >> job("gc", "gc.py", STORE, trigger_rule="none_failed_min_one_success")
