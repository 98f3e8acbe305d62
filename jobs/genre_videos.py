"""Find videos and their subtitles, and read each video's dialogue and situations."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from danvec.conf.errors import DanvecError
from danvec.conf.genre import Stream
from danvec.conf.reading import ReadSettings
from danvec.conf.settings import Settings
from danvec.formats.schema import RefusedFile
from danvec.formats.source import UNDECODABLE, open_source
from danvec.formats.user_table import read_user_table
from danvec.jobs.context import say
from danvec.jobs.genre_spread import spread
from danvec.model.genre.cells import prose_in
from danvec.model.genre.subtitles import subtitle_lines
from danvec.model.genre.verbs import VERBS
from danvec.store.account import Account
from danvec.store.files import sha256
from danvec.udfs.media import VideoCache, VideoReader, recalled

_SUFFIXES = "mp4 m4v mov mkv webm avi flv wmv mpg mpeg ts mts m2ts ogv 3gp wav mp3 m4a aac flac ogg opus"
# Not .ass: beside a video, such a file is as likely to hold danmaku as dialogue.
_SUBTITLE_SUFFIXES = ".srt", ".vtt"
_LANGUAGE = re.compile(r"\.[a-z]{2,3}(-\w+)?$")


@dataclass
class Footage:
    """What was found in a video: for each stream, lines with their times in seconds."""

    lines: dict[Stream, list[tuple[float, str]]] = field(default_factory=dict)
    problem: str | None = None


def is_video(path: Path) -> bool:
    return path.suffix[1:].lower() in _SUFFIXES.split()


def videos_at(path: Path) -> list[Path]:
    if not path.exists():
        raise DanvecError(f"{path} does not exist.")
    if not path.is_dir():
        return [path] if is_video(path) else []
    visible = (file for file in path.rglob("*") if not any(part[0] == "." for part in file.relative_to(path).parts))
    return sorted(file for file in visible if is_video(file) and not file.is_dir())


def read_videos(wanted: Sequence[tuple[Path, list[Stream]]], cache_folder: Path, settings: Settings) -> list[Footage]:
    """Subtitles come first, then the cache. Only what is left goes to the models, once for each distinct file."""
    cache = VideoCache(cache_folder, settings.genre, _verbs(settings))
    subtitles = {folder: _subtitles_in(folder) for folder in {video.parent for video, _ in wanted}}
    found = [Footage() for _ in wanted]
    waiting: dict[tuple[str, tuple[Stream, ...]], list[int]] = {}
    for number, (video, streams) in enumerate(wanted):
        footage, beside = found[number], subtitles[video.parent].get(video.stem)
        if "transcript" in streams and beside and (lines := _read_subtitles(beside, settings.read)):
            footage.lines["transcript"] = lines
        if not video.is_file() or not os.access(video, os.R_OK):
            footage.problem = "there is no such file, or it may not be read"
            continue
        digest = sha256(video)
        known = {stream: recalled(cache.lines_path(digest, stream)) for stream in streams}
        footage.lines = {stream: lines for stream, lines in known.items() if lines is not None} | footage.lines
        if missing := tuple(stream for stream in streams if stream not in footage.lines):
            waiting.setdefault((digest, missing), []).append(number)

    say(f"genre: reading {len(waiting):,} of {len(wanted):,} videos with the models")
    requests = [(str(wanted[numbers[0]][0].absolute()), *key) for key, numbers in waiting.items()]
    for numbers, answer in zip(waiting.values(), spread(partial(VideoReader, cache), requests), strict=True):
        problem = answer.pop("problem", None)
        for number in numbers:
            found[number] = Footage(found[number].lines | answer, problem)
    _report([video for video, _ in wanted], found)
    return found


def _report(videos: list[Path], found: list[Footage]) -> None:
    for video, footage in zip(videos, found, strict=True):
        if footage.problem:
            say(f"genre: cannot read {video}: {footage.problem}")
    unreadable = Counter("unreadable" for footage in found if footage.problem)
    say(f"genre: {Account('videos', len(videos), sum(not footage.problem for footage in found), unreadable)}")


def _verbs(settings: Settings) -> tuple[str, ...]:
    if not settings.genre.verbs:
        return VERBS
    cells = read_user_table(Path(settings.genre.verbs), ["verb"], settings.read)["verb"].to_pylist()
    if verbs := tuple(dict.fromkeys(filter(None, map(prose_in, cells)))):
        return verbs
    raise DanvecError(f"{settings.genre.verbs} (genre.verbs) lists no verb.")


def _subtitles_in(folder: Path) -> dict[str, Path]:
    """By their video's stem. `a.srt` is preferred to `a.en.srt`, and that to any other language."""
    files = sorted(file for file in folder.glob("*") if file.suffix.lower() in _SUBTITLE_SUFFIXES)
    english_last = sorted(files, key=lambda file: Path(file.stem).suffix.startswith(".en"))
    return {_LANGUAGE.sub("", file.stem): file for file in english_last} | {file.stem: file for file in files}


def _read_subtitles(path: Path, settings: ReadSettings) -> list[tuple[float, str]] | None:
    try:
        with open_source(path, settings) as source:
            content = "".join(source.chunks())
        if UNDECODABLE in content:
            raise ValueError("its encoding is unclear, so save it as UTF-8 or set read.encoding")
        return subtitle_lines(content)
    except (RefusedFile, ValueError, OSError) as reason:
        say(f"genre: listening to the video in place of {path}: {reason}")
        return None
