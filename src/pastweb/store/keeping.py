"""Keeping: what can be worked out before the lock is taken, and the write that follows under it."""

import hashlib
import re
from datetime import UTC, datetime
from pathlib import Path
from sqlite3 import Row

from msgspec import Struct
from msgspec.structs import replace

from pastweb.model import times
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import Document, media_type
from pastweb.model.entry import EntryType, PageType, entry_id
from pastweb.store import documents, entries, lookups, records
from pastweb.store.catalogue import Catalogue, from_ticks, state_of, text_key, to_ticks
from pastweb.store.entries import Entry, hash_content
from pastweb.store.follower import Follower
from pastweb.store.journal import Batch, Journal, Note
from pastweb.store.records import Sighting
from pastweb.text.render import Rendering, render

_SECRET_HEADER = re.compile(r"(?:^|-)(?:cookie2?|authorization|authentication-info)$", re.IGNORECASE)
_URL_HEADERS = frozenset({"location", "content-location", "refresh", "link"})
_USERINFO = re.compile(r"(?:^|(?<=[\s<=]))((?:https?:)?//)[^/?#\s]*@", re.IGNORECASE)


class Kept(Struct, frozen=True):
    id: str
    rendering: Rendering
    """The entry's Markdown, so that the caller need not convert the page again."""
    is_duplicate: bool = False
    """This very sighting was in the archive already."""
    last_seen: datetime | None = None
    """When you last saw this source yourself. None for a new one, and for captures."""
    unchanged_since: datetime | None = None
    """The first of the unbroken run of your sightings that had this status and text."""


class Draft(Struct, frozen=True):
    entry: Entry
    line: bytes
    rendering: Rendering
    page: tuple[Sighting, Document] | None = None
    record: bytes | None = None
    """Compressed ahead of the lock, unless a revisit record is likely to do."""


def draft_page(document: Document, type: PageType) -> Draft:
    document = _without_secrets(document)
    capture, rendering = document.capture, _as_markdown(document)
    sighting = _sighting_of(document, type, rendering.text)
    is_copy, source = capture.provider != LOCAL, sighting.source
    entry = Entry(
        type=type,
        source=source,
        title=rendering.title,
        content=rendering.text,
        timestamp=times.iso(capture.time),
        content_hash=sighting.content_hash,
        id=sighting.id,
        url=capture.url if capture.url != source else None,
        status=capture.status,
        provider=capture.provider if is_copy else None,
        snapshot=capture.snapshot if is_copy else None,
    )
    return Draft(entry, entries.encode(entry), rendering, (sighting, document))


def draft_part(document: Document, page_id: str) -> tuple[Sighting, Document]:
    document = _without_secrets(document)
    return _sighting_of(document, "request", "", page_id), document


def _sighting_of(document: Document, type: PageType, text: str, part_of: str | None = None) -> Sighting:
    capture = document.capture
    is_copy = capture.provider != LOCAL
    source = capture.url if is_copy else document.entrance.url
    sha256 = hashlib.sha256(document.received).hexdigest()
    origin = (capture.provider, capture.collection, capture.stamp) if is_copy else ()
    facts = (source, capture.url, to_ticks(capture.time), capture.status, sha256, bool(document.partial))
    return Sighting(
        id=entry_id(*facts, *origin, *([part_of] if part_of else [])),
        type=type,
        source=source,
        kept=times.now(),
        capture=capture,
        media_type=_valid(media_type(document.content_type) or "") or None,
        digest=records.digest(document.received),
        sha256=sha256,
        content_hash=hash_content(text),
        decoded_bytes=None if document.body == document.received else len(document.body),
        partial=document.partial,
        is_rendering=document.is_rendering,
        redirects=document.redirects,
        neighbours=document.neighbours,
        part_of=part_of,
    )


def draft_text(type: EntryType, source: str, title: str, content: str, time: datetime) -> Draft:
    source, title, content = (
        _valid(_without_userinfo(source)),
        _valid(_without_userinfo(title)),
        _valid(content),
    )
    timestamp, content_hash = times.iso(time.astimezone(UTC)), hash_content(content)
    entry = Entry(type=type, source=source, title=title, content=content, timestamp=timestamp)
    entry.content_hash = content_hash
    entry.id = entry_id(type, source, time.astimezone(UTC), content_hash)
    return Draft(entry, entries.encode(entry), Rendering(content, title))


def _as_markdown(document: Document) -> Rendering:
    try:
        return render(document, "markdown")
    except Exception:  # the bytes are the evidence, and no converter's fault may cost them
        return Rendering(
            "", notes=("its text could not be extracted; the bytes are kept",), is_readable=False
        )


def _valid(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()


def _without_userinfo(text: str) -> str:
    return _USERINFO.sub(r"\1", text) if "@" in text else text


def _without_secrets(document: Document) -> Document:
    def cleaned(capture: Capture) -> Capture:
        return replace(
            capture,
            url=_valid(_without_userinfo(capture.url)),
            snapshot=_valid(re.sub(r"(https?://)[^/?#\s]*@", r"\1", capture.snapshot)),
            type=capture.type and _valid(capture.type),
            time=capture.time.astimezone(UTC),
        )

    around = document.neighbours
    return replace(
        document,
        capture=cleaned(document.capture),
        headers=tuple(
            (name, _without_userinfo(value) if name.lower() in _URL_HEADERS else value)
            for name, value in document.headers
            if not _SECRET_HEADER.search(name)
        ),
        redirects=tuple(map(cleaned, document.redirects)),
        neighbours=replace(
            around,
            previous=around.previous and cleaned(around.previous),
            next=around.next and cleaned(around.next),
        ),
    )


class Write:
    """One commit. The caller holds the folder's lock."""

    def __init__(self, folder: Path, catalogue: Catalogue, last: Note) -> None:
        self._folder = folder
        self._catalogue = catalogue
        self._follower = Follower(folder, catalogue)
        self._batch = Batch(folder, last)

    def keep(self, drafts: list[Draft]) -> list[Kept]:
        names = [entries.file_name(draft.entry) for draft in drafts]
        with self._catalogue.transaction():
            for name in dict.fromkeys(names):
                self._follower.read_on(name)
            kept = [self._add(draft, name) for draft, name in zip(drafts, names, strict=True)]
            self._commit()
        return kept

    def keep_parts(self, parts: list[tuple[Sighting, Document]]) -> list[str]:
        with self._catalogue.transaction():
            for sighting, document in parts:
                known = lookups.part(self._catalogue, sighting.id)
                if not known or not self._is_sound(known):
                    self._add_record(sighting, document, None, is_new=not known)
            self._commit()
        return [sighting.id for sighting, _ in parts]

    def _add(self, draft: Draft, file: str) -> Kept:
        entry, content_hash = draft.entry, str(draft.entry.content_hash)
        first_id = self._catalogue.value(
            "SELECT id FROM entries WHERE text = ?", text_key(entry.source, content_hash)
        )
        if draft.page:
            kept = self._add_page(draft, *draft.page)
        else:
            kept = Kept(first_id or entry.id, draft.rendering, is_duplicate=bool(first_id))
        if not first_id:
            self._catalogue.add_entry(entry, content_hash, self._batch.add_line(file, draft.line))
        return kept

    def _add_page(self, draft: Draft, sighting: Sighting, document: Document) -> Kept:
        known = self._catalogue.one("SELECT * FROM sightings WHERE id = ? AND warc IS NOT NULL", sighting.id)
        seen = lookups.run_before(self._catalogue, sighting, state_of(sighting))
        kept = Kept(sighting.id, draft.rendering, known is not None, *seen)
        record, rival = draft.record, self._newest_copy(sighting.capture)
        if known and (not rival or rival[0] == sighting.id) and self._is_sound(known):
            return kept
        latest = max(rival[1] if rival else 0, known["kept"] if known else 0)
        if latest >= to_ticks(sighting.kept):
            sighting, record = replace(sighting, kept=from_ticks(latest + 1)), None
        self._add_record(sighting, document, record, is_new=not known)
        return kept

    def _add_record(
        self, sighting: Sighting, document: Document, record: bytes | None, *, is_new: bool
    ) -> None:
        # A sighting that is written again holds its own bytes, since it takes the place of its first record.
        original = lookups.original(self._catalogue, sighting) if is_new else None
        if (
            document.received
            and original
            and not sighting.capture.url.startswith("urn:")
            and self._is_sound(original)
        ):
            sighting = replace(sighting, is_revisit=True)
            record = records.encode(sighting, document, from_ticks(original["time"]))
        at = self._batch.add_record(record or records.encode(sighting, document))
        self._catalogue.add_sighting(sighting, at)

    def _newest_copy(self, capture: Capture) -> tuple[str, int] | None:
        """The id that the body cache would give for this capture, and when that was kept."""
        if capture.provider == LOCAL:
            return None
        row = lookups.copy(self._catalogue, capture.provider, capture.collection, capture.url, capture.stamp)
        return (row["id"], row["kept"]) if row else None

    def _is_sound(self, row: Row) -> bool:
        """New bytes are never dropped in favour of a damaged record."""
        if self._batch.holds(row["warc"], row["warc_offset"]):
            return True
        return documents.whole_record(self._folder, self._catalogue, row) is not None

    def _commit(self) -> None:
        if not (note := self._batch.note()).spans:
            return
        journal = Journal(self._folder)
        journal.write(note, is_pending=True)
        try:
            knew_every_name = self._follower.knows_every_name()
            self._batch.append(note)
            if knew_every_name and not self._follower.knows_every_name():
                self._follower.mark_folder()  # our own new files are no reason to list the folder
            journal.finish(note)
        except OSError:
            journal.take_back(note)
            raise
        for span in note.spans:
            self._follower.note_written(span)
        self._catalogue.remember("token", note.token)
