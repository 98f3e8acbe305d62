"""The JSON records that plain keys do not explain, and the places where sites name the video."""

from typing import Any

from danvec.formats import niconico
from danvec.formats.columns import BOTTOM, TOP, Record
from danvec.formats.identity import site_video
from danvec.formats.values import mode_of, number, text_of, unix_time

_PLACES = ("right", "top", "bottom")


def records(node: Any, video: str) -> list[Record] | None:
    """The comments in a value of a known shape, which may be none. None for any other value."""
    match node:
        case {"replayChatItemAction": {"actions": list(actions)} as replay}:
            offset = number(replay.get("videoOffsetTimeMsec", node.get("videoOffsetTimeMsec")), 1000)
            return [record for action in actions if (record := _youtube(action, video, offset))]
        case {"thread": {"resultcode": 0}}:  # niconico's reply, even for a video without comments
            return []
    record = _single(node, video)
    return [record] if record else None


def _single(node: Any, video: str) -> Record | None:
    match node:
        case {"c": str(packed), "m": text}:  # AcFun
            offset, _, mode, _, user, sent_at, comment_id = _unpack(packed, 7)
            return Record(video, number(offset), text_of(text), comment_id, user, number(sent_at), mode_of(mode))
        case {"danmakuId": comment_id, "position": offset, "body": text}:  # AcFun's newer API
            extras = text_of(node.get("userId")), number(node.get("createTime")), mode_of(node.get("mode"))
            return Record(video, number(offset, 1000), text_of(text), text_of(comment_id), *extras)
        case {"p": str(packed), "m": text}:  # dandanplay, or bilibili's longer `p` under the same keys
            offset, mode, _, short_user, sent_at, _, user, comment_id = _unpack(packed, 8)
            user, comment_id = (user, comment_id) if sent_at else (short_user, text_of(node.get("cid")) or "")
            return Record(video, number(offset), text_of(text), comment_id, user, number(sent_at), mode_of(mode))
        case {"m": _} | {"p": str()} | {"c": str()} if node.keys() <= {"c", "cid", "m", "p"}:
            return Record(video)
        case {"vpos": _} | {"vposMs": _}:
            return niconico.comment(node, video)
        case [offset, 0 | 1 | 2 as place, int(), author, str(text), *_]:  # DPlayer
            return Record(video, number(offset), text, user=text_of(author), mode=(1, TOP, BOTTOM)[int(place)])
        case [offset, place, colour, _, text, *_] if place in _PLACES or str(colour).startswith("#"):  # its imitators
            return Record(video, number(offset), text_of(text), mode=mode_of(place))
        case [int() | float(), place, *_] if place in _PLACES:
            return Record(video)
    return None


def video_named_by(node: dict[str, Any]) -> str | None:
    """The video of the comments in and after an object, if it says."""
    match node:
        case {"video_id": str() | int() as video} if str(video).strip():
            return str(video)
        case {"video_info": {"cid": cid}} | {"cid": cid, "bvid": _} | {"cid": cid, "aid": _}:
            return site_video("bili-cid", cid)
        case {"providerIds": {"episodeId": episode}} | {"episodeId": episode}:
            return site_video("dandanplay-", episode)
        case {"video": {"id": video, "created_at": _}} | {"content_id": video, "content_offset_seconds": _}:
            return site_video("twitch-", video)
        case {"globalComments": [*_, {"id": thread}]} | {"threads": [*_, {"id": thread, "fork": _}]}:
            return site_video("nico-", thread)
    return None


def _unpack(packed: str, size: int) -> list[str]:
    return (packed.split(",") + [""] * size)[:size]


def _youtube(action: Any, video: str, offset: float | None) -> Record | None:
    match action:
        case {
            "addChatItemAction": {"item": {"liveChatTextMessageRenderer": {"message": {"runs": list(runs)}} as item}}
        }:
            text = "".join(map(_youtube_run, runs))
            user, sent_at = text_of(item.get("authorExternalChannelId")), unix_time(item.get("timestampUsec"))
            return Record(video, offset, text, text_of(item.get("id")), user, sent_at)
    return None


def _youtube_run(run: Any) -> str:
    match run:
        case {"emoji": {"isCustomEmoji": True, "shortcuts": [str(text), *_]}}:
            return text
        case {"text": str(text)} | {"emoji": {"emojiId": str(text)}}:
            return text
    return ""
