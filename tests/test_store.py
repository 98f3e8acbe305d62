import json

import pytest

from danvec import DanvecError
from danvec.store import releases
from danvec.store.account import Account
from danvec.store.comments import CommentLog
from danvec.store.files import local_folder, locked
from danvec.store.releases import Releases
from danvec.store.work import Receipt, Work


@pytest.fixture
def file(tmp_path):
    (tmp_path / "file").write_text("content")
    return tmp_path / "file"


@pytest.fixture
def work(tmp_path, file):
    log = CommentLog(tmp_path)
    with locked(log.folder):
        log.append([file], {"digest": "file"}, Account("records", 1, 1))
    return Work(tmp_path / "work", log)


def complete(work, stage, settings):
    work.begin(stage, settings)
    work.finish(stage, Receipt(work.source(stage), settings, [], {}, 0))


def test_an_account_must_balance():
    assert str(Account("rows", 1200, 1000, {"blank": 200})) == "1,200 rows in = 1,000 out + 200 blank"
    with pytest.raises(RuntimeError):
        Account("rows", 3, 1, {"blank": 1})


def test_a_failed_publish_leaves_the_old_release(tmp_path, file, monkeypatch):
    store = Releases(tmp_path)
    with locked(store.folder):
        old = store.publish({"a": file}, {})
        monkeypatch.setattr(releases, "copy_durably", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            store.publish({"a": file}, {})
    assert store.current() == old


def test_a_cut_file_and_a_newer_format_are_named(tmp_path, file):
    store = Releases(tmp_path)
    with locked(store.folder):
        release = store.publish({"weights": file}, {})
    (release.folder / "weights").write_text("cut")
    with pytest.raises(DanvecError, match="weights is missing or damaged"):
        store.current()
    (release.folder / "manifest.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(DanvecError, match="format 99"):
        store.current()


def test_redoing_a_stage_outdates_all_after_it(work):
    for stage in ("prepare", "train", "embed"):
        complete(work, stage, {"n": 1})
    assert work.is_done("embed", {"n": 1})
    assert not work.is_done("embed", {"n": 2})
    complete(work, "prepare", {"n": 2})
    with pytest.raises(DanvecError, match="Run `danvec train` first"):
        work.receipt("embed")


def test_a_checkpoint_survives_only_for_the_same_job(work):
    complete(work, "prepare", {})
    work.begin("train", {"n": 1})
    checkpoint = work.folder / "train/checkpoint"
    checkpoint.touch()
    work.begin("train", {"n": 1})
    assert checkpoint.exists()
    work.begin("train", {"n": 2})
    assert not checkpoint.exists()


def test_work_never_moves_into_a_folder_of_other_files(work):
    (work.folder / "train").mkdir(parents=True)
    with pytest.raises(DanvecError, match="holds other files"), work.claimed():
        pass


def test_one_writer_at_a_time(work):
    with work.claimed(), pytest.raises(DanvecError, match="Another danvec job"), work.claimed():
        pass


def test_a_remote_store_is_not_taken_for_a_folder_name():
    with pytest.raises(DanvecError, match="not a local folder"):
        local_folder("s3://bucket/store")
