"""From a row of the catalogue back to the entry, record or document that it points at."""

from pathlib import Path
from sqlite3 import Row
from typing import NamedTuple

from msgspec.structs import replace

from pastweb.errors import StoreError
from pastweb.model import times
from pastweb.model.capture import LOCAL
from pastweb.model.document import Document, Neighbours, cut_at_limit
from pastweb.net.codings import decode_body
from pastweb.store import entries, lookups, records
from pastweb.store.catalogue import Catalogue, Outdated, text_key
from pastweb.store.entries import Entry
from pastweb.store.records import Record
from pastweb.version import VERSION

SOURCE_BYTES = 25_000_000
"""How much of a record is read for the indexes."""


class StoredCapture(NamedTuple):
    """All that is kept of one sighting. A part has no entry, and a web search has no record."""

    id: str
    record: Record | None
    entry: Entry | None


def read_span(path: Path, offset: int, length: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(offset)
            return file.read(length)
    except FileNotFoundError:
        return b""


def entry_at(folder: Path, row: Row) -> Entry:
    entry = entries.decode(read_span(folder / row["file"], row["offset"], row["length"]))
    if isinstance(entry, str) or text_key(entry.source, entries.hash_content(entry.content)) != row["text"]:
        raise Outdated
    return entry


def _record_at(folder: Path, row: Row) -> Record | None:
    record = records.decode(read_span(folder / row["warc"], row["warc_offset"], row["warc_length"]))
    return record if record and record.sighting.id == row["id"] else None


def whole_record(folder: Path, catalogue: Catalogue, row: Row) -> Record | None:
    """A sighting's record with its bytes, wherever those are. None if either is damaged."""
    record = _record_at(folder, row)
    if not record or not record.sighting.is_revisit:
        return record
    original = lookups.original(catalogue, record.sighting)
    holder = _record_at(folder, original) if original else None
    return replace(record, payload=holder.payload) if holder else None


def _sound_record(folder: Path, catalogue: Catalogue, row: Row) -> Record:
    if not (record := whole_record(folder, catalogue, row)):
        raise StoreError(f"the bytes of {row['id']} are damaged or missing in {folder / row['warc']}")
    return record


def stored_capture(folder: Path, catalogue: Catalogue, row: Row) -> StoredCapture:
    if not row["warc"]:
        return StoredCapture(row["id"], None, entry_at(folder, row))
    record = _sound_record(folder, catalogue, row)
    if record.sighting.is_part:
        return StoredCapture(row["id"], record, None)
    if not (line := catalogue.one("SELECT * FROM entries WHERE text = ?", row["text"])):
        raise StoreError(f"the entry of {row['id']} is damaged or missing")
    return StoredCapture(row["id"], record, entry_for(record, entry_at(folder, line).content))


def text_of(folder: Path, catalogue: Catalogue, row: Row, max_bytes: int) -> str:
    """A sighting's Markdown as it was kept; made anew if its line is lost."""
    if line := catalogue.one("SELECT * FROM entries WHERE text = ?", row["text"]):
        return entry_at(folder, line).content
    from pastweb.text.render import render

    return render(as_local(folder, catalogue, row, max_bytes), "markdown").text


def searched_entry(folder: Path, catalogue: Catalogue, row: Row) -> Entry:
    """With its text made anew if another release made it, since that one may have missed words."""
    entry = entry_at(folder, row)
    newest = catalogue.one("SELECT * FROM sightings WHERE text = ? ORDER BY time DESC", row["text"])
    if not newest or not newest["warc"] or newest["converter"] == VERSION:
        return entry
    from pastweb.store.drafts import as_markdown

    record = whole_record(folder, catalogue, newest)
    today = as_markdown(as_kept(record, SOURCE_BYTES)) if record else None
    return replace(entry, content=today.text) if today and today.text and not today.is_interrupted else entry


def entry_for(record: Record, content: str) -> Entry:
    sighting, capture = record.sighting, record.sighting.capture
    is_copy = capture.provider != LOCAL
    entry = Entry(
        type=sighting.type,
        source=sighting.source,
        title=sighting.title,
        content=content,
        timestamp=times.iso(capture.time),
        content_hash=sighting.content_hash,
        id=sighting.id,
        url=capture.url if capture.url != sighting.source else None,
        status=capture.status,
        provider=capture.provider if is_copy else None,
        snapshot=capture.snapshot if is_copy else None,
        estimated=capture.estimated or None,
        partial=sighting.partial,
        page=sighting.page,
        bytes_from=record.bytes_from,
    )
    return entries.hashed(entry)


def as_kept(record: Record, max_bytes: int) -> Document:
    """The document as it was handed over, cut if the limit has since been lowered."""
    sighting, body = record.sighting, record.payload
    size, partial = len(body), None if sighting.partial == records.TEXT_CUT else sighting.partial
    if sighting.decoded_bytes is not None:
        size = sighting.decoded_bytes
        body = decode_body(body, record.headers, min(size, max_bytes)).body
    if size > max_bytes:
        partial = cut_at_limit(max_bytes)
    return Document(
        capture=sighting.capture,
        headers=record.headers,
        received=record.payload,
        body=body[:max_bytes],
        partial=partial,
        is_rendering=sighting.is_rendering,
        redirects=sighting.redirects,
        neighbours=sighting.neighbours,
    )


def as_local(folder: Path, catalogue: Catalogue, row: Row, max_bytes: int) -> Document:
    if not row["warc"]:
        return _from_line(folder, row)
    record = _sound_record(folder, catalogue, row)
    document = as_kept(record, max_bytes)
    if record.sighting.is_part:
        return replace(document, capture=replace(document.capture, snapshot=row["id"], locator=row["id"]))
    # What an archive said of its own other captures says nothing of ours.
    return replace(document, capture=lookups.local_capture(row), neighbours=Neighbours())


def _from_line(folder: Path, row: Row) -> Document:
    """An entry that has no record: its own text, or the HTML that web-archive-mcp kept beside that."""
    entry = entry_at(folder, row)
    body = (entry.markup or entry.content).encode()
    headers = (("Content-Type", f"text/{'html' if entry.markup else 'markdown'}; charset=utf-8"),)
    partial = entry.why_partial if body else "its bytes were not kept, and no text was found in them"
    return Document(lookups.local_capture(row), headers, body, body, partial, entry.type != "search")
