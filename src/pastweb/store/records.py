"""WARC records: one gzip member for each sighting, holding the bytes as they were received."""

import base64
import hashlib
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from typing import BinaryIO

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pastweb.model import times
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import BYTES_FROM, Headers, Neighbours, header
from pastweb.model.entry import PageType, entry_id
from pastweb.warc import reader, writer
from pastweb.warc.writer import BLANK_LINE

FOLDER = "warc"
SUFFIX = ".warc.gz"
# Every release reads every earlier format. The number rises when an older release would misread a record.
FORMAT_FIELD, FORMAT = "Pastweb-Format", "1"

DAMAGED = "a damaged record"
FOREIGN = "a record of another program; import its file"
NEWER = "a record written by a newer pastweb; upgrade to read it"
TEXT_CUT = "the extraction of its text was interrupted"
"""Why a sighting is partial although its bytes are whole. A later try adds a whole one beside it."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_FIELD = "Pastweb-Sighting"
_HEAD_HASH = "Pastweb-Head-Hash"
_HASHED_FIELDS = ("WARC-Type", "WARC-Target-URI", "WARC-Date", _FIELD)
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
    title: str = ""
    """Its own, which may differ from that of the sighting that wrote the entry."""
    content_hash: str
    """With `source`, it names the entry that holds the text."""
    decoded_bytes: int | None = None
    """The body's size, where that is not the bytes received."""
    partial: str | None = None
    is_rendering: bool = False
    redirects: tuple[Capture, ...] = ()
    neighbours: Neighbours = Neighbours()
    page: str | None = None
    """The id of the page that a browser loaded this for. It is exported and forgotten with that page."""
    is_part: bool = False
    """A script, image or screenshot of that page: it has no entry and is never listed."""
    imported: str | None = None
    """The name of the file that it came from. What it says of its origin is that file's word."""
    is_revisit: bool = False
    """The bytes are in an earlier record of the same URL and `sha256`."""
    converter: str = ""
    """The release that made its text. The first did not say, and wrote none of the fields that follow."""
    same_as: str | None = None
    """The `content_hash` that another release gave to the same text of this source."""
    tracking_ids: tuple[str, ...] = ()
    bytes_from: str | None = None

    @property
    def is_resource(self) -> bool:
        """A screenshot, which no server sent, and so has no HTTP head."""
        return self.capture.url.startswith("urn:")

    @property
    def true_id(self) -> str:
        """The id that its facts give."""
        capture = self.capture
        facts = (
            self.source,
            capture.url,
            to_ticks(capture.time),
            capture.status,
            self.sha256,
            bool(self.partial),
        )
        origin = (capture.provider, capture.collection, capture.stamp) if capture.provider != LOCAL else ()
        return entry_id(*facts, *origin, *([self.page] if self.is_part else []))


class Record(Struct, frozen=True):
    sighting: Sighting
    headers: Headers
    payload: bytes
    """Empty in a revisit."""

    @property
    def bytes_from(self) -> str | None:
        return header(self.headers, BYTES_FROM)

    @property
    def is_intact(self) -> bool:
        return hashlib.sha256(self.payload).hexdigest() == self.sighting.sha256


_decode_sighting = msgspec.json.Decoder(Sighting).decode


def to_ticks(time: datetime) -> int:
    return (time - _EPOCH) // _TICK


def from_ticks(ticks: int) -> datetime:
    return _EPOCH + ticks * _TICK


def digest(payload: bytes) -> str:
    return base64.b32encode(hashlib.sha1(payload, usedforsecurity=False).digest()).decode()


def new_file() -> tuple[str, bytes]:
    """A name that no other file has, and the record that opens it."""
    name = f"pastweb-{times.stamp(times.now())}-{os.urandom(4).hex()}{SUFFIX}"
    return f"{FOLDER}/{name}", opening()


def opening() -> bytes:
    block = b"software: pastweb\r\nformat: WARC File Format 1.1\r\n"
    return member("warcinfo", times.now(), {"Content-Type": "application/warc-fields"}, block)


def encode(record: Record, original_time: datetime | None = None) -> bytes:
    """A response record; or a revisit, which needs the capture time of the record that has the bytes."""
    sighting = replace(record.sighting, is_revisit=original_time is not None)
    url, time = writer.target_uri(sighting.capture.url), sighting.capture.time
    fields = {
        "WARC-Target-URI": url,
        "WARC-Payload-Digest": f"sha1:{sighting.digest}",
        "Content-Type": "application/http; msgtype=response",
        _FIELD: _ascii_json(sighting),
    }
    if sighting.partial and sighting.partial != TEXT_CUT:
        fields["WARC-Truncated"] = "unspecified"
    if sighting.is_resource:
        fields["Content-Type"] = "".join((sighting.media_type or "application/octet-stream").split())
        return member("resource", time, fields, record.payload, level=0)
    if original_time:
        fields["WARC-Profile"] = _REVISIT_PROFILE
        fields["WARC-Refers-To-Target-URI"] = url
        fields["WARC-Refers-To-Date"] = writer.date(original_time)
        return member("revisit", time, fields, _http_head(record))
    level = 1 if sighting.decoded_bytes is None else 0
    return member("response", time, fields, _http_head(record) + record.payload, level)


def _ascii_json(sighting: Sighting) -> str:
    text = msgspec.json.encode(sighting).decode()
    if text.isascii():
        return text
    import json

    return json.dumps(json.loads(text), separators=(",", ":"))


def member(kind: str, time: datetime, fields: dict[str, str], block: bytes, level: int = 1) -> bytes:
    head = writer.head(kind, time, {FORMAT_FIELD: FORMAT, **fields}, block)
    if _FIELD in fields:
        head += f"\r\n{_HEAD_HASH}: ".encode() + _hash_head(head, block)
    return writer.member(head, block, level)


def _hash_head(head: bytes, block: bytes) -> bytes:
    http_head = b"" if _field(head, "WARC-Type") == b"resource" else block[: block.find(BLANK_LINE)]
    facts = (*(_field(head, name) for name in _HASHED_FIELDS), http_head)
    return hashlib.sha256(b"\0".join(facts)).hexdigest().encode()


def has_altered_head(head: bytes, block: bytes) -> bool:
    """Of a sighting's record. Unlike a checksum, this outlasts the file's being compressed again."""
    return _field(head, _HEAD_HASH) != _hash_head(head, block)


def _http_head(record: Record) -> bytes:
    """Headers that no longer describe the bytes are renamed, or they would corrupt a replay."""
    status = record.sighting.capture.presumed_status
    lines = [f"HTTP/1.1 {status} {_PHRASES.get(status, 'Unknown')}"]
    for name, value in record.headers:
        match name.lower():
            case "content-length":
                is_stale = value != str(len(record.payload))
            case "content-encoding":
                is_stale = record.sighting.decoded_bytes is None
            case other:
                is_stale = other == "transfer-encoding" or name.startswith(_SET_ASIDE)
        lines.append(re.sub(r"[\r\n]+", " ", f"{_SET_ASIDE if is_stale else ''}{name}: {value}"))
    return "\r\n".join(lines).encode(errors="surrogateescape") + BLANK_LINE


def decode(compressed: bytes) -> Record | None:
    """None if it is damaged, or no sighting."""
    head, block = reader.unpack(compressed)
    if not isinstance(sighting := sighting_in(head), Sighting):
        return None
    return record_of(sighting, block)


def is_altered(file: BinaryIO, start: int, end: int) -> bool:
    """Whether a sighting that still reads fails one of its hashes."""
    file.seek(start)
    head, block = reader.unpack(file.read(end - start))
    if not isinstance(sighting := sighting_in(head), Sighting) or sighting.id != sighting.true_id:
        return True
    has_its_bytes = sighting.is_revisit or record_of(sighting, block).is_intact
    return not has_its_bytes or has_altered_head(head, block) or writer.has_broken_seal(file, start, end)


def record_of(sighting: Sighting, block: bytes) -> Record:
    if sighting.is_resource:
        return Record(sighting, (("Content-Type", sighting.media_type or ""),), block)
    http_head, _, payload = block.partition(BLANK_LINE)
    pairs = (line.partition(": ") for line in http_head.decode(errors="surrogateescape").split("\r\n")[1:])
    headers = tuple((name.removeprefix(_SET_ASIDE), value) for name, _, value in pairs)
    return Record(sighting, headers, payload)


def sighting_in(head: bytes) -> Sighting | str | None:
    """The sighting in a WARC header, or why there is none. None for a record that describes the file."""
    if _field(head, FORMAT_FIELD) not in (b"", FORMAT.encode()):
        return NEWER
    if field := _field(head, _FIELD):
        try:
            return _decode_sighting(field)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return DAMAGED
    return None if _field(head, "WARC-Type") == b"warcinfo" else FOREIGN


def _field(head: bytes, name: str) -> bytes:
    return head.partition(f"\r\n{name}: ".encode())[2].partition(b"\r\n")[0]


def scan(file: BinaryIO, offset: int = 0) -> Iterator[tuple[int, int, Sighting | str]]:
    """Each record's offset, length and sighting, or why it has none. A damaged end has length 0."""
    for start, length, head in reader.members(file, offset):
        if sighting := sighting_in(head) if head else DAMAGED:
            yield start, length, sighting
