"""A plain or gzipped file as a stream of bytes that goes on after damage."""

import re
import zlib
from collections import deque
from typing import IO, NamedTuple

from pastweb.net.codings import GZIP_MAGIC

_GZIP = zlib.MAX_WBITS | 16
_READ_BYTES = 1 << 15
_MAX_INFLATED_BYTES = 1 << 20
_SALVAGE_BYTES = 1 << 16


class Damaged(NamedTuple):
    """A part of a file that could not be read."""

    place: str
    reason: str


class Break(NamedTuple):
    """A gzip member that failed."""

    offset: int
    start: bytes
    """As much of its beginning as can be inflated."""
    is_torn: bool
    """The file ends inside it, so what it gave is good as far as it goes."""


def salvage(compressed: bytes) -> bytes:
    """The beginning of a gzip member, up to its damage."""
    stream, start = zlib.decompressobj(_GZIP), b""
    try:
        for offset in range(0, len(compressed), 64):  # an error loses all that its call inflated
            start += stream.decompress(compressed[offset : offset + 64])
            if stream.eof or len(start) > _SALVAGE_BYTES:
                break
    except zlib.error:
        pass
    return start


class ByteStream:
    """`data` is what has been read and not yet dropped. It does not grow past a break until `resume`.

    The file is sought before each read, so the caller may read from it too.
    """

    def __init__(self, file: IO[bytes], record_start: re.Pattern[bytes], *, is_gzipped: bool) -> None:
        self.data = bytearray()
        self.broken: Break | None = None
        self.bytes_read = 0
        self.is_gzipped = is_gzipped
        self._file, self._record_start = file, record_start
        self._dropped = 0
        self._unread = b""
        self._stream: zlib._Decompress | None = None
        self._members: deque[tuple[int, int]] = deque()
        """Where each begins: in the stream, and in the file."""

    @property
    def offset(self) -> int:
        """Where `data` begins in the file; under gzip, where its member does."""
        return self._members[0][1] if self._members else self._dropped

    @property
    def member_end(self) -> int:
        """Where that member ends, once it has been read through."""
        return self._members[1][1] if len(self._members) > 1 else self.bytes_read - len(self._unread)

    def fill(self, size: int) -> None:
        while len(self.data) < size and not self.broken:
            if not (chunk := self._unread or self._read()):
                if self._stream:
                    self._fail(is_at_end=True)
                return
            if self.is_gzipped:
                self._inflate(chunk)
            else:
                self.data += chunk

    def drop(self, size: int) -> int:
        """Returns how many bytes there were to drop."""
        left = size
        while left:
            self.fill(min(left, _MAX_INFLATED_BYTES))
            if not (count := min(left, len(self.data))):
                break
            del self.data[:count]
            self._dropped, left = self._dropped + count, left - count
            while len(self._members) > 1 and self._members[1][0] <= self._dropped:
                self._members.popleft()
        return size - left

    def resume(self) -> None:
        self.drop(len(self.data))
        self._members.clear()
        self.broken = None

    def _read(self) -> bytes:
        chunk = self._read_at(self.bytes_read)
        self.bytes_read += len(chunk)
        return chunk

    def _read_at(self, offset: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(_READ_BYTES)

    def _inflate(self, chunk: bytes) -> None:
        if not self._stream:
            self._stream = zlib.decompressobj(_GZIP)
            self._members.append((self._dropped + len(self.data), self.bytes_read - len(chunk)))
        try:
            self.data += self._stream.decompress(chunk, _MAX_INFLATED_BYTES)
        except zlib.error:
            self._fail(is_at_end=False)
            return
        self._unread = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail
        if self._stream.eof:
            self._stream = None

    def _fail(self, *, is_at_end: bool) -> None:
        position, offset = self._members[-1]
        self.bytes_read, self._unread, self._stream = self._next_member(offset + 1), b"", None
        is_torn = is_at_end and not self._read_at(self.bytes_read)
        if not is_torn:
            del self.data[max(position - self._dropped, 0) :]
        self.broken = Break(offset, salvage(self._read_at(offset)), is_torn)

    def _next_member(self, offset: int) -> int:
        """The next that begins with a record, or else the end of the file."""
        while chunk := self._read_at(offset):
            for magic in re.finditer(GZIP_MAGIC, chunk):
                if self._record_start.match(salvage(self._read_at(offset + magic.start())[:2048])):
                    return offset + magic.start()
            offset += max(len(chunk) - len(GZIP_MAGIC), 1)
        return offset
