"""Shards: each a folder with the bytes of one batch as WARC, and its text as Parquet."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from pastweb.errors import StoreError
from pastweb.files import sync
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.pull.plan import identity, identity_of
from pastweb.pull.repeats import Payload, payload_of
from pastweb.store import documents, records
from pastweb.store.drafts import Draft, draft_page
from pastweb.store.scratch import Scratch
from pastweb.transfer.database import database
from pastweb.transfer.export_table import PageTable, page_of
from pastweb.transfer.location import Location

MARKER = "_pastweb_shards"
RECORDS, TABLE = "records.warc.gz", "pages.parquet"
_DRAFTS = ".drafts"
SUMMARY = "import.json"
_PREFIX = "shard-"


class RecordPlace(NamedTuple):
    """Where a record is."""

    shard: str
    offset: int
    length: int


def shard_name(identities: Iterable[bytes]) -> str:
    """The same work has the same name, whoever does it and however often."""
    return _PREFIX + hashlib.sha256(b"".join(sorted(identities))).hexdigest()[:24]


class ShardFolder:
    """Blocking. A shard exists once its table does."""

    def __init__(self, place: Location) -> None:
        self.place, self._path = place, place.path_to

    def prepare(self) -> None:
        with self.place.reporting("write to"):
            self.place.files.makedirs(self.place.path, exist_ok=True)
            self.place.files.pipe_file(self._path(MARKER), b"")

    def check_shared(self) -> None:
        """On a worker, a path may name a disk of its own, where nobody would find the shards."""
        with self.place.reporting("read"):
            if not self.place.files.exists(self._path(MARKER)):
                raise StoreError(
                    f"out: a worker cannot see {self.place.shown}; give a shared folder or a URL"
                )

    def names(self, *, imported: bool) -> list[str]:
        with self.place.reporting("read"):
            self.place.files.invalidate_cache()
            paths = self.place.files.find(self.place.path, maxdepth=2)
        found = {tuple(path.rsplit("/", 2)[-2:]) for path in paths}
        shards = (pair[0] for pair in found if pair[-1] == TABLE and pair[0].startswith(_PREFIX))
        return sorted(name for name in shards if ((name, SUMMARY) in found) == imported)

    def has(self, name: str) -> bool:
        with self.place.reporting("read"):
            self.place.files.invalidate_cache()
            return bool(self.place.files.exists(self._path(name, TABLE)))

    def select(self, names: Iterable[str], columns: str) -> Iterator[tuple[str, list[Any]]]:
        """Some columns of each shard's table."""
        files = self.place.files
        with database(threads=1) as connection:
            if not self.place.is_local:
                connection.register_filesystem(files)
            for name in names:
                path = self._path(name, TABLE)
                with self.place.reporting(f"read {name} in"):
                    address = path if self.place.is_local else files.unstrip_protocol(path)
                    query = f"SELECT {columns} FROM read_parquet(?, hive_partitioning = false)"
                    rows = connection.execute(query, [address]).fetchall()
                yield name, rows

    def summary_of(self, name: str) -> bytes:
        return self.place.read(self._path(name, SUMMARY))

    def record_at(self, place: RecordPlace) -> bytes:
        return self.place.read(self._path(place.shard, RECORDS), place.offset, place.offset + place.length)

    def publish(self, name: str, folder: Path) -> None:
        """On a disk the whole folder appears in one step; elsewhere the table comes last."""
        files, draft = self.place.files, self._path(_DRAFTS, f"{name}.{os.urandom(4).hex()}")
        parts = [part for part in (RECORDS, SUMMARY, TABLE) if (folder / part).exists()]
        with self.place.reporting("write to"):
            files.makedirs(draft, exist_ok=True)
            for file in parts:
                files.put_file(str(folder / file), f"{draft}/{file}")
            if self.place.is_local:
                self._rename(Path(draft), name)
            elif not self.has(name):
                files.makedirs(self._path(name), exist_ok=True)
                for file in parts:
                    files.mv(f"{draft}/{file}", self._path(name, file))

    def _rename(self, draft: Path, name: str) -> None:
        for path in draft.iterdir():
            with path.open("r+b") as file:
                sync(file)
        try:
            draft.rename(self._path(name))
        except OSError:
            if not self.has(name):  # else a worker that was thought lost has finished first
                raise

    def tidy(self) -> None:
        """Remove what lost workers left of shards that are now whole. Other drafts may be another run's."""
        files = self.place.files
        with self.place.reporting("write to"), suppress(OSError):
            files.invalidate_cache()
            for draft in files.ls(self._path(_DRAFTS), detail=False):
                if self.has(draft.rpartition("/")[2].partition(".")[0]):
                    files.rm(draft, recursive=True)
            if self.place.is_local:
                files.rmdir(self._path(_DRAFTS))


_SCHEMA = """
CREATE TABLE held (identity BLOB PRIMARY KEY, shard, offset, length) WITHOUT ROWID;
CREATE TABLE contents (
    provider, digest, status, shard, offset, length, PRIMARY KEY (provider, digest, status)
) WITHOUT ROWID;
"""
_COLUMNS = "provider, collection, url, stamp, digest, status, partial, warc_offset, warc_length"


class ShardIndex(Scratch):
    """Blocking. The folder as `KeptCaptures`. An import never stands in for an archive."""

    def __init__(self, folder: ShardFolder, max_bytes: int) -> None:
        super().__init__(_SCHEMA)
        self._folder, self._max_bytes, self._known = folder, max_bytes, set[str]()
        self.catch_up()

    def catch_up(self) -> None:
        names = [name for name in self._folder.names(imported=False) if name not in self._known]
        self._known.update(names)
        for shard, rows in self._folder.select(names, _COLUMNS):
            with self.opened() as index:
                for provider, collection, url, stamp, digest, status, partial, *place in rows:
                    index.execute(
                        "REPLACE INTO held VALUES (?, ?, ?, ?)",
                        [identity(provider, collection, url, stamp), shard, *place],
                    )
                    if digest and status and not partial:
                        row = (provider, digest, status, shard, *place)
                        index.execute("REPLACE INTO contents VALUES (?, ?, ?, ?, ?, ?)", row)

    def holds(self, capture: Capture) -> bool:
        return self._place_of(capture) is not None

    def copy_of(self, capture: Capture) -> Document | None:
        place = self._place_of(capture)
        return _document_in(self._folder.record_at(place), self._max_bytes) if place else None

    def _place_of(self, capture: Capture) -> RecordPlace | None:
        query = "SELECT shard, offset, length FROM held WHERE identity = ?"
        with self.opened() as index:
            row = index.execute(query, (identity_of(capture),)).fetchone()
        return RecordPlace(*row) if row else None

    def has_bytes_of(self, capture: Capture) -> bool:
        return bool(self.places([capture]))

    def places(self, captures: list[Capture]) -> dict[Payload, RecordPlace]:
        query = "SELECT shard, offset, length FROM contents WHERE provider = ? AND digest = ? AND status = ?"
        with self.opened() as index:
            contents = filter(None, map(payload_of, captures))
            found = ((content, index.execute(query, content).fetchone()) for content in contents)
            return {content: RecordPlace(*row) for content, row in found if row}


def _document_in(member: bytes, max_bytes: int) -> Document | None:
    return documents.as_kept(record, max_bytes) if (record := records.decode(member)) else None


class ShardDraft:
    """Blocking. A `Sink`, and the `KeptCaptures` of its batch."""

    def __init__(self, name: str, folder: ShardFolder, scratch: Path, max_bytes: int) -> None:
        self.name, self._folder, self._scratch, self._max_bytes = name, folder, scratch, max_bytes
        self.places: dict[Payload, RecordPlace] = {}
        """Records that can stand for others: its own, and any of earlier shards that it is told of."""
        self.table = PageTable(scratch)
        (scratch / RECORDS).write_bytes(records.opening())

    def holds(self, capture: Capture) -> bool:
        return False

    def has_bytes_of(self, capture: Capture) -> bool:
        return payload_of(capture) in self.places

    def equal_to(self, capture: Capture) -> Document | None:
        if not (content := payload_of(capture)) or not (place := self.places.get(content)):
            return None
        return self.document_at(place)

    def document_at(self, place: RecordPlace) -> Document | None:
        if place.shard != self.name:
            return _document_in(self._folder.record_at(place), self._max_bytes)
        with (self._scratch / RECORDS).open("rb") as file:
            file.seek(place.offset)
            return _document_in(file.read(place.length), self._max_bytes)

    def keep(self, documents: list[Document]) -> None:
        places = self.add([draft_page(document, "capture") for document in documents])
        for document, place in zip(documents, places, strict=True):
            if not document.partial and (content := payload_of(document.capture)):
                self.places[content] = place

    def add(self, drafts: list[Draft]) -> list[RecordPlace]:
        pages, places = [], []
        with (self._scratch / RECORDS).open("ab") as file:
            for draft in drafts:
                assert draft.record
                place = RecordPlace(self.name, file.tell(), file.write(records.encode(draft.record)))
                places.append(place)
                if draft.entry:
                    page = page_of(draft.record, draft.entry)
                    pages.append(replace(page, warc_offset=place.offset, warc_length=place.length))
        self.table.add(pages)
        return places

    def publish(self, summary: bytes = b"") -> None:
        """`summary` is what a later run must know of how it was made."""
        self.table.write(self._scratch / TABLE, with_places=True)
        if summary:
            (self._scratch / SUMMARY).write_bytes(summary)
        self._folder.publish(self.name, self._scratch)


@contextmanager
def drafting(name: str, folder: ShardFolder, max_bytes: int) -> Iterator[ShardDraft]:
    try:
        with tempfile.TemporaryDirectory(prefix="pastweb-", ignore_cleanup_errors=True) as scratch:
            yield ShardDraft(name, folder, Path(scratch), max_bytes)
    except OSError as error:
        raise StoreError(f"cannot draft a shard in the temporary folder: {error}") from error
