"""Import into shards: one for each file, and one more for its revisits, once every original has a place."""

import asyncio
import hashlib
from collections.abc import Iterator
from contextlib import closing

import msgspec
from msgspec import Struct

from pastweb.errors import StoreError
from pastweb.files import shown_name
from pastweb.net.network import Network
from pastweb.progress import Progress, run_in_thread
from pastweb.pull.cluster.jobs import run_jobs
from pastweb.pull.cluster.shards import RecordPlace, ShardDraft, ShardFolder, drafting, shard_name
from pastweb.store.faults import FileFault
from pastweb.store.scratch import Scratch
from pastweb.transfer import file_captures
from pastweb.transfer.drafting import Taken
from pastweb.transfer.file_captures import FileCapture, Revisit
from pastweb.transfer.importing import ImportCounts, unresolved
from pastweb.transfer.location import Location
from pastweb.transfer.sources import File, Line

_SCHEMA = """
CREATE TABLE originals (name TEXT PRIMARY KEY, shard, offset, length) WITHOUT ROWID;
CREATE TABLE resolved (source, number, PRIMARY KEY (source, number)) WITHOUT ROWID;
"""
_Numbered = Iterator[tuple[int, FileCapture | Revisit | Line]]


class Pending(Struct, frozen=True, array_like=True):
    """A revisit, by its number among all that its file holds."""

    number: int
    names: tuple[str, ...]
    flaw: FileFault
    """What to say if its original is nowhere."""


class ShardSummary(Struct):
    """Kept in the shard, so that a second run reports and resolves as the first did without converting."""

    source: str = ""
    """The SHA-256 of the file."""
    counts: ImportCounts = msgspec.field(default_factory=ImportCounts, name="sifted")
    """Shards that exist have it under that name."""
    originals: dict[str, tuple[int, int]] = {}
    pending: list[Pending] = []
    resolved: list[int] = []


class ShardImport(Struct, frozen=True):
    file: File
    shard: str | None
    """Set if it has revisits to resolve."""
    counts: ImportCounts


class Conversion(Struct, frozen=True):
    file: File
    folder: ShardFolder
    originals: dict[int, RecordPlace] = {}
    """If there are any, these revisits are all that is taken from the file."""

    async def run(self, network: Network) -> ShardImport:
        max_bytes = network.config.max_bytes
        return await run_in_thread(lambda progress: self._run(max_bytes, progress), lambda *_: None)

    def _run(self, max_bytes: int, progress: Progress) -> ShardImport:
        self.folder.check_shared()
        summary = ShardSummary()
        try:
            with self.file.open("rb") as file:
                summary.source = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        except OSError as error:
            summary.counts.refuse(self.file, error)
            return ShardImport(self.file, None, summary.counts)
        name = shard_name([f"{summary.source} {sorted(self.originals)}".encode()])
        if self.folder.has(name):
            summary = _summary(self.folder, name)
            counts = summary.counts
            counts.known, counts.added, counts.parts = counts.added, 0, 0
        else:
            with drafting(name, self.folder, max_bytes) as draft:
                self._convert(draft, summary, max_bytes, progress)
                if summary.counts.refused.count:
                    summary.counts.added = summary.counts.parts = 0
                else:
                    draft.publish(msgspec.json.encode(summary))
        is_pending = summary.pending and not summary.counts.refused.count
        return ShardImport(self.file, name if is_pending else None, summary.counts)

    def _convert(self, draft: ShardDraft, summary: ShardSummary, max_bytes: int, progress: Progress) -> None:
        counts, ids = summary.counts, set()
        reading = ImportCounts() if self.originals else counts  # its damage has been reported once
        # Reporting progress is how the thread learns that it has been cancelled.
        contents = enumerate(reading.captures_in(self.file, max_bytes, lambda _: progress("", 0, None)))
        if self.originals:
            captures = self._resolved(contents, draft, summary, max_bytes)
        else:
            captures = self._with_bytes(contents, summary)
        for capture in captures:
            page = Taken(capture, self.file.name).draft()
            assert page.record
            if page.record.sighting.id not in ids:
                ids.add(page.record.sighting.id)
                [place] = draft.add([page])
                summary.originals |= dict.fromkeys(capture.names, (place.offset, place.length))
        counts.added, counts.parts = draft.table.rows, len(ids) - draft.table.rows
        counts.refused = reading.refused

    def _with_bytes(self, contents: _Numbered, summary: ShardSummary) -> Iterator[FileCapture]:
        for number, found in contents:
            if isinstance(found, FileCapture):
                yield found
            elif isinstance(found, Revisit):
                summary.pending.append(
                    Pending(number, found.own.names, unresolved(found, shown_name(self.file)))
                )
            else:
                summary.counts.pass_over({"text with no bytes, which a shard cannot hold": 1})

    def _resolved(
        self, contents: _Numbered, draft: ShardDraft, summary: ShardSummary, max_bytes: int
    ) -> Iterator[FileCapture]:
        for number, found in contents:
            if isinstance(found, Revisit) and (place := self.originals.get(number)):
                if not (original := draft.document_at(place)):
                    raise _damaged(place.shard)
                summary.resolved.append(number)
                yield file_captures.resolved(found, original, max_bytes)


def _damaged(shard: str) -> StoreError:
    return StoreError(f"out: {shard} is damaged; remove it and import again")


def _summary(folder: ShardFolder, name: str) -> ShardSummary:
    try:
        return msgspec.json.decode(folder.summary_of(name), type=ShardSummary)
    except msgspec.MsgspecError as error:
        raise _damaged(name) from error


async def import_into_shards(
    files: list[File], out: Location, cluster: str, network: Network, progress: Progress
) -> ImportCounts:
    folder = ShardFolder(out)
    total, waiting, done = ImportCounts(), list[ShardImport](), 0

    def count(outcome: ShardImport) -> None:
        nonlocal done
        total.add(outcome.counts)
        if outcome.shard:
            waiting.append(outcome)
        progress("importing (files)", done := done + 1, len(files) + len(waiting))

    await asyncio.to_thread(folder.prepare)
    await run_jobs((Conversion(file, folder) for file in files), count, cluster=cluster, network=network)
    if waiting:
        unmatched = ImportCounts()
        await run_jobs(_revisit_jobs(waiting, folder, unmatched), count, cluster=cluster, network=network)
        total.add(unmatched)
    await asyncio.to_thread(folder.tidy)
    return total


def _revisit_jobs(
    waiting: list[ShardImport], folder: ShardFolder, unmatched: ImportCounts
) -> Iterator[Conversion]:
    """Blocking. What needs no job, or can be given none, is counted in `unmatched`."""
    with closing(Scratch(_SCHEMA)) as scratch:
        for name in folder.names(imported=True):
            summary = _summary(folder, name)
            with scratch.opened() as index:
                rows = ((called, name, *place) for called, place in summary.originals.items())
                index.executemany("INSERT OR IGNORE INTO originals VALUES (?, ?, ?, ?)", rows)
                numbers = ((summary.source, number) for number in summary.resolved)
                index.executemany("REPLACE INTO resolved VALUES (?, ?)", numbers)
        for name, file in {str(outcome.shard): outcome.file for outcome in waiting}.items():
            if originals := _originals(_summary(folder, name), scratch, unmatched):
                yield Conversion(file, folder, originals)


def _originals(summary: ShardSummary, scratch: Scratch, unmatched: ImportCounts) -> dict[int, RecordPlace]:
    originals = {}
    with scratch.opened() as index:
        query = "SELECT number FROM resolved WHERE source = ?"
        resolved = {row[0] for row in index.execute(query, (summary.source,))}
        query = "SELECT shard, offset, length FROM originals WHERE name = ?"
        for revisit in summary.pending:
            if revisit.number in resolved:
                unmatched.known += 1
            elif rows := [row for name in revisit.names for row in index.execute(query, (name,))]:
                originals[revisit.number] = RecordPlace(*rows[0])
            else:
                unmatched.damaged.add(revisit.flaw)
    return originals
