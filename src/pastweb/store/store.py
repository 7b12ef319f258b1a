"""The local archive. Every method blocks, and is safe beside other threads and processes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import cached_property, partial
from itertools import repeat
from pathlib import Path
from sqlite3 import Row
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from msgspec.structs import asdict, replace

from pastweb.errors import InvalidArgument, StoreError
from pastweb.model import times
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.model.entry import (
    ArchiveTotals,
    Damage,
    EntryList,
    KeptText,
    PageType,
    Search,
    SearchHits,
    Summary,
)
from pastweb.model.query import Query
from pastweb.progress import Progress, no_progress
from pastweb.store import documents, lookups, records
from pastweb.store.catalogue import Catalogue, Outdated
from pastweb.store.documents import StoredCapture
from pastweb.store.folder import Folder
from pastweb.store.follower import Depth
from pastweb.store.journal import size_of
from pastweb.store.lookups import Selection

if TYPE_CHECKING:
    from pastweb.store.drafts import Draft
    from pastweb.store.keeping import Kept
    from pastweb.store.search.searcher import Searcher

T = TypeVar("T")

_ROWS_AT_ONCE = 1_000
_RETRY_EVERY = timedelta(days=1)


class Reading(NamedTuple):
    summary: Summary
    document: Document
    markdown: str | None
    """The entry's own text, where there are no bytes as received to make it from."""


class FileEnd(NamedTuple):
    ids: list[str]
    """Newest first."""
    total: int
    skipped: int


class Store:
    def __init__(self, folder: Path, max_bytes: int) -> None:
        self.folder = folder
        self._max_bytes = max_bytes
        self._access = Folder(folder)

    def close(self) -> None:
        """Release its files. They are opened again if it is used again."""
        vars(self).pop("_searcher", None)
        self._access.close()

    def keep(self, document: Document, type: PageType) -> "Kept":
        """Returns once the document is on disk."""
        return self.keep_many([document], type)[0]

    def keep_many(
        self, documents: Iterable[Document], type: PageType, page_id: str | None = None
    ) -> "list[Kept]":
        """All or none. What a browser loaded for the page `page_id` is exported and forgotten with it."""
        from pastweb.store.drafts import draft_page

        return self.write(draft_page(document, type, page_id) for document in documents)

    def keep_parts(self, documents: Iterable[Document], page_id: str) -> list[str]:
        """What a browser loaded for a page and is not worth listing or searching."""
        from pastweb.store.drafts import draft_page

        drafts = (draft_page(document, "request", page_id, is_part=True) for document in documents)
        return [kept.id for kept in self.write(drafts)]

    def keep_text(self, source: str, title: str, content: str, *, time: datetime | None = None) -> "Kept":
        """The results for the query `source`, which have no bytes behind them."""
        from pastweb.store.drafts import draft_text

        return self.write([draft_text(source, title, content, time or times.now())])[0]

    def write(self, drafts: "Iterable[Draft]") -> "list[Kept]":
        """All or none, under one lock and with one sync of each file. The batch is held in memory."""
        from pastweb.store.keeping import Write

        if not (batch := list(drafts)):
            return []
        ready = self._ready(batch)
        return self._access.write(lambda catalogue, last: Write(self.folder, catalogue, last).keep(ready))

    def _ready(self, drafts: "list[Draft]") -> "list[Draft]":
        """With the slow work done before the lock is taken: comparing with older texts, and compressing."""
        from pastweb.store.drafts import beside_older

        def earlier(catalogue: Catalogue, draft: "Draft") -> tuple[list[Row], bool]:
            if not draft.record:
                return [], False
            older = lookups.converted_by_another(catalogue, draft.record.sighting) if draft.entry else []
            return older, bool(lookups.original(catalogue, draft.record.sighting))

        def bodies(rows: list[Row]) -> Iterator[tuple[Row, Document]]:
            for row in rows:
                with suppress(StoreError):  # a damaged one cannot be compared
                    if document := self.document(row["id"]):
                        yield row, document

        known = self._read(lambda now: [earlier(now, draft) for draft in drafts], Depth.NEW_FILES)
        ready = []
        for draft, (older, is_held) in zip(drafts, known or repeat(([], False)), strict=False):
            draft = beside_older(draft, bodies(older)) if older else draft
            if draft.record and not is_held:
                draft = replace(draft, compressed=records.encode(draft.record))
            ready.append(draft)
        return ready

    def _read(self, action: Callable[[Catalogue], T], depth: Depth = Depth.RECENT_FILES) -> T | None:
        """None if there is no archive yet."""
        return self._access.read(action, depth) if self._access.exists() else None

    def _seek(self, find: Callable[[Catalogue], T | None], depth: Depth = Depth.NEW_FILES) -> T | None:
        """Every file is looked at before anything is called absent."""
        return self._read(find, depth) or self._read(find, Depth.ALL_FILES)

    def sweep(self) -> None:
        """Look at every file for what other programs have changed."""
        self._read(lambda catalogue: None, Depth.ALL_FILES)

    def document(self, id: str) -> Document | None:
        """The sighting or part as a capture of `local`."""

        def find(catalogue: Catalogue) -> Document | None:
            row = lookups.sighting_or_part(catalogue, id)
            return documents.as_local(self.folder, catalogue, row, self._max_bytes) if row else None

        return self._seek(find)

    def reading(self, id: str) -> Reading | None:
        def find(catalogue: Catalogue) -> Reading | None:
            if not (row := lookups.sighting_or_part(catalogue, id)):
                return None
            markdown = None if row["warc"] else documents.entry_at(self.folder, row).content
            document = documents.as_local(self.folder, catalogue, row, self._max_bytes)
            is_part = lookups.part(catalogue, id)
            summary = (
                lookups.part_summary(row, document.capture) if is_part else lookups.summary(catalogue, row)
            )
            return Reading(summary, document, markdown)

        return self._seek(find)

    def file(self, name: str, limit: int) -> FileEnd | None:
        """The name is looked up in the catalogue and never used as a path, so it cannot lead elsewhere."""

        def find(catalogue: Catalogue) -> FileEnd | None:
            if not (known := catalogue.one("SELECT size FROM files WHERE name = ?", name)):
                return None
            if known["size"] != size_of(self.folder / name):
                return None
            rows = catalogue.run(
                "SELECT id FROM sightings WHERE file = ? ORDER BY time DESC, offset DESC LIMIT ?", name, limit
            )
            ids = [row["id"] for row in rows]
            total, skipped = (
                catalogue.value(f"SELECT count(*) FROM {table} WHERE file = ?", name)
                for table in ("sightings", "skipped")
            )
            return FileEnd(ids, total, skipped)

        return self._seek(find, Depth.RECENT_FILES)

    def entries(self, selection: Selection, after: str | None, limit: int) -> EntryList:
        """The entries selected, newest first, starting past the one with the id `after`."""

        def find(catalogue: Catalogue) -> EntryList:
            last = lookups.sighting(catalogue, after) if after else None
            if after and not last:
                raise InvalidArgument(f"the listing cannot go on from {after}, which is not in the archive")
            rows = lookups.newest_entries(catalogue, selection, last, limit + 1)
            summaries = tuple(lookups.summary(catalogue, row) for row in rows[:limit])
            return EntryList(
                summaries, len(rows) > limit, lookups.count_entries(catalogue, selection), catalogue.damage()
            )

        return self._read(find) or EntryList()

    def texts(self, selection: Selection) -> Iterator[KeptText]:
        """The entries that `entries` lists, with their text. Only one text is in memory at a time."""

        def with_text(row: Row, catalogue: Catalogue) -> KeptText | None:
            if not (current := lookups.sighting(catalogue, row["id"])):
                return None  # forgotten meanwhile
            markdown = documents.text_of(self.folder, catalogue, current, self._max_bytes)
            return KeptText(**asdict(lookups.summary(catalogue, current)), markdown=markdown)

        last, depth = None, Depth.ALL_FILES
        while rows := self._read(
            partial(lookups.newest_entries, selection=selection, after=last, limit=_ROWS_AT_ONCE), depth
        ):
            yield from filter(None, (self._read(partial(with_text, row), Depth.NEW_FILES) for row in rows))
            last, depth = rows[-1], Depth.NEW_FILES

    def captures(
        self, query: Query, after: Capture | None, limit: int, *, by_key: bool = False
    ) -> list[Capture]:
        """Every sighting of the pages that the query covers, in its order, starting past `after`.

        `by_key` adds the other pages that an archive would file with them, such as `/docs` beside `/Docs`.
        """
        find = partial(lookups.captures, query=query, after=after, limit=limit, by_key=by_key)
        return self._read(find) or []

    def kept_copy(
        self, provider: str, collection: str | None, url: str, stamp: str, *, or_repeat: bool = False
    ) -> Document | None:
        return self._copy(
            lambda catalogue: lookups.copy(catalogue, provider, collection, url, stamp), or_repeat=or_repeat
        )

    def kept_at(self, provider: str, collection: str | None, key: str, time: datetime) -> Document | None:
        return self._copy(lambda catalogue: lookups.copy_at(catalogue, provider, collection, key, time))

    def kept_snapshot(self, snapshot_url: str) -> Document | None:
        return self._copy(lambda catalogue: lookups.copy_of_snapshot(catalogue, snapshot_url))

    def kept_with_digest(self, provider: str, digest: str, status: int) -> Document | None:
        return self._copy(
            lambda catalogue: lookups.copy_with_digest(catalogue, provider, digest, status), or_repeat=True
        )

    def _copy(
        self, look_up: Callable[[Catalogue], Row | None], *, or_repeat: bool = False
    ) -> Document | None:
        """A document as it was kept.

        One that is damaged, or was cut at a lower limit than today's, is a miss and so is requested again.
        So is a repeat, whose bytes are another capture's, unless that will do.
        """

        def find(catalogue: Catalogue) -> Document | None:
            row = look_up(catalogue)
            record = documents.whole_record(self.folder, catalogue, row) if row else None
            copy = documents.as_kept(record, self._max_bytes) if record else None
            if not copy or copy.is_cut_below(self._max_bytes) or (copy.bytes_from and not or_repeat):
                return None
            return copy

        return self._read(find, Depth.NEW_FILES)

    def holder_of(self, digest: str) -> Document | None:
        """Any document whose bytes as received have this base32 SHA-1 or hex SHA-256."""
        return self._copy(lambda catalogue: lookups.holder_of(catalogue, digest), or_repeat=True)

    def select(self, selection: Selection, progress: Progress) -> tuple[list[str], Damage]:
        """The ids, and what could not be looked at."""
        texts = None
        if selection.query and self._access.exists():
            self._complete(progress)
            texts = self._searcher.texts_matching(selection.query, progress)

        def find(catalogue: Catalogue) -> tuple[list[str], Damage]:
            return lookups.selected(catalogue, selection, texts), catalogue.damage()

        return self._read(find, Depth.ALL_FILES) or ([], Damage())

    def holds(self, id: str) -> bool:
        return bool(self._seek(lambda catalogue: lookups.sighting_or_part(catalogue, id)))

    def stored_capture(self, id: str) -> StoredCapture | None:
        def find(catalogue: Catalogue) -> StoredCapture | None:
            row = lookups.sighting_or_part(catalogue, id)
            return documents.stored_capture(self.folder, catalogue, row) if row else None

        return self._read(find, Depth.NEW_FILES)

    @cached_property
    def _searcher(self) -> "Searcher":
        from pastweb.store.search.searcher import Searcher

        return Searcher(self._access)

    def search(self, search: Search, progress: Progress = no_progress) -> SearchHits:
        """Whatever has been kept since the last search is indexed first."""
        if not self._access.exists():
            return SearchHits()
        self._complete(progress)
        found = self._searcher.search(search, progress)
        if found.hits and not found.is_loose:
            return found
        # Every file is looked at before words are called absent.
        self._complete(progress, Depth.ALL_FILES, tries=1)
        has_no_more = self._searcher.catch_up(progress) == found.searched
        return found if has_no_more else self._searcher.search(search, progress)

    def highlights(self, text: str, query: str) -> tuple[tuple[int, int], ...]:
        """Where a search's words first stand in any text, in all their forms; in UTF-16 units."""
        return self._searcher.highlights(text, query) if self._access.exists() else ()

    def _complete(self, progress: Progress, depth: Depth = Depth.RECENT_FILES, tries: int = 2) -> None:
        """Make from their bytes the texts that are lost, or whose extraction was interrupted.

        One that has had its `tries` is tried only now and then.
        """
        rows = self._read(
            partial(lookups.unfinished, tries=tries, tried_before=times.now() - _RETRY_EVERY), depth
        )
        if not rows or self._access.is_in_memory:
            return
        from pastweb.store.drafts import draft_again

        def note_try(id: str, catalogue: Catalogue, last: object) -> None:
            now = records.to_ticks(times.now())
            catalogue.run("UPDATE unfinished SET tries = tries + 1, tried = ? WHERE id = ?", now, id)

        with suppress(StoreError):  # the search goes on, and says how many texts it lacks
            for done, row in enumerate(rows):
                progress("extracting text", done, len(rows))
                self._access.write(partial(note_try, row["id"]))
                record = self._read(partial(documents.whole_record, self.folder, row=row), Depth.NEW_FILES)
                if record and (draft := draft_again(record, self._max_bytes)).rendering.is_interrupted:
                    return  # each such try may take the whole time limit
                if record:
                    self.write([draft])

    def index(self, progress: Progress) -> None:
        """Do now what the next search would have to."""
        if self._access.exists():
            self._searcher.catch_up(progress)

    def exists(self) -> bool:
        return self._access.exists()

    def inspect(self, look: Callable[[], T], has_flaws: Callable[[T], object]) -> T:
        """Read the files alone. A write under way looks like a flaw, so only then are writers shut out."""
        with self._access.reporting("read"):
            if not self._access.is_writable():
                return look()
            with suppress(FileNotFoundError, Outdated):
                if not has_flaws(found := look()):
                    return found
            with self._access.locked():
                return look()

    @contextmanager
    def alone(self) -> Iterator[None]:
        """The files are whole, and other processes are shut out."""
        with self._access.reporting("write to"), self._access.locked():
            yield

    def discard_derived(self) -> None:
        """Remove all that is made from the files. The caller is `alone`."""
        vars(self).pop("_searcher", None)
        self._access.discard_derived()
        self._access.journal.discard()

    def rebuild(self, progress: Progress = no_progress) -> ArchiveTotals:
        if not self._access.exists():
            return ArchiveTotals()
        with self.alone():
            self.discard_derived()
        self._complete(progress)
        self.index(progress)
        return self._access.read(lookups.totals, Depth.NEW_FILES)
