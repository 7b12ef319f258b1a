"""Keeping: the write itself, under the folder's lock."""

from datetime import datetime
from pathlib import Path
from sqlite3 import Row

from msgspec import Struct
from msgspec.structs import replace

from pastweb.model.capture import LOCAL
from pastweb.model.entry import entry_id
from pastweb.store import documents, entries, lookups, records
from pastweb.store.catalogue import Catalogue, text_key
from pastweb.store.drafts import Draft
from pastweb.store.entries import Entry
from pastweb.store.follower import Follower
from pastweb.store.journal import Journal, Note, PendingAppends
from pastweb.store.records import Record, Sighting, from_ticks, to_ticks
from pastweb.text.render import Rendering


class Kept(Struct, frozen=True):
    id: str
    rendering: Rendering
    """The entry's Markdown, so that the caller need not convert the page again."""
    is_duplicate: bool = False
    """This very sighting was in the archive already."""
    last_seen: datetime | None = None
    """When you last saw this source yourself. None for a new one, and for captures."""
    unchanged_since: datetime | None = None
    """The first of the unbroken run of your sightings that had this status, title and text."""


class Write:
    """One commit. The caller holds the folder's lock."""

    def __init__(self, folder: Path, catalogue: Catalogue, last: Note) -> None:
        self._folder = folder
        self._catalogue = catalogue
        self._follower = Follower(folder, catalogue)
        self._batch = PendingAppends(folder, last)

    def keep(self, drafts: list[Draft]) -> list[Kept]:
        names = [self._batch.file_for(draft.entry) if draft.entry else "" for draft in drafts]
        with self._catalogue.transaction():
            for name in filter(None, dict.fromkeys(names)):
                self._follower.read_on(name)
            kept = [self._add(draft, name) for draft, name in zip(drafts, names, strict=True)]
            self._commit()
        return kept

    def _add(self, draft: Draft, file: str) -> Kept:
        entry, record = draft.entry, draft.record
        if draft.completes and not lookups.sighting(self._catalogue, draft.completes):
            return Kept(draft.completes, draft.rendering)
        if not entry:
            assert record
            return self._add_part(draft, record)
        text = text_key(entry.source, str(entry.content_hash))
        if entry.imported:
            return self._add_imported_line(draft, entry, text, file)
        first_id = self._catalogue.value("SELECT id FROM entries WHERE text = ?", text)
        if record:
            kept = self._add_page(draft, record)
            if (
                kept.is_duplicate
                and self._catalogue.value("SELECT text FROM sightings WHERE id = ?", kept.id) != text
            ):
                return kept  # another release converted it, and its record names that text
        else:
            kept = Kept(first_id or entry.id, draft.rendering, is_duplicate=bool(first_id))
        if not first_id:
            self._add_line(entry, file)
        return kept

    def _add_line(self, entry: Entry, file: str) -> None:
        at = self._batch.add_line(file, entries.encode(entry))
        self._catalogue.add_entry(entry, str(entry.content_hash), at)

    def _add_imported_line(self, draft: Draft, entry: Entry, text: bytes, file: str) -> Kept:
        """With no record to stand for it, every sighting needs a line of its own."""
        known = lookups.sighting(self._catalogue, entry.id)
        if known and known["text"] != text:  # another text must not take the place of one that is here
            entry = entries.hashed(replace(entry, id=entry_id(entry.id, entry.content_hash)))
            known = lookups.sighting(self._catalogue, entry.id)
        if not known:
            self._add_line(entry, file)
        return Kept(entry.id, draft.rendering, is_duplicate=bool(known))

    def _add_part(self, draft: Draft, record: Record) -> Kept:
        known = lookups.part(self._catalogue, record.sighting.id)
        if not (is_duplicate := bool(known and self._is_sound(known))):
            self._add_record(record, draft.compressed, is_new=not known)
        return Kept(record.sighting.id, draft.rendering, is_duplicate)

    def _add_page(self, draft: Draft, record: Record) -> Kept:
        sighting, compressed = record.sighting, draft.compressed
        known = self._catalogue.one("SELECT * FROM sightings WHERE id = ? AND warc IS NOT NULL", sighting.id)
        seen = lookups.run_before(self._catalogue, sighting, draft.compared)
        if known and draft.completes:
            return Kept(sighting.id, draft.rendering, True, *seen)
        rival = self._newest_copy(sighting)
        # What was only imported is written again once it has been seen at first hand.
        is_as_good = known and (sighting.imported or not known["imported"])
        is_newest = not rival or rival[0] == sighting.id
        if known and is_as_good and is_newest and self._stands_for(known, record):
            return Kept(sighting.id, draft.rendering, True, *seen)
        latest = max(rival[1] if rival else 0, known["kept"] if known else 0)
        if latest >= to_ticks(sighting.kept):
            record = replace(record, sighting=replace(sighting, kept=from_ticks(latest + 1)))
            compressed = None
        self._add_record(record, compressed, is_new=not known)
        return Kept(sighting.id, draft.rendering, bool(known and not sighting.imported), *seen)

    def _add_record(self, record: Record, compressed: bytes | None, *, is_new: bool) -> None:
        sighting = record.sighting
        # A sighting that is written again holds its own bytes, since it takes the place of its first record.
        may_revisit = is_new and record.payload and not sighting.is_resource
        original = lookups.original(self._catalogue, sighting) if may_revisit else None
        if original and self._is_sound(original):
            sighting = replace(sighting, is_revisit=True)
            compressed = records.encode(record, from_ticks(original["time"]))
        self._catalogue.add_sighting(sighting, self._batch.add_record(compressed or records.encode(record)))

    def _newest_copy(self, sighting: Sighting) -> tuple[str, int] | None:
        """The id that the body cache would give for this capture, and when that was kept."""
        capture = sighting.capture
        if capture.provider == LOCAL or sighting.imported or sighting.partial:
            return None
        row = lookups.copy(self._catalogue, capture.provider, capture.collection, capture.url, capture.stamp)
        return (row["id"], row["kept"]) if row else None

    def _stands_for(self, row: Row, record: Record) -> bool:
        """A repeat gives way to the archive's own reply."""
        if self._batch.holds(row["warc"], row["warc_offset"]):
            return True
        known = documents.whole_record(self._folder, self._catalogue, row)
        return known is not None and bool(record.bytes_from or not known.bytes_from)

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
