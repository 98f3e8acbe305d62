"""What every reader yields, and how it declines a file."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from danvec.conf.errors import DanvecError

RECORDS = pa.schema(
    [
        ("video_id", pa.string()),
        ("comment_id", pa.string()),  # the site's id; null where it is absent or cannot be trusted
        ("offset_s", pa.float64()),
        ("text", pa.string()),
        ("user", pa.string()),
        ("sent_at", pa.int64()),  # Unix seconds
        ("mode", pa.int32()),
        ("dropped", pa.string()),  # why the record is no usable comment; null when it is one
    ]
)


class RefusedFile(DanvecError):
    """The file as a whole cannot be read as comments. The message is the reason, without the file's name."""


@contextmanager
def refusing_damage() -> Iterator[None]:
    """Arrow, openpyxl and zlib raise many types on damage."""
    try:
        yield
    except RefusedFile:
        raise
    except Exception as error:
        cause = error.__cause__ or error
        detail = getattr(cause, "strerror", None) or str(cause) or type(cause).__name__
        raise RefusedFile(f"unreadable: {detail.splitlines()[0]:.200}") from error
