"""Search: bring the full-text index level with the catalogue, ask it, and find each hit's passage."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from sqlite3 import Row
from typing import TypeVar

from msgspec.structs import asdict

from pastweb.errors import StoreError
from pastweb.model.entry import Hit, Search, SearchHits
from pastweb.model.times import Period
from pastweb.progress import Progress
from pastweb.store import documents, lookups
from pastweb.store.catalogue import Catalogue
from pastweb.store.folder import Folder, file_lock
from pastweb.store.follower import Depth
from pastweb.store.records import to_ticks
from pastweb.store.search import words
from pastweb.store.search.fulltext import FullText, Scope, Text, is_damage
from pastweb.store.search.passages import Highlighter

T = TypeVar("T")

_ENTRIES_PER_COMMIT = 25_000
_ENTRIES_PER_READ = 200
_CHARS_PER_READ = 8_000_000
_ATTEMPTS = 12
_TAKEN_AWAY = (FileNotFoundError, FileExistsError)
"""Another process removed `.index/`. `mkdir` raises the second if that happens while it looks."""


class _Renumbered(Exception):
    """The catalogue was made again while we were using its row numbers."""


class Searcher:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._mutex = threading.Lock()
        self._index: FullText | None = None
        self._generation = ""

    def catch_up(self, progress: Progress) -> int:
        """Returns how many entries are indexed."""
        return self._using_index(FullText.size, progress)

    def search(self, search: Search, progress: Progress) -> SearchHits:
        return self._using_index(partial(self._find, search), progress)

    def texts_matching(self, query: str, progress: Progress) -> set[bytes]:
        """The key of every entry that has the words, old versions of a page included."""
        terms = words.parse_query(query)
        if not (terms.wanted or terms.unwanted):
            return set()

        def keys(index: FullText, catalogue: Catalogue) -> set[bytes]:
            lookup = "SELECT text FROM entries WHERE row = ?"
            return {catalogue.value(lookup, row) for row in index.all_rows(terms)}

        return self._using_index(lambda index: self._read(partial(keys, index)), progress)

    def _using_index(self, action: Callable[[FullText], T], progress: Progress) -> T:
        with self._mutex, self._folder.reporting("search"):
            failure = "another process keeps rebuilding it"
            for _ in range(_ATTEMPTS):
                try:
                    return action(self._level_index(progress))
                except _Renumbered:
                    continue
                except BaseException as error:
                    if not (is_damage(error) or isinstance(error, _TAKEN_AWAY)):
                        raise
                    failure = " ".join(str(error).split())
                    if "No space left" in failure or "File too large" in failure:
                        break
                    self._discard()
            raise StoreError(f"cannot use the full-text index in {self._folder.index}: {failure}")

    def _read(self, action: Callable[[Catalogue], T]) -> T:
        def checked(catalogue: Catalogue) -> T:
            if catalogue.recall("generation") != self._generation:
                raise _Renumbered
            return action(catalogue)

        return self._folder.read(checked, Depth.NEW_FILES)

    @property
    def _path(self) -> Path:
        return self._folder.index / f"text-{self._generation}"

    def _discard(self) -> None:
        self._index = None
        with suppress(*_TAKEN_AWAY), file_lock(self._folder.index / "text.lock"):
            self._remove_all_but(None)

    def _remove_all_but(self, kept: Path | None) -> None:
        import shutil

        for path in self._folder.index.glob("text-*"):
            if path != kept:
                shutil.rmtree(path, ignore_errors=True)

    def _level_index(self, progress: Progress) -> FullText:
        self._generation, total = self._folder.read(
            lambda catalogue: (
                catalogue.recall("generation"),
                catalogue.value("SELECT max(row) FROM entries") or 0,
            ),
            Depth.RECENT_FILES,
        )
        if not (self._path / "meta.json").exists():
            self._index = None
        elif not self._index or self._index.path != self._path:
            self._index = FullText(self._path)
        if not self._index or self._index.size() < total:
            with file_lock(self._folder.index / "text.lock"):
                self._index = self._extended(total, progress)
        return self._index

    def _extended(self, total: int, progress: Progress) -> FullText:
        # A power cut must not leave the index holding rows that the catalogue has lost.
        self._folder.glance(lambda catalogue: catalogue.run("PRAGMA wal_checkpoint").fetchall())
        self._read(lambda catalogue: None)
        if not (index := self._index):
            self._remove_all_but(self._path)
            self._path.mkdir(0o700, exist_ok=True)
            index = FullText(self._path)
        index.reload()
        while (done := index.size()) < total:
            index.add(self._texts(done, min(done + _ENTRIES_PER_COMMIT, total), total, progress))
        for path in self._path.iterdir():
            with suppress(OSError):
                path.chmod(0o600)
        return index

    def _texts(self, done: int, last: int, total: int, progress: Progress) -> Iterator[Text]:
        while done < last:
            texts = self._read(partial(self._texts_after, done, min(done + _ENTRIES_PER_READ, last)))
            yield from texts
            progress("indexing", done := texts[-1].row, total)

    def _texts_after(self, done: int, last: int, catalogue: Catalogue) -> list[Text]:
        rows = catalogue.run(
            "SELECT e.*, s.type, s.time, s.url FROM entries e CROSS JOIN sightings s USING (id)"
            " WHERE row > ? AND row <= ? ORDER BY row",
            *(done, last),
        ).fetchall()
        texts, chars = [], 0
        for row in rows:
            entry = documents.entry_at(self._folder.path, row)
            facts = (row["row"], row["page"], row["type"], row["time"], entry.source, row["url"])
            texts.append(Text(*facts, row["title"], entry.content))
            if (chars := chars + row["chars"]) > _CHARS_PER_READ:
                break
        return texts

    def _find(self, search: Search, index: FullText) -> SearchHits:
        return self._read(partial(self._findings, search, index))

    def _findings(self, search: Search, index: FullText, catalogue: Catalogue) -> SearchHits:
        terms, scope = words.parse_query(search.query), _scope(catalogue, search)
        has_words = bool(terms.wanted or terms.unwanted)
        pages = index.best_pages(terms, scope, search.limit + 1) if has_words else []
        highlighter, hits = Highlighter(terms.wanted), []
        for page in pages[: search.limit]:
            rows = [row[0] for row in catalogue.run("SELECT row FROM entries WHERE page = ?", page)]
            if len(rows) > 1:
                rows = index.matching_rows(terms, scope, page, len(rows))
            sighting, entry = _newest(catalogue, rows, search)
            text = words.prose(documents.entry_at(self._folder.path, entry).content)
            passage, highlights = highlighter.passage(text)
            summary = asdict(lookups.summary(catalogue, sighting))
            hits.append(Hit(**summary, passage=passage, highlights=highlights, versions=len(rows)))
        return SearchHits(tuple(hits), len(pages) > search.limit, index.size(), has_words, catalogue.damage())


def _selection(search: Search) -> lookups.Selection:
    return lookups.Selection(site=search.site, window=search.window, type=search.type)


def _scope(catalogue: Catalogue, search: Search) -> Scope:
    """The index knows the type and time of each entry's first sighting, and the catalogue all the rest."""
    if not (search.site or search.type or search.window != Period()):
        return Scope()
    condition, values = _selection(search).condition("s")
    rows = f"SELECT DISTINCT row FROM sightings s {{}} CROSS JOIN entries USING (text) WHERE {condition}"
    if search.site:
        return Scope([row[0] for row in catalogue.run(rows.format(""), *values)])
    repeats = catalogue.run(f"{rows.format('INDEXED BY repeats')} AND is_first IS NULL", *values)
    start, end = map(to_ticks, search.window)
    return Scope([row[0] for row in repeats], search.type, (start, end))


def _newest(catalogue: Catalogue, rows: list[int], search: Search) -> tuple[Row, Row]:
    """The newest sighting of these entries that the search covers, and its entry."""
    condition, values = _selection(search).condition("+s")
    sighting = catalogue.one(
        "SELECT s.*, e.row FROM json_each(?) CROSS JOIN entries e ON e.row = value"
        f" CROSS JOIN sightings s USING (text) ORDER BY ({condition}) DESC, s.time DESC, s.kept DESC",
        *(lookups.as_json(rows), *values),
    )
    entry = sighting and catalogue.one("SELECT * FROM entries WHERE row = ?", sighting["row"])
    if not sighting or not entry:
        raise _Renumbered
    return sighting, entry
