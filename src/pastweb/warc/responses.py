"""Other programs' WARC and ARC records, as documents."""

import io
import re
from collections.abc import Callable, Iterator
from datetime import datetime

from msgspec.structs import replace

from pastweb.model import times, urls
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import Document, Headers, cut_at_limit, header, media_type
from pastweb.net.codings import decode_body, unchunked
from pastweb.warc.reader import HEAD_END, RawRecord, WarcFile
from pastweb.warc.stream import Damaged

TRUNCATED = "truncated by the crawler"
ENDS_EARLY = "the record ends before the page does"
CRAWLERS_LIMITS = frozenset({500 << 10, 1 << 20, 5 << 20})
"""Common Crawl has cut payloads at each of these sizes, and in older crawls without saying so."""

_WITH_PAYLOAD = ("response", "resource")
_LAST_CHUNK = re.compile(rb"(?:^|\n)0+[ \t]*(?:;.*)?(?:\r?\n[\w-]+:.*)*\s*\Z")


class DamagedRecord(ValueError):
    pass


def read_record(member: bytes, max_bytes: int) -> Document | None:
    """One gzipped record, such as an index points to. None if it has no payload, as a revisit has not."""
    first = None
    for record in WarcFile(io.BytesIO(member), "record.gz", max_bytes):
        if isinstance(record, Damaged):
            raise DamagedRecord("its compression is damaged, or it is neither a WARC nor an ARC record")
        if not first and record.kind in _WITH_PAYLOAD and not (first := document_of(record, max_bytes)):
            raise DamagedRecord("its date or HTTP reply is malformed")
    return first


def documents_in(file: bytes, max_bytes: int, wanted: Callable[[str], bool]) -> Iterator[Document]:
    """The captures of the wanted URLs in a whole file, as far as it can be read."""
    for record in WarcFile(io.BytesIO(file), "", max_bytes):
        if isinstance(record, Damaged) or record.kind not in _WITH_PAYLOAD or not wanted(record.url):
            continue
        if document := document_of(record, max_bytes):
            yield document


def document_of(record: RawRecord, max_bytes: int) -> Document | None:
    """None if its date cannot be read."""
    try:
        time = times.as_utc(datetime.fromisoformat(record.fields.get("warc-date", "")).replace(microsecond=0))
    except (ValueError, OverflowError):
        return None
    status, headers, sent = _reply(record)
    capture = capture_of(record.url, time, status, headers)
    if record.kind == "revisit":
        return Document(capture, headers, b"", b"")
    payload, is_short = sent, False
    if "chunked" in (header(headers, "transfer-encoding") or "").lower():
        payload = unchunked(sent)
        is_short = payload != sent and not _LAST_CHUNK.search(sent[-1024:])
    elif sent.startswith(b"\r\n") and header(headers, "content-length") == str(len(sent) - 2):
        payload = sent[2:]  # the crawl of August 2018 has a second blank line after the headers
    body, is_whole = decode_body(payload := payload[:max_bytes], headers, max_bytes)
    partial = None
    if len(sent) > max_bytes or (not is_whole and len(body) == max_bytes):
        partial = cut_at_limit(max_bytes)
    elif record.fields.keys() & {"warc-truncated", "warc-segment-number"} or len(payload) in CRAWLERS_LIMITS:
        partial = TRUNCATED
    elif is_short or not is_whole or is_shorter_than_declared(payload, status, headers):
        partial = ENDS_EARLY
    return as_page(Document(capture, headers, payload, body, partial))


def capture_of(url: str, time: datetime, status: int | None, headers: Headers) -> Capture:
    """Of a reply in a file. Whoever had the file from an archive says so in `provider` and `snapshot`."""
    kind = media_type(header(headers, "content-type"))
    return Capture(LOCAL, url, time, times.stamp(time), urls.surt(url), "", status, kind)


def decoded(capture: Capture, headers: Headers, body: bytes, max_bytes: int, partial: str | None) -> Document:
    """Of a body that a browser has freed of its codings."""
    if len(body) > max_bytes:
        body, partial = body[:max_bytes], cut_at_limit(max_bytes)
    return Document(capture, headers, body, body, partial)


def with_header(headers: Headers, name: str, value: str | None) -> Headers:
    """In place of any that it had, unless they agree."""
    if header(headers, name.lower()) == value:
        return headers
    others = tuple(pair for pair in headers if pair[0].lower() != name.lower())
    return (*others, (name, value)) if value else others


def as_page(document: Document) -> Document:
    """A range is a part, unless it covers all. With a 304, browsers save the page from their cache."""
    status, size = document.capture.status, len(document.received)
    is_whole_range = (
        status == 206 and header(document.headers, "content-range") == f"bytes 0-{size - 1}/{size}"
    )
    if is_whole_range or (status == 304 and size):
        return replace(document, capture=replace(document.capture, status=200))
    if status == 206 and not document.partial:
        return replace(document, partial="only a range of it was requested")
    return document


def _reply(record: RawRecord) -> tuple[int | None, Headers, bytes]:
    if record.kind == "resource" or record.block[:4].upper() != b"HTTP":
        declared = record.fields.get("content-type", "")
        is_typed = record.kind != "revisit" and not declared.startswith("application/http")
        return 200, (("Content-Type", declared),) if is_typed else (), record.block
    head, *payload = HEAD_END.split(record.block, 1)
    first, *lines = map(_text, re.sub(rb"\r?\n[ \t]+", b" ", head).split(b"\n"))
    status = re.match(r"\S+\s+([1-9]\d\d)\b", first, re.ASCII)
    pairs = (line.partition(":") for line in lines)
    headers = tuple((name.strip(), value.strip()) for name, colon, value in pairs if colon)
    return int(status[1]) if status else None, headers, b"".join(payload)


def _text(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeError:
        return line.decode("latin-1")


def is_shorter_than_declared(payload: bytes, status: int | None, headers: Headers) -> bool:
    """Under a coding the length may be that of bytes which have since been decoded."""
    declared = header(headers, "content-length") or ""
    is_coded = header(headers, "content-encoding") or header(headers, "transfer-encoding")
    is_comparable = not is_coded if payload else status == 200
    return is_comparable and declared.isdecimal() and len(payload) < int(declared[:18])
