from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from danvec.model.respellings import Respeller
from danvec.model.vocabulary import Vocabulary

RESPELLER = Respeller(Vocabulary.from_counts(Counter("加微信家薇心傻逼沙比" * 2), 32, fold_script=True))


def span(phrase, text):
    texts = pa.array([text])
    if not all(pc.match_substring_regex(texts, sieve)[0].as_py() for sieve in RESPELLER.sieves(phrase)):
        return None
    found = (pc.extract_regex(texts, RESPELLER.pattern(form))[0].as_py() for form in RESPELLER.forms(phrase))
    return next((match["span"] for match in found if match), None)


@pytest.mark.parametrize(
    ("phrase", "text", "expected"),
    [
        ("加微信", "快家薇心吧", "家薇心"),
        ("加微信", "加 wei.x了", "加 wei.x"),
        ("加微信", "加了微信", None),
        ("傻逼", "真是sb啊", "sb"),
        ("傻逼", "usb", None),
        ("说话", "別說話", "說話"),
        ("idiot", "you 1d!0t", "1d!0t"),
        ("idiot", "idoit", "idoit"),
    ],
)
def test_spans(phrase, text, expected):
    assert span(phrase, text) == expected


@given(st.text(st.characters(codec="utf-8"), min_size=1, max_size=6))
def test_any_phrase_makes_a_valid_pattern_that_finds_itself(phrase):
    assert span(phrase, phrase) is not None
