"""Decode a video's sound and frames with PyAV, a piece at a time, so that memory does not grow with its length."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image

SAMPLE_RATE = 16_000
_WINDOW = 30 * SAMPLE_RATE  # all that Whisper hears at once
_PAUSE = SAMPLE_RATE // 5
_LONGEST_SIDE = 512
_ALIKE = 0.7  # the correlation of two thumbnails
_BLANK = 4  # a thumbnail's standard deviation, in grey levels


class UnreadableVideo(Exception):
    """The message says why."""


def require_complete(path: Path) -> None:
    """A cut download decodes without an error, and would pass for a short film."""
    with _opened(path) as container:
        if not container.streams.video and not container.streams.audio:
            raise UnreadableVideo("it holds neither pictures nor sound")
        timed = (packet for packet in container.demux() if packet.pts is not None)
        end = max(((packet.pts + (packet.duration or 0)) * packet.time_base for packet in timed), default=0)
        promised = (container.duration or 0) / av.time_base
        if end < 0.9 * promised - 1:
            raise UnreadableVideo(f"it ends after {float(end):.0f} of its {promised:.0f} seconds")


def sound_windows(path: Path) -> Iterator[tuple[float, np.ndarray]]:
    """Mono sound in windows, each with its start in seconds. They are cut at a quiet point, and so between words."""
    with _opened(path) as container:
        if (stream := container.streams.best("audio")) is None:
            return
        resampler, held, start = av.AudioResampler("flt", "mono", SAMPLE_RATE), np.empty(0, np.float32), 0
        for frame in chain(container.decode(stream), [None]):
            held = np.concatenate([held, *(piece.to_ndarray()[0] for piece in resampler.resample(frame))])
            while len(held) > _WINDOW:
                cut = _quietest(held[:_WINDOW])
                yield start / SAMPLE_RATE, held[:cut]
                held, start = held[cut:], start + cut
        if len(held):
            yield start / SAMPLE_RATE, held


def distinct_frames(path: Path, step: int) -> Iterator[tuple[float, Image.Image]]:
    """Of every `step`th frame, the clearest from each run of near-identical ones, so a fade gives its brightest."""
    run_start, clearest, contrast = None, None, 0.0
    for seconds, picture in _frames(path, step):
        thumbnail = np.asarray(picture.convert("L").resize((16, 16), Image.Resampling.BOX), float).ravel()
        if thumbnail.std() < _BLANK:
            continue
        if run_start is None or np.corrcoef(run_start, thumbnail)[0, 1] < _ALIKE:
            if clearest:
                yield clearest
            run_start, contrast = thumbnail, 0.0
        if thumbnail.std() > contrast:
            clearest, contrast = (seconds, picture), thumbnail.std()
    if clearest:
        yield clearest


def _frames(path: Path, step: int) -> Iterator[tuple[float, Image.Image]]:
    with _opened(path) as container:
        if (stream := container.streams.best("video")) is None:
            return
        stream.codec_context.thread_type = "AUTO"
        for frame in islice(container.decode(stream), 0, None, step):
            scale = _LONGEST_SIDE / max(frame.width, frame.height)
            picture = frame.to_image(width=round(frame.width * scale), height=round(frame.height * scale))
            yield frame.time or 0.0, picture.rotate(frame.rotation, expand=True)


def _quietest(window: np.ndarray) -> int:
    """The middle of the quietest pause in the last five seconds."""
    loudness = np.square(window[-5 * SAMPLE_RATE :]).reshape(-1, _PAUSE).sum(axis=1)
    return len(window) - _PAUSE * int(loudness[::-1].argmin()) - _PAUSE // 2


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        # FFmpeg would take the "a:" of a relative path for a protocol.
        with av.open(str(path.absolute())) as container:
            yield container
    except (av.FFmpegError, ValueError) as error:
        raise UnreadableVideo(getattr(error, "strerror", str(error))) from None
