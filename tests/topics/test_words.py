import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from danvec.model.topics.corpus import Lexicon
from danvec.model.topics.words import STOP_WORDS, read, read_videos, segment


def test_chinese_is_segmented_and_other_scripts_keep_their_words():
    assert segment("【ＭＶ】北京烤鸭 Amélie, C++ & C#!") == ["mv", "北京烤鸭", "amélie", "c++", "c#"]
    assert segment("今天学习做饭") == ["今天", "学习", "做饭"]


def test_terms_add_characters_and_the_whole_piece_but_no_filler():
    assert read(["高清视频：我的猫咪", "The Cat", "的"]) == (
        ["猫咪", "cat"],
        ["猫咪", "猫", "咪", "#猫咪", "cat", "#cat"],
    )


@given(st.text() | st.text("美食猫咪的了 aB#+，１"))
def test_any_text_gives_clean_words_whatever_surrounds_it(piece):
    words = read([piece]).words
    assert all(word and word not in STOP_WORDS and not any(map(str.isspace, word)) for word in words)
    assert read([f" {piece}\n"]) == read([piece])


def test_a_representation_reads_its_own_expansions():
    videos = pa.table({"title": ["cat", None], "tags": [["dog"], None], "co_clicks": [["cow"], ["hen"]]})

    def words(representation):
        return [text.words for text in read_videos(videos, representation)]

    assert words("title") == words("danmaku") == [["cat"], []]
    assert words("queries") == [["cat", "dog"], []]
    assert words("all") == [["cat", "dog", "cow"], ["hen"]]


@given(st.lists(st.lists(st.sampled_from("abcde"), max_size=6), min_size=1, max_size=8))
def test_keys_are_equal_exactly_for_equal_bags_of_terms(documents):
    keys = Lexicon.fit([list("abcde")], 1).encode(documents).keys
    bags = [tuple(sorted(document)) for document in documents]
    assert len(set(keys)) == len(set(bags)) == len(set(zip(keys, bags, strict=True)))
