"""The catalogue: an SQLite table of contents for the files. Nothing is in it that is not in them."""

import hashlib
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pastweb.files import open_private
from pastweb.model import times, urls
from pastweb.model.capture import LOCAL
from pastweb.model.entry import Damage, Skipped, entry_id
from pastweb.model.target import Target
from pastweb.store import records
from pastweb.store.entries import Entry, clean_url, hash_content
from pastweb.store.journal import Appended, identity
from pastweb.store.records import Sighting, to_ticks

# A change to the tables, or to how the full-text index reads words, takes a new number and so a rebuild.
_VERSION = 6

NO_TEXT = hash_content("")
_SKIPPED_SHOWN = 20
_SCHEMA = """
CREATE TABLE state (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE files (name TEXT PRIMARY KEY, size, mtime, scanned, tail_crc) WITHOUT ROWID;
CREATE INDEX files_by_mtime ON files (mtime);
CREATE INDEX shared_files ON files (name) WHERE name NOT GLOB '??????????-capture-*';
CREATE TABLE skipped (file, offset, reason, PRIMARY KEY (file, offset)) WITHOUT ROWID;

-- The first line of each distinct text of a source. Rows count from 1 with no gap.
CREATE TABLE entries (row INTEGER PRIMARY KEY, text UNIQUE, page, id, title, chars, file, offset, length);
CREATE INDEX entries_by_page ON entries (page);

-- A sighting has a WARC record, a line of its own, or both.
-- Its version is its text, or the text that another release made of what reads the same.
CREATE TABLE sightings (
    id TEXT NOT NULL UNIQUE, text, type, source, url, time, kept, stamp, estimated, status, media_type,
    digest, provider, collection, key, snapshot, sha256, state, is_revisit, is_first, page, imported,
    listed_digest, version, content_hash, converter, partial, bytes_from,
    warc, warc_offset, warc_length, file, offset, length
);
CREATE INDEX sightings_by_time ON sightings (time, id);
CREATE INDEX sightings_by_text ON sightings (text, time, id);
CREATE INDEX sightings_by_version ON sightings (version, time, id);
CREATE INDEX later_versions ON sightings (version) WHERE version != text;
CREATE INDEX sightings_by_file ON sightings (file, offset) WHERE file IS NOT NULL;
CREATE INDEX sightings_by_page ON sightings (page) WHERE page IS NOT NULL;
CREATE INDEX repeats ON sightings (time, type, text) WHERE is_first IS NULL;
CREATE INDEX visits ON sightings (source, time) WHERE type != 'capture';
CREATE INDEX payloads ON sightings (sha256, url, is_revisit);
CREATE INDEX digests ON sightings (digest) WHERE is_revisit = 0;
CREATE INDEX copies_by_url ON sightings (url, stamp) WHERE provider != 'local';
CREATE INDEX copies_by_key ON sightings (key, time) WHERE provider != 'local';
CREATE INDEX copies_by_digest ON sightings (listed_digest, status, provider) WHERE provider != 'local';
CREATE INDEX copies_by_snapshot ON sightings (snapshot) WHERE provider != 'local';

-- What a browser loaded for a page.
CREATE TABLE parts (
    id TEXT NOT NULL UNIQUE, page, url, time, kept, sha256, is_revisit, warc, warc_offset, warc_length
);
CREATE INDEX parts_by_page ON parts (page);
CREATE INDEX part_payloads ON parts (sha256, url) WHERE is_revisit = 0;

CREATE TABLE tracking (tag, sha256, written, PRIMARY KEY (tag, sha256)) WITHOUT ROWID;

-- The titles of a text that was seen again under another, which adds no entry.
CREATE TABLE titles (text, state, title, words, PRIMARY KEY (text, state)) WITHOUT ROWID;

-- Sightings that await their entry's line, or a whole text of their bytes.
CREATE TABLE unfinished (
    awaits, id, tries DEFAULT 0, tried DEFAULT 0, PRIMARY KEY (awaits, id)
) WITHOUT ROWID;

-- Where sightings are listed: under the URL served, and the URL asked for.
CREATE TABLE places (
    key, stamp, time, id, page_key, url, PRIMARY KEY (key, stamp, time, id, page_key)
) WITHOUT ROWID;
CREATE INDEX places_by_page ON places (page_key, stamp, time, id);
"""


class Outdated(Exception):
    """A file is not as the catalogue remembers it, so everything derived must be made again."""


def file_name(folder: Path) -> str:
    """A copy of the folder has another, so that copying it back cannot replace this one's catalogue."""
    return f"catalogue-{_VERSION}-{identity(folder)}.sqlite"


def text_key(source: str, content_hash: str) -> bytes:
    return hashlib.sha256(f"{source}\0{content_hash}".encode()).digest()[:16]


def state_of(sighting: Sighting) -> str:
    """Equal for two sightings of an unchanged page. A part of a page is like no other."""
    if sighting.partial:
        return sighting.id
    evidence = sighting.sha256 if sighting.content_hash == NO_TEXT else sighting.content_hash
    return f"{sighting.capture.status} {hash_content(evidence + sighting.title)[:32]}"


class Catalogue:
    def __init__(self, path: Path | None) -> None:
        """With no path it is an empty one, in memory."""
        self.path = path
        self._inode = path.stat().st_ino if path else 0
        # It is never created here: `create` does that.
        address = f"file:{quote(os.fsencode(path), safe='')}?mode=rw" if path else ":memory:"
        self._db = sqlite3.connect(
            address, uri=True, timeout=60, isolation_level=None, check_same_thread=False
        )
        self._db.row_factory = sqlite3.Row
        self._db.create_function("holds", 4, lambda *words: Target(*words[:3]).holds(words[3]))
        try:
            self._db.executescript(
                "PRAGMA synchronous = NORMAL" if path else f"PRAGMA temp_store = 2;{_SCHEMA}"
            )
            if not self.one("SELECT 1 FROM sqlite_master") or not self.is_in_place:
                raise Outdated
        except (sqlite3.Error, Outdated):
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    @property
    def is_in_place(self) -> bool:
        try:
            return not self.path or self.path.stat().st_ino == self._inode
        except FileNotFoundError:
            return False

    def is_damaged(self) -> bool:
        try:
            return bool(self.run("PRAGMA integrity_check(1)").fetchall()[0][0] != "ok")
        except sqlite3.DatabaseError:
            return True

    def run(self, statement: str, *values: object) -> sqlite3.Cursor:
        return self._db.execute(statement, values)

    def one(self, query: str, *values: object) -> sqlite3.Row | None:
        rows: list[sqlite3.Row] = self._db.execute(f"{query} LIMIT 1", values).fetchall()
        return rows[0] if rows else None

    def value(self, query: str, *values: object) -> Any:
        return row[0] if (row := self.one(query, *values)) else None

    @contextmanager
    def transaction(self, kind: str = "IMMEDIATE") -> Iterator[None]:
        self.run(f"BEGIN {kind}")
        try:
            yield
            self._db.commit()
        finally:
            self._db.rollback()

    def recall(self, name: str) -> Any:
        return self.value("SELECT value FROM state WHERE name = ?", name)

    def remember(self, name: str, value: object) -> None:
        self.run("REPLACE INTO state VALUES (?, ?)", name, value)

    def clear(self) -> None:
        """Entries will be numbered anew, so the full-text index that goes by those numbers is disowned."""
        for (table,) in self.run("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            self.run(f"DELETE FROM {table}")
        self.remember("generation", os.urandom(6).hex())

    def add_sighting(self, sighting: Sighting, at: Appended) -> None:
        capture = sighting.capture
        if sighting.is_part:
            self.run(
                "REPLACE INTO parts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(sighting.id, sighting.page, capture.url, to_ticks(capture.time), to_ticks(sighting.kept)),
                *(sighting.sha256, sighting.is_revisit, at.file, at.start, at.end - at.start),
            )
            return
        text = text_key(sighting.source, sighting.content_hash)
        self._put_sighting(
            "DO UPDATE SET {} WHERE warc IS NULL OR kept < excluded.kept",
            id=sighting.id,
            text=text,
            version=self._version(sighting, text),
            content_hash=sighting.content_hash,
            converter=sighting.converter,
            partial=sighting.partial,
            bytes_from=sighting.bytes_from,
            type=sighting.type,
            source=sighting.source,
            url=capture.url,
            time=to_ticks(capture.time),
            kept=to_ticks(sighting.kept),
            stamp=capture.stamp,
            estimated=capture.estimated,
            status=capture.status,
            media_type=sighting.media_type,
            digest=sighting.digest,
            listed_digest=capture.digest,
            provider=capture.provider,
            collection=capture.collection,
            key=capture.key,
            snapshot=capture.snapshot,
            sha256=sighting.sha256,
            state=state_of(sighting),
            is_revisit=sighting.is_revisit,
            page=sighting.page,
            imported=sighting.imported,
            warc=at.file,
            warc_offset=at.start,
            warc_length=at.end - at.start,
        )
        self._place(sighting.id, capture.time, capture.stamp, capture.url, sighting.source)
        self._add_tracking_ids(sighting.tracking_ids, sighting.sha256)
        self._note_unfinished(sighting, text)
        self._note_title(sighting, text)

    def _note_title(self, sighting: Sighting, text: bytes) -> None:
        earliest = "SELECT state FROM sightings WHERE text = ? AND id != ? ORDER BY time"
        if self.value(earliest, text, sighting.id) not in (None, state := state_of(sighting)):
            from pastweb.text.fold import search_words

            words = " ".join(["", *search_words(sighting.title).split(), ""])
            self.run("INSERT OR IGNORE INTO titles VALUES (?, ?, ?, ?)", text, state, sighting.title, words)

    def _version(self, sighting: Sighting, text: bytes) -> bytes:
        version_where = "SELECT version FROM sightings WHERE {}".format
        version: bytes | None = self.value(version_where("text = ?"), text)
        if version:
            return version
        same_bytes = version_where("sha256 = ? AND url = ? AND source = ?")
        version = self.value(same_bytes, sighting.sha256, sighting.capture.url, sighting.source)
        if not version and sighting.same_as:
            older = text_key(sighting.source, sighting.same_as)
            version = self.value(version_where("text = ?"), older) or older
        # An older converter may have given one text to bodies that this one tells apart.
        other = version_where("version = ? AND converter = ? AND sha256 != ? AND content_hash != ?")
        if not version or self.one(other, version, sighting.converter, sighting.sha256, NO_TEXT):
            return text
        return version

    def _add_tracking_ids(self, ids: Iterable[str], sha256: str) -> None:
        for id in ids:
            self.run("INSERT OR IGNORE INTO tracking VALUES (?, ?, ?)", id.upper(), sha256, id)

    def _note_unfinished(self, sighting: Sighting, text: bytes) -> None:
        add = "INSERT OR IGNORE INTO unfinished (awaits, id) SELECT ?, ? WHERE NOT EXISTS ({})".format
        self.run(add("SELECT 1 FROM entries WHERE text = ?"), text, sighting.id, text)
        body = (sighting.sha256, sighting.capture.url)
        if sighting.partial == records.TEXT_CUT:
            whole = "SELECT 1 FROM sightings WHERE sha256 = ? AND url = ? AND partial IS NULL"
            self.run(add(whole), text_key(*body), sighting.id, *body)
        elif not sighting.partial:
            self.run("DELETE FROM unfinished WHERE awaits = ?", text_key(*body))

    def add_entry(self, entry: Entry, content_hash: str, at: Appended) -> None:
        id, text, url = entry.sighting_id(content_hash), text_key(entry.source, content_hash), entry.page_url
        if self.value("SELECT file IS NOT NULL AND text != ? FROM sightings WHERE id = ?", text, id):
            id = entry_id(id, content_hash)  # an edited copy of a line must not take the original's place
        line = (at.file, at.start, at.end - at.start)
        page = text_key(urls.page_key(url) if url else entry.source, "")
        added = self.run(
            "INSERT OR IGNORE INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(text, int.from_bytes(page[:7]), id, entry.title or "", len(entry.content), *line),
        )
        update = "UPDATE sightings SET (is_first, text, file, offset, length) = (?, ?, ?, ?, ?) WHERE id = ?"
        values = (added.rowcount or None, text, *line, id)
        if not self.run(update, *values).rowcount:
            self._add_line_without_record(entry, id, content_hash)
            self.run(update, *values)
        self.run("DELETE FROM unfinished WHERE awaits = ?", text)

    def _add_line_without_record(self, entry: Entry, id: str, content_hash: str) -> None:
        time, stamp, url = entry.time, times.stamp(entry.time), entry.page_url
        text, sha256 = text_key(entry.source, content_hash), entry.markup and hash_content(entry.markup)
        final_url = (clean_url(entry.url) if entry.is_ours else None) or url
        is_copy = entry.is_ours and entry.provider and entry.snapshot
        self._put_sighting(
            "DO NOTHING",
            id=id,
            version=self.value("SELECT version FROM sightings WHERE text = ?", text) or text,
            content_hash=content_hash,
            sha256=sha256,
            partial=entry.why_partial,
            bytes_from=str(entry.bytes_from) if entry.is_ours and entry.bytes_from else None,
            type=entry.type,
            source=entry.source,
            url=final_url or entry.source,
            time=to_ticks(time),
            kept=to_ticks(time),
            stamp=stamp,
            estimated=entry.is_ours and entry.estimated is True,
            status=entry.status if type(entry.status) is int and 100 <= entry.status < 1000 else None,
            media_type="text/html" if entry.markup else "text/markdown",
            digest=records.digest((entry.markup or entry.content).encode()),
            provider=str(entry.provider) if is_copy else LOCAL,
            snapshot=str(entry.snapshot) if is_copy else None,
            page=entry.loaded_for,
            imported=str(entry.imported) if entry.is_ours and entry.imported else None,
        )
        if url and final_url:
            self._place(id, time, stamp, final_url, url)
        if entry.markup and sha256:
            from pastweb.text.tracking_ids import ids_in

            self._add_tracking_ids(ids_in(entry.markup), sha256)

    def _put_sighting(self, on_conflict: str, **columns: object) -> None:
        updates = ", ".join(f"{name} = excluded.{name}" for name in columns)
        self.run(
            f"INSERT INTO sightings ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
            f" ON CONFLICT (id) {on_conflict.format(updates)}",
            *columns.values(),
        )

    def _place(self, id: str, time: datetime, stamp: str, served: str, asked: str) -> None:
        for url in dict.fromkeys((served, asked)):
            self.run(
                "INSERT OR IGNORE INTO places VALUES (?, ?, ?, ?, ?, ?)",
                *(urls.surt(url), stamp, to_ticks(time), id, urls.page_key(url), url),
            )

    def add_skipped(self, skipped: Skipped) -> None:
        self.run("REPLACE INTO skipped VALUES (?, ?, ?)", skipped.file, skipped.offset, skipped.reason)

    def damage(self) -> Damage:
        rows = self.run("SELECT * FROM skipped ORDER BY file, offset LIMIT ?", _SKIPPED_SHOWN).fetchall()
        return Damage(self.value("SELECT count(*) FROM skipped"), tuple(Skipped(*row) for row in rows))


def create(path: Path) -> None:
    """Made under another name, so that it is never seen half made. The caller holds the folder's lock."""
    draft = path.with_suffix(".new")
    os.close(open_private(draft, os.O_WRONLY))
    db = sqlite3.connect(draft, isolation_level=None)
    try:
        db.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {_SCHEMA} COMMIT;")
    finally:
        db.close()
    draft.replace(path)
