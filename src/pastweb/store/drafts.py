"""What can be worked out about a write before the lock is taken."""

import hashlib
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from sqlite3 import Row

from msgspec import Struct
from msgspec.structs import replace

from pastweb.model import secrets, times, urls
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import URL_HEADERS, Document, media_type
from pastweb.model.entry import PageType, entry_id
from pastweb.store import documents, records
from pastweb.store.entries import Entry, clean_url, hash_content, hashed
from pastweb.store.records import Record, Sighting
from pastweb.text import tracking_ids
from pastweb.text.render import Rendering, render
from pastweb.version import VERSION

_ADDRESS = re.compile(r"(?:^|(?<=[\s<=]))(?:https?:)?//[^\s/?#]*", re.IGNORECASE)


class Draft(Struct, frozen=True):
    """A page has an entry and a record; a part has only the record, and a text only the entry."""

    entry: Entry | None
    record: Record | None
    rendering: Rendering = Rendering("")
    compressed: bytes | None = None
    """The record, compressed ahead of the lock unless a revisit record is likely to do."""
    compared: dict[str, bool] = {}
    """By their `sha256`, whether bodies that another release converted read today as this one does."""
    completes: str | None = None
    """The sighting that it was made from, without which it is not written: that may have been forgotten."""


def draft_page(
    document: Document,
    type: PageType,
    page: str | None = None,
    *,
    is_part: bool = False,
    imported: str | None = None,
) -> Draft:
    document = _without_secrets(document)
    capture, rendering = document.capture, Rendering("") if is_part else as_markdown(document)
    sighting = Sighting(
        id="",
        type=type,
        source=document.entrance.url if capture.provider == LOCAL else capture.url,
        kept=times.now(),
        capture=capture,
        media_type=_valid(media_type(document.content_type) or "") or None,
        digest=records.digest(document.received),
        sha256=hashlib.sha256(document.received).hexdigest(),
        title=rendering.title,
        content_hash=hash_content(rendering.text),
        decoded_bytes=None if document.body == document.received else len(document.body),
        partial=document.partial or (records.TEXT_CUT if rendering.is_interrupted else None),
        is_rendering=document.is_rendering,
        redirects=document.redirects,
        neighbours=document.neighbours,
        page=page,
        is_part=is_part,
        imported=imported,
        converter=VERSION,
        tracking_ids=() if is_part else tuple(tracking_ids.ids_of(document)),
        bytes_from=document.bytes_from,
    )
    record = Record(replace(sighting, id=sighting.true_id), document.headers, document.received)
    return Draft(None if is_part else documents.entry_for(record, rendering.text), record, rendering)


def draft_again(record: Record, max_bytes: int) -> Draft:
    """A kept record, converted anew."""
    sighting, document = record.sighting, documents.as_kept(record, max_bytes)
    draft = draft_page(document, sighting.type, sighting.page, imported=sighting.imported)
    return replace(draft, completes=sighting.id)


def beside_older(draft: Draft, older: Iterable[tuple[Row, Document]]) -> Draft:
    """Another release's text says nothing about this one's, so the bytes behind it are converted again."""
    assert draft.record
    sighting, compared = draft.record.sighting, {}
    for row, document in older:
        today = as_markdown(document)
        is_equal = bool(today.text) and today.text == draft.rendering.text
        compared[row["sha256"]] = is_equal and today.title == sighting.title
        if is_equal and not sighting.same_as:
            sighting = replace(sighting, same_as=row["content_hash"])
    return replace(draft, record=replace(draft.record, sighting=sighting), compared=compared)


def draft_text(source: str, title: str, content: str, time: datetime) -> Draft:
    source, title, content = (
        _valid(_without_userinfo(source)),
        _valid(_without_userinfo(title)),
        _valid(content),
    )
    timestamp, content_hash = times.iso(time.astimezone(UTC)), hash_content(content)
    entry = Entry(type="search", source=source, title=title, content=content, timestamp=timestamp)
    entry.content_hash = content_hash
    entry.id = entry_id(entry.type, source, time.astimezone(UTC), content_hash)
    return Draft(hashed(entry), None, Rendering(content, title))


def draft_line(entry: Entry, imported: str) -> Draft:
    """A line of another archive, which keeps its id."""
    content_hash = hash_content(entry.content)
    if not entry.is_ours:
        entry = replace(
            entry, url=None, provider=None, snapshot=None, estimated=None, partial=None, page=None
        )
    entry = replace(
        entry, source=_without_userinfo(entry.source), content_hash=content_hash, imported=imported
    )
    entry.id = entry.sighting_id(content_hash)
    entry.url, entry.snapshot = clean_url(entry.url), clean_url(entry.snapshot)
    return Draft(hashed(entry), None)


def as_markdown(document: Document) -> Rendering:
    try:
        return render(document, "markdown")
    except Exception:  # the bytes are the evidence, and no converter's fault may cost them
        return Rendering(
            "", notes=("its text could not be extracted; the bytes are kept",), is_readable=False
        )


def _valid(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()


def _without_userinfo(text: str) -> str:
    return _ADDRESS.sub(lambda found: urls.without_credentials(found[0]), text) if "@" in text else text


def _without_secrets(document: Document) -> Document:
    def cleaned(capture: Capture) -> Capture:
        return replace(
            capture,
            url=_valid(_without_userinfo(capture.url)),
            snapshot=_valid(urls.without_credentials(capture.snapshot)),
            type=capture.type and _valid(capture.type),
            time=capture.time.astimezone(UTC),
        )

    around = document.neighbours
    return replace(
        document,
        capture=cleaned(document.capture),
        headers=tuple(
            (name, _without_userinfo(value) if name.lower() in URL_HEADERS else value)
            for name, value in document.headers
            if not secrets.is_secret_name(name)
        ),
        redirects=tuple(map(cleaned, document.redirects)),
        neighbours=replace(
            around,
            previous=around.previous and cleaned(around.previous),
            next=around.next and cleaned(around.next),
        ),
    )
