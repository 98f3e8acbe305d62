import math

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, precision_recall_fscore_support

from danvec import DanvecError
from danvec.conf.genre import STREAMS, GenreSettings
from danvec.model.genre.classifier import Classifier
from danvec.model.genre.films import Labelled
from danvec.model.genre.metrics import choose_thresholds, evaluate
from danvec.model.genre.paper import PaperNetwork
from danvec.model.genre.tuned import TunedReader

LABELS = GenreSettings().labels


@pytest.fixture(scope="module")
def parts(films):
    def part(split):
        rows = [row for row in films if row["split"] == split]
        return Labelled(
            [{s: row[s] for s in STREAMS if row[s]} for row in rows], [frozenset(r["genres"]) for r in rows]
        )

    return [part(split) for split in ("train", "valid", "test")]


@pytest.mark.parametrize("method", ["blend", "ngrams", "ecnet", "tfanet", "msd"])
def test_each_method_learns_and_scores_the_same_after_saving(method, parts, encoder, tmp_path):
    settings = GenreSettings(
        method=method, encoder=encoder, epochs={"blend": 1, "tfanet": 50, "msd": 12}.get(method, 20)
    )
    train, valid, test = (part.only(*settings.read_streams) for part in parts)
    classifier, _ = Classifier.fit(train, valid, settings, "cpu")
    scores = classifier.scores(test.films)
    assert average_precision_score(test.truth(LABELS), scores, average="micro") > 0.6  # chance is 0.25
    loaded = Classifier.load(tmp_path, classifier.save(tmp_path), "cpu")
    np.testing.assert_allclose(loaded.scores(test.films[::-1])[::-1], scores, atol=1e-5)
    assert {file.suffix for file in tmp_path.iterdir()} <= {".json", ".safetensors", ".npy"}


def test_the_networks_have_the_papers_sizes():
    def weights(vocabulary, tfidf):
        return sum(parameter.numel() for parameter in PaperNetwork(5, vocabulary, tfidf).parameters())

    ec = 3 * 64 + (3 * 64 + 1) * 64 + (165 * 64 + 1) * 32
    tfa = (1 + 1) * 64 + (64 + 1) * 32
    tfidf = {"terms": ["a"], "idf": [1], "longest": 3}
    assert weights(["a", "b"], None) == ec + 33 * 5
    assert weights(None, tfidf) == tfa + 33 * 5
    assert weights(["a", "b"], tfidf) == ec + tfa + 65 * 5


def test_fine_tuning_learns_repeats_itself_and_obeys_the_clock(parts, encoder):
    train, _, test = (part.only("plot") for part in parts)

    def logits(**changes):
        settings = GenreSettings(**{"encoder": encoder, "learning_rate": 0.003, "epochs": 50} | changes)
        reader = TunedReader.fit([film["plot"] for film in train.films], train.truth(LABELS), LABELS, settings, "cpu")
        return reader.logits([film["plot"] for film in test.films])

    assert average_precision_score(test.truth(LABELS), logits(), average="micro") > 0.8
    np.testing.assert_array_equal(logits(epochs=1), logits(epochs=1))
    assert average_precision_score(test.truth(LABELS), logits(epochs=1000, minutes=1e-9), average="micro") < 0.5


def test_a_stream_that_misleads_on_validation_loses_its_say(parts):
    def with_wrong_plots(part):
        both = part.take(row for row, film in enumerate(part.films) if {"plot", "transcript"} <= film.keys())
        wrong = zip(both.films, both.films[1:] + both.films[:1], strict=True)
        return Labelled(
            [{"plot": other["plot"], "transcript": film["transcript"]} for film, other in wrong], both.genres
        )

    train, valid, test = parts[0], *map(with_wrong_plots, parts[1:])
    classifier, _ = Classifier.fit(train, valid, GenreSettings(method="ngrams"), "cpu")
    assert average_precision_score(test.truth(LABELS), classifier.scores(test.films), average="micro") > 0.9


def test_a_stream_that_training_never_saw_is_a_last_resort(parts):
    classifier, _ = Classifier.fit(parts[0].only("plot"), parts[1].only("plot"), GenreSettings(method="ngrams"), "cpu")
    films = [{"plot": "ghost curse"}, {"plot": "ghost curse", "transcript": "joke"}, {"transcript": "joke"}]
    plot, both, transcript = classifier.scores(films)
    np.testing.assert_array_equal(plot, both)
    assert (LABELS[plot.argmax()], LABELS[transcript.argmax()]) == ("horror", "comedy")


def test_a_genre_with_no_films_is_refused_with_the_ones_that_there_are(parts):
    with pytest.raises(DanvecError, match=r"0 of the 150 training films are western.*comedy, drama"):
        Classifier.fit(*parts[:2], GenreSettings(labels=("western",)), "cpu")


def test_the_measures_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    truth = random.random((200, 5)) < 0.3
    scores = (truth + 2 * random.random(truth.shape)).round(1) / 3
    result = evaluate(truth, scores, np.full(5, 0.5), LABELS)
    for average in "micro", "macro":
        expected = precision_recall_fscore_support(truth, scores >= 0.5, average=average)[:3]
        area = average_precision_score(truth, scores, average=average)
        assert getattr(result, average) == pytest.approx((truth.sum(), *expected, area))


def test_a_genre_without_test_films_stays_out_of_the_macro_mean():
    result = evaluate(
        np.array([[True, False], [False, False]]), np.array([[0.9, 0.8], [0.1, 0.1]]), np.full(2, 0.5), "ab"
    )
    assert math.isnan(result.genres["b"].f1)
    assert (result.macro.f1, result.micro.precision) == (1, 0.5)


def test_each_genre_gets_the_threshold_that_separates_it():
    truth = np.tile([[True, True], [False, False]], (10, 1))
    assert choose_thresholds(truth, np.where(truth, [0.9, 0.3], [0.7, 0.1])) == pytest.approx([0.8, 0.2])
