"""The gzip members that hold WARC records: sealed when written, and found again in a damaged file."""

import zlib
from typing import IO, BinaryIO

from isal import isal_zlib

from pastweb.net.codings import GZIP_MAGIC

BLANK_LINE = b"\r\n\r\n"

_GZIP = zlib.MAX_WBITS | 16
_PLAIN_HEADER_BYTES = 10
_HAS_EXTRA_FIELD = 4
_SEALED_HEADER = GZIP_MAGIC + b"\x04\0\0\0\0\0\xff" + b"\x08\0PW\x04\0"  # an extra field, PW, of four bytes
_CHUNK_BYTES = 1 << 15
_MAX_HEAD_BYTES = 1 << 20


def pack(record: bytes, level: int) -> bytes:
    # ISA-L is four times as fast as zlib, but has no level that only stores.
    compressed = isal_zlib.compress(record, level, _GZIP) if level else zlib.compress(record, 0, _GZIP)
    return _sealed(compressed[_PLAIN_HEADER_BYTES:])


def unpack(member: bytes) -> bytes | None:
    """None if it is damaged."""
    try:
        return zlib.decompress(member, _GZIP)
    except zlib.error:
        return None


def _sealed(deflated: bytes) -> bytes:
    """Gzip's own checksum misses a change to its header or to bits that inflate to the same text."""
    return b"".join((_SEALED_HEADER, zlib.crc32(deflated).to_bytes(4, "little"), deflated))


def has_broken_seal(file: IO[bytes], start: int, end: int) -> bool:
    """Of one of our gzip members. One that another program has compressed again has no seal to break."""
    file.seek(start)
    header = file.read(len(_SEALED_HEADER) + 4)
    if not header[3] & _HAS_EXTRA_FIELD:
        return False
    return header + (deflated := file.read(end - file.tell())) != _sealed(deflated)


def read_head(file: BinaryIO, offset: int) -> tuple[bytes, int] | None:
    """A record's WARC header and where it ends, if its length and checksum are right."""
    file.seek(offset)
    stream, start = zlib.decompressobj(_GZIP), b""
    while not stream.eof:
        if not (chunk := file.read(_CHUNK_BYTES)):
            return None
        try:
            data = stream.decompress(chunk)
        except zlib.error:
            return None
        if len(start) < _MAX_HEAD_BYTES and BLANK_LINE not in start:
            start += data
    end = file.tell() - len(stream.unused_data)
    return (start.partition(BLANK_LINE)[0], end) if start.startswith(b"WARC/") else None


def next_record(file: BinaryIO, offset: int) -> int | None:
    while True:
        file.seek(offset)
        chunk = file.read(_CHUNK_BYTES)
        if (found := chunk.find(GZIP_MAGIC)) >= 0:
            if read_head(file, offset + found):
                return offset + found
            offset += found + 1
        elif len(chunk) == _CHUNK_BYTES:
            offset += _CHUNK_BYTES - len(GZIP_MAGIC)
        else:
            return None
