"""A page that a browser or an office program saved as one file: MHTML, or HTML from SingleFile."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import IO
from urllib.parse import quote

from msgspec.structs import replace

from pastweb.errors import InvalidArgument
from pastweb.model import times, urls
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import Document, cut_at_limit, media_type

_NO_ADDRESS = "https://saved.invalid/"
_FILE_BYTES_PER_BYTE = 4
"""Room for the page's images, and for base64."""
_MHTML = re.compile(r"(?i)(?:.+\n)*?content-type:\s*multipart/related")
_SINGLE_FILE = re.compile(r"<!--\s*(?:Page saved with|Archive processed by) SingleFile")
_SCRIPT_DATE = r"saved date: \w{3} (\w{3} \d\d \d{4} \d\d:\d\d:\d\d GMT[+-]\d{4})"


def is_mhtml(start: str) -> bool:
    return _MHTML.match(start.replace("\r", "")) is not None


def is_single_file(start: str) -> bool:
    return _SINGLE_FILE.search(start) is not None


def read_single_file(file: IO[bytes], start: str, name: str, modified: datetime, max_bytes: int) -> Document:
    url, saved = re.search(r"\n\s*url: (\S+)", start), re.search(_SCRIPT_DATE, start)
    time = None
    with suppress(ValueError):
        time = datetime.strptime(saved[1] if saved else "", "%b %d %Y %H:%M:%S GMT%z")
    page = _capture(url[1] if url else "", name, time, modified)
    return _document(page, "text/html; charset=utf-8", file.read(max_bytes + 1), max_bytes)


def read_mhtml(file: IO[bytes], name: str, modified: datetime, max_bytes: int) -> Iterator[Document]:
    """The page, then each frame, style sheet and image that has an address on the web."""
    import email.errors
    import email.utils

    message = email.message_from_bytes(data := file.read(_FILE_BYTES_PER_BYTE * max_bytes))
    parts = [part for part in message.walk() if not part.is_multipart()]
    if not message.is_multipart() or not parts:
        raise InvalidArgument("it is MHTML with no page in it")
    is_cut = any(isinstance(one, email.errors.CloseBoundaryNotFoundDefect) for one in message.defects)
    time = None
    with suppress(ValueError, OverflowError):
        if saved := re.search(rb"<o:LastSaved>([\w:-]+)<", data):
            time = datetime.fromisoformat(saved[1].decode())
        time = email.utils.parsedate_to_datetime(str(message["Date"]))
    root = next((part for part in parts if part["Content-ID"] == message.get_param("start", "")), parts[0])
    for part in (root, *(part for part in parts if part is not root)):
        location = part["Content-Location"] or (part is root and message["Snapshot-Content-Location"])
        url = re.sub(r"\s*\n\s*", "", str(location or ""))
        if part is root or urls.clean(url):
            charset, body = part.get_content_charset(), part.get_payload(decode=True)
            assert isinstance(body, bytes)
            kind = part.get_content_type() + (f"; charset={charset}" if charset else "")
            document = _document(_capture(url, name, time, modified), kind, body, max_bytes)
            is_torn = is_cut and part is parts[-1] and not document.partial
            yield replace(document, partial="the file ends before the page does") if is_torn else document


def _capture(address: str, name: str, saved: datetime | None, modified: datetime) -> Capture:
    """A file that does not say where or when it was saved goes by its own name and time."""
    url = urls.clean(address) or _NO_ADDRESS + quote(name, errors="replace")
    time = times.as_utc(saved if saved and 1 < saved.year < times.LATEST.year else modified)
    return Capture(LOCAL, url, time, times.stamp(time), urls.surt(url), "", 200, estimated=not saved)


def _document(capture: Capture, kind: str, body: bytes, max_bytes: int) -> Document:
    partial, body = cut_at_limit(max_bytes) if len(body) > max_bytes else None, body[:max_bytes]
    capture, headers = replace(capture, type=media_type(kind)), (("Content-Type", kind),)
    return Document(capture, headers, body, body, partial, is_rendering=kind.startswith("text/"))
