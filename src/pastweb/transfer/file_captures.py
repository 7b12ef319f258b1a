"""The captures in a file, as documents. Nothing here touches the archive."""

import base64
import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO

from msgspec import Struct
from msgspec.structs import replace

from pastweb.model import times, urls
from pastweb.model.capture import EMPTY_DIGEST, LOCAL, Capture
from pastweb.model.document import Document, Neighbours, cut_at_limit, header
from pastweb.model.entry import PageType
from pastweb.net.codings import decode_body
from pastweb.store import documents, entries, records
from pastweb.store.records import Sighting
from pastweb.transfer import sources
from pastweb.transfer.logins import SessionTokens, without_login
from pastweb.transfer.sources import File, Line
from pastweb.warc import reader, responses
from pastweb.warc.har import NO_BODY
from pastweb.warc.reader import RawRecord
from pastweb.warc.stream import Damaged

TEXT_FIELD = "Pastweb-Text"
"""Marks the records of an entry that has no bytes: `line` holds the entry, and `view` is for replay."""

_HELD_BYTES, _BYTES_PER_CONTENT = 64_000_000, 4_000
_REFERS_TO = ("warc-payload-digest", "warc-refers-to", "warc-refers-to-target-uri", "warc-refers-to-date")
_CALLED = ("warc-payload-digest", "warc-record-id", "warc-target-uri", "warc-date")


class FileCapture(Struct, frozen=True):
    document: Document
    type: PageType = "capture"
    page: str | None = None
    is_part: bool = False
    names: tuple[str, ...] = ()
    """What a revisit may call it by."""


class Revisit(Struct, frozen=True):
    """A capture whose bytes are in another record, perhaps of another URL and in another file."""

    own: FileCapture
    """With no body, and with the names of that other record."""
    place: str
    is_ours: bool = False


Found = FileCapture | Revisit | Line | Damaged | str
"""A string says why something that is sound is no capture."""


def read(path: File, max_bytes: int, on_read: Callable[[int], None] = lambda done: None) -> Iterator[Found]:
    """In constant memory. Raises InvalidArgument for a file of another kind, and OSError."""
    with path.open("rb") as file:
        session = SessionTokens()
        for position, content in _read_ahead(file, path, max_bytes, session):
            on_read(position)
            if isinstance(content, Document):
                yield _foreign(session.remove_from(content))
            elif not isinstance(content, RawRecord):
                yield content
            elif found := _from_record(content, max_bytes):
                yield found


def _read_ahead(
    file: IO[bytes], path: File, max_bytes: int, session: SessionTokens
) -> Iterator[tuple[int, sources.Content]]:
    """The contents and their positions, once all the tokens of a browser's file are known.

    Such a file is read a second time only if it is too large to hold.
    """

    def reading() -> Iterator[tuple[int, sources.Content]]:
        return ((file.tell(), content) for content in sources.contents(file, path, max_bytes))

    first, held, room = reading(), [], _HELD_BYTES
    for position, content in first:
        if room > 0:
            held.append((position, content))
        if isinstance(content, RawRecord | Line):
            break
        if isinstance(content, Document):
            session.learn_from(content)
        room -= _BYTES_PER_CONTENT + (len(content.body) if isinstance(content, Document) else 0)
    return chain(held, first) if room > 0 else reading()


def _from_record(record: RawRecord, max_bytes: int) -> Found | None:
    """None for a record that only describes others."""
    if (found := ours(record)) is not None:
        return _from_our_record(record, found, max_bytes) if isinstance(found, Sighting) else found
    if record.kind in ("warcinfo", "request") or TEXT_FIELD.lower() in record.fields:
        return None
    if record.kind not in ("response", "resource", "revisit"):
        return f"{entries.slug(record.kind)} record"
    if not (url := urls.clean(record.url)):
        return "not HTTP"
    # Gzip has checked the others, and crawlers do write wrong digests.
    if record.member_end is None and reader.matches_digest(record) is False:
        return record.damaged("the record does not match its digest")
    if not (document := responses.document_of(record, max_bytes)):
        return record.damaged("the record's date cannot be read")
    document = without_login(replace(document, capture=replace(document.capture, url=url)))
    if record.kind != "revisit":
        return _foreign(document, _names(record, _CALLED))
    names = _names(record, _REFERS_TO)
    if EMPTY_DIGEST in names and document.headers:
        return FileCapture(document)
    return Revisit(FileCapture(document, names=names), record.place)


def _foreign(document: Document, names: tuple[str, ...] = ()) -> FileCapture | str:
    """A reply with no body must not be read as the page's having lost its text."""
    status, size = document.capture.presumed_status, len(document.received)
    if status == 304 and not size:
        return "not modified, with no body"
    if document.partial and status < 300 and not size:
        return NO_BODY
    return FileCapture(document, names=names)


def _names(record: RawRecord, fields: tuple[str, ...]) -> tuple[str, ...]:
    declared, id, url, date = (record.fields.get(name, "").strip("<>") for name in fields)
    algorithm, value = reader.parse_digest(declared) or ("", b"")
    digest = base64.b32encode(value).decode() if algorithm == "sha1" else value.hex()
    return tuple(filter(None, (digest, id, date and f"{date[:19]} {url or record.url}")))


def ours(record: RawRecord) -> Sighting | Line | Damaged | None:
    """What one of pastweb's own records holds, checked against its hashes. None for any other."""
    sighting = records.sighting_in(record.head)
    if sighting in (records.NEWER, records.DAMAGED):
        return record.damaged(str(sighting))
    if record.fields.get(TEXT_FIELD.lower()) == "line":
        entry = entries.decode(record.block)
        if isinstance(entry, str) or entry.is_altered:
            return record.damaged("the entry does not match its hash")
        return Line(record.place, entry)
    if not isinstance(sighting, Sighting):
        return None
    if not sighting.capture.time.tzinfo or sighting.id != sighting.true_id:
        return record.damaged(f"the URL, time or status of {sighting.id[:18]} does not give its id")
    if not (sighting.is_revisit or record.is_cut or records.record_of(sighting, record.block).is_intact):
        return record.damaged(f"the bytes of {sighting.id} do not match their hash")
    if records.has_altered_head(record.head, record.block):
        return record.damaged(f"the headers of {sighting.id} do not match their hash")
    return sighting


def _is_plausible(capture: Capture, may_be_urn: bool) -> bool:
    """Anyone can write our header, so what other code takes for granted is checked."""
    return bool(
        capture.time.tzinfo
        and 1 < capture.time.year < times.LATEST.year
        and (capture.status is None or 100 <= capture.status < 1000)
        and re.fullmatch(r"\d{0,32}", capture.stamp, re.ASCII)
        and (urls.clean(capture.url) or (may_be_urn and capture.url.startswith("urn:")))
        and (capture.provider == LOCAL or not capture.snapshot or urls.clean(capture.snapshot))
    )


def _from_our_record(raw: RawRecord, sighting: Sighting, max_bytes: int) -> FileCapture | Revisit | Damaged:
    if not all(_is_plausible(one, sighting.is_part) for one in (sighting.capture, *sighting.redirects)):
        return raw.damaged("the record gives an impossible URL, time or status")
    record = records.record_of(sighting, raw.block)
    document = replace(documents.as_kept(record, max_bytes), neighbours=Neighbours())
    if raw.is_cut:
        document = replace(document, partial=cut_at_limit(max_bytes))
    found = FileCapture(document, sighting.type, sighting.page, sighting.is_part, (sighting.sha256,))
    return Revisit(found, raw.place, is_ours=True) if sighting.is_revisit else found


def resolved(revisit: Revisit, original: Document, max_bytes: int) -> FileCapture:
    """The revisit's own URL, time and headers, with the bytes of the record that it refers to."""
    own = revisit.own.document
    capture, headers = own.capture, own.headers
    if not revisit.is_ours and (not headers or capture.status == 304):
        capture = replace(capture, status=original.capture.status, type=original.capture.type)
        headers = original.headers
    coding = header(original.headers, "content-encoding")
    if not revisit.is_ours:
        headers = responses.with_header(headers, "Content-Encoding", coding)
    is_alike = header(headers, "content-encoding") == coding
    body = original.body if is_alike else decode_body(original.received, headers, max_bytes).body
    partial = own.partial if revisit.is_ours and len(body) < max_bytes else own.partial or original.partial
    document = replace(
        own, capture=capture, headers=headers, received=original.received, body=body, partial=partial
    )
    return replace(revisit.own, document=document, names=())
