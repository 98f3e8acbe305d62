"""What every reader yields, and how it declines a file."""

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
