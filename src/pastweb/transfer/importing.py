"""Importing: files in, batch by batch, with the revisits kept until their originals have come."""

import os
import pickle
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from pathlib import Path

from msgspec import Struct, field

from pastweb.errors import InvalidArgument
from pastweb.files import shown_name
from pastweb.model.document import Document
from pastweb.progress import Progress
from pastweb.store import entries
from pastweb.store.faults import FileFault, FileFaults, tally
from pastweb.store.scratch import Scratch
from pastweb.store.store import Store
from pastweb.transfer import file_captures
from pastweb.transfer.drafting import Drafted, Taken, in_batches
from pastweb.transfer.file_captures import FileCapture, Revisit
from pastweb.transfer.sources import File, Line
from pastweb.warc.stream import Damaged

_MAX_REASONS = 12
_BATCH_BYTES = 16_000_000
_MAX_PROCESSES = 3
"""The one that reads and writes cannot keep more of them busy."""
_SCHEMA = """
CREATE TABLE originals (name TEXT PRIMARY KEY, sha256) WITHOUT ROWID;
CREATE TABLE revisits (file, revisit);
CREATE TABLE counted (id TEXT PRIMARY KEY) WITHOUT ROWID;
"""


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
        self._counts, self._scratch = ImportCounts(), Scratch(_SCHEMA)
        self._store, self._max_bytes, self._progress = store, max_bytes, progress
        self._done = self._total = 0

    def run(self, files: list[File]) -> ImportCounts:
        """Records before entries, so that a line whose record has come adds nothing."""
        sizes = {file: file.stat().st_size for file in files}
        self._total = sum(sizes.values())
        with closing(self._scratch):
            for are_entries in (False, True):
                these = [file for file in sizes if file.name.endswith(entries.SUFFIX) == are_entries]
                taken = (one for file in these for one in self._without_revisits(file, sizes[file]))
                self._keep(taken, _processes_for({file: sizes[file] for file in these}))
                self._keep(self._resolved_revisits())
        if self._counts.added:
            self._store.index(self._progress)
        return self._counts

    def _without_revisits(self, file: File, size: int) -> Iterator[Taken]:
        def on_read(count: int) -> None:
            self._progress("importing (kB)", (self._done + count) // 1000, self._total // 1000)

        name, base_name = shown_name(file), shown_name(file.name)
        for found in self._counts.captures_in(file, self._max_bytes, on_read):
            if isinstance(found, Revisit):
                with self._scratch.opened() as notes:
                    notes.execute("INSERT INTO revisits VALUES (?, ?)", (name, pickle.dumps(found)))
            else:
                yield Taken(found, base_name)
        self._done += size

    def _keep(self, taken: Iterator[Taken], processes: int = 0) -> None:
        with closing(in_batches(taken, _BATCH_BYTES, processes)) as batches:
            for batch in batches:
                self._write(batch)

    def _write(self, batch: list[Drafted]) -> None:
        written = self._store.write(one.draft for one in batch)
        with self._scratch.opened() as notes:
            for (draft, names, _), kept in zip(batch, written, strict=True):
                if draft.record:
                    rows = [(name, draft.record.sighting.sha256) for name in names]
                    notes.executemany("INSERT OR IGNORE INTO originals VALUES (?, ?)", rows)
                if not draft.entry:
                    self._counts.parts += not kept.is_duplicate
                elif notes.execute("INSERT OR IGNORE INTO counted VALUES (?)", (kept.id,)).rowcount:
                    self._counts.added += not kept.is_duplicate
                    self._counts.known += kept.is_duplicate

    def _resolved_revisits(self) -> Iterator[Taken]:
        with self._scratch.opened() as notes:
            total = notes.execute("SELECT count(*) FROM revisits").fetchone()[0]
            rows = notes.execute("SELECT * FROM revisits")
        for done, (file, pickled) in enumerate(rows, 1):
            revisit: Revisit = pickle.loads(pickled)
            if original := next(filter(None, map(self._original_called, revisit.own.names)), None):
                yield Taken(file_captures.resolved(revisit, original, self._max_bytes), Path(file).name)
            else:
                self._counts.damaged.add(unresolved(revisit, file))
            self._progress("resolving revisits", done, total)
        with self._scratch.opened() as notes:
            notes.execute("DELETE FROM revisits")

    def _original_called(self, name: str) -> Document | None:
        with self._scratch.opened() as notes:
            known = notes.execute("SELECT sha256 FROM originals WHERE name = ?", (name,)).fetchone()
        return self._store.holder_of(known[0] if known else name)


def _processes_for(sizes: dict[File, int]) -> int:
    """None where starting one would not pay. Of a HAR or of JSONL, most of the work is the reading."""
    size = sum(sizes[file] for file in sizes if not file.name.lower().endswith((".har", entries.SUFFIX)))
    cores = os.cpu_count() or 1
    return min(cores, _MAX_PROCESSES) if cores > 1 and size > _BATCH_BYTES else 0
