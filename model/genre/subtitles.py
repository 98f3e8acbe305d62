"""The dialogue in SubRip and WebVTT subtitles."""

import html
import re

_TIME = r"(?:(\d+):)?(\d+):(\d+)(?:[.,:]\d+)?"
# Before its times, a cue may have a number or, after a blank line, a name.
_CUE_HEAD = re.compile(rf"^(?:\d+\n\n?|(?<=\n\n).+\n)?{_TIME} ?--> ?\d.*$", re.MULTILINE)
_NOTE = re.compile(r"(?<=\n\n)NOTE\b.*(?:\n.+)*")
_MARKUP = re.compile(r"<[^<>]*>|\{\\[^{}]*\}")
_SOUND = re.compile(r"\[[^\[\]]*\]|\([^()]*\)|（[^（）]*）|\*[^*]*\*|[♪♫]")
_SPEAKER = re.compile(r"^(?:(?:-|>>) ?)?(?:[A-Z][A-Z .]{1,20}: )?")


def spoken(text: str) -> str:
    """Without descriptions of sound, such as [music]. Empty when no word is left."""
    text = " ".join(_SOUND.sub(" ", text).split())
    return text if any(map(str.isalnum, text)) else ""


def subtitle_lines(content: str) -> list[tuple[float, str]]:
    """Each cue's start in whole seconds, and its words. Raises ValueError for text that is not subtitles."""
    content = "\n".join(" ".join(line.split()) for line in content.replace("\ufeff", "").splitlines())
    _, *parts = _CUE_HEAD.split(_NOTE.sub("", content))
    if not parts:
        raise ValueError("it holds no SubRip or WebVTT cue")
    lines: list[tuple[float, str]] = []
    shown: list[str] = []
    for hours, minutes, seconds, body in zip(*(parts[n::4] for n in range(4)), strict=True):
        rows = [
            _SPEAKER.sub("", row.strip()) for row in html.unescape(_MARKUP.sub("", body)).split("\n") if row.strip()
        ]
        # Rolling captions show each row again above the next.
        fresh, shown = rows[1:] if rows[:1] == shown[-1:] else rows, rows
        if text := spoken(" ".join(fresh)):
            lines.append((3600.0 * int(hours or 0) + 60 * int(minutes) + int(seconds), text))
    return lines
