import pytest

from danvec import DanvecError
from danvec.store.account import Account
from danvec.store.location import locate
from danvec.store.store import Store
from danvec.store.work import Receipt, Work


@pytest.fixture
def work(tmp_path):
    store = Store(locate(tmp_path))
    store.comments.append("batch", {}, {}, Account("records", 1, 1))
    return Work(store.location / "work", store)


def complete(work, stage, settings):
    work.begin(stage, settings)
    work.finish(stage, Receipt(work.source(stage), settings, [], {}, 0))


def test_an_account_must_balance():
    assert str(Account("rows", 1200, 1000, {"blank": 200})) == "1,200 rows in = 1,000 out + 200 blank"
    with pytest.raises(RuntimeError):
        Account("rows", 3, 1, {"blank": 1})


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
    checkpoint = work.root.path / "train/checkpoint"
    checkpoint.touch()
    work.begin("train", {"n": 1})
    assert checkpoint.exists()
    work.begin("train", {"n": 2})
    assert not checkpoint.exists()


def test_work_never_moves_into_a_folder_of_other_files(work):
    (work / "train/thesis.tex").write(b"")
    with pytest.raises(DanvecError, match="holds other files"), work.claimed():
        pass


def test_one_writer_at_a_time(work):
    with work.claimed(), pytest.raises(DanvecError, match="Another danvec job"), work.claimed():
        pass


def test_a_removal_outdates_every_stage(work):
    complete(work, "prepare", {})
    work.store.remove(["video"], [])
    assert not work.is_done("prepare", {})
