import json
import os
import re
from collections import Counter

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import danvec
from danvec.cli import main
from danvec.conf.settings import GateSettings
from danvec.jobs.gate import require_fit
from danvec.model.compaction import worth_rebuilding
from danvec.model.index import Index, Shard
from danvec.model.removals import Removals, text_hash
from danvec.model.text import normalise
from danvec.store.location import locate
from danvec.store.reading import OpenRelease
from danvec.store.store import Store


def current(store):
    return Store(locate(store)).releases.current()


def indexed(store):
    releases = Store(locate(store)).releases
    release = OpenRelease(releases, releases.current(), releases.current().index_parts)
    texts = Index(release.folder, [Shard(**shard) for shard in release.manifest.shards]).texts()
    return texts.drop_columns("in_train").sort_by("text").to_pylist()


def posted(*files):
    return Counter(normalise(text) for file in files for text in re.findall(r">([^<]*)</d>", file.read_text()))


def test_a_new_machine_adds_files_from_s3_as_a_rebuild_would(s3, copy_store, later_files, capsys):
    store = copy_store(f"{s3.url}/store")
    for file in later_files.iterdir():
        locate(f"{s3.url}/night 2/{file.name}").upload(file)
    before = current(store)
    s3.log.clear()
    main(["reindex", s3.url, "--store", store])
    after, texts, log = current(store), indexed(store), capsys.readouterr().err
    assert {row["text"]: row["count"] for row in texts} == posted(*later_files.iterdir())
    assert after.model == before.model
    assert not [path for method, path in s3.log if method == "PUT" and any(part in path for part in before.parts)]
    assert sum(shard["rows"] for shard in after.shards[len(before.shards) :]) < before.texts / 10
    assert after.reindexed["drift"]["unknown_characters"] > 0.01
    assert "The model has drifted" in log
    assert danvec.load(store).explain("晚来的弹幕啊").neighbours

    s3.log.clear()
    main(["reindex", f"{s3.url}/*/*.xml", "--store", store])
    assert current(store) == after
    assert not [path for _, path in s3.log if path.endswith(".xml")]

    # Another download of the same comments adds nothing. A shard that S3 has lost is missed despite the cache.
    locate(f"{s3.url}/night 3/again.xml").write((later_files / "synthetic-001.xml").read_bytes() + b"\n")
    main(["reindex", s3.url, "--store", store])
    assert (current(store), Store(locate(store)).is_indexed()) == (after, True)
    (Store(locate(store)).releases.parts / after.shards[0]["name"]).delete()
    main(["reindex", "--store", store])
    assert not {shard["name"] for shard in current(store).shards} & set(after.parts)
    assert indexed(store) == texts
    written = b"".join((locate(store) / entry.name).read()[0] for entry in locate(store).walk())
    assert os.environ["AWS_SECRET_ACCESS_KEY"].encode() not in written + log.encode()


def test_what_is_removed_stays_out(copy_store, tmp_path, later_files, capsys):
    store = copy_store(tmp_path / "store")
    text, video = "啊我死了", danvec.load(store).explain("awsl").neighbours[0].seen_at[0].video_id

    def assert_hidden():
        explainer = danvec.load(store)
        answers = [explainer.explain("awsl", k=100), explainer.variants([text]).drop_columns("seed").to_pylist()]
        assert not re.search(f"(text=|'example': )'{text}'|'{video}'", repr(answers))
        main(["report", "--store", store, "--output", str(tmp_path / "report.html")])
        assert not re.search(f">{text}<|>{text}  ·|·  {text}[ <]", (tmp_path / "report.html").read_text())

    assert text in [neighbour.text for neighbour in danvec.load(store).explain("awsl", k=100).neighbours]
    main(["remove", "--store", store, "--video", video, "--text", f" {text} "])
    assert text not in (tmp_path / "store/releases/removed.json").read_text()
    assert_hidden()

    main(["reindex", str(later_files), "--store", store])
    expected = posted(
        *(file for file in later_files.iterdir() if int(file.stem[-3:]) != int(video.removeprefix("bili-cid")))
    )
    del expected[text]
    assert {row["text"]: row["count"] for row in indexed(store)} == expected
    assert_hidden()

    main(["rollback", "--store", store])
    assert_hidden()
    capsys.readouterr()
    main(["status", "--store", store, "--json", "--verify"])
    status = json.loads(capsys.readouterr().out)
    assert status["needs_reindex"]

    # Training again leaves them out too. This model is barely trained, and the gate sees that.
    retrain = ["run", str(later_files), "--store", store, "--set=train.steps=1", "--set=model.dimensions=8"]
    with pytest.raises(SystemExit, match=r"gate stopped.*moment recall is \d+% below"):
        main(retrain)
    assert current(store).id == status["current"]
    main([*retrain, "--set", "gate.max_recall_lost=1"])
    assert {row["text"]: row["count"] for row in indexed(store)} == expected


@given(st.text("ha x！", max_size=40), st.booleans())
@example("hahaha hahaha hahaha x", True)
def test_a_removal_covers_its_text_as_any_model_indexes_it(text, fold_repeats):
    assert Removals(texts=[text_hash(text)]).covers(normalise(text, fold_repeats))


def test_a_text_outlives_its_sightings_while_other_videos_use_it():
    rows = [{"text": "好", "videos": videos, "seen_at": [{"video_id": "gone"}]} for videos in (1, 9)]
    assert Removals(["gone"]).screen(rows) == [{"text": "好", "videos": 8, "seen_at": []}]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"index_recall": 0.5}, "index recall is 0.500"),
        ({"shards": []}, "it has 0 comments"),
        ({"model": "x"}, "another model"),
    ],
)
def test_the_gate(store, change, fault):
    release = current(store)
    require_fit(release.successor(), release, GateSettings())
    with pytest.raises(danvec.DanvecError, match=fault):
        require_fit(release.successor(**change), release, GateSettings())


def test_a_year_of_nights_leaves_few_shards_and_rebuilds_each_text_few_times():
    def shard(name, texts):
        return Shard(str(name), "", None, "", False, texts, texts, texts, 0, 0)

    shards, built = [shard("first", 600_000)], 0
    for night in range(365):
        dissolved = worth_rebuilding(shards, capacity=700_000)
        new = shard(night, 3000 + sum(old.texts for old in dissolved))
        shards, built = [*(old for old in shards if old not in dissolved), new], built + new.texts
        assert len(shards) <= 8
    assert shards[0].name == "first"
    assert built < 12 * 365 * 3000
