"""A browser's HAR file, one reply at a time. Nothing of a request is read but its URL."""

import base64
import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import IO

import msgspec
from msgspec import Struct

from pastweb.model import times, urls
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import Document, Headers, cut_at_limit, header, media_type
from pastweb.warc.stream import Damaged

_READ_CHARS = 1 << 18
_ENTRIES = re.compile(r'"entries"\s*:\s*\[')
_BETWEEN = re.compile(r"[\s,]*")
_CHARS_PER_BYTE = 4
"""Escapes, base64 and the request make an entry this much larger than its body, at most."""


class _Header(Struct):
    name: str
    value: str


class _Request(Struct):
    url: str


class _Content(Struct, rename="camel"):
    size: float | None = None
    mime_type: str | None = None
    text: str | None = None
    encoding: str | None = None


class _Response(Struct):
    status: int
    headers: tuple[_Header, ...] = ()
    content: _Content | None = None


class _Entry(Struct, rename="camel"):
    started_date_time: str
    request: _Request
    response: _Response


def is_one(start: str) -> bool:
    return re.match(r'\s*\{\s*"log"\s*:', start) is not None


def read(file: IO[str], max_bytes: int) -> Iterator[Document | Damaged | str]:
    """A string says why a sound entry is no capture."""
    for number, value in enumerate(_values(file, _CHARS_PER_BYTE * max_bytes + _READ_CHARS), 1):
        if isinstance(value, EOFError):
            yield Damaged(f"entry {number}", f"{value}, so nothing after it could be read")
            return
        try:
            yield _document(msgspec.convert(value, _Entry, strict=False), max_bytes)
        except (ValueError, OverflowError) as error:
            yield Damaged(f"entry {number}", f"not a HAR entry ({str(error)[:100]})")


def _values(file: IO[str], max_chars: int) -> Iterator[object]:
    """The items of `log.entries`, then an EOFError if the list does not end as it should."""
    text = ""
    while not (opening := _ENTRIES.search(text)):
        if not (more := file.read(_READ_CHARS)):
            yield EOFError("the list of entries is missing")
            return
        text = text[-100:] + more
    position, decode = opening.end(), json.JSONDecoder().raw_decode
    while True:
        position = gap.end() if (gap := _BETWEEN.match(text, position)) else position
        if text.startswith("]", position):
            return
        try:
            value, position = decode(text, position)
        except (ValueError, RecursionError):
            text, position = text[position:], 0
            if len(text) > max_chars:
                yield EOFError(f"it is not JSON, or is past the limit of {max_chars:,} characters")
                return
            if not (more := file.read(max(len(text), _READ_CHARS))):
                yield EOFError("it is cut short or is not JSON")
                return
            text += more
        else:
            yield value


def _document(entry: _Entry, max_bytes: int) -> Document | str:
    response, content = entry.response, entry.response.content or _Content()
    if not (url := urls.clean(entry.request.url)):
        return "not HTTP"
    if not 200 <= response.status < 1000:
        return "got no reply"
    if not content.text and (content.size or response.status == 200) and content.text != "":
        return "saved without a body"
    headers: Headers = tuple(
        (one.name, one.value.encode(errors="replace").decode())
        for one in response.headers
        if re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", one.name, re.ASCII)
    )
    content_type = header(headers, "content-type") or content.mime_type or ""
    if content.encoding == "base64":
        body = base64.b64decode(content.text or "")
    else:
        body = (content.text or "").encode(errors="replace")
        if not body.isascii() and "utf-8" not in content_type.lower():  # the browser has decoded it
            content_type = f"{media_type(content_type) or 'text/plain'}; charset=utf-8"
    if content_type and content_type != header(headers, "content-type"):
        others = (pair for pair in headers if pair[0].lower() != "content-type")
        headers = (*others, ("Content-Type", content_type.encode(errors="replace").decode()))
    time = times.as_utc(datetime.fromisoformat(entry.started_date_time))
    capture = Capture(
        LOCAL, url, time, times.stamp(time), urls.surt(url), "", response.status, media_type(content_type)
    )
    partial = cut_at_limit(max_bytes) if len(body) > max_bytes else None
    return Document(capture, headers, body[:max_bytes], body[:max_bytes], partial)
