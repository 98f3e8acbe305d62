#!/usr/bin/env bash
# Run the shipped DAG for a Sunday, a Monday with new files, and that Monday again. Usage: test_airflow.sh AIRFLOW
set -euo pipefail
airflow=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

mkdir "$scratch/dags" "$scratch/input"
cp conf/airflow_dag.py "$scratch/dags"
python scripts/make_sample.py "$scratch/sample"
export AIRFLOW_HOME=$scratch AIRFLOW__CORE__LOAD_EXAMPLES=false SPARK_LOCAL_IP=127.0.0.1
export AIRFLOW_CONN_SPARK_DEFAULT='{"conn_type": "spark", "host": "local[2]"}'
export AIRFLOW_VAR_DANVEC_JOBS=$PWD/jobs AIRFLOW_VAR_DANVEC_INPUT=$scratch/input
export AIRFLOW_VAR_DANVEC_STORE=$scratch/store AIRFLOW_VAR_DANVEC_WORK=$scratch/work

expect() {
    "$airflow" dags test danvec "$1"
    made=$(danvec status --store "$scratch/store" --json | python -c 'import json, sys
print(*(release["made_by"] for release in json.load(sys.stdin)["releases"]))')
    [ "$made" = "$2" ] || { echo "After $1 the releases are '$made', not '$2'."; exit 1; }
}

"$airflow" db migrate
mv "$scratch"/sample/*-0[0-6]?.xml "$scratch/input"
expect 2026-02-01T03:00:00+00:00 "run"
mv "$scratch"/sample/*.xml "$scratch/input"
expect 2026-02-02T03:00:00+00:00 "run reindex"
expect 2026-02-02T03:00:00+00:00 "run reindex"
echo "The DAG passed."
