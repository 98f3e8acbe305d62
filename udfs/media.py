"""Turn one video into timed lines of dialogue and of situations, through a cache."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from danvec.conf.errors import DanvecError
from danvec.conf.genre import GenreSettings, Stream
from danvec.model.genre.video import UnreadableVideo, distinct_frames, require_complete
from danvec.store.files import read_record, write_record

if TYPE_CHECKING:
    import torch

    from danvec.model.genre.situations import Detector, VerbScorer
    from danvec.model.genre.speech import Listener

_RULES_VERSION = 1  # raise it when the same file and settings would give other lines


@dataclass(frozen=True)
class VideoCache:
    """A video is known by its content, so it may be moved or renamed."""

    folder: Path
    settings: GenreSettings
    verbs: tuple[str, ...]

    def lines_path(self, digest: str, stream: Stream) -> Path:
        if stream == "transcript":
            return self._path(digest, self.settings.speech_model)
        return self._path(digest, self.settings.detector, self.settings.frame_step, self.verbs_path.name)

    @cached_property
    def verbs_path(self) -> Path:
        return self._path(self.settings.verb_model, self.verbs)

    def _path(self, *key: Any) -> Path:
        return self.folder / f"{hashlib.sha256(json.dumps([_RULES_VERSION, *key]).encode()).hexdigest()}.json"


def recalled(path: Path) -> Any:
    """None for an entry that is missing or damaged."""
    with suppress(FileNotFoundError, DanvecError):
        return read_record(path)["value"]


def _cached(path: Path, compute: Callable[[], Any]) -> Any:
    if (value := recalled(path)) is None:
        value = compute()
        write_record(path, {"value": value})
    return value


class VideoReader:
    """Each model is loaded when it is first needed: a folder with subtitles never loads Whisper."""

    def __init__(self, cache: VideoCache, device: str) -> None:
        self._cache, self._settings, self._device = cache, cache.settings, device

    def __call__(self, request: tuple[str, str, list[Stream]]) -> dict[str, Any]:
        """The lines of each stream that is asked for, or the `problem` with the file."""
        name, digest, streams = request
        video, readers = Path(name), {"transcript": self._dialogue, "situations": self._situations}
        try:
            require_complete(video)
            return {s: _cached(self._cache.lines_path(digest, s), partial(readers[s], video)) for s in streams}
        except UnreadableVideo as reason:
            return {"problem": str(reason)}

    def _dialogue(self, video: Path) -> list[tuple[float, str]]:
        return self._listener.lines(video)

    def _situations(self, video: Path) -> list[tuple[float, str]]:
        return [
            (seconds, " ".join([verb, *self._detector.nouns(frame)]))
            for seconds, frame in distinct_frames(video, self._settings.frame_step)
            if (verb := self._verb_scorer.verb(frame, self._prompt_vectors))
        ]

    @cached_property
    def _listener(self) -> "Listener":
        from danvec.model.genre.speech import Listener

        return Listener(self._settings.speech_model, self._device)

    @cached_property
    def _detector(self) -> "Detector":
        from danvec.model.genre.situations import Detector

        return Detector(self._settings.detector, self._device)

    @cached_property
    def _verb_scorer(self) -> "VerbScorer":
        from danvec.model.genre.situations import VerbScorer

        return VerbScorer(self._settings.verb_model, self._cache.verbs, self._device)

    @cached_property
    def _prompt_vectors(self) -> "torch.Tensor":
        import torch

        return torch.tensor(_cached(self._cache.verbs_path, lambda: self._verb_scorer.prompt_vectors().tolist()))
