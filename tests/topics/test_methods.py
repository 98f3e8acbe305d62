import runpy

import numpy as np
import pytest
from scipy import sparse
from scipy.special import log_softmax

from danvec import DanvecError
from danvec.conf.topics import METHODS, TopicSettings
from danvec.model.topics import consensus, contrastive
from danvec.model.topics.corpus import Lexicon
from danvec.model.topics.factorising import ppmi
from danvec.model.topics.gsdmm import gsdmm
from danvec.model.topics.libraries import biterms
from danvec.model.topics.model import NO_TOPIC, TopicModel, training_corpus
from danvec.model.topics.scores import acc_and_nmi
from danvec.model.topics.summary import summarise
from danvec.model.topics.words import read

SETTINGS = TopicSettings()


def texts_of(videos):
    return [read([video["title"], *video["tags"]]) for video in videos]


@pytest.mark.parametrize("method", METHODS)
def test_each_method_finds_plain_subjects_and_its_saved_model_places_new_videos(method, make_videos, tmp_path):
    seen, new = texts_of(make_videos(90)), texts_of(make_videos(30, seed=1))
    model = TopicModel.fit(seen, 9 if method == "gsdmm" else 3, method, SETTINGS)  # GSDMM empties the spare topics
    model.save(tmp_path / "model", {"note": "注"})
    loaded, notes = TopicModel.load(tmp_path / "model")
    assert notes == {"note": "注"}
    assert acc_and_nmi(loaded.assign(seen + new), np.arange(120) % 3)[0] > 0.95
    assert loaded.assign([read(["zebra"]), read([])]).tolist() == [NO_TOPIC, NO_TOPIC]


@pytest.mark.parametrize("method", METHODS)
def test_topics_depend_on_the_seed_and_the_texts_but_not_on_their_order(method, make_videos):
    texts = [read(sorted(text.words)) for text in texts_of(make_videos(45))]
    forward, backward = (TopicModel.fit(order, 7, method, SETTINGS).assign(texts) for order in (texts, texts[::-1]))
    assert forward.tolist() == backward.tolist()


def test_the_default_fills_every_topic_and_gives_equal_texts_one(make_videos):
    texts = texts_of(make_videos(12)) * 2
    topics = TopicModel.fit(texts, 9, "consensus", SETTINGS).assign(texts)
    assert set(topics) == set(range(9))
    assert topics[:12].tolist() == topics[12:].tolist()


def test_a_method_that_finds_one_topic_still_has_a_model_and_a_summary():
    texts = [read([f"cat dog cow hen pig {word}"]) for word in ("ant", "bee", "ant bee", "")]
    model = TopicModel.fit(texts, 2, "gsdmm", SETTINGS)
    summary = summarise(model, texts, ["a", "b", None, "a"])
    assert model.assign([*texts, read(["cat"])]).tolist() == [0] * 5
    assert sorted(summary.typical_titles[0]) == ["a", "b"]


def test_typical_titles_speak_for_themselves_and_are_not_one_series():
    titles = [f"cat diary weekly {number}" for number in range(6)] + ["cat food", "cat toys", "wow", "dog", "dog"]
    texts = [read([title, "dog walks" if "dog" in title else "cat food toys"]) for title in titles]
    typical = summarise(TopicModel.fit(texts, 2, "kmeans", TopicSettings(min_words=1)), texts, titles).typical_titles
    assert {"cat food", "cat toys"} < set(typical[0][:3])
    assert "wow" not in typical[0]


@pytest.mark.parametrize("titles", [["猫咪"] * 20, ["", "!!!", "的"], ["cat", "dog", "cow"]])
def test_too_little_text_is_named(titles):
    with pytest.raises(DanvecError, match="Too little text for 2 topics"):
        TopicModel.fit([read([title]) for title in titles], 2, "consensus", SETTINGS)


def test_the_published_methods_drop_rare_words_and_short_texts():
    texts = [read([title]) for title in ["cat dog cow"] * 990 + ["cat dog hen"] * 10 + ["cat dog pig"] * 9]
    corpus = training_corpus(texts, "lda", SETTINGS)
    assert (sorted(corpus.lexicon.terms), len(corpus)) == (["cat", "cow", "dog", "hen"], 2)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: b"", lambda data: data.replace(b"topics 1", b"topics 9")]
)
def test_a_damaged_or_foreign_model_is_named(damage, make_videos, tmp_path):
    path = tmp_path / "old.model"
    TopicModel.fit(texts_of(make_videos(9)), 3, "kmeans", SETTINGS).save(path, {})
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(DanvecError, match=r"old\.model"):
        TopicModel.load(path)


def test_gsdmm_takes_the_same_steps_as_a_plain_sampler(root):
    plain_gsdmm = runpy.run_path(root / "benchmarks/topics_gsdmm.py")["plain_gsdmm"]
    random = np.random.default_rng(0)
    documents = [list(map(str, random.integers(30, size=random.integers(1, 40)))) for _ in range(60)]
    corpus = Lexicon.fit(documents, 1).encode(documents)
    assert gsdmm(corpus, 8, SETTINGS, sweeps=3).tolist() == plain_gsdmm(corpus, 8, SETTINGS.seed, sweeps=3)


def test_gsdmm_separates_documents_whose_likelihood_is_below_the_smallest_float():
    documents = [[f"{number % 2}-{word}" for word in range(number, 900)] for number in range(10)]
    topics = gsdmm(Lexicon.fit(documents, 1).encode(documents), 2, SETTINGS)
    assert acc_and_nmi(topics, np.arange(10) % 2)[0] == 1


def test_biterms_stay_within_a_document_and_a_window():
    documents = [list("abc"), ["d"], [str(number) for number in range(20)]]
    corpus = Lexicon.fit(documents, 1).encode(documents)
    random = np.random.default_rng(0)
    pairs = {frozenset(corpus.lexicon.terms[word] for word in pair) for pair in biterms(corpus.tokens, 1000, random)}
    near = {frozenset([str(a), str(b)]) for a in range(20) for b in range(a + 1, min(a + 15, 20))}
    assert pairs == {frozenset("ab"), frozenset("ac"), frozenset("bc")} | near
    assert 30 < len(biterms(corpus.tokens, 50, random)) < 70


def test_ppmi_by_hand():
    counts = sparse.csr_matrix(np.array([[2.0, 1, 0], [0, 1, 1]]))
    expected = np.log([[2, 1, 1], [1, 1, 1], [1, 1, 2]])  # 8 pairs in all; the middle term tells nothing
    assert ppmi(counts).toarray() == pytest.approx(expected)


def test_the_encoders_gradient_is_that_of_its_loss():
    def loss(vectors):
        first, second = np.split(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), 2)
        return -sum(log_softmax(first @ second.T / 0.5, axis=axis).trace() for axis in (0, 1))

    vectors, direction = np.random.default_rng(0).standard_normal((2, 8, 5))
    slope = (loss(vectors + 1e-6 * direction) - loss(vectors - 1e-6 * direction)) / 2e-6
    assert (contrastive.loss_gradient(vectors) * direction).sum() / 0.5 == pytest.approx(slope, rel=1e-5)


def test_merging_joins_large_groups_that_share_words_and_spares_a_small_one():
    play = ["game", "boss", "level", "patch"]
    documents = [[*play, "zelda"]] * 40 + [[*play, "tetris"]] * 40 + [["soup"]] * 50 + [["song"]] * 45 + [["cat"]] * 5
    tfidf = Lexicon.fit(documents, 1).encode(documents).tfidf
    topics = consensus.merged(tfidf, np.repeat(range(5), [40, 40, 50, 45, 5]), 4)
    assert topics.tolist() == [0] * 80 + [1] * 50 + [2] * 45 + [3] * 5


def test_the_vote_sees_through_different_names():
    partitions = [np.array(topics) for topics in ([0, 0, 1, 1, 1, 1], [1, 1, 1, 0, 0, 1], [0, 1, 1, 0, 0, 0])]
    assert acc_and_nmi(consensus.vote(partitions), np.array([0, 0, 0, 1, 1, 1]))[0] == 1


def test_acc_matches_one_to_one_and_counts_no_topic_as_wrong():
    classes = np.array([0, 0, 0, 0, 1, 1])
    assert acc_and_nmi(np.array([5, 5, 5, 5, 2, 2]), classes) == (1, 1)
    assert acc_and_nmi(np.array([0, 0, 1, 1, 2, 2]), classes)[0] == 4 / 6
    assert acc_and_nmi(np.array([0, 0, 0, 0, -1, -1]), classes)[0] == 4 / 6
