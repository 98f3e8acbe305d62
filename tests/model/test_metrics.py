import numpy as np
import pandas as pd
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from danvec.model import metrics
from danvec.model.scoring import summarise

TEXT = st.builds("".join, st.lists(st.sampled_from(["前方高能", "哈", "好看", "不", " a"]), min_size=1, max_size=6))
MOMENT = st.tuples(st.lists(TEXT, min_size=1, max_size=3), st.lists(TEXT, min_size=3, max_size=3))


@given(st.lists(MOMENT, min_size=1, max_size=5))
def test_bleu_equals_sacrebleu(moments):
    results = [result for found, _ in moments for result in found]
    references = list(zip(*(context for found, context in moments for _ in found), strict=True))
    expected = sacrebleu.corpus_bleu(results, references, tokenize="char", smooth_method="none").score / 100
    assert metrics.bleu(sum(metrics.bleu_counts(*moment) for moment in moments)) == pytest.approx(expected, abs=1e-9)


def test_diversity_runs_from_identical_to_disjoint():
    assert metrics.diversity(["前方高能", "前方高能"]) == 0
    assert metrics.diversity(["前方高能", "完结撒花"]) == 1
    assert metrics.diversity(["abc", "abd"]) == pytest.approx(1 - (2 / 3 + 1 / 2 + 0) / 3)


def test_fluency_weighs_ngrams_by_length():
    assert metrics.fluency(["abc"], unseen={"bc", "abc"}) == pytest.approx(2 / 7)


def test_constant_vectors_rank_last_and_a_partial_pool_is_left_out():
    assert metrics.moment_ranks(np.ones((2500, 2)), np.ones((2500, 2))).tolist() == [1000] * 2000
    assert metrics.moment_ranks(np.eye(5), np.eye(5)).tolist() == [1] * 5


def test_intervals_draw_whole_videos():
    def recall(videos):
        counts = metrics.bleu_counts(["abcd"], ["abcd"])
        rows = {"video_id": videos, "rank": [1] * 200 + [500] * 200, "reworded": False, "diversity": 0.5}
        summary = summarise(pd.DataFrame(rows | {"bleu": [counts] * 400, "sample": [["ab"]] * 400}), set())
        assert (summary["bleu4"]["value"], summary["moment_recall_no_shared_char"]) == (1, None)
        return summary["moment_recall"]

    assert recall(["a"] * 200 + ["b"] * 200) == {"value": 0.5, "low": 0, "high": 1}
    assert recall(list(range(400))) == pytest.approx({"value": 0.5, "low": 0.45, "high": 0.55}, abs=0.01)
