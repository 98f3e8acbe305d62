"""Single values as the sites and spreadsheets spell them."""

import math
import re
from datetime import datetime, time, timedelta

from danvec.formats.columns import BAS, BOTTOM, POSITIONED, SCRIPT, TOP

_CLOCK = re.compile(r"(-)?(?:(\d{1,3}) days?,? )?(?:(\d{1,4}):)?(\d{1,5}):(\d{1,2}(?:[.,]\d+)?)")
_SPOKEN = re.compile(r"(-)?()(?:(\d{1,4})(?:h|小?时) ?)?(?:(\d{1,5})(?:m|min|分钟?) ?)?(?:(\d{1,7}(?:\.\d+)?) ?[s秒])?")
# With three separators or more, none of them can be a decimal mark.
_GROUPED_THOUSANDS = re.compile(r"\d{1,3}([,.'\s])\d{3}(?:\1\d{3}){2,5}")
_MODE_WORDS = {
    1: "滚动|普通|right|rtl|scroll",
    BOTTOM: "底|bottom|shita",
    TOP: "顶|top|ue",
    6: "逆向|ltr",
    POSITIONED: "高级|定位|精准",
    SCRIPT: "代码",
    BAS: "bas",
}


def text_of(value: object) -> str | None:
    """A JSON value or a cell as it was typed: 2333 is a comment, not a float."""
    match value:
        case str() | None:
            return value
        case float() if value.is_integer() and abs(value) < 1e15:
            return str(int(value))
        case float() if abs(value) >= 1e15:
            return f"{value:.14E}"  # digits are lost, and an id must show it
        case timedelta():
            return f"{value.total_seconds():.3f}s"
        case int() | float() | datetime() | time():
            return str(value)
    return None


def number(value: object, per_unit: float = 1) -> float | None:
    try:
        parsed = float(text_of(value) or "")
    except ValueError:
        return None
    return parsed / per_unit if math.isfinite(parsed) else None


def clock(text: str) -> float | None:
    """Seconds from `H:M:S`, `M:S`, `1m23s` or `1分23秒`."""
    text = text.replace("：", ":")
    if not (match := _CLOCK.fullmatch(text) or _SPOKEN.fullmatch(text)) or not any(match.groups()[1:]):
        return None
    days, hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.groups()[1:])
    return round(((days * 24 + hours) * 60 + minutes) * 60 + seconds, 6) * (-1 if match[1] else 1)


def unix_time(value: object) -> float | None:
    """A Unix time in any unit, or an ISO date with its zone. A date without one could be any of 24 hours."""
    if (since_epoch := number(value)) is not None:
        return since_epoch
    text = text_of(value) or ""
    if grouped := _GROUPED_THOUSANDS.fullmatch(text):
        return number(text.replace(grouped[1], ""))
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.timestamp() if moment.tzinfo else None


def mode_of(value: object) -> int | None:
    """bilibili's code, from a number or from a word such as 顶端弹幕."""
    if (code := number(value)) is not None:
        return int(code)
    word = (text_of(value) or "").strip().lower()
    return next((mode for mode, words in _MODE_WORDS.items() if re.match(f"(?:{words})(?![a-z])", word)), None)
