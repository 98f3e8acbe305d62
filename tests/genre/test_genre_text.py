"""The rules for cells, words, subtitles and splits."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from danvec import DanvecError
from danvec.conf.genre import genre_name
from danvec.conf.loading import load_settings
from danvec.model.genre.cells import flag_in, genres_in, prose_in, split_in
from danvec.model.genre.films import completed_splits
from danvec.model.genre.ngrams import words
from danvec.model.genre.subtitles import subtitle_lines
from danvec.model.genre.tuned import cut

quick = settings(max_examples=40)


@pytest.mark.parametrize(
    "cell",
    [
        ["Action", "Science Fiction"],
        [{"id": 28, "name": "Action"}, {"id": 878, "name": "Science Fiction"}],
        json.dumps([{"id": 28, "name": "Action"}, {"id": 878, "name": "Science Fiction"}]),
        "Action|Sci-Fi",
        " action ,science_fiction,",
        "['Action', 'Science Fiction']",
        "['Action' 'Science Fiction']",
        "ACTION；SciFi",
    ],
)
def test_genres_are_read_however_they_are_listed(cell):
    assert genres_in(cell) == {"action", "science_fiction"}


@pytest.mark.parametrize("cell", [None, float("nan"), " ", "N/A", [], "[]", "\\N"])
def test_an_empty_cell_has_no_genres_and_no_text(cell):
    assert (genres_in(cell), prose_in(cell)) == (frozenset(), None)


def test_flags_and_splits_are_read_as_people_write_them():
    assert [flag_in(cell) for cell in (1, 1.0, "1,0", "TRUE", "x", 0, "0.00", False, "")] == [
        *[True] * 5,
        *[False] * 3,
        None,
    ]
    assert [split_in(cell) for cell in ("Train", "val", " TEST", None)] == ["train", "valid", "test", None]
    with pytest.raises(ValueError, match=r"'0\.5' is not 1 or 0"):
        flag_in(0.5)


def test_situations_may_be_a_list_or_records():
    records = [{"verb": "riding", "nouns": ["man", "horse"]}, {"verb": "falling", "nouns": []}]
    assert prose_in(records) == prose_in(["riding man horse", "falling"]) == "riding man horse. falling"


def test_labels_are_set_in_any_spelling():
    assert load_settings(overrides=["genre.labels=Sci-Fi, Film Noir,scifi"]).genre.labels == (
        "science_fiction",
        "film_noir",
    )
    with pytest.raises(DanvecError, match="cannot be named 'plot'"):
        load_settings(overrides=["genre.labels=plot"])


def test_words_are_cleaned_as_in_the_paper():
    assert words("The 2 GHOSTS, at https://a.example/x?y=1 — ｒｕｎ! 恐怖") == ["ghosts", "run", "恐", "怖"]


@quick
@given(st.text())
def test_cleaning_twice_changes_nothing(text):
    assert genre_name(genre_name(text)) == genre_name(text)
    assert words(" ".join(words(text))) == words(text)


@quick
@given(st.integers(0, 5000))
def test_passages_are_few_and_short_and_lose_nothing_of_an_ordinary_text(length):
    passages = cut(list(range(length)))
    kept = [token for passage in passages for token in passage]
    assert 1 <= len(passages) <= 16
    assert max(map(len, passages)) <= 126
    assert kept == list(range(length)) if length <= 2016 else kept[-1] > 0.9 * length


@quick
@given(
    st.lists(
        st.tuples(st.integers(0, 3599), st.text("abc1 ,é泪'", min_size=1).map(lambda x: " ".join(f"a{x}".split()))),
        min_size=1,
        unique_by=lambda cue: cue[1],
    ),
    st.sampled_from(["\n", "\r\n", "\r\r\n"]),
    st.sampled_from(
        [
            "{n}\n00:{t},500 --> 01:00:00,000\n{text}\n\n",
            "{n}\n00:{t},5 --> 1:00:00,0\n{text}\n",
            "{t}.500 --> 59:59.900 line:0\n<i>{text}</i>\n\n",
        ]
    ),
)
def test_subtitles_give_back_their_cues(cues, newline, form):
    content = "".join(form.format(n=n, t=f"{at // 60:02}:{at % 60:02}", text=text) for n, (at, text) in enumerate(cues))
    assert subtitle_lines(content.replace("\n", newline)) == cues


def test_subtitles_keep_only_what_is_said():
    content = """WEBVTT

intro
00:01.000 --> 00:02.000
[door slams] ♪

NOTE checked twice
by ear

00:03.000 --> 00:04.000
{\\an8}- ANNA: Salt &amp; <c.red>pepper</c>?

last
01:00:05.000 --> 01:00:06.000
Salt &amp; pepper?
1984
"""
    assert subtitle_lines(content) == [(3, "Salt & pepper?"), (3605, "1984")]
    with pytest.raises(ValueError, match="no SubRip or WebVTT cue"):
        subtitle_lines("<html>Not found</html>")


@quick
@given(st.permutations(range(60)))
def test_made_splits_keep_copies_together_in_any_order(order):
    def splits(numbers):
        films = [{"plot": f"film {number % 50}"} for number in numbers]
        return dict(zip(numbers, completed_splits(films, [None] * 60, make_test=True), strict=True))

    made = splits(order)
    assert made == splits(range(60))
    assert all(made[number] == made[number + 50] for number in range(10))
    assert sorted(made[number] for number in range(50)) == ["test"] * 5 + ["train"] * 40 + ["valid"] * 5


def test_given_splits_are_kept_and_a_missing_validation_split_is_made():
    films = [{"plot": f"film {number}"} for number in range(22)]
    assert completed_splits(films[:3], ["valid", None, "train"], make_test=False) == ["valid", "train", "train"]
    made = completed_splits(films, ["train"] * 20 + ["test"] * 2, make_test=False)
    assert (made.count("valid"), made[20:], made.count("test")) == (3, ["test", "test"], 2)
