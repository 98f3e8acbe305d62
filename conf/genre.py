"""The `genre.*` settings. docs/genre.md describes them for users."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, field_validator

from danvec.conf.section import Section

Stream = Literal["plot", "transcript", "situations"]
STREAMS: tuple[Stream, ...] = get_args(Stream)
_PAPER_STREAMS: dict[str, tuple[Stream, ...]] = {"ecnet": ("plot", "transcript"), "tfanet": ("situations",)}
# Each genre gets a column of its own, beside these.
_OTHER_COLUMNS = {*STREAMS, "video", "split", "genre", "genres", "predicted", "problem"}


def genre_name(spelling: str) -> str:
    """`Science Fiction`, `science_fiction` and `Sci-Fi` are one genre."""
    name = "_".join(re.findall(r"[^\W_]+", spelling.lower()))
    return "science_fiction" if name in ("sci_fi", "scifi", "sciencefiction") else name


def _listed(value: Any) -> Any:
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


class GenreSettings(Section):
    labels: Annotated[tuple[str, ...], BeforeValidator(_listed)] = Field(
        default=("action", "comedy", "horror", "romance", "science_fiction"), min_length=1
    )
    other_films: Literal["keep", "drop"] = "keep"
    method: Literal["blend", "ngrams", "ecnet", "tfanet", "msd"] = "blend"
    streams: Annotated[tuple[Stream, ...], BeforeValidator(_listed)] = ()
    encoder: str = "intfloat/e5-small-v2"
    epochs: float | None = Field(default=None, gt=0, le=1000)
    minutes: float = Field(default=14, gt=0)
    learning_rate: float = Field(default=1e-4, gt=0, le=0.01)
    seed: int = Field(default=0, ge=0, lt=1 << 32)

    speech_model: str = "openai/whisper-base"
    detector: str = "facebook/detr-resnet-50"
    verb_model: str = "google/siglip-base-patch16-224"
    verbs: str | None = None
    frame_step: int = Field(default=10, ge=1)

    @field_validator("labels")
    @classmethod
    def _one_spelling_each(cls, labels: tuple[str, ...]) -> tuple[str, ...]:
        names = tuple(dict.fromkeys(map(genre_name, labels)))
        if unusable := [name for name in names if not name or name in _OTHER_COLUMNS]:
            raise ValueError(f"a genre cannot be named {unusable[0]!r}")
        return names

    @field_validator("verbs")
    @classmethod
    def _found_from_any_folder(cls, verbs: str | None) -> str | None:
        return verbs and str(Path(verbs).expanduser().absolute())

    @property
    def read_streams(self) -> tuple[Stream, ...]:
        chosen = self.streams or _PAPER_STREAMS.get(self.method, STREAMS)
        return tuple(stream for stream in STREAMS if stream in chosen)
