"""From a video's title and expansions to its words and terms."""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa
import rjieba
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from danvec.conf.topics import REPRESENTATIONS
from danvec.model.text import normalise

_HAN = "\u3400-\u9fff"
_RUN = re.compile(rf"([{_HAN}]+)|([^\W_{_HAN}]+(?:\+\+|(?<=\b[cf])#)?)")
_HAN_WORD = re.compile(rf"[{_HAN}]{{2,}}")
_FUNCTION_WORDS = """
的 地 得 了 着 过 是 在 有 和 与 及 或 就 都 也 还 又 才 再 很 太 更 最 不 没 被 把 让 给 对 从 向 到 为 之 而 但 却
我 你 他 她 它 们 这 那 哪 谁 个 吗 吧 啊 呢 呀 啦 哦 嘛 来 去 会 能 要 一 上 下 中 里
我们 你们 他们 她们 自己 这个 那个 这些 那些 这样 那样 这么 那么 这种 这是 一个 一下 一些 什么 怎么 怎样 如何 为什么
就是 还是 不是 没有 可以 因为 所以 但是 如果 已经 真的 到底 竟然 居然
"""
_FILLER = "视频 高清 超清 标清 完整版 在线观看 1080p 720p http https www"
STOP_WORDS = ENGLISH_STOP_WORDS | {*_FUNCTION_WORDS.split(), *_FILLER.split()}


class Text(NamedTuple):
    """`terms` are the words, the characters of the Chinese ones, and each title, tag or query as a whole."""

    words: list[str]
    terms: list[str]


def segment(piece: str) -> list[str]:
    return [word for han, other in _RUN.findall(normalise(piece)) for word in (rjieba.cut(han) if han else [other])]


def read(pieces: Iterable[str]) -> Text:
    text = Text([], [])
    for words, terms in map(_read_piece, pieces):
        text.words.extend(words)
        text.terms.extend(terms)
    return text


def read_videos(videos: pa.Table | pa.RecordBatch, representation: str) -> list[Text]:
    """`videos` has a `title`, and a list of strings for each expansion that exists."""
    expansions = [videos[name].to_pylist() for name in REPRESENTATIONS[representation] if name in videos.schema.names]
    return [
        read([title or "", *(piece for pieces in lists for piece in pieces or ())])
        for title, *lists in zip(videos["title"].to_pylist(), *expansions, strict=True)
    ]


@functools.lru_cache(maxsize=1 << 16)  # tags and co-clicked titles recur
def _read_piece(piece: str) -> Text:
    words = [word for word in segment(piece) if word not in STOP_WORDS]
    characters = [character for word in words if _HAN_WORD.match(word) for character in word]
    whole = ["#" + " ".join(words)] if words else []
    return Text(words, words + characters + whole)
