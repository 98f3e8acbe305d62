"""An open comment file: unpacked, within the size limits, and readable as bytes or as text."""

import codecs
import gzip
import io
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import chardet

from danvec.conf.reading import ReadSettings
from danvec.formats.identity import video_from_path
from danvec.formats.schema import RefusedFile

MB = 1 << 20
HEAD_BYTES = 1 << 16
CHUNK = 1 << 20  # characters read at a time, and so the longest record that is sure to be read
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5", "cp932", "cp1252"]
_MAX_PACKING = 500

# Viewers do post U+FFFD, so a noncharacter marks the bytes that failed to decode.
UNDECODABLE = "\uffff"
MARK_UNDECODABLE = "danvec.mark"
codecs.register_error(MARK_UNDECODABLE, lambda error: (UNDECODABLE, error.end))


class Source:
    """One file, as a format sees it."""

    def __init__(self, path: Path, size: int, stream: IO[bytes], settings: ReadSettings) -> None:
        self.path = path
        self.size = size  # as stored, before any unpacking
        self.settings = settings
        self._stream = stream
        self.head = self.binary().read(HEAD_BYTES)

    @cached_property
    def encoding(self) -> str:
        if self.settings.encoding:
            return self.settings.encoding
        cut = max(1, len(self.head) - 1)  # tells chardet that the sample may end inside a character
        guess = chardet.detect(self.head, max_bytes=cut, include_encodings=_ENCODINGS, no_match_encoding="utf-8")
        return guess["encoding"] or "utf-8"

    @cached_property
    def text_head(self) -> str:
        """The start of the text, from its first visible character."""
        return self.head.decode(self.encoding, "replace").lstrip("\ufeff \t\r\n")

    @cached_property
    def is_binary(self) -> bool:
        """Comments hold a stray control character now and then, but never one in a hundred."""
        return len(re.findall(r"[\x00-\x08]", self.text_head.rstrip("\0"))) > 2 + len(self.text_head) // 100

    @cached_property
    def video_id(self) -> str:
        """The id for comments whose file names no video."""
        return video_from_path(self.path)

    def binary(self) -> IO[bytes]:
        self._stream.seek(0)
        return self._stream

    def chunks(self) -> Iterator[str]:
        """The text in pieces of bounded size, with every line ending as a newline."""
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(self.encoding)(MARK_UNDECODABLE), True)
        stream = self.binary()
        while block := stream.read(CHUNK):
            yield decoder.decode(block)
        if rest := decoder.decode(b"", final=True):
            yield rest

    def lines(self) -> Iterator[str]:
        rest = ""
        for chunk in self.chunks():
            *lines, rest = (rest + chunk).split("\n")
            if len(rest) > CHUNK:
                raise RefusedFile(f"a line is longer than {CHUNK:,} characters")
            yield from lines
        yield rest


def check_unpacked(size: int, packed: int, settings: ReadSettings) -> None:
    if size > settings.max_unpacked_mb * MB:
        raise RefusedFile(f"unpacks to more than {settings.max_unpacked_mb:g} MB (read.max_unpacked_mb)")
    if size > max(32 * MB, _MAX_PACKING * packed):
        raise RefusedFile(f"unpacks to more than {_MAX_PACKING} times its size, which comments never do")


@contextmanager
def open_source(path: Path, settings: ReadSettings, origin: Path | None = None) -> Iterator[Source]:
    """`origin` is the name that the file goes by, if `path` is only a copy of it."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise RefusedFile("not a regular file")
    if status.st_size > settings.max_file_mb * MB:
        raise RefusedFile(f"larger than {settings.max_file_mb:g} MB (read.max_file_mb)")
    with ExitStack() as stack:
        stream = stack.enter_context(path.open("rb"))
        source = Source(origin or path, status.st_size, stream, settings)
        if source.head.startswith(b"\x1f\x8b"):
            # Unpacking first refuses a bomb before any of it is parsed, and lets every format seek.
            unpacked = stack.enter_context(SpooledTemporaryFile(16 * MB))
            with gzip.open(source.binary()) as packed, suppress(EOFError):  # a cut download keeps what it has
                while block := packed.read1(MB):
                    check_unpacked(unpacked.tell() + len(block), stream.tell(), settings)
                    unpacked.write(block)
            source = Source(source.path, source.size, unpacked, settings)
        yield source
