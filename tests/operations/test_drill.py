"""The fault drill: `make drill`. After each fault readers get a whole release, and a rerun finishes the job.

The tests without the `drill` mark are the quick subset that `make test` runs.
"""

import os
import random
import shutil
import subprocess
import time
from contextlib import suppress

import psutil
import pytest
from pyspark.sql import DataFrameWriter

import danvec
from danvec.cli import main
from danvec.jobs import session
from danvec.store.local import LocalLocation
from danvec.store.location import locate
from danvec.store.store import Store

IMPATIENT = ["--set", "store.lease_s=2", "--set", "store.timeout_s=2"]


def start(*arguments):
    return subprocess.Popen(["danvec", *map(str, arguments), *IMPATIENT], stderr=subprocess.PIPE, text=True)


def finish(*arguments):
    main([*map(str, arguments), *IMPATIENT])


def wait_for(job, words):
    assert any(words in line for line in job.stderr), f"the job ended before it said {words!r}"


def comments_in(folder):
    return sum(file.read_text().count("</d>") for file in folder.iterdir())


def served(store):
    """The comments of the release that a reader gets, having shown that it answers."""
    assert len(danvec.load(store).explain("awsl").neighbours) == 10
    main(["status", "--verify", "--store", str(store)])
    return Store(locate(store)).releases.current().comments


@pytest.fixture
def old(sample):
    return comments_in(sample)


@pytest.fixture
def new(later_files):
    return comments_in(later_files)


def kill_at(s3, job, key, after):
    """Kill the job as it writes this key: before the server sees the request, or before the job sees the answer."""

    def fault(request):
        if request.command != "PUT" or key not in request.path:
            return False
        if after:
            request.forward()
        job.kill()
        return request.hang_up()

    s3.fault = fault
    job.communicate(timeout=600)
    assert job.returncode == -9
    time.sleep(1)  # its executors follow it
    s3.fault = lambda request: False


def test_a_reindex_killed_before_the_pointer_moves_then_rerun_with_a_damaged_shard(
    s3, copy_store, later_files, old, new
):
    store = copy_store(s3.url)
    kill_at(s3, start("reindex", later_files, "--store", store), "current.json", after=False)
    assert served(store) == old

    releases = Store(locate(store)).releases
    shard = releases.parts / releases.current().shards[0]["name"] / "dataset.npy"
    shard.write(shard.read()[0][:-4] + b"oops")
    shutil.rmtree(os.environ["XDG_CACHE_HOME"])
    with pytest.raises(danvec.DanvecError, match=f"{shard} is missing or damaged"):
        danvec.load(store)
    finish("reindex", later_files, "--store", store)
    main(["gc", "--store", store, "--set", "store.keep_releases=1", "--set", "store.keep_hours=0"])
    assert served(store) == new
    assert {entry.name for entry in releases.parts.walk()} == set(Store(locate(store)).releases.current().files)


@pytest.mark.drill
def test_kill_9_during_each_stage(copy_store, tmp_path, later_files, old, new):
    store = copy_store(tmp_path / "store")
    run = ["run", later_files, "--store", store, "--set", "train.checkpoint_minutes=0"]
    signs = {
        "ingest": "comments/batches/*/*",
        "prepare": "work/prepare/windows",
        "train": "work/train/checkpoint.safetensors",
        "embed": "work/embed/vectors",
        "index": "work/index/shard-*",
        "evaluate": "work/evaluate/exhibits.json",
        "publish": "releases/parts/*",
    }
    for stage, sign in signs.items():
        before, job = set((tmp_path / "store").glob(sign)), start(*run)
        while job.poll() is None and set((tmp_path / "store").glob(sign)) <= before:
            time.sleep(0.005)
        job.kill()
        log = job.communicate()[1]
        assert job.returncode == -9, log
        assert f"{stage}: finished" not in log
        assert served(store) == old
    finish(*run)
    assert served(store) == new


@pytest.mark.drill
def test_kill_9_at_each_step_of_publishing(s3, copy_store, later_files, old, new):
    store = copy_store(s3.url)
    for key, after in [("sources.json", True), ("comments/manifest.json", False), ("comments/manifest.json", True)]:
        kill_at(s3, start("ingest", later_files, "--store", store), key, after)
    for stage in ("prepare", "train", "embed", "index", "evaluate"):
        finish(stage, "--store", store)
    for key in ("parts/shard", "parts/model", "report.html", "manifest.json"):
        kill_at(s3, start("publish", "--store", store), key, after=True)
        assert served(store) == old
    for after, expected in ((False, old), (True, new)):
        kill_at(s3, start("publish", "--store", store), "current.json", after)
        assert served(store) == expected
    finish("run", later_files, "--store", store)
    assert (served(store), len(Store(locate(store)).releases.history)) == (new, 2)


@pytest.mark.drill
def test_a_lost_executor(root, copy_store, tmp_path, later_files, new):
    store = copy_store(tmp_path / "store")
    submit = ["spark-submit", "--master", "local-cluster[2,1,1024]", "--conf", "spark.sql.shuffle.partitions=4"]
    command = [*submit, root / "jobs/reindex.py", later_files, "--store", store]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as job:
        job.stderr = job.stdout
        wait_for(job, "ingest: finished")
        time.sleep(5)
        family = psutil.Process(job.pid).children(recursive=True)
        next(child for child in family if "CoarseGrainedExecutorBackend" in " ".join(child.cmdline())).kill()
        log = job.stdout.read()
    assert "Lost executor" in log
    assert (job.returncode, served(store)) == (0, new)


@pytest.mark.drill
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount a small disk")
def test_a_full_disk(copy_store, tmp_path, later_files, old, new):
    (disk := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], check=True)
    try:
        store = copy_store(disk / "store")
        # With each amount of room, the job gets a little further.
        for room in (8_000, 200_000, 2_000_000):
            (disk / "ballast").write_bytes(b"")
            (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - room))
            with pytest.raises(SystemExit, match=r"No space left|MB free"):
                finish("reindex", later_files, "--store", store)
            assert served(store) == old
        (disk / "ballast").unlink()
        finish("reindex", later_files, "--store", store)
        assert served(store) == new
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.drill
def test_s3_errors_and_time_outs(s3, copy_store, later_files, old, new):
    store, chance = copy_store(s3.url), random.Random(0)
    s3.fault = lambda request: (
        "parts/shard" in request.path and request.command == "PUT" and request.refuse(503, "SlowDown")
    )
    with pytest.raises(SystemExit, match=r"S3 failed at .*shard.*: SlowDown"):
        finish("reindex", later_files, "--store", store, "--set", "store.attempts=2")
    assert served(store) == old

    def flaky(request):
        if (draw := chance.random()) < 0.02:
            time.sleep(3)
        elif draw < 0.06:
            request.forward()
        return request.hang_up() if draw < 0.06 else draw < 0.15 and request.refuse(500, "InternalError")

    s3.fault = flaky
    finish("reindex", later_files, "--store", store)
    assert served(store) == new


@pytest.mark.drill
@pytest.mark.parametrize("kind", ["folder", "s3"])
def test_two_runs_at_once_and_the_same_input_twice(s3, copy_store, tmp_path, later_files, new, kind):
    store = copy_store(s3.url if kind == "s3" else tmp_path / "store")
    jobs = [start("reindex", later_files, "--store", store, "--work", tmp_path / name) for name in "ab"]
    logs = [job.communicate()[1] for job in jobs]
    assert sorted(job.returncode for job in jobs) == [0, 1]
    assert sum("Another danvec job" in log for log in logs) == 1
    finish("reindex", shutil.copytree(later_files, tmp_path / "again"), later_files, "--store", store)
    assert (served(store), len(Store(locate(store)).releases.history)) == (new, 2)


@pytest.mark.drill
def test_a_work_folder_in_s3_with_a_stand_in_for_hadoops_connector(s3, sample, later_files, tmp_path, monkeypatch, new):
    """danvec's own files really go through S3. Spark's tables are copied to and from it here."""
    places, write = {}, DataFrameWriter.parquet

    def url(place):
        copy = tmp_path / f"table-{len(places)}"
        places[f"file://{copy}"] = place
        with place.opened() as found, suppress(FileNotFoundError):
            shutil.move(found, copy)
        return f"file://{copy}"

    def write_and_upload(writer, path, **options):
        write(writer, path, **options)
        places[path].delete()
        table = LocalLocation(tmp_path / path.rpartition("/")[2])
        for entry in table.walk():
            (places[path] / entry.name).upload(table.path / entry.name)

    monkeypatch.setattr(session, "_url", url)
    monkeypatch.setattr(DataFrameWriter, "parquet", write_and_upload)
    where = ["--store", f"{s3.url}/store", "--work", f"{s3.url}/work".replace("s3:", "s3a:")]
    finish("run", sample, *where)
    finish("reindex", later_files, *where)
    assert served(f"{s3.url}/store") == new
