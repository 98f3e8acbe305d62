"""niconico's `<packet><chat>` XML, and the comment that its two JSON layouts share with it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from danvec.formats import markup
from danvec.formats.columns import BOTTOM, SCRIPT, TOP, Columns, Record, batched, to_columns
from danvec.formats.identity import site_video
from danvec.formats.source import Source
from danvec.formats.values import number, text_of, unix_time

_CHAT = re.compile(rf"<chat(?=\s)({markup.attributes('chat')}){markup.content('chat')}")
_ATTRIBUTE = re.compile(r"""\s(\w++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")
# What an uploader or a live stream's system posts to steer the player.
_SCRIPT = re.compile(r"[@＠](?:デフォルト|置換|逆|コメント禁止|シーク禁止|ジャンプ|ボタン)|/[a-z]{2,}(?:\(| )")


def recognises(source: Source) -> bool:
    root = markup.root(source)
    return root == "packet" or (root is not None and bool(re.search(r"<chat\s[^<>]*vpos=", source.text_head)))


def read(source: Source) -> Iterator[Columns]:
    return to_columns(_records(source))


def comment(fields: Mapping[str, Any], video: str) -> Record:
    """A comment under the names of either API."""
    text = text_of(fields.get("body", fields.get("content")))
    commands = re.findall(r"\w+", str(fields.get("commands", fields.get("mail"))))
    sent_at = unix_time(fields.get("postedAt", fields.get("date")))
    by_staff = text_of(fields.get("fork")) == "1" or text_of(fields.get("premium")) in ("2", "3") or "body" in fields
    is_script = by_staff and _SCRIPT.match(text or "")
    return Record(
        video_id=video,
        offset_s=number(fields["vposMs"], 1000) if "vposMs" in fields else number(fields.get("vpos"), 100),
        text=text,
        # Each of a video's threads counts from 1, and only the newer API has ids of its own.
        comment_id=f"{text_of(fields['no'])}@{sent_at:.0f}" if fields.get("no") and sent_at else None,
        user=text_of(fields.get("userId", fields.get("user_id"))),
        sent_at=sent_at,
        mode=SCRIPT if is_script else TOP if "ue" in commands else BOTTOM if "shita" in commands else 1,
    )


def _records(source: Source) -> Iterator[Record]:
    video = None  # a video can have several threads, so the first stands for the file
    for piece in markup.pieces(source, "chat"):
        for batch in batched(_CHAT.findall(piece)):
            texts = markup.texts(raw for _, raw, _ in batch)
            for (attributes, _, closed), text in zip(batch, texts, strict=True):
                fields = {name: double or single for name, double, single in _ATTRIBUTE.findall(attributes)}
                video = video or site_video("nico-", fields.get("thread"))
                yield comment(fields | {"content": text} if closed else {}, video or source.video_id)
