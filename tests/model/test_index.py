import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from danvec.model import shards
from danvec.model.index import Index, Shard
from danvec.model.shard_table import TEXTS, ShardTable


def unit_vectors(count, seed):
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(count, 32)) + np.random.default_rng(0).normal(size=(50, 32))[np.arange(count) % 50]
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A tree shard and two exact ones. One text in fifty was seen in training."""
    folder, vectors = tmp_path_factory.mktemp("index"), unit_vectors(shards.EXACT_BELOW + 503, seed=1)
    queries, listing, trials = vectors[::100].copy(), [], []
    for name, rows in zip("abc", np.split(np.arange(len(vectors)), [shards.EXACT_BELOW, -3]), strict=True):
        leaves = shards.build_shard(vectors[rows], queries, 0.97, folder / name)
        texts = [{"text": str(row), "count": 1, "in_train": bool(row // 50 % 50 == 0)} for row in rows]
        ShardTable.of(pa.RecordBatch.from_pylist(texts, TEXTS)).save_base(folder / f"{name}.arrow")
        listing.append(Shard(name, f"{name}.arrow", None, "model", name == "b", *[len(rows)] * 3, leaves, 1))
        trials.append(shards.Trial.load(folder / name / shards.TRIAL_FILE))
    # A release is a copy, so the index must work from another place.
    return folder.rename(folder.with_name("moved")), listing, vectors, trials


def overlap(hits, scores):
    exact = np.argsort(-scores, axis=1)[:, :10]
    found = hits["text"].cast("int64").to_numpy().reshape(-1, 10)
    return np.mean([len(set(ours) & set(true)) for ours, true in zip(found, exact, strict=True)]) / 10


@pytest.mark.parametrize("memory_bytes", [0, None])
def test_merged_results_match_exact_search_and_the_reported_recall(built, memory_bytes):
    folder, listing, vectors, trials = built
    queries = unit_vectors(200, seed=2)
    actual = overlap(Index(folder, listing, memory_bytes).search(queries, 10), queries @ vectors.T)
    assert actual >= 0.95
    assert shards.recall(trials) == pytest.approx(actual, abs=0.03)
    assert [shard.leaves_searched > 0 for shard in listing] == [True, False, False]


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
    ) == list(range(shards.EXACT_BELOW, shards.EXACT_BELOW + 500))


def test_vectors_too_close_to_round_are_searched_exactly(tmp_path):
    vectors = unit_vectors(shards.EXACT_BELOW, seed=4) / 20 + np.eye(32, dtype=np.float32)[0]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    leaves = shards.build_shard(vectors, vectors[::100].copy(), 0.97, tmp_path / "shard")
    trial = shards.Trial.load(tmp_path / "shard" / shards.TRIAL_FILE)
    assert (leaves, shards.recall([trial])) == (0, 1)


def test_finding_only_the_query_itself_scores_nothing():
    best = np.linspace(1, 0.9, 11)[None]
    found = np.array([[1.0] + [0.1] * 10])
    assert shards.recall([shards.Trial(found, found, best)]) == 0


def test_a_pickle_in_a_shard_is_never_loaded(built):
    folder, *_ = built
    (folder / "c/scann_docids.pkl").write_bytes(b"not even a pickle")
    assert shards.load_shard(folder / "c").size() == 3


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
        assert set(staying.to_pylist()) == expected.keys() & news.keys()
        assert table.occupied() == table.folded().occupied() == batch(expected)
