from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from danvec.model.explaining import NeighbourChooser
from danvec.model.index import Index, Shard
from danvec.model.removals import Removals
from danvec.model.shard_build import build_shard
from danvec.model.shard_table import TEXTS, ShardTable
from danvec.model.sounds import SoundIndex
from danvec.model.text import normalise
from danvec.model.vocabulary import Vocabulary
from danvec.model.wording import Wording


def vocabulary_of(texts):
    return Vocabulary.from_counts(Counter("".join(texts) * 2), 32, fold_script=True)


@pytest.fixture
def explain(tmp_path):
    """Explain a query from a corpus that maps each text to its similarity to that query and its number of videos."""

    def run(query, corpus, k=10):
        class Encoder:
            vocabulary = vocabulary_of([query, *corpus])

            def encode(self, texts):
                scores = np.array([1 if text == query else corpus[text][0] for text in texts], np.float32)
                return np.stack([scores, np.sqrt(1 - scores**2)], axis=1)

        listing = []
        for attested in (True, False):
            rows = [
                {
                    "text": text,
                    "count": videos,
                    "videos": videos,
                    "seen_at": [{"video_id": str(n)} for n in range(min(videos, 3))],
                }
                for text, (_, videos) in corpus.items()
                if (videos >= 3) == attested
            ]
            if rows:
                batch, vectors = (
                    pa.RecordBatch.from_pylist(rows, TEXTS),
                    Encoder().encode([row["text"] for row in rows]),
                )
                build_shard(vectors, vectors, 1, tmp_path / str(attested))
                ShardTable.of(batch).save_base(tmp_path / f"{attested}.arrow")
                listing.append(Shard(str(attested), f"{attested}.arrow", None, "", attested, *[len(rows)] * 3, 0, 1))
        ((hits, supported),) = NeighbourChooser(Encoder(), Index(tmp_path, listing), Removals()).explain([query], k)
        return [hit["text"] for hit in hits], supported

    return run


def test_respellings_of_the_query_and_of_each_other_are_left_out(explain):
    corpus = {"泪目": (1, 99), "泪目!!": (0.95, 9), "淚目了啊": (0.9, 9), "泪目泪目": (0.9, 9), "这里泪目": (0.8, 9)}
    corpus |= {"哭了": (0.7, 50), "哭了!": (0.7, 9), "看哭了": (0.7, 9), "感动": (0.6, 9)}
    assert explain("泪目", corpus) == (["哭了", "感动", "这里泪目", "看哭了"], True)


def test_well_attested_wording_comes_before_a_nearer_one_off(explain):
    assert explain("awsl", {"阿伟乱葬岗": (0.8, 1), "可爱": (0.7, 200)}) == (["可爱", "阿伟乱葬岗"], False)


def test_opposites_are_no_duplicates(explain):
    corpus = {"好看": (0.8, 9), "不好看": (0.75, 9), "很好看": (0.79, 9), "一般": (0.6, 9)}
    assert explain("颜值", corpus)[0] == ["好看", "不好看", "一般", "很好看"]


def test_the_querys_opposite_is_its_worst_explanation(explain):
    assert explain("不好看", {"好看": (0.8, 9), "无聊": (0.3, 9)})[0] == ["无聊", "好看"]


def test_a_homophone_outranks_a_nearer_text_unless_it_is_unrelated(explain):
    corpus = {"开心": (0.35, 9), "激动": (0.3, 9), "机动": (0.09, 9)}
    assert explain("鸡冻", corpus)[0] == ["激动", "开心", "机动"]


@pytest.mark.parametrize(
    ("one", "other"), [("扎心了老铁", "扎心了,老铁"), ("打扰了", "打扰了打扰了"), ("上头", "上头啊!")]
)
def test_respellings_share_a_core(one, other):
    assert Wording.of(one).core == Wording.of(other).core


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("xswl", ["笑死我了!"]),
        ("蓝瘦", ["难受"]),
        ("資瓷", ["支持"]),
        ("555", ["呜呜呜"]),
        ("ls", []),
        ("蓝", []),
        ("", []),
    ],
)
def test_sounds(query, expected):
    texts = ["笑死我了!", "难受", "支持", "早餐", "呜呜呜", "男"]
    sounds = SoundIndex(texts, vocabulary_of([*texts, "蓝瘦资瓷"]))
    assert [texts[row] for row in sounds.alike(query)] == expected


@pytest.mark.parametrize(
    ("one", "other"), [("好看", "不好看"), ("有", "没有"), ("good", "not good"), ("+1", "-1"), (":)", ":(")]
)
def test_opposites_keep_different_cores(one, other):
    assert Wording.of(normalise(one)).core != Wording.of(normalise(other)).core


@given(st.text(), st.text())
def test_overlap_is_symmetric_and_bounded_and_nothing_opposes_itself(one, other):
    one, other = Wording.of(normalise(one)), Wording.of(normalise(other))
    assert 0 <= one.overlap(other) == other.overlap(one) <= 1
    assert not one.opposes(one)
