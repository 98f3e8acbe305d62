"""The same stages, started in the other ways that users start them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import danvec
from danvec.store.location import locate
from danvec.store.store import Store


def test_the_whole_job_by_spark_submit_on_a_cluster_of_two_executors(root, sample, tmp_path):
    submit = ["spark-submit", "--master", "local-cluster[2,1,1024]", "--conf", "spark.ui.enabled=false"]
    submit += ["--conf", "spark.sql.shuffle.partitions=4", "--conf", "spark.scheduler.minRegisteredResourcesRatio=1"]
    submit += ["--conf", "spark.cores.max=2"]
    options = ["--store", tmp_path, "--set", "index.shard_memory_mb=1"]
    subprocess.run([*submit, root / "jobs/run.py", sample, *options], check=True, timeout=600)
    stages = Store(locate(tmp_path)).releases.current().stages
    assert stages["train"]["facts"]["ranks"] == 2
    assert len(stages["index"]["facts"]["shards"]) > 2
    assert stages["evaluate"]["facts"]["metrics"]["moment_recall"]["value"] > 0.25
    assert len(danvec.load(tmp_path).explain("awsl").neighbours) == 10


def test_torchrun_trains_with_no_spark_and_no_java(store, tmp_path):
    copy = shutil.copytree(store, tmp_path / "store")
    (tmp_path / "pyspark.py").write_text("raise ModuleNotFoundError('no Spark here')")
    torchrun = [Path(sys.executable).with_name("torchrun"), "--standalone", "--nproc-per-node=2"]
    command = [*torchrun, "-m", "danvec", "train", "--store", copy, "--set", "train.steps=5"]
    bare = os.environ | {"PYTHONPATH": str(tmp_path), "JAVA_HOME": str(tmp_path / "none")}
    result = subprocess.run(command, env=bare, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    assert "train: finished" in result.stderr
    stale = subprocess.run(["danvec", "publish", "--store", copy], capture_output=True, text=True)
    assert (stale.returncode, "Run `danvec embed` first" in stale.stderr) == (1, True)
