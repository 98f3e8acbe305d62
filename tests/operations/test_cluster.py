"""`make cluster`: what `make dist` built, on a standalone master with two workers, with the store in S3."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

import danvec
from danvec.store.location import locate
from danvec.store.store import Store

pytestmark = pytest.mark.cluster


@pytest.fixture
def master(tmp_path, s3):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, local = f"spark://127.0.0.1:{port}", ["--host", "127.0.0.1", "--webui-port", "0"]
    commands = [["org.apache.spark.deploy.master.Master", *local, "--port", str(port)]]
    commands += [
        ["org.apache.spark.deploy.worker.Worker", *local, "-c", "1", "-m", "2g", "-d", tmp_path / n, url] for n in "ab"
    ]
    environment = os.environ | {"SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false"}
    with ExitStack() as daemons:
        for command in commands:
            daemons.callback(
                daemons.enter_context(subprocess.Popen(["spark-class", *command], env=environment)).terminate
            )
        yield url


def test_a_run_and_a_reindex(root, master, s3, sample, later_files, tmp_path):
    submit = ["spark-submit", "--master", master, "--archives", f"{root}/dist/environment.tar.gz#environment"]
    for setting in ("cores.max=2", "scheduler.minRegisteredResourcesRatio=1", "sql.shuffle.partitions=4"):
        submit += ["--conf", f"spark.{setting}"]
    pythons = {"PYSPARK_PYTHON": "./environment/bin/python", "PYSPARK_DRIVER_PYTHON": sys.executable}
    for job, files in (("run", sample), ("reindex", later_files)):
        command = [*submit, root / f"dist/jobs/{job}.py", files, "--store", s3.url, "--work", tmp_path / "work"]
        subprocess.run(command, env=os.environ | pythons, check=True, timeout=1200)
    release = Store(locate(s3.url)).releases.current()
    assert release.stages["train"]["facts"]["ranks"] == 2
    assert release.comments == sum(file.read_text().count("</d>") for file in later_files.iterdir())
    assert len(danvec.load(s3.url).explain("awsl").neighbours) == 10
