"""The usual headers of comment tables, and keys of JSON records, in English and Chinese."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from danvec.conf.reading import ReadSettings
from danvec.formats.schema import RefusedFile

# Offsets whose name gives the unit, and offsets that a site always writes in one unit.
STATED_UNITS = dict.fromkeys(["timeinseconds", "contentoffsetseconds", "seconds", "second", "sec", "秒", "秒数"], "s")
SITE_UNITS = {"progress": "ms", "timeoffset": "ms", "playat": "ms", "vpos": "cs", "showtime": "s"}
_UNIT_SUFFIXES = {
    "ms": "milliseconds?|millis|msec|ms|毫秒",
    "s": "seconds?|secs?|s|秒数?",
    "min": "minutes?|mins?|分钟?",
}
VIDEO_PREFIXES = {
    **dict.fromkeys(["cid", "oid", "视频cid"], "bili-cid"),
    **dict.fromkeys(["bvid", "bv", "bv号", "视频bv号"], "bili-"),
    **dict.fromkeys(["aid", "av号"], "bili-av"),
}

# For each field, ranks of names from the surest to the vaguest.
_RANKS = {
    "text": [
        "弹幕内容 弹幕文本 弹幕文字 弹幕正文 彈幕內容 danmakutext danmakucontent danmutext danmucontent commenttext",
        "text content body message messagebody comment 内容 內容 文本 评论内容 コメント",
        "弹幕 彈幕 弹幕信息 评论 danmaku danmu barrage dm msg comments",
    ],
    "offset": [
        "出现时间 弹幕出现时间 视频时间 播放时间 视频内时间 视频中时间 视频进度 播放进度 进度 弹幕在视频中出现的时间 "
        "弹幕在视频中的时间 视频中出现时间 出現時間 offset videooffset videooffsettime videotime playtime playbacktime "
        "appeartime stime dmtime " + " ".join([*STATED_UNITS, *SITE_UNITS]),
        "time timestamp timetext timepoint position 时间 時間 时间点 弹幕时间 时间戳",
    ],
    "video": ["videoid 视频id", "cid oid 视频cid", "bvid bv bv号 视频bv号", "aid av号"],
    "comment_id": ["commentid dmid idstr danmakuid messageid 弹幕id", "id rowid"],
    "user": [
        "midhash userhash uidhash userid uid authorid commenterid vuid 用户id 发送者id 弹幕发送者加密id 用户hash",
        "user author sender username 用户 发送者 用户名",
    ],
    "sent_at": [
        "sentat ctime sendtime createtime createdat postedat 发送时间戳 弹幕添加时间戳 弹幕发送时间 发送时间",
        "timestamp 时间戳 date",
    ],
    "mode": ["mode 弹幕模式 弹幕类型 模式", "type 类型"],
}
_NAMES = {field: [frozenset(rank.split()) for rank in ranks] for field, ranks in _RANKS.items()}


@lru_cache(4096)
def parse(header: str) -> tuple[str, str | None]:
    """A header's bare name, and the unit of time that it states: `Offset (ms)` gives `offset` and `ms`."""
    header = unicodedata.normalize("NFKC", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", header[:100])).casefold().strip()
    for unit, spellings in _UNIT_SUFFIXES.items():
        suffix = rf"(?:[\s_/(\[]+|(?<=[\u4e00-\u9fff]))(?:单位[:为]?)?(?:{spellings})[)\]]?$"
        if (match := re.search(suffix, header)) and match.start():
            name = _bare(header[: match.start()])
            if any(name in rank for rank in _NAMES["offset"]) or _bare(header) not in STATED_UNITS:
                return name, unit
    name = _bare(header)
    return name, STATED_UNITS.get(name)


def _bare(header: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", header)


def is_vague(header: str) -> bool:
    """Whether a header could as well mean the time of sending."""
    return parse(header)[0] in _NAMES["offset"][-1]


def candidates(field: str, headers: Iterable[str], settings: ReadSettings) -> list[str]:
    """The headers with the best claim to hold a field."""
    headers = list(headers)
    if named := [header for header in headers if header.strip() == getattr(settings, f"{field}_column", None)]:
        return named
    for rank in _NAMES[field]:
        if found := [header for header in headers if parse(header)[0] in rank]:
            return found
    return []


@lru_cache(256)
def lacking(headers: tuple[str, ...], settings: ReadSettings) -> tuple[str, ...]:
    """Which of the two essential fields have no header."""
    return tuple(field for field in ("text", "offset") if not candidates(field, headers, settings))


def refusal(problem: str, headers: Iterable[str], fields: Iterable[str]) -> RefusedFile:
    listed = ", ".join(repr(header) for header in headers if header)
    return RefusedFile(f"{problem} among {listed:.300}: set " + " and ".join(f"read.{name}_column" for name in fields))
