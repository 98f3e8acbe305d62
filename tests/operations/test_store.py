"""Releases, the pointer, locks and garbage, in a folder and in S3 alike. The parts are a few made-up bytes."""

import itertools
import json
import os
import threading
import time

import pytest

from danvec import DanvecError
from danvec.cli import main
from danvec.conf.settings import StoreSettings
from danvec.store.account import Account
from danvec.store.files import unique_name
from danvec.store.garbage import collect_garbage
from danvec.store.local import LocalLocation
from danvec.store.location import cache_folder, locate
from danvec.store.manifest import Manifest
from danvec.store.reading import OpenRelease
from danvec.store.record import Conflict, Record
from danvec.store.store import Store
from danvec.store.transfers import put

IMPATIENT = StoreSettings(lease_s=1, attempts=2, timeout_s=0.5)
KEEP_ONE = StoreSettings(keep_releases=1, keep_hours=0)


@pytest.fixture(params=["folder", "s3"])
def place(request, tmp_path):
    return locate(
        tmp_path / "store" if request.param == "folder" else request.getfixturevalue("s3").url + "/a b/弹幕", IMPATIENT
    )


@pytest.fixture
def publish(tmp_path):
    def publish(store, content=b"weights", sharing=None):
        """A release with a new model, which keeps the other parts of `sharing`."""
        manifest = sharing or Manifest("", [], [], "", unique_name("exhibits"), [], "", {}, [], 1, None)
        manifest = manifest.successor(model=unique_name("model"))
        new = {name: LocalLocation(tmp_path / name) for name in manifest.parts if name not in manifest.files}
        for part in new.values():
            part.write(content)
        releases = (store if isinstance(store, Store) else Store(store)).releases
        releases.publish(manifest, new, "report")
        return releases.current()

    return publish


def opened(place):
    releases = Store(place).releases
    return OpenRelease(releases, releases.current(), releases.current().parts)


def weights(release):
    return (release.folder / release.manifest.model).read_bytes()


def test_of_two_jobs_that_saw_one_release_only_the_first_publishes(place, publish):
    publish(place)
    first, second = Store(place), Store(place)
    assert first.releases.current() == second.releases.current()
    publish(first, b"first")
    with pytest.raises(Conflict):
        publish(second, b"second")
    assert weights(opened(place)) == b"first"


def test_a_failure_at_any_request_of_a_publish_leaves_a_whole_release(s3, publish):
    place = locate(s3.url, StoreSettings(attempts=1))
    publish(place, b"old")
    for allowed in itertools.count():
        count = itertools.count()
        s3.fault = lambda request, count=count, n=allowed: next(count) >= n and request.refuse(500, "InternalError")
        try:
            publish(place, b"new")
            break
        except DanvecError:
            s3.fault = lambda request: False
            if weights(opened(place)) != b"old":
                break
    s3.fault = lambda request: False
    assert allowed >= 5
    assert weights(opened(place)) == b"new"


@pytest.mark.parametrize("damage", [b"cut", b"wEights", None])
def test_a_damaged_file_is_named(place, publish, damage):
    model = publish(place).model
    part = Store(place).releases.parts / model
    part.write(damage) if damage else part.delete()
    with pytest.raises(DanvecError, match=f"{model} is missing or damaged"):
        opened(place)


def test_a_newer_format_is_refused(place, publish):
    (place / "releases" / publish(place).id / "manifest.json").write(json.dumps({"format_version": 99}).encode())
    with pytest.raises(DanvecError, match=r"format 99.*upgrade"):
        opened(place)


def test_rollback_passes_over_what_was_rolled_back(place, publish, capsys):
    first, second = publish(place), publish(place)
    main(["rollback", "--store", str(place)])
    publish(place)
    main(["rollback", "--store", str(place)])
    assert capsys.readouterr().out.split() == [first.id, first.id]
    with pytest.raises(SystemExit, match="keeps no release from before"):
        main(["rollback", "--store", str(place)])
    main(["rollback", "--store", str(place), "--to", second.id])
    assert Store(place).releases.current() == second
    assert Store(place).releases.before_current() == first.id


def test_a_cut_manifest_is_named_and_a_new_release_can_replace_it(place, publish):
    (place / "releases" / publish(place).id / "manifest.json").write(b"{")
    with pytest.raises(DanvecError, match=r"manifest\.json is missing or damaged"):
        opened(place)
    with (store := Store(place)).writing():
        publish(store, b"new")
    assert weights(opened(place)) == b"new"


def test_nothing_is_written_or_deleted_once_the_comments_manifest_is_lost(place, publish):
    publish(place, sharing=publish(place).successor(batches=["batch"]))
    with pytest.raises(DanvecError, match="has lost batches"):
        collect_garbage(Store(place), KEEP_ONE)


def test_gc_keeps_shared_parts_recent_releases_and_other_peoples_files(place, publish):
    old = publish(place)
    new = publish(place, b"new", sharing=old)
    (place / "releases/notes.txt").write(b"mine")
    (place / "releases/parts" / unique_name("shard") / "left by a killed job").write(b"12345")
    assert collect_garbage(Store(place), StoreSettings(keep_releases=1)) == (
        Account("releases", 2, 2, {"deleted": 0}),
        5,
    )
    assert collect_garbage(Store(place), KEEP_ONE, dry_run=True) == collect_garbage(Store(place), KEEP_ONE)
    assert {entry.name for entry in (place / "releases/parts").walk()} == {new.model, old.exhibits}
    assert weights(opened(place)) == b"new"
    assert (place / "releases/notes.txt").read()


def test_gc_and_the_cache_spare_a_release_until_its_reader_lets_go(place, publish):
    publish(place, b"old")
    reader = opened(place)
    model = reader.folder / reader.manifest.model
    publish(place, b"new")
    for still_open in (True, False):
        collect_garbage(Store(place), KEEP_ONE)
        assert weights(opened(place)) == b"new"
        assert model.exists() == still_open
        reader = None


def test_a_job_whose_files_gc_took_cannot_commit_them(place, publish, tmp_path):
    publish(place)
    (file := tmp_path / "part").write_text("rows")

    def upload(store):
        batch, log = unique_name("batch"), store.comments
        assert log.manifest is not None
        return batch, {"part": put(file, log.folder / batch / "part")}, {}, Account("records", 1, 1)

    (first := Store(place)).comments.append(*upload(first))
    uploaded = upload(late := Store(place))
    collect_garbage(Store(place), KEEP_ONE)
    with pytest.raises(Conflict):
        late.comments.append(*uploaded)
    assert len(list(first.comments.folder.walk())) == 3


def test_one_writer_at_a_time(place):
    with Store(place).writing(), pytest.raises(DanvecError, match="Another danvec job"), Store(place).writing():
        pass
    with Store(place).writing():
        pass


def test_a_dead_writers_lease_lapses(s3):
    place = locate(s3.url, IMPATIENT)
    Record(place / ".lock").replace({"seconds": 0.3})
    with Store(place).writing():
        assert Record(place / ".lock").value["seconds"] == IMPATIENT.lease_s


def test_removals_at_the_same_time_all_count(place):
    threads = [threading.Thread(target=Store(place).remove, args=([f"v{n}"], [])) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert Store(place).removed["videos"] == ["v0", "v1", "v2", "v3"]


def test_a_second_reader_downloads_nothing_unless_the_cache_is_damaged(s3, publish):
    place = locate(s3.url)
    model = publish(place).model
    for damage, downloads in ((False, 1), (False, 1), (True, 2)):
        if damage:
            (cache_folder(place / "releases") / "parts" / model).write_bytes(b"wEights")
        assert weights(opened(place)) == b"weights"
        assert sum(method == "GET" and path.endswith(model) for method, path in s3.log) == downloads


def test_large_files_go_in_parts_and_long_listings_in_pages(s3, publish):
    place, content = locate(s3.url), os.urandom(9 << 20)
    publish(place, content)
    assert weights(opened(place)) == content
    assert any("partNumber=2" in path for _, path in s3.log)
    for number in range(1001):
        (place / f"many/{number}").write(b"")
    (place / "many more").write(b"")
    assert len(list((place / "many").walk())) == 1001
    (place / "many").delete()
    assert [entry.name for entry in place.walk() if "many" in entry.name] == ["many more"]


@pytest.mark.parametrize("header", ["If-None-Match", "If-Match"])
def test_a_server_that_ignores_conditions_is_refused(s3, publish, header):
    def accept(request):
        if header in request.headers:
            request.answer(200, [("ETag", '"accepted"')], b"")
        return header in request.headers

    s3.fault = accept
    with pytest.raises(DanvecError, match="ignores conditional writes"):
        publish(locate(s3.url))


def test_errors_time_outs_and_lost_answers_are_retried(s3, publish):
    place, failed = locate(s3.url, IMPATIENT), set()

    def once(request):
        name = request.path.rpartition("/")[2].partition("-")[0]
        if request.command != "PUT" or name in failed:
            return False
        failed.add(name)
        if name == "model":
            return request.refuse(503, "SlowDown")
        if name == "current.json":
            request.forward()
        time.sleep(0.7 * (name == "report.html"))
        return name in ("current.json", "report.html") and request.hang_up()

    s3.fault = once
    assert publish(place) == opened(place).manifest
    assert {"model", "current.json", "report.html"} <= failed


@pytest.mark.parametrize(
    "url", ["s3://key:hunter2@bucket/x", "s3://key:hunter2/x@bucket", "https://me:hunter2@127.0.0.1/x"]
)
def test_a_secret_in_a_url_is_refused_and_not_repeated(url):
    with pytest.raises(DanvecError) as refusal:
        locate(url)
    assert "hunter2" not in str(refusal.value)


def test_a_refusal_names_its_cause(s3):
    s3.fault = lambda request: request.refuse(403, "InvalidAccessKeyId")
    with pytest.raises(SystemExit, match=f"S3 failed at {s3.url}/releases/current.json: InvalidAccessKeyId"):
        main(["explain", "awsl", "--store", s3.url])
