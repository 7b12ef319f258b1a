"""A browser's HAR file, one reply at a time. Nothing of a request is read but its URL and method."""

import base64
import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import IO

import msgspec
from msgspec import Struct

from pastweb.model import times, urls
from pastweb.model.document import REDIRECT_STATUSES, Document, Headers, header, media_type
from pastweb.warc.responses import (
    CRAWLERS_LIMITS,
    as_page,
    capture_of,
    decoded,
    is_shorter_than_declared,
    with_header,
)
from pastweb.warc.stream import Damaged

NO_BODY = "saved without a body"

_PART = "the browser saved only a part of it"
_READ_CHARS = 1 << 19
_ENTRIES = re.compile(r'"entries"\s*:\s*\[')
_NEXT_VALUE = re.compile(r"[^\s,]")
_CHARS_PER_BYTE = 4
"""Escapes, base64 and the request make an entry this much larger than its body, at most."""


class _Header(Struct):
    name: str
    value: str | int | None = None


class _Request(Struct):
    url: str
    method: str = "GET"


class _Content(Struct, rename="camel"):
    size: float | None = None
    mime_type: str | None = None
    text: str | None = None
    encoding: str | None = None


class _Response(Struct):
    status: int | None = None
    """A request that was aborted may have none."""
    headers: tuple[_Header, ...] = ()
    content: _Content | None = None
    error: object = msgspec.field(name="_error", default=None)
    """Chromium's reason for a transfer's having failed."""


class _HarEntry(Struct, rename="camel"):
    started_date_time: str
    request: _Request
    response: _Response = msgspec.field(default_factory=_Response)


def is_one(start: str) -> bool:
    return re.match(r'\s*\{\s*"log"\s*:', start) is not None


def read(file: IO[str], max_bytes: int) -> Iterator[Document | Damaged | str]:
    """A string says why a sound entry is no capture."""
    number = 0
    try:
        for number, value in enumerate(_entries(file, _CHARS_PER_BYTE * max_bytes + _READ_CHARS), 1):
            try:
                yield _document(msgspec.convert(value, _HarEntry, strict=False), max_bytes)
            except (ValueError, OverflowError) as error:
                yield Damaged(f"entry {number}", f"not a HAR entry ({str(error)[:100]})")
    except EOFError as error:
        yield Damaged(f"entry {number + 1}", f"{error}, so nothing after it could be read")


def _entries(file: IO[str], max_chars: int) -> Iterator[object]:
    """Raises EOFError unless the list ends as it should.

    Streaming parsers are slower, and stop at the halves of surrogate pairs that browsers write.
    """
    text, decode = "", json.JSONDecoder().raw_decode
    while not (opening := _ENTRIES.search(text)):
        if not (more := file.read(_READ_CHARS)):
            raise EOFError("the list of entries is missing")
        text = text[-100:] + more
    position = opening.end()
    while not (start := _NEXT_VALUE.search(text, position)) or start[0] != "]":
        try:
            value, position = decode(text, start.start() if start else position)
        except (ValueError, RecursionError) as error:
            text, position = text[position:], 0
            if len(text) > max_chars:
                raise EOFError(f"it is not JSON, or is past the limit of {max_chars:,} characters") from error
            if not (more := file.read(max(len(text), _READ_CHARS))):
                raise EOFError("it is cut short or is not JSON") from error
            text += more
        else:
            yield value


def _from_base64(content: _Content) -> bytes | None:
    """Browsers put that label on plain text too, some of which would decode."""
    text = content.text or ""
    if content.encoding == "base64" and content.size != len(text):
        with suppress(ValueError):
            return base64.b64decode(text.replace("\n", "").replace("\r", ""), validate=True)
    return None


def _is_cut(response: _Response, content: _Content, headers: Headers, body: bytes) -> bool:
    """Sizes count the bytes before the browser decoded them, a byte order mark included."""
    is_wide = "utf-16" in (header(headers, "content-type") or "").lower()
    held = body * 2 if is_wide else body + BOM_UTF8 if body else b""
    return (
        bool(response.error)
        or (content.size or 0) > len(held)
        or is_shorter_than_declared(held, response.status, headers)
        or bool(CRAWLERS_LIMITS & {len(body), len(content.text or "")})
    )


def _document(entry: _HarEntry, max_bytes: int) -> Document | str:
    response, content = entry.response, entry.response.content or _Content()
    if not (url := urls.clean(entry.request.url)):
        return "not HTTP"
    if not 200 <= (response.status or 0) < 1000:
        return "got no reply"
    if entry.request.method.upper() in ("HEAD", "OPTIONS"):
        return "not a request for the page"
    headers: Headers = tuple(
        (one.name, str(one.value).encode(errors="replace").decode())
        for one in response.headers
        if one.value is not None and re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", one.name, re.ASCII)
    )
    content_type = header(headers, "content-type") or content.mime_type or ""
    if (body := _from_base64(content)) is None:
        body = (content.text or "").encode(errors="replace")
        if not body.isascii() and "utf-8" not in content_type.lower():  # the browser has decoded it
            content_type = f"{media_type(content_type) or 'text/plain'}; charset=utf-8"
    if not body and response.status == 200 and header(headers, "content-length") != "0":
        return NO_BODY  # as for a reply that came from the browser's cache
    is_cut = response.status not in REDIRECT_STATUSES and _is_cut(response, content, headers, body)
    headers = with_header(headers, "Content-Type", content_type.encode(errors="replace").decode() or None)
    time = times.as_utc(datetime.fromisoformat(entry.started_date_time))
    capture = capture_of(url, time, response.status, headers)
    return as_page(decoded(capture, headers, body, max_bytes, _PART if is_cut else None))
