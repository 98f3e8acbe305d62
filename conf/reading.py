"""Settings for reading comment files: the `read` section."""

from typing import Literal

from pydantic import PositiveFloat, field_validator

from danvec.conf.section import Section


class ReadSettings(Section):
    """How to read a file that does not speak for itself, and how much to accept from any file."""

    text_column: str | None = None
    """The header of a table's comment text, where it is not a usual one."""
    offset_column: str | None = None
    """The header of a table's playback position."""
    video_column: str | None = None
    """The header of a table's video id."""
    time_unit: Literal["s", "cs", "ms"] | None = None
    """The unit of a table's playback position, where its header does not give one."""
    encoding: str | None = None
    """The encoding of text files. Detected for each file when unset."""
    max_offset_hours: PositiveFloat = 120
    """Later offsets are impossible. The longest real video seen runs to about 108 hours."""
    max_file_mb: PositiveFloat = 4096
    """Larger files are refused."""
    max_unpacked_mb: PositiveFloat = 1024
    """The most that a gzip file, a workbook or one Parquet row group may unpack to."""

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"{encoding!r} is not a text encoding") from None
        return encoding
