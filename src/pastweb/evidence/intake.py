"""Importing: files in, batch by batch, with the revisits kept until their originals have come."""

import pickle
import sqlite3
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from pastweb.errors import InvalidArgument
from pastweb.evidence import arrivals
from pastweb.evidence.arrivals import Arrival, Revisit
from pastweb.evidence.findings import Flaw, Flaws, tally
from pastweb.evidence.job import Progress
from pastweb.evidence.sources import Line
from pastweb.formats.inflow import Damaged
from pastweb.store import entries
from pastweb.store.drafts import Draft, draft_line, draft_page
from pastweb.store.keeping import Kept
from pastweb.store.store import Store

_BATCH_BYTES = 16_000_000
_BYTES_PER_DRAFT = 8_000
_MAX_REASONS = 12


class Intake:
    """The counts are of sightings."""

    def __init__(self, store: Store, max_bytes: int, progress: Progress) -> None:
        self.added = self.known = self.parts = 0
        self.passed_over: Counter[str] = Counter()
        self.damaged, self.refused = Flaws(), Flaws()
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

    def run(self, files: list[Path]) -> None:
        """Records before entries, so that a line whose record has come adds nothing."""
        sizes = {file: file.stat().st_size for file in files}
        done, total = 0, sum(sizes.values()) // 1000
        with closing(self._notes), self._writer:
            for are_entries in (False, True):
                for file in (file for file in sizes if (file.suffix == entries.SUFFIX) == are_entries):
                    self._take_file(file, done, total)
                    done += sizes[file]
                self._resolve_revisits()
        if self.added:
            self._store.index(partial(self._progress, "indexing"))

    def _take_file(self, path: Path, done: int, total: int) -> None:
        def on_read(count: int) -> None:
            self._progress("importing (kB)", (done + count) // 1000, total)

        name, kinds, flaws = str(path).encode(errors="replace").decode(), Counter[str](), 0
        is_empty = True
        try:
            for found in arrivals.read(path, self._max_bytes, on_read):
                if isinstance(found, str):
                    kinds[found if found in kinds or len(kinds) < _MAX_REASONS else "other"] += 1
                elif isinstance(found, Damaged):
                    self.damaged.add(Flaw(name, *found))
                    flaws += 1
                else:
                    self._take(found, name)
                    is_empty = False
        except InvalidArgument as error:
            self.refused.add(Flaw(name, "", str(error)))
        except OSError as error:
            self.refused.add(Flaw(name, "", error.strerror or str(error)))
        else:
            if is_empty and kinds and not flaws:
                self.refused.add(Flaw(name, "", f"it holds no captures, only: {tally(kinds)}"))
            else:
                self.passed_over += kinds

    def _take(self, found: Arrival | Revisit | Line, file: str) -> None:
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
                self.parts += not kept.is_duplicate
            elif is_first:
                self.added += not kept.is_duplicate
                self.known += kept.is_duplicate

    def _resolve_revisits(self) -> None:
        self._write()
        total = self._notes.execute("SELECT count(*) FROM revisits").fetchone()[0]
        for done, (file, pickled) in enumerate(self._notes.execute("SELECT * FROM revisits"), 1):
            revisit: Revisit = pickle.loads(pickled)
            if original := next(filter(None, map(self._store.holder_of, self._digests(revisit))), None):
                self._take(arrivals.resolved(revisit, original, self._max_bytes), file)
            else:
                url = revisit.arrival.document.capture.url[:200]
                reason = f"a revisit whose bytes are in none of these files, nor in the archive ({url})"
                self.damaged.add(Flaw(file, revisit.place, reason, "import it with the file that holds them"))
            self._progress("resolving revisits", done, total)
        self._notes.execute("DELETE FROM revisits")
        self._write()

    def _digests(self, revisit: Revisit) -> Iterator[str]:
        for name in revisit.arrival.names:
            known = self._notes.execute("SELECT sha256 FROM originals WHERE name = ?", (name,)).fetchone()
            yield known[0] if known else name
