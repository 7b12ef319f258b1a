"""Importing: files in, batch by batch, with the revisits kept until their originals have come."""

import pickle
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from msgspec import Struct, field

from pastweb.errors import InvalidArgument
from pastweb.files import shown_name
from pastweb.progress import Progress
from pastweb.store import entries
from pastweb.store.drafts import Draft, draft_line, draft_page
from pastweb.store.faults import FileFault, FileFaults, tally
from pastweb.store.keeping import Kept
from pastweb.store.store import Store
from pastweb.transfer import file_captures
from pastweb.transfer.file_captures import FileCapture, Revisit
from pastweb.transfer.sources import File, Line
from pastweb.warc.stream import Damaged

_MAX_REASONS = 12
_BATCH_BYTES = 16_000_000
_BYTES_PER_DRAFT = 8_000


class ImportCounts(Struct):
    added: int = 0
    known: int = 0
    parts: int = 0
    passed_over: dict[str, int] = {}
    damaged: FileFaults = field(default_factory=FileFaults)
    refused: FileFaults = field(default_factory=FileFaults)

    def captures_in(
        self, file: File, max_bytes: int, on_read: Callable[[int], None]
    ) -> Iterator[FileCapture | Revisit | Line]:
        """All else that the file holds is counted."""
        name, kinds, is_empty = shown_name(file), Counter[str](), True
        try:
            for found in file_captures.read(file, max_bytes, on_read):
                if isinstance(found, str):
                    kinds[found if found in kinds or len(kinds) < _MAX_REASONS else "other"] += 1
                    continue
                is_empty = False
                if isinstance(found, Damaged):
                    self.damaged.add(FileFault(name, *found))
                else:
                    yield found
        except (InvalidArgument, OSError) as error:
            self.refuse(file, error)
        else:
            if is_empty and kinds:
                self.refused.add(FileFault(name, "", f"it holds no captures, only: {tally(kinds)}"))
            else:
                self.pass_over(kinds)

    def refuse(self, file: File, error: Exception) -> None:
        self.refused.add(FileFault(shown_name(file), "", getattr(error, "strerror", None) or str(error)))

    def pass_over(self, counts: Mapping[str, int]) -> None:
        self.passed_over = dict(Counter(self.passed_over) + Counter(counts))

    def add(self, other: "ImportCounts") -> None:
        self.added += other.added
        self.known += other.known
        self.parts += other.parts
        self.pass_over(other.passed_over)
        self.damaged.extend(other.damaged)
        self.refused.extend(other.refused)


def unresolved(revisit: Revisit, file: str) -> FileFault:
    url = revisit.own.document.capture.url[:200]
    reason = f"a revisit whose bytes are in none of these files, nor in the archive ({url})"
    return FileFault(file, revisit.place, reason, "import it with the file that holds them")


class Importer:
    def __init__(self, store: Store, max_bytes: int, progress: Progress) -> None:
        self._counts = ImportCounts()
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

    def run(self, files: list[File]) -> ImportCounts:
        """Records before entries, so that a line whose record has come adds nothing."""
        sizes = {file: file.stat().st_size for file in files}
        done, total = 0, sum(sizes.values()) // 1000
        with closing(self._notes), self._writer:
            for are_entries in (False, True):
                for file in (file for file in sizes if file.name.endswith(entries.SUFFIX) == are_entries):
                    self._take_file(file, done, total)
                    done += sizes[file]
                self._resolve_revisits()
        if self._counts.added:
            self._store.index(self._progress)
        return self._counts

    def _take_file(self, path: File, done: int, total: int) -> None:
        def on_read(count: int) -> None:
            self._progress("importing (kB)", (done + count) // 1000, total)

        name = shown_name(path)
        for found in self._counts.captures_in(path, self._max_bytes, on_read):
            self._take(found, name)

    def _take(self, found: FileCapture | Revisit | Line, file: str) -> None:
        if isinstance(found, Revisit):
            self._notes.execute("INSERT INTO revisits VALUES (?, ?)", (file, pickle.dumps(found)))
            return
        origin = Path(file).name
        if isinstance(found, Line):
            draft = draft_line(found.entry, origin)
            size = len(found.entry.content) + len(found.entry.markup or "")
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
                self._counts.parts += not kept.is_duplicate
            elif is_first:
                self._counts.added += not kept.is_duplicate
                self._counts.known += kept.is_duplicate

    def _resolve_revisits(self) -> None:
        self._write()
        total = self._notes.execute("SELECT count(*) FROM revisits").fetchone()[0]
        for done, (file, pickled) in enumerate(self._notes.execute("SELECT * FROM revisits"), 1):
            revisit: Revisit = pickle.loads(pickled)
            if original := next(filter(None, map(self._store.holder_of, self._digests(revisit))), None):
                self._take(file_captures.resolved(revisit, original, self._max_bytes), file)
            else:
                self._counts.damaged.add(unresolved(revisit, file))
            self._progress("resolving revisits", done, total)
        self._notes.execute("DELETE FROM revisits")
        self._write()

    def _digests(self, revisit: Revisit) -> Iterator[str]:
        for name in revisit.own.names:
            known = self._notes.execute("SELECT sha256 FROM originals WHERE name = ?", (name,)).fetchone()
            yield known[0] if known else name
