from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from danvec.jobs.index import even_shares
from danvec.model import scann_adapter
from danvec.model.index import Index, Shard
from danvec.model.recall import LADDER_FILE, Ladder, Trial, best_scores, recall, tune
from danvec.model.searcher import LEAVES_FILE, ROWS_FILE
from danvec.model.shard_build import EXACT_BELOW, build_shard
from danvec.model.shard_codes import fill
from danvec.model.shard_table import TEXTS, ShardTable


def unit_vectors(count, seed):
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(count, 32)) + np.random.default_rng(0).normal(size=(50, 32))[np.arange(count) % 50]
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A tree shard and two exact ones. One text in fifty was seen in training."""
    folder, vectors = tmp_path_factory.mktemp("index"), unit_vectors(EXACT_BELOW + 503, seed=1)
    queries, listing = vectors[::100].copy(), []
    for name, rows in zip("abc", np.split(np.arange(len(vectors)), [EXACT_BELOW, -3]), strict=True):
        build_shard(vectors[rows], queries, 0.97, folder / name)
        texts = [{"text": str(row), "count": 1, "in_train": bool(row // 50 % 50 == 0)} for row in rows]
        ShardTable.of(pa.RecordBatch.from_pylist(texts, TEXTS)).save_base(folder / f"{name}.arrow")
        listing.append(Shard(name, f"{name}.arrow", None, "model", name == "b", *[len(rows)] * 3, 0, 1))
    leaves, measured = tune([Ladder.load(folder / name / LADDER_FILE) for name in "abc"], 0.97)
    listing = [replace(shard, leaves_searched=n) for shard, n in zip(listing, leaves, strict=True)]
    # A release is a copy, so the index must work from another place.
    return folder.rename(folder.with_name("moved")), listing, vectors, measured


def overlap(hits, scores):
    exact = np.argsort(-scores, axis=1)[:, :10]
    found = hits["text"].cast("int64").to_numpy().reshape(-1, 10)
    return np.mean([len(set(ours) & set(true)) for ours, true in zip(found, exact, strict=True)]) / 10


@pytest.mark.parametrize("memory_bytes", [0, None])
def test_merged_results_match_exact_search_and_the_reported_recall(built, memory_bytes):
    folder, listing, vectors, measured = built
    queries = unit_vectors(200, seed=2)
    actual = overlap(Index(folder, listing, memory_bytes).search(queries, 10), queries @ vectors.T)
    assert actual >= 0.95
    assert measured == pytest.approx(actual, abs=0.03)
    assert [shard.leaves_searched > 0 for shard in listing] == [True, False, False]


def test_a_few_queries_get_the_same_results_from_a_shard_that_is_not_loaded(built, monkeypatch):
    folder, (tree, *_), *_ = built
    queries = unit_vectors(20, seed=9)
    loaded = Index(folder, [tree]).search(queries, 10, in_train=True), Index(folder, [tree]).search(queries, 10)
    monkeypatch.delattr(scann_adapter, "load")
    for in_train, expected in zip([True, False], loaded, strict=True):
        scanned = Index(folder, [tree], memory_bytes=0).search(queries, 10, in_train=in_train)
        assert np.mean(np.equal(scanned["text"].to_pylist(), expected["text"].to_pylist())) > 0.95


def test_a_filter_that_few_texts_pass_still_fills_the_results(built):
    folder, listing, vectors, _ = built
    queries, allowed = unit_vectors(50, seed=3), np.arange(len(vectors)) // 50 % 50 == 0
    hits = Index(folder, listing).search(queries, 10, in_train=True)
    assert all(hits["in_train"].to_pylist())
    assert overlap(hits, np.where(allowed, queries @ vectors.T, -2)) >= 0.9


def test_asking_for_more_than_there_is_gives_each_text_once(built):
    folder, listing, vectors, _ = built
    assert sorted(
        Index(folder, listing).search(vectors[:1], 900, attested=True)["text"].cast("int64").to_pylist()
    ) == list(range(EXACT_BELOW, EXACT_BELOW + 500))


def test_vectors_too_close_to_round_are_searched_exactly(tmp_path):
    vectors = unit_vectors(EXACT_BELOW, seed=4) / 20 + np.eye(32, dtype=np.float32)[0]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    build_shard(vectors, vectors[::100].copy(), 0.97, tmp_path / "shard")
    assert tune([Ladder.load(tmp_path / "shard" / LADDER_FILE)], 0.97) == ([0], 1)


def test_our_codes_rank_close_neighbours_better_than_scanns_own(tmp_path):
    vectors = unit_vectors(3000, seed=5)
    theirs = scann_adapter.builder(vectors, 10).tree(20, 20, spherical=True).score_ah(2).build()
    theirs.serialize(str(tmp_path), relative_path=True)
    leaves = np.load(tmp_path / LEAVES_FILE)
    fill(vectors, tmp_path)
    assert np.mean(np.load(tmp_path / LEAVES_FILE) == leaves[np.load(tmp_path / ROWS_FILE)]) > 0.999
    # Each vector finds itself, and its true score is 1.
    errors = [abs(each.search_batched(vectors, 1)[1] - 1).mean() for each in (scann_adapter.load(tmp_path), theirs)]
    assert errors[0] < errors[1] / 3


@pytest.mark.parametrize("count", [3, 5000])
def test_the_exact_search_in_steps_finds_the_highest_scores(count):
    vectors, queries = unit_vectors(count, seed=6), unit_vectors(20, seed=7)
    np.testing.assert_allclose(best_scores(vectors, queries), np.sort(queries @ vectors.T)[:, -11:], atol=1e-6)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_vector_that_is_not_finite_never_reaches_scann(value, tmp_path):
    vectors = unit_vectors(100, seed=8)
    vectors[50, 3] = value
    with pytest.raises(ValueError, match="not finite"):
        build_shard(vectors, vectors[:20], 0.97, tmp_path / "shard")


@given(st.lists(st.integers(1, 30), max_size=6), st.integers(1, 40))
def test_shards_share_out_every_row_once_within_their_capacity(sizes, capacity):
    parts = {f"part {n}": size for n, size in enumerate(sizes)}
    shares = [
        [(s.part, row) for s in spans for row in range(s.start, s.stop)] for spans in even_shares(parts, capacity)
    ]
    assert list(chain(*shares)) == [(part, row) for part, size in parts.items() for row in range(size)]
    assert all(0 < len(share) <= capacity for share in shares)


def test_finding_only_the_query_itself_scores_nothing():
    best = np.linspace(1, 0.9, 11)[None]
    found = np.array([[1.0] + [0.1] * 10])
    assert recall([Trial(found, found, best)]) == 0


def test_a_pickle_in_a_shard_is_never_loaded(built):
    folder, *_ = built
    (folder / "c/scann_docids.pkl").write_bytes(b"not even a pickle")
    assert scann_adapter.load(folder / "c").size() == 3


@given(st.lists(st.dictionaries(st.sampled_from("abcdefgh"), st.integers(0, 4)), max_size=4))
def test_a_table_after_any_revisions_holds_the_latest_of_the_texts_that_stayed(nights):
    def batch(videos):
        rows = [{"text": text, "count": n, "videos": n, "in_train": False} for text, n in videos.items()]
        return pa.RecordBatch.from_pylist(rows, TEXTS)

    expected = dict.fromkeys("abcdef", 1)
    table = ShardTable.of(batch(expected))
    for news in nights:
        table, staying = table.revised(batch(news), attested=False)
        expected = {text: n for text, was in expected.items() if 0 < (n := news.get(text, was)) < 3}
        assert set(staying["text"].to_pylist()) == expected.keys() & news.keys()
        assert table.occupied() == table.folded().occupied() == batch(expected)
