import pickle
from collections import Counter, defaultdict

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from danvec.conf.settings import PrepareSettings
from danvec.model.corpus import grouping
from danvec.model.corpus.dedup import identified, without_recaptures
from danvec.model.corpus.hashing import hashed
from danvec.model.corpus.judging import judge
from danvec.model.corpus.reuploads import first_uploads
from danvec.model.corpus.texts import distinct_texts, spellings_of
from danvec.model.removals import Removals, text_hash

CAPTURED = {"comment_id": str, "offset_s": float, "text": str, "user": str, "sent_at": int, "capture": int}


def deduplicated(rows):
    captured = pl.DataFrame(rows, CAPTURED, orient="row").with_columns(video_id=pl.lit("v"), batch=0)
    return without_recaptures(identified(captured))


def comments(rows):
    table = pl.DataFrame(rows, {"video_id": str, "offset_s": float, "posted": str, "sender": int}, orient="row")
    return table.with_columns(text=pl.col("posted").str.to_lowercase(), draw=hashed(pl.all()), split=pl.lit("test"))


def test_the_hash_that_draws_every_sample_has_not_changed():
    assert pl.select(hashed(pl.lit("弹幕").alias("text"), pl.lit(7, pl.Int64))).item() == 8784820398175461428


def test_recaptures_go_and_crowds_stay():
    rows = [
        *[("1", 5.0, "same id", None, None, 10), ("1", 5.004, "same id", "u", 9, 11)],
        *[("2", 5.0, "two ids", None, None, 10), ("3", 5.0, "two ids", None, None, 10)],
        *[(None, 5.0, "same sender and second", "u", 9, 10)] * 2,
        *[(None, 5.0, "crowd", None, None, 10)] * 3,
        *[(None, 5.0, "crowd", None, None, 11)] * 4,
        *[("4", 5.0, "with and without id", "u", 9, 10), (None, 5.0, "with and without id", "u", 9, 11)],
        (None, 5.0, "alone", None, None, 10),
    ]
    assert Counter(deduplicated(rows)["text"]) == {
        "same id": 1,
        "two ids": 2,
        "same sender and second": 1,
        "crowd": 4,
        "with and without id": 1,
        "alone": 1,
    }


def test_offsets_keep_their_decimals():
    offsets = [n / 1000 for n in range(2000)]
    assert sorted(deduplicated([(None, offset, "a", None, None, 10) for offset in offsets])["offset_s"]) == offsets


def test_each_dropped_comment_has_its_reason():
    reasons = {"好看": None, "\u200b": "blank", "好": "too_short", "真的很好看": "too_long", "ＡＢ": "removed"}
    rows = deduplicated([(None, 1.0, text, None, None, 10) for text in reasons])
    judged = judge(rows, PrepareSettings(min_length=2, max_length=4), Removals(texts=[text_hash("ab")]))
    assert dict(judged.select("posted", "dropped").rows()) == reasons


def test_a_chain_of_reuploads_is_one_family():
    assert first_uploads([(1, "b", 2, "a"), (0, "c", 1, "b")]) == {"a": "c", "b": "c"}


def test_a_huge_window_is_cut_into_bounded_runs_and_loses_nothing():
    flood = comments([("v", 1.0, str(n), n) for n in range(100_001)])
    sizes = grouping.windowed(flood, PrepareSettings(window_size=32))["window"].rle().struct["len"]
    assert (sizes.min(), sizes.max(), sizes.sum()) == (31, 32, 100_001)


def test_a_window_holds_each_text_of_its_video_and_stretch_once():
    rows = [("v", 0.0, "a", 1), ("v", 11.999, "A", 2), ("v", 5.0, "b", None), ("v", 12.0, "a", 3), ("w", 1.0, "a", 4)]
    windows = grouping.windowed(comments(rows), PrepareSettings(window_s=12)).group_by("window").agg("sender")
    assert sorted(windows["sender"].to_list()) == [[1, 0], [3], [4]]


def test_a_partner_is_other_words_by_another_sender_in_the_same_moment():
    rows = [("same text", 1.0, "a", 1), ("same text", 2.0, "a", 2)]
    rows += [("same sender", 1.0, "a", 1), ("same sender", 2.0, "b", 1)]
    rows += [("far apart", 1.0, "a", 1), ("far apart", 4.5, "b", 2)]
    rows += [("good", 1.0, "a", None), ("good", 2.0, "b", None)]
    (moment,) = grouping.moments(comments(rows), "test").to_dicts()
    assert (moment["video_id"], {moment["query"], moment["partner"]}) == ("good", {"a", "b"})
    assert moment["context"] == [moment["partner"]]


def test_a_sample_of_moments_carries_none_of_the_other_comments():
    rows = [(f"v{n // 10}", 1.0, f"comment number {n} of a long corpus", n) for n in range(20_000)]
    table = comments(rows).with_columns(split=pl.when(video_id="v7").then("split").otherwise(pl.lit("train")))
    sample = grouping.moments(table, "test")
    assert len(sample) == 1
    assert len(pickle.dumps(sample)) < 20_000


@given(st.lists(st.tuples(st.sampled_from("vwxyz"), st.sampled_from(["ab", "AB", "Ab", "c", "d"])), max_size=25))
def test_a_text_has_its_counts_its_commonest_spelling_and_its_busiest_videos(uses):
    texts = distinct_texts(spellings_of(comments([(video, 1.0, posted, None) for video, posted in uses]), 1))
    videos, spellings = defaultdict(Counter), defaultdict(Counter)
    for video, posted in sorted(uses):
        videos[posted.lower()][video] += 1
    for posted in sorted(posted for _, posted in uses):
        spellings[posted.lower()][posted] += 1
    assert texts.sort("text").to_dicts() == [
        {
            "text": text,
            "posted": spellings[text].most_common(1)[0][0],
            "count": counts.total(),
            "videos": len(counts),
            "in_train": False,
            "seen_at": [{"video_id": video, "offset_s": 1.0} for video, _ in counts.most_common(3)],
        }
        for text, counts in sorted(videos.items())
    ]
