"""A plain, gzipped or Zstandard file as a stream of bytes that goes on after damage."""

import re
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO, Any, NamedTuple, cast

from isal import igzip_lib, isal_zlib

from pastweb.net.codings import GZIP_MAGIC

GZIP_WINDOW = isal_zlib.MAX_WBITS | 16
_ZSTD_FRAME, _ZSTD_DICTIONARY = b"\x28\xb5\x2f\xfd", b"\x5d\x2a\x4d\x18"
ZSTD_STARTS = (_ZSTD_FRAME, _ZSTD_DICTIONARY, b"\x50\x2a\x4d\x18")
"""The last is the skippable frame that pzstd writes before each."""
_MAX_DICTIONARY_BYTES = 8 << 20
_READ_BYTES = 1 << 15
_MAX_INFLATED_BYTES = 1 << 20
_MAX_HEADER_BYTES = 2048
_SALVAGE_BYTES = 1 << 16


class Damaged(NamedTuple):
    """A part of a file that could not be read."""

    place: str
    reason: str


class Break(NamedTuple):
    """A compressed member that failed."""

    offset: int
    start: bytes
    """As much of its beginning as can be inflated."""
    is_torn: bool
    """The file ends inside it, so what it gave is good as far as it goes."""


class Compression(NamedTuple):
    magic: bytes
    decompressor: Callable[[], Any]
    error: type[Exception]
    opening_bytes: int
    """How much of a member it may take to give any bytes."""


GZIP = Compression(
    GZIP_MAGIC,
    partial(igzip_lib.IgzipDecompressor, igzip_lib.DECOMP_GZIP),
    cast("type[Exception]", isal_zlib.error),
    2048,
)


def zstandard(file: IO[bytes]) -> Compression:
    """With the dictionary that may open the file, itself perhaps compressed."""
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    file.seek(0)
    dictionary = None
    if file.read(4) == _ZSTD_DICTIONARY:
        data = file.read(min(int.from_bytes(file.read(4), "little"), _MAX_DICTIONARY_BYTES))
        with suppress(zstd.ZstdError, ValueError):  # each record that needs it is then reported
            if data.startswith(_ZSTD_FRAME):
                data = zstd.ZstdDecompressor().decompress(data, _MAX_DICTIONARY_BYTES)
            dictionary = zstd.ZstdDict(data)
    return Compression(_ZSTD_FRAME, partial(zstd.ZstdDecompressor, dictionary), zstd.ZstdError, 1 << 18)


def salvage(compressed: bytes, compression: Compression = GZIP) -> bytes:
    """The beginning of a member, up to its damage."""
    stream, start = compression.decompressor(), b""
    with suppress(compression.error):
        for offset in range(0, len(compressed), 64):  # an error loses all that its call inflated
            start += stream.decompress(compressed[offset : offset + 64], _SALVAGE_BYTES)
            if stream.eof or len(start) >= _SALVAGE_BYTES:
                break
    return start


class ByteStream:
    """`data` is what has been read and not yet dropped. It does not grow past a break until `resume`.

    The file is sought before each read, so the caller may read from it too.
    """

    def __init__(
        self, file: IO[bytes], offset: int, record_start: re.Pattern[bytes], compression: Compression | None
    ) -> None:
        self.data = bytearray()
        self.broken: Break | None = None
        self.compression = compression
        self._file, self._record_start = file, record_start
        self._dropped = self.position = offset
        self._unread = b""
        self._stream: Any = None
        self._members: deque[tuple[int, int]] = deque()
        """Where each begins: in the stream, and in the file."""

    @property
    def offset(self) -> int:
        """Where `data` begins in the file; under compression, where its member does."""
        return self._members[0][1] if self._members else self._dropped

    @property
    def member_end(self) -> int:
        """Where that member ends, once it has been read through."""
        if len(self._members) > 1:
            return self._members[1][1]
        return self.position - len(self._unread)

    def fill(self, size: int) -> None:
        while len(self.data) < size and not self.broken:
            has_more = self._stream and not self._stream.needs_input
            chunk = b"" if has_more else self._unread or self._read()
            if not self.compression:
                self.data += chunk
            elif chunk or has_more:
                self._inflate(chunk, self.compression)
            elif self._stream:
                self._fail(self.compression, is_at_end=True)
            if not (chunk or has_more):
                return

    def drop(self, size: int) -> int:
        """Returns how many bytes there were to drop."""
        left = size
        while left:
            self.fill(min(left, _MAX_INFLATED_BYTES))
            if not (count := min(left, len(self.data))):
                break
            del self.data[:count]
            self._dropped, left = self._dropped + count, left - count
            self._leave_members()
        return size - left

    def resume(self) -> None:
        self.drop(len(self.data))
        self._members.clear()
        self.broken = None

    def _leave_members(self) -> None:
        while len(self._members) > 1 and self._members[1][0] <= self._dropped:
            self._members.popleft()

    def _read(self) -> bytes:
        chunk = self._read_at(self.position, _READ_BYTES)
        self.position += len(chunk)
        return chunk

    def _read_at(self, offset: int, size: int = _READ_BYTES) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)

    def _inflate(self, chunk: bytes, compression: Compression) -> None:
        if not self._stream:
            self._stream = compression.decompressor()
            self._members.append((self._dropped + len(self.data), self.position - len(chunk)))
            self._leave_members()
            # ISA-L misreads a gzip header with several fields if that comes in two parts.
            if len(chunk) < _MAX_HEADER_BYTES:
                chunk += self._read()
        try:
            self.data += self._stream.decompress(chunk, _MAX_INFLATED_BYTES)
        except compression.error:
            self._fail(compression, is_at_end=False)
            return
        self._unread = self._stream.unused_data
        if self._stream.eof:
            self._stream = None

    def _fail(self, compression: Compression, *, is_at_end: bool) -> None:
        position, offset = self._members[-1]
        self.position, self._unread, self._stream = self._next_member(offset + 1, compression), b"", None
        is_torn = is_at_end and not self._read_at(self.position)
        if not is_torn:
            del self.data[max(position - self._dropped, 0) :]
        self.broken = Break(offset, salvage(self._read_at(offset), compression), is_torn)

    def _next_member(self, offset: int, compression: Compression) -> int:
        """The next that begins with a record, or else the end of the file."""
        while chunk := self._read_at(offset):
            for magic in re.finditer(re.escape(compression.magic), chunk):
                opening = self._read_at(offset + magic.start(), compression.opening_bytes)
                if self._record_start.match(salvage(opening, compression)):
                    return offset + magic.start()
            offset += max(len(chunk) - len(compression.magic), 1)
        return offset
