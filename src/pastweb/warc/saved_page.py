"""A page that a browser or an office program saved as one file: MHTML, or HTML from SingleFile."""

import re
import zipfile
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import IO, TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from msgspec.structs import replace

from pastweb.errors import InvalidArgument
from pastweb.model import times, urls
from pastweb.model.document import Document
from pastweb.warc.responses import capture_of, decoded
from pastweb.warc.wacz import FAULTS, check_methods

if TYPE_CHECKING:
    from email.message import Message

_NO_ADDRESS = "https://saved.invalid/"
_FILE_BYTES_PER_BYTE = 4
"""Room for the page's images, and for base64."""
_MHTML = re.compile(r"(?i)(?:.+\n)*?(?:content-type:\s*multipart/related|content-location:)")
"""A page with no images may be saved as one part."""
_SINGLE_FILE = re.compile(r"<!--\s*(?:Page saved with|Archive processed by) SingleFile")
_SCRIPT_DATE = r"saved date: \w{3} (\w{3} \d\d \d{4} \d\d:\d\d:\d\d GMT[+-]\d{4})"


class _Part(NamedTuple):
    address: str
    type: str
    body: bytes
    partial: str | None = None


def is_mhtml(start: str) -> bool:
    return _MHTML.match(start.replace("\r", "")) is not None


def is_single_file(start: str) -> bool:
    return _SINGLE_FILE.search(start) is not None


def read_single_file(file: IO[bytes], start: str, name: str, modified: datetime, max_bytes: int) -> Document:
    url, saved = re.search(r"\n\s*url: (\S+)", start), re.search(_SCRIPT_DATE, start)
    time = None
    with suppress(ValueError):
        time = datetime.strptime(saved[1] if saved else "", "%b %d %Y %H:%M:%S GMT%z")
    body = _zipped_page(file, max_bytes + 1) if "<html data-sfz" in start else file.read(max_bytes + 1)
    page = _Part(url[1] if url else "", "text/html; charset=utf-8", body)
    return _document(page, name, time, modified, max_bytes)


def _zipped_page(file: IO[bytes], size: int) -> bytes:
    """A self-extracting file shows only a notice. The page is in a zip that follows it."""
    try:
        with zipfile.ZipFile(file) as package:
            names = (name for name in package.namelist() if name.rpartition("/")[2] == "index.html")
            check_methods(package)
            with package.open(min(names, key=len)) as page:
                return page.read(size)
    except FAULTS as error:
        raise InvalidArgument("it is a self-extracting page whose zip is damaged or locked") from error


def read_mhtml(file: IO[bytes], name: str, modified: datetime, max_bytes: int) -> Iterator[Document]:
    """The page, then each frame, style sheet and image that has an address on the web."""
    import email.errors
    import email.utils

    data = file.read(_FILE_BYTES_PER_BYTE * max_bytes).removeprefix(BOM_UTF8)
    message = email.message_from_bytes(data)
    parts = [part for part in message.walk() if part.get_content_maintype() not in ("multipart", "message")]
    if not parts or not message.keys():
        raise InvalidArgument("it is MHTML with no page in it")
    is_cut = any(isinstance(one, email.errors.CloseBoundaryNotFoundDefect) for one in message.defects)
    time = None
    with suppress(ValueError, OverflowError):
        if saved := re.search(rb"<o:LastSaved>([\w:-]+)<", data):
            time = datetime.fromisoformat(saved[1].decode())
        time = email.utils.parsedate_to_datetime(str(message["Date"]))
    root = next((part for part in parts if part["Content-ID"] == message.get_param("start", "")), parts[0])
    for part in (root, *(part for part in parts if part is not root)):
        url = _address(part, "content-location")
        if part is root and not urls.clean(url):
            url = _address(message, "snapshot-content-location")
        if part is root or urls.clean(url):
            charset, body = part.get_content_charset(), part.get_payload(decode=True)
            assert isinstance(body, bytes)
            kind = part.get_content_type() + (f"; charset={charset}" if charset else "")
            partial = "the file ends before the page does" if is_cut and part is parts[-1] else None
            yield _document(_Part(url, kind, body, partial), name, time, modified, max_bytes)


def _address(part: "Message", name: str) -> str:
    """It may be folded over lines, and be in UTF-8 or in encoded words."""
    from email.policy import default

    written = next((value for key, value in part.raw_items() if key.lower() == name), "")
    with suppress(UnicodeError):
        return str(default.header_fetch_parse(name, re.sub(r"\s*\n\s*", "", written)))
    return ""


def _document(part: _Part, name: str, saved: datetime | None, modified: datetime, max_bytes: int) -> Document:
    """A file that does not say where or when it was saved goes by its own name and time."""
    page = urls.clean(part.address)
    url = page + urls.route(part.address) if page else _NO_ADDRESS + quote(name, errors="replace")
    time = times.as_utc(saved if saved and 1 < saved.year < times.LATEST.year else modified)
    headers = (("Content-Type", part.type),)
    capture = replace(capture_of(url, time, 200, headers), estimated=not saved)
    document = decoded(capture, headers, part.body, max_bytes, part.partial)
    return replace(document, is_rendering=part.type.startswith("text/"))
