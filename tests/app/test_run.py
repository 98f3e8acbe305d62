import json
import os
import runpy
import shutil
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import danvec
from danvec.cli import main
from danvec.store.files import sha256
from danvec.store.location import locate
from danvec.store.store import Store


@pytest.fixture(scope="module")
def explainer(store):
    return danvec.load(store)


@pytest.mark.parametrize(("slang", "kind"), [("awsl", "cute"), ("2333333333", "funny"), ("五毛特效", "effects")])
def test_slang_is_explained_by_other_words_from_its_moments(root, explainer, slang, kind):
    phrases = runpy.run_path(root / "scripts/make_sample.py")["REACTIONS"][kind].split()
    explanation = explainer.explain(slang, k=5)
    meant = {phrase for phrase in phrases[1:] for neighbour in explanation.neighbours if phrase in neighbour.text}
    assert explanation.supported
    assert len(meant) >= 4


def test_neighbours_are_real_comments_seen_where_they_say(store, explainer):
    posted = pq.read_table(list(store.glob("comments/batches/*/*.parquet"))).to_pandas()
    for neighbour in explainer.explain("ＡＷＳＬ").neighbours:
        rows = posted[posted.text == neighbour.text]
        assert neighbour.text != "awsl"
        assert neighbour.count == len(rows)
        places = set(zip(rows.video_id, rows.offset_s, strict=True))
        assert {(at.video_id, at.offset_s) for at in neighbour.seen_at} <= places


@pytest.mark.parametrize("query", ["", " ", "🦑𠮷", "\x00\udcff", "长" + "文本很" * 100_000, "'; DROP TABLE --"])
def test_any_query_works_and_a_strange_one_is_unsupported(store, capsys, query):
    main(["explain", "--store", str(store), "--json", "-k", "3", "--", query])
    answer = json.loads(capsys.readouterr().out)
    assert answer["supported"] is False
    assert all(set(neighbour) == {"text", "score", "count", "seen_at"} for neighbour in answer["neighbours"])


def test_encode_gives_one_row_per_line_however_the_file_was_saved(store, explainer, tmp_path):
    (tmp_path / "texts.txt").write_bytes("\ufeff泪目\r\n\r\na\u2028b\r\nlast".encode())
    main(["encode", str(tmp_path / "texts.txt"), "--store", str(store), "--output", str(tmp_path / "v.npy")])
    np.testing.assert_array_equal(np.load(tmp_path / "v.npy"), explainer.encode(["泪目", "", "a b", "last"]))


def test_encode_needs_no_index(store, explainer, tmp_path):
    shutil.copytree(store / "releases", tmp_path / "releases", ignore=shutil.ignore_patterns("shard-*"))
    (tmp_path / "texts.txt").write_text("awsl")
    main(["encode", str(tmp_path / "texts.txt"), "--store", str(tmp_path), "--output", str(tmp_path / "v.npy")])
    np.testing.assert_array_equal(np.load(tmp_path / "v.npy"), explainer.encode(["awsl"]))


def test_an_ascii_locale_changes_no_answer(store, explainer, tmp_path):
    shutil.copytree(store / "releases", tmp_path / "releases")  # such a locale cannot name the store's own folder
    plain = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    answer = subprocess.check_output(["danvec", "explain", "泪目", "--store", tmp_path, "--json"], env=plain)
    assert json.loads(answer) == asdict(explainer.explain("泪目"))


def test_queries_import_no_spark(store):
    script = "import danvec, sys; danvec.load(sys.argv[1]).explain('awsl'); sys.exit('pyspark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script, store]).returncode == 0


def test_a_second_run_does_nothing_even_with_a_new_work_folder(store, sample, tmp_path, capsys):
    before = Store(locate(store)).releases.current()
    main(["run", str(sample), "--store", str(store), "--work", str(tmp_path)])
    for stage in ("prepare", "publish"):
        main([stage, "--store", str(store)])
    assert capsys.readouterr().err.count("already done") == 3
    assert Store(locate(store)).releases.current() == before


def test_a_release_is_checksummed_and_holds_no_senders_paths_or_pickle(store, sample):
    releases = Store(locate(store)).releases
    sender = pq.read_table(next(store.glob("comments/batches/*/*.parquet")))["user"][0].as_py()
    for name, description in releases.current().files.items():
        assert sha256(releases.parts.path / name) == description["sha256"]
    for path in filter(lambda path: path.is_file(), releases.folder.path.rglob("*")):
        assert path.suffix != ".pkl"
        assert not any(secret.encode() in path.read_bytes() for secret in (sender, str(sample), str(store)))
    assert "Fluency is 1 by construction" in releases.report(releases.current_id).path.read_text()


def test_one_file_of_200_comments_with_the_papers_profile_or_the_default(write_sample, tmp_path, capsys):
    write_sample(tmp_path / "in", videos=1)
    for options in ([], ["--profile", "paper", "--set", "train.steps=5", "--set", "gate.max_comments_lost=1"]):
        main(["run", str(tmp_path / "in"), "--store", str(tmp_path / "store"), *options])
        assert "too little data to score" in capsys.readouterr().err
        assert len(danvec.load(tmp_path / "store").explain("awsl", k=3).neighbours) == 3


@pytest.mark.parametrize(("count", "gap", "message"), [(3, 0, "at least 20 comments"), (50, 60, "prepare.window_s")])
def test_too_little_data_gets_a_sentence(tmp_path, count, gap, message):
    rows = [{"video_id": "v", "offset_s": float(gap * n), "text": f"comment {n}"} for n in range(count)]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "few.parquet")
    with pytest.raises(SystemExit, match=f"Too little data.*{message}"):
        main(["run", str(tmp_path / "few.parquet"), "--store", str(tmp_path / "store")])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "missing.xml"], "No files found at missing.xml"),
        (["run", ".", "--set", "train.minuts=1"], "Unknown setting"),
        (["train"], "Run `danvec ingest` first"),
        (["explain", "awsl"], "holds no release"),
    ],
)
def test_a_mistake_gets_a_sentence_before_any_work(tmp_path, arguments, message):
    with pytest.raises(SystemExit, match=message):
        main([*arguments, "--store", str(tmp_path / "store")])
    assert not (tmp_path / "store").exists()
