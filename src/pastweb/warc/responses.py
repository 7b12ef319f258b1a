"""Other programs' WARC and ARC records, as documents."""

import io
import zlib
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.model.document import Document, Headers, cut_at_limit, header, media_type
from pastweb.net.codings import decode_body, unchunked

TRUNCATED = "truncated by the crawler"
CRAWLERS_LIMITS = frozenset({500 << 10, 1 << 20, 5 << 20})
"""Common Crawl has cut payloads at each of these sizes, and in older crawls without saying so."""


class DamagedRecord(ValueError):
    pass


def read_record(member: bytes, max_bytes: int) -> Document | None:
    """One gzipped record, such as an index points to. None if it has no payload, as a revisit has not."""
    # warcio takes a torn record for a whole one, so the length and the checksum are checked here.
    limit = max_bytes + (1 << 20)
    record, is_whole = decode_body(member, (("content-encoding", "gzip"),), limit)
    if not is_whole and len(record) < limit:
        raise DamagedRecord("its compression is damaged")
    try:
        return next(_documents(record, max_bytes, lambda url: True), None)
    except _faults() as error:
        raise DamagedRecord("it is neither a WARC nor an ARC record") from error


def documents_in(file: bytes, max_bytes: int, wanted: Callable[[str], bool]) -> Iterator[Document]:
    """The captures of the wanted URLs in a whole file, as far as it can be read."""
    try:
        yield from _documents(file, max_bytes, wanted)
    except _faults():
        return


def _faults() -> tuple[type[Exception], ...]:
    from warcio.exceptions import ArchiveLoadFailed
    from warcio.statusandheaders import StatusAndHeadersParserException

    return (
        ArchiveLoadFailed,
        StatusAndHeadersParserException,
        ValueError,
        EOFError,
        AttributeError,
        zlib.error,
    )


def _documents(data: bytes, max_bytes: int, wanted: Callable[[str], bool]) -> Iterator[Document]:
    """A capture has no `provider` or `snapshot` yet: those are for the caller to say."""
    from warcio.archiveiterator import ArchiveIterator

    for record in ArchiveIterator(io.BytesIO(data), arc2warc=True):
        url = record.rec_headers.get_header("WARC-Target-URI") or ""
        if record.rec_type in ("response", "resource") and wanted(url):
            yield _document(record, url, max_bytes)


def _document(record: Any, url: str, max_bytes: int) -> Document:
    http = record.http_headers
    headers: Headers = tuple(http.headers) if http else (("Content-Type", record.content_type or ""),)
    payload = record.raw_stream.read(max_bytes + 1)
    is_torn = len(payload) <= max_bytes and record.raw_stream.limit > 0
    is_capped, declared = len(payload) > max_bytes, header(headers, "content-length") or ""
    if "chunked" in (header(headers, "transfer-encoding") or "").lower():
        payload = unchunked(payload)
    elif payload.startswith(b"\r\n") and declared == str(len(payload) - 2):
        payload = payload[2:]  # the crawl of August 2018 has a second blank line after the headers
    body, is_whole = decode_body(payload := payload[:max_bytes], headers, max_bytes)
    partial = None
    if is_capped or (not is_whole and len(body) == max_bytes):
        partial = cut_at_limit(max_bytes)
    elif record.rec_headers.get_header("WARC-Truncated") or len(payload) in CRAWLERS_LIMITS:
        partial = TRUNCATED
    elif is_torn or not is_whole or _is_shorter_than_declared(payload, declared, headers):
        partial = "the record ends before the page does"
    time = _time(record.rec_headers.get_header("WARC-Date") or "")
    status = http.get_statuscode() if http else "200"
    capture = Capture(
        *("", url, time, times.stamp(time), urls.surt(url), ""),
        status=int(status) if status.isascii() and status.isdigit() else None,
        type=media_type(header(headers, "content-type")),
    )
    return Document(capture, headers, payload, body, partial)


def _is_shorter_than_declared(payload: bytes, declared: str, headers: Headers) -> bool:
    """Under a coding the length may be that of bytes which the crawler has since decoded."""
    is_coded = header(headers, "content-encoding") or header(headers, "transfer-encoding")
    return bool(payload) and not is_coded and declared.isdecimal() and len(payload) < int(declared[:18])


def _time(text: str) -> datetime:
    return times.as_utc(datetime.fromisoformat(text).replace(microsecond=0))
