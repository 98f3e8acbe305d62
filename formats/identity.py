"""Which video a file belongs to, and which ids can be trusted."""

import hashlib
import os
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

PLACEHOLDERS = frozenset(
    spelling
    for word in ("", "0", "0.0", "-1", "null", "None", "NaN", "n/a", "undefined", "unknown", "guest", "anonymous")
    for spelling in (word, word.lower(), word.upper())
)
SCIENTIFIC = r"^\d(?:[.,]\d+)?[eE]\+\d+$"

_NAMED_CID = re.compile(r"(?<![a-z0-9])[co]id[-_= ]?([1-9]\d*)(?![a-z0-9])", re.I)
# Short numbers are episodes, and a date is shared by many videos.
_BARE_CID = re.compile(r"(?!20\d\d[01]\d[0-3]\d$)([1-9]\d{4,11})")
_YOUTUBE_ID = re.compile(r"\[([\w-]{11})\]\.live_chat\.", re.A)


def site_video(prefix: str, site_id: object) -> str | None:
    """The video id for a site's own id, or None for a placeholder."""
    text = str(site_id).strip()
    return prefix + text if text not in PLACEHOLDERS and re.fullmatch(r"[\w-]{1,64}", text) else None


def video_from_path(path: Path) -> str:
    """A site's id spelt out in the file's name, else the name and a hash that tells folders apart but hides them."""
    if cid := _NAMED_CID.search(path.name):
        return f"bili-cid{cid[1]}"
    if youtube := _YOUTUBE_ID.search(path.name):
        return f"youtube-{youtube[1]}"
    plain = path.parent.resolve() / path.name.removesuffix(".gz")
    digest = hashlib.sha256(os.fsencode(plain)).hexdigest()[:12]
    return f"{plain.stem.encode(errors='replace').decode():.60}-{digest}"


def video_of_segment(path: Path, segment: int | None) -> str:
    """The video of a bilibili segment, whatever its number. `segment` is the one its offsets fall in, from 1."""
    name = re.sub(r"(\.(so|pb|bin|dat|proto|protobuf))?(\.gz)?$", "", path.name, count=1, flags=re.I)
    name = re.sub(r"(?<![a-z])seg(ment)?([-_ ]?index)?[-_=. ]?\d{0,4}(?!\d)", "", name, flags=re.I)
    # A bare number may be an episode's: it is the segment's only if the offsets agree, counting from 0 or 1.
    if segment and (number := re.search(r"(?<![^-_. ])\d{1,4}$", name)) and segment - int(number[0]) in (0, 1):
        name = name[: number.start()]
    name = name.strip("-_. ")
    folder = path.parent.resolve()
    label = folder.name if name.lower() in ("", "dm", "danmu", "danmaku") else name
    if cid := _NAMED_CID.search(label) or _BARE_CID.fullmatch(label):
        return f"bili-cid{cid[1]}"
    return video_from_path(folder / f"{name or 'seg'}.so")


def unrounded(ids: pa.Array) -> pa.Array:
    """Null the ids that a spreadsheet has cut to `5.44E+16`, or to 15 digits followed by zeros."""
    rounded = pc.match_substring_regex(ids, SCIENTIFIC)
    long = pc.match_substring_regex(ids, r"^\d{16,}$")
    # One whole id in ten ends in a zero, so zeros are evidence only when every long id has them.
    if pc.all(pc.match_substring_regex(ids.filter(long), r"^\d{15}0+$")).as_py():
        rounded = pc.or_(rounded, long)
    return pc.if_else(rounded, None, ids)
