"""Importing: files in, batch by batch, with the revisits kept until their originals have come."""

import pickle
import sqlite3
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from pastweb.progress import Progress
from pastweb.store import entries
from pastweb.store.drafts import Draft, draft_line, draft_page
from pastweb.store.keeping import Kept
from pastweb.store.store import Store
from pastweb.transfer import file_captures
from pastweb.transfer.file_captures import FileCapture, Revisit
from pastweb.transfer.import_counts import ImportCounts, name_of, unresolved
from pastweb.transfer.sources import File, Line

_BATCH_BYTES = 16_000_000
_BYTES_PER_DRAFT = 8_000


class Importer:
    def __init__(self, store: Store, max_bytes: int, progress: Progress) -> None:
        self.sifted = ImportCounts()
        self._store, self._max_bytes, self._progress = store, max_bytes, progress
        self._batch: list[Draft] = []
        self._batch_bytes = 0
        self._writer = ThreadPoolExecutor(1)
        self._writing: tuple[list[Draft], Future[list[Kept]]] | None = None
        # With no name, SQLite keeps it in a private file that is deleted even if we are killed.
        self._notes = sqlite3.connect("")
        self._notes.execute("CREATE TABLE originals (name TEXT PRIMARY KEY, sha256) WITHOUT ROWID")
        self._notes.execute("CREATE TABLE revisits (file, revisit)")
        self._notes.execute("CREATE TABLE counted (id TEXT PRIMARY KEY) WITHOUT ROWID")

    def run(self, files: list[File]) -> None:
        """Records before entries, so that a line whose record has come adds nothing."""
        sizes = {file: file.stat().st_size for file in files}
        done, total = 0, sum(sizes.values()) // 1000
        with closing(self._notes), self._writer:
            for are_entries in (False, True):
                for file in (file for file in sizes if file.name.endswith(entries.SUFFIX) == are_entries):
                    self._take_file(file, done, total)
                    done += sizes[file]
                self._resolve_revisits()
        if self.sifted.added:
            self._store.index(self._progress)

    def _take_file(self, path: File, done: int, total: int) -> None:
        def on_read(count: int) -> None:
            self._progress("importing (kB)", (done + count) // 1000, total)

        name = name_of(path)
        for found in self.sifted.sift(path, self._max_bytes, on_read):
            self._take(found, name)

    def _take(self, found: FileCapture | Revisit | Line, file: str) -> None:
        if isinstance(found, Revisit):
            self._notes.execute("INSERT INTO revisits VALUES (?, ?)", (file, pickle.dumps(found)))
            return
        origin = Path(file).name
        if isinstance(found, Line):
            draft, size = (
                draft_line(found.entry, origin),
                len(found.entry.content) + len(found.entry.markup or ""),
            )
        else:
            document = found.document
            draft = draft_page(document, found.type, found.page, is_part=found.is_part, imported=origin)
            size = len(document.received) + len(draft.rendering.text)
            assert draft.record
            names = [(name, draft.record.sighting.sha256) for name in found.names]
            self._notes.executemany("INSERT OR IGNORE INTO originals VALUES (?, ?)", names)
        self._batch.append(draft)
        self._batch_bytes += size + _BYTES_PER_DRAFT
        if self._batch_bytes > _BATCH_BYTES:
            self._hand_over()

    def _write(self) -> None:
        self._hand_over()
        self._await_writer()

    def _hand_over(self) -> None:
        """Compressing and syncing release the GIL, so the next batch is read meanwhile on another core."""
        self._await_writer()
        self._writing = self._batch, self._writer.submit(self._store.write, self._batch)
        self._batch, self._batch_bytes = [], 0

    def _await_writer(self) -> None:
        if not self._writing:
            return
        (drafts, write), self._writing = self._writing, None
        for draft, kept in zip(drafts, write.result(), strict=True):
            is_first = self._notes.execute("INSERT OR IGNORE INTO counted VALUES (?)", (kept.id,)).rowcount
            if not draft.entry:
                self.sifted.parts += not kept.is_duplicate
            elif is_first:
                self.sifted.added += not kept.is_duplicate
                self.sifted.known += kept.is_duplicate

    def _resolve_revisits(self) -> None:
        self._write()
        total = self._notes.execute("SELECT count(*) FROM revisits").fetchone()[0]
        for done, (file, pickled) in enumerate(self._notes.execute("SELECT * FROM revisits"), 1):
            revisit: Revisit = pickle.loads(pickled)
            if original := next(filter(None, map(self._store.holder_of, self._digests(revisit))), None):
                self._take(file_captures.resolved(revisit, original, self._max_bytes), file)
            else:
                self.sifted.damaged.add(unresolved(revisit, file))
            self._progress("resolving revisits", done, total)
        self._notes.execute("DELETE FROM revisits")
        self._write()

    def _digests(self, revisit: Revisit) -> Iterator[str]:
        for name in revisit.arrival.names:
            known = self._notes.execute("SELECT sha256 FROM originals WHERE name = ?", (name,)).fetchone()
            yield known[0] if known else name
