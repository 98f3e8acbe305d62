import unicodedata

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from danvec.model import text as rules
from danvec.model.corpus.normalising import normalise_all
from danvec.model.text import normalise
from danvec.model.vocabulary import Vocabulary

ANY_TEXT = st.text(st.characters(exclude_categories=()))
VOCABULARY = Vocabulary.from_counts({"好": 9, "看": 5, "愛": 1, "爱": 1, "罕": 1, " ": 2}, 4, fold_script=True)


@pytest.mark.parametrize(
    ("posted", "expected"),
    [
        ("２３３３３３３", "2333"),
        ("  AWSL\u200b\r\n", "awsl"),
        ("好看好看好看好看", "好看好看"),
        ("前方/n高能", "前方 高能"),
        ("y/n", "y/n"),
        ("1000000元", "1000000元"),
        ("不好看", "不好看"),
        ("\x00\ud800\u3000", ""),
    ],
)
def test_normalise(posted, expected):
    assert normalise(posted) == expected


def test_repeats_can_be_kept():
    assert normalise("233333", fold_repeats=False) == "233333"


@given(ANY_TEXT)
def test_any_text_becomes_one_tidy_line_of_valid_unicode(text):
    result = normalise(text)
    assert result == " ".join(result.split()) == result.encode().decode()


@given(st.sampled_from("哈3w?"), st.integers(3, 200))
def test_the_length_of_a_run_does_not_matter(character, length):
    assert normalise("笑" + character * length) == "笑" + character * 3


@given(ANY_TEXT | st.text("a0哈/n \x01ｶﾞe\u0301", max_size=20))
def test_the_short_cuts_change_no_result(text):
    plain = unicodedata.normalize("NFKC", rules._INVISIBLE.sub("", text)).lower()
    plain = " ".join(rules._BREAK.sub(" ", plain).split())
    assert normalise(text) == rules._REPEATED_PHRASE.sub(r"\1\1", rules._LONG_RUN.sub(r"\1\1\1", plain))


PIECES = st.text() | st.text("aＡ0哈/nN \0\n\u3000\u200bｶﾞe\u0301Σㄱㅏ가\u11a8…", max_size=9)
REPEATED = st.lists(st.builds(str.__mul__, PIECES, st.integers(1, 4)), max_size=2).map("".join)


@given(st.lists(REPEATED), st.booleans())
def test_a_column_is_normalised_as_each_of_its_texts_is(texts, fold_repeats):
    expected = [normalise(text, fold_repeats) for text in texts]
    assert normalise_all(pl.Series(texts, dtype=pl.String), fold_repeats).to_list() == expected


def test_a_column_keeps_every_pair_of_characters_that_unicode_joins():
    pairs = [unicodedata.normalize("NFD", chr(point)) for point in range(0xE000, 0x20000)]
    pairs += [unicodedata.normalize("NFD", chr(point)) for point in range(0xD800)]
    assert normalise_all(pl.Series(pairs), True).to_list() == list(map(normalise, pairs))


def test_scripts_share_a_token_and_pool_their_counts():
    assert VOCABULARY.characters == "好看 爱"
    assert VOCABULARY.tokenise(["愛", "爱"]).ids.tolist() == [4, 4]


def test_unknown_characters_match_themselves_only():
    first, again, other = VOCABULARY.tokenise(["罕罕见"]).ids
    assert first == again != other


@given(st.lists(ANY_TEXT, min_size=1))
def test_every_text_has_between_one_and_max_tokens(texts):
    tokens = VOCABULARY.tokenise([normalise(text) for text in texts])
    assert tokens.lengths.tolist() == [min(max(len(normalise(text)), 1), 4) for text in texts]
    assert ((tokens.ids > 0) & (tokens.ids < len(VOCABULARY))).all()
    backwards = np.arange(len(texts))[::-1]
    assert (tokens.take(backwards).take(backwards).ids == tokens.ids).all()
