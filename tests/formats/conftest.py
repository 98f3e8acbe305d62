from itertools import count
from pathlib import Path

import pyarrow as pa
import pytest

from danvec import formats
from danvec.conf.reading import ReadSettings


class Reader:
    """Writes content to a file and reads it back, checking what `read` promises of every row."""

    def __init__(self, folder):
        self.folder = folder
        self._names = count()

    def write(self, content, name=None):
        path = self.folder / (name or f"file{next(self._names)}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def rows(self, content, name=None, **settings):
        path = content if isinstance(content, Path) else self.write(content, name)
        table = pa.Table.from_batches(formats.read(path, ReadSettings(**settings)), formats.RECORDS)
        table.validate(full=True)
        rows = table.to_pylist()
        assert all(row["dropped"] or (row["video_id"] and row["text"] and 0 <= row["offset_s"] < 1e9) for row in rows)
        return rows

    def comments(self, content, **settings):
        """(offset, text) for each usable record, and the reason for each other one."""
        return [row["dropped"] or (row["offset_s"], row["text"]) for row in self.rows(content, **settings)]

    def column(self, field, content, name=None, **settings):
        return [row[field] for row in self.rows(content, name, **settings)]

    def refusal(self, content, **settings):
        with pytest.raises(formats.RefusedFile) as caught:
            self.rows(content, **settings)
        return str(caught.value)


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    return Reader(tmp_path_factory.mktemp("formats"))


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[3] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs ../shared/data")
    return folder


@pytest.fixture(scope="session")
def bilibili_xml():
    def document(*records, cid=7):
        elements = (r if isinstance(r, str) else f'<d p="{r[0]},1,25,0,1600000000,0,ab,0">{r[1]}</d>' for r in records)
        return f'<?xml version="1.0" encoding="UTF-8"?><i><chatid>{cid}</chatid>' + "\n".join(elements) + "</i>"

    return document


@pytest.fixture(scope="session")
def protobuf():
    def varint(value):
        value %= 1 << 64
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)

    def field(number, value):
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        raw = value.encode() if isinstance(value, str) else value
        return varint(number << 3 | 2) + varint(len(raw)) + raw

    def segment(*records):
        return b"".join(field(1, b"".join(field(*item) for item in record.items())) for record in records)

    return segment
