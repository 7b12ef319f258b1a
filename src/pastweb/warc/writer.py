"""Writing a WARC record as one gzip member, sealed so that any change to it shows."""

import re
import zlib
from datetime import datetime
from typing import IO

from isal import isal_zlib

from pastweb.net.codings import GZIP_MAGIC
from pastweb.warc.stream import GZIP_WINDOW

BLANK_LINE = b"\r\n\r\n"

_PLAIN_HEADER_BYTES = 10
_HAS_EXTRA_FIELD = 4
_SEALED_HEADER = GZIP_MAGIC + b"\x04\0\0\0\0\0\xff" + b"\x08\0PW\x04\0"  # an extra field, PW, of four bytes


def target_uri(url: str) -> str:
    return re.sub(r"[\x00-\x20\x7f]", lambda match: f"%{ord(match[0]):02X}", url)


def date(time: datetime) -> str:
    return time.isoformat().replace("+00:00", "Z")


def head(kind: str, time: datetime, fields: dict[str, str], block: bytes) -> bytes:
    import uuid

    fields = {
        "WARC-Type": kind,
        "WARC-Record-ID": f"<{uuid.uuid4().urn}>",
        "WARC-Date": date(time),
        **fields,
        "Content-Length": str(len(block)),
    }
    return "\r\n".join(["WARC/1.1", *(f"{name}: {value}" for name, value in fields.items())]).encode()


def member(head: bytes, block: bytes, level: int) -> bytes:
    record = b"".join((head, BLANK_LINE, block, BLANK_LINE))
    # ISA-L is four times as fast as zlib, but has no level that only stores.
    compress = isal_zlib.compress if level else zlib.compress
    return _sealed(compress(record, level, GZIP_WINDOW)[_PLAIN_HEADER_BYTES:])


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
