"""WARC records: one gzip member for each sighting, holding the bytes as they were received.

They are read here, not by warcio, which takes a torn record for a whole one and drops what follows it.
"""

import base64
import hashlib
import os
import re
import zlib
from collections.abc import Iterator
from datetime import datetime
from http import HTTPStatus
from typing import BinaryIO

import msgspec
from msgspec import Struct

from pastweb.model import times
from pastweb.model.capture import Capture
from pastweb.model.document import Document, Headers, Neighbours
from pastweb.model.entry import PageType

FOLDER = "warc"
SUFFIX = ".warc.gz"

_GZIP = zlib.MAX_WBITS | 16
_GZIP_MAGIC = b"\x1f\x8b\x08"
_CHUNK_BYTES = 1 << 15
_MAX_HEAD_BYTES = 1 << 20
_BLANK_LINE = b"\r\n\r\n"
_FIELD = "Pastweb-Sighting"
_SET_ASIDE = "X-Pastweb-Original-"
_REVISIT_PROFILE = "http://netpreserve.org/warc/1.1/revisits/identical-payload-digest"
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class Sighting(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a record says about its document that WARC has no field for."""

    id: str
    type: PageType
    source: str
    kept: datetime
    capture: Capture
    media_type: str | None
    digest: str
    """Base32 SHA-1 of the bytes received, as archives' indexes give it."""
    sha256: str
    """Of the bytes received."""
    content_hash: str
    """With `source`, it names the entry that holds the text."""
    decoded_bytes: int | None = None
    """The body's size, where that is not the bytes received."""
    partial: str | None = None
    is_rendering: bool = False
    redirects: tuple[Capture, ...] = ()
    neighbours: Neighbours = Neighbours()
    part_of: str | None = None
    """The id of the page that a browser loaded this for. A part has no entry and is never listed."""
    is_revisit: bool = False
    """The bytes are in an earlier record of the same URL and `sha256`."""


class Record(Struct, frozen=True):
    sighting: Sighting
    headers: Headers
    payload: bytes
    """Empty in a revisit."""


_decode_sighting = msgspec.json.Decoder(Sighting).decode


def digest(payload: bytes) -> str:
    return base64.b32encode(hashlib.sha1(payload, usedforsecurity=False).digest()).decode()


def new_file() -> tuple[str, bytes]:
    """A name that no other file has, and the record that opens it."""
    now = times.now()
    name = f"pastweb-{times.stamp(now)}-{os.urandom(4).hex()}{SUFFIX}"
    fields = {"WARC-Filename": name, "Content-Type": "application/warc-fields"}
    block = b"software: pastweb\r\nformat: WARC File Format 1.1\r\n"
    return f"{FOLDER}/{name}", _member("warcinfo", now, fields, block)


def encode(sighting: Sighting, document: Document, original_time: datetime | None = None) -> bytes:
    """A response record; or a revisit, which needs the capture time of the record that has the bytes."""
    url = re.sub(r"[\x00-\x20\x7f]", lambda match: f"%{ord(match[0]):02X}", sighting.capture.url)
    fields = {
        "WARC-Target-URI": url,
        "WARC-Payload-Digest": f"sha1:{sighting.digest}",
        "Content-Type": "application/http; msgtype=response",
        _FIELD: _ascii_json(sighting),
    }
    if sighting.partial:
        fields["WARC-Truncated"] = "unspecified"
    head, time = _http_head(document), sighting.capture.time
    if url.startswith("urn:"):  # a screenshot, which no server sent
        fields["Content-Type"] = "".join((sighting.media_type or "application/octet-stream").split())
        return _member("resource", time, fields, document.received)
    if original_time:
        fields["WARC-Profile"] = _REVISIT_PROFILE
        fields["WARC-Refers-To-Target-URI"] = url
        fields["WARC-Refers-To-Date"] = _warc_date(original_time)
        return _member("revisit", time, fields, head)
    is_compressed = sighting.decoded_bytes is not None
    return _member("response", time, fields, head + document.received, level=0 if is_compressed else 1)


def _ascii_json(sighting: Sighting) -> str:
    text = msgspec.json.encode(sighting).decode()
    if text.isascii():
        return text
    import json

    return json.dumps(json.loads(text), separators=(",", ":"))


def _warc_date(time: datetime) -> str:
    return time.isoformat().replace("+00:00", "Z")


def _member(kind: str, time: datetime, fields: dict[str, str], block: bytes, level: int = 1) -> bytes:
    import uuid

    fields = {
        "WARC-Type": kind,
        "WARC-Record-ID": f"<{uuid.uuid4().urn}>",
        "WARC-Date": _warc_date(time),
        **fields,
        "Content-Length": str(len(block)),
    }
    head = "\r\n".join(["WARC/1.1", *(f"{name}: {value}" for name, value in fields.items())])
    return zlib.compress(b"".join((head.encode(), _BLANK_LINE, block, _BLANK_LINE)), level, _GZIP)


def _http_head(document: Document) -> bytes:
    """Headers that no longer describe the bytes are renamed, or they would corrupt a replay."""
    status = document.capture.status or 200
    lines = [f"HTTP/1.1 {status} {_PHRASES.get(status, 'Unknown')}"]
    for name, value in document.headers:
        match name.lower():
            case "content-length":
                is_stale = value != str(len(document.received))
            case "content-encoding":
                is_stale = document.received == document.body
            case other:
                is_stale = other == "transfer-encoding" or name.startswith(_SET_ASIDE)
        lines.append(re.sub(r"[\r\n]+", " ", f"{_SET_ASIDE if is_stale else ''}{name}: {value}"))
    return "\r\n".join(lines).encode(errors="surrogateescape") + _BLANK_LINE


def decode(member: bytes) -> Record | None:
    """None if it is damaged, or no sighting."""
    try:
        head, _, block = zlib.decompress(member, _GZIP).partition(_BLANK_LINE)
    except zlib.error:
        return None
    if not isinstance(sighting := _sighting_in(head), Sighting):
        return None
    if sighting.capture.url.startswith("urn:"):
        return Record(
            sighting, (("Content-Type", sighting.media_type or ""),), block.removesuffix(_BLANK_LINE)
        )
    http_head, _, payload = block.partition(_BLANK_LINE)
    pairs = (line.partition(": ") for line in http_head.decode(errors="surrogateescape").split("\r\n")[1:])
    headers = tuple((name.removeprefix(_SET_ASIDE), value) for name, _, value in pairs)
    return Record(sighting, headers, payload.removesuffix(_BLANK_LINE))


def _sighting_in(head: bytes) -> Sighting | str | None:
    """None for a record that describes the file."""
    if field := head.partition(f"\r\n{_FIELD}: ".encode())[2]:
        try:
            return _decode_sighting(field.partition(b"\r\n")[0])
        except (msgspec.DecodeError, UnicodeError):
            return "a damaged record"
    return None if b"\r\nWARC-Type: warcinfo" in head else "a record of another program; import its file"


def scan(file: BinaryIO, offset: int = 0) -> Iterator[tuple[int, int, Sighting | str]]:
    """Each record's offset, length and sighting, or why it has none. A damaged end has length 0."""
    size = file.seek(0, os.SEEK_END)
    while offset < size:
        if member := _read_head(file, offset):
            head, end = member
            if sighting := _sighting_in(head):
                yield offset, end - offset, sighting
        else:
            end = _next_record(file, offset + 1) or offset
            yield offset, end - offset, "a damaged record"
            if end == offset:
                return
        offset = end


def _read_head(file: BinaryIO, offset: int) -> tuple[bytes, int] | None:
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
        if len(start) < _MAX_HEAD_BYTES and _BLANK_LINE not in start:
            start += data
    end = file.tell() - len(stream.unused_data)
    return (start.partition(_BLANK_LINE)[0], end) if start.startswith(b"WARC/") else None


def _next_record(file: BinaryIO, offset: int) -> int | None:
    while True:
        file.seek(offset)
        chunk = file.read(_CHUNK_BYTES)
        if (found := chunk.find(_GZIP_MAGIC)) >= 0:
            if _read_head(file, offset + found):
                return offset + found
            offset += found + 1
        elif len(chunk) == _CHUNK_BYTES:
            offset += _CHUNK_BYTES - len(_GZIP_MAGIC)
        else:
            return None
