"""bilibili's protobuf segments (`seg.so`), decoded by hand so that a damaged record costs only itself."""

import re
from collections.abc import Iterator

from danvec.formats.columns import Columns, Record, batched, to_columns
from danvec.formats.identity import site_video, video_of_segment
from danvec.formats.schema import RefusedFile
from danvec.formats.source import MARK_UNDECODABLE, MB, Source

_MAX_BYTES = 64 * MB  # six minutes of comments take well under 1 MB
_SEGMENT_S = 360
# Keys on the wire: the field's number, then 0 for an integer or 2 for bytes.
_RECORD = 1 << 3 | 2
_ID, _PROGRESS, _MODE, _SENT_AT, _CID = (field << 3 for field in (1, 2, 3, 8, 26))
_USER, _TEXT, _ID_TEXT = (field << 3 | 2 for field in (6, 7, 12))
_RECORD_START = re.compile(rb"\n[\x80-\xff]{0,2}[\x01-\x7f][\x08\x10\x18]")


def recognises(source: Source) -> bool:
    head = source.head
    if _RECORD_START.match(head):
        return True
    # A quiet segment is empty or holds only settings: too little to know it by, without its name.
    named = bool({".so", ".pb"} & set(source.path.suffixes))
    return named and head[:1] in (b"", b"\n", b"\x10", b'"', b"*") and None not in _messages(head)


def read(source: Source) -> Iterator[Columns]:
    data = source.binary().read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise RefusedFile(f"a protobuf file larger than {_MAX_BYTES // MB} MB")
    video = None
    for batch in batched(Record(None) if fields is None else _record(fields) for fields in _messages(data)):
        video = video or _video(batch, source)
        yield from to_columns(record if record.video_id else record._replace(video_id=video) for record in batch)


def _video(records: list[Record], source: Source) -> str:
    """Only recent segments name their video."""
    named = next((record.video_id for record in records if record.video_id), None)
    segments = {int(record.offset_s // _SEGMENT_S) + 1 for record in records if record.offset_s}
    return named or video_of_segment(source.path, segments.pop() if len(segments) == 1 else None)


def _record(fields: dict) -> Record:
    text, user, id_text = (fields.get(key, b"").decode(errors=MARK_UNDECODABLE) for key in (_TEXT, _USER, _ID_TEXT))
    progress = fields.get(_PROGRESS, 0)  # absent when zero
    return Record(
        video_id=site_video("bili-cid", fields.get(_CID)),
        offset_s=(progress - (progress >> 63 << 64)) / 1000,
        text=text,
        comment_id=id_text or str(fields.get(_ID, 0)),
        user=user,
        sent_at=fields.get(_SENT_AT),
        mode=fields.get(_MODE),
    )


def _messages(data: bytes) -> Iterator[dict | None]:
    """The fields of each record, or None for a damaged stretch, after which the next record is searched for."""
    position = 0
    while position < len(data):
        try:
            key, value, end = _field(data, position)
            if key == _RECORD and isinstance(value, bytes):
                yield _fields(value)
            elif _RECORD_START.match(data, position + 1) or (isinstance(value, bytes) and _RECORD_START.search(value)):
                raise ValueError("damage that would pass for an unknown field and hide records")
            position = end
        except (ValueError, IndexError):
            yield None
            following = _RECORD_START.search(data, position + 1)
            position = following.start() if following else len(data)


def _fields(message: bytes) -> dict:
    fields: dict[int, int | bytes] = {}
    position = 0
    while position < len(message):
        key, value, position = _field(message, position)
        if (key in fields and key in (_ID, _TEXT)) or key == _RECORD:
            raise ValueError("a record that runs into the next")
        fields[key] = value
    return fields


def _field(data: bytes, position: int) -> tuple[int, int | bytes, int]:
    key, position = _varint(data, position)
    if key < 8 or key & 7 not in (0, 1, 2, 5):
        raise ValueError("no such field")
    size, position = _varint(data, position) if key & 7 in (0, 2) else (8 if key & 7 == 1 else 4, position)
    if key & 7 == 0:
        return key, size, position
    if position + size > len(data):
        raise ValueError("cut short")
    return key, data[position : position + size], position + size


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 64, 7):
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
    raise ValueError("an integer of more than 64 bits")
