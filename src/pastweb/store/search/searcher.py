"""Keeping the full-text index sound, and level with the catalogue."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from pastweb.errors import StoreError
from pastweb.model.entry import Search, SearchHits
from pastweb.progress import Progress, no_progress
from pastweb.store import documents
from pastweb.store.catalogue import Catalogue
from pastweb.store.folder import Folder, file_lock, is_full
from pastweb.store.follower import Depth
from pastweb.store.idle import IdleLock
from pastweb.store.search.fulltext import FullText, Text, check_files, is_damage
from pastweb.store.search.hits import Matches, Renumbered

T = TypeVar("T")

_ENTRIES_PER_COMMIT = 25_000
_ENTRIES_PER_READ = 200
_CHARS_PER_READ = 8_000_000
_ATTEMPTS = 12
_ATTEMPTS_ON_DISK = 3
_TAKEN_AWAY = (FileNotFoundError, FileExistsError)
"""Another process removed the index. `mkdir` raises the second if that happens while it looks."""


class Searcher:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._mutex = IdleLock(self._let_go)
        self._index: FullText | None = None
        self._generation = ""
        self._is_in_memory = False
        self._checked: set[object] = set()

    def _let_go(self) -> None:
        if not self._is_in_memory:
            self._index = None

    def catch_up(self, progress: Progress) -> int:
        """Returns how many entries are indexed."""
        return self._using_index(FullText.size, progress)

    def search(self, search: Search, progress: Progress) -> SearchHits:
        return self._ask(Matches.hits, search, progress)

    def texts_matching(self, query: str, progress: Progress) -> set[bytes]:
        return self._ask(Matches.texts, Search(query), progress)

    def highlights(self, text: str, query: str) -> tuple[tuple[int, int], ...]:
        return self._ask(partial(Matches.highlights, text=text), Search(query), no_progress)

    def _ask(self, question: Callable[[Matches], T], search: Search, progress: Progress) -> T:
        def answer(index: FullText) -> T:
            return self._read(
                lambda catalogue: question(Matches(self._folder.path, catalogue, index, search))
            )

        return self._using_index(answer, progress)

    def _using_index(self, action: Callable[[FullText], T], progress: Progress) -> T:
        """An index that cannot be used is made again; in memory, if it cannot be written."""
        with self._mutex, self._folder.reporting("search"):
            failure, failures = "another process keeps rebuilding it", 0
            for _ in range(_ATTEMPTS):
                try:
                    return action(self._level_index(progress))
                except Renumbered:
                    continue
                except BaseException as error:
                    if not (is_damage(error) or is_full(error) or isinstance(error, _TAKEN_AWAY)):
                        raise
                    failure, failures, self._index = " ".join(str(error).split()), failures + 1, None
                    # Tantivy gives the system's errors as text alone.
                    has_no_room = is_full(error) or "No space left" in failure or "File too large" in failure
                    self._is_in_memory |= has_no_room or failures >= _ATTEMPTS_ON_DISK
                    if not self._is_in_memory:
                        with suppress(*_TAKEN_AWAY), file_lock(self._folder.index / "text.lock"):
                            self._remove_all_but(None)
            raise StoreError(f"cannot use the full-text index in {self._folder.index}: {failure}")

    def _read(self, action: Callable[[Catalogue], T]) -> T:
        def checked(catalogue: Catalogue) -> T:
            if catalogue.recall("generation") != self._generation:
                raise Renumbered
            return action(catalogue)

        return self._folder.read(checked, Depth.NEW_FILES)

    def _remove_all_but(self, kept: Path | None) -> None:
        import shutil

        for path in self._folder.index.glob("text-*"):
            if path != kept:
                shutil.rmtree(path, ignore_errors=True)

    def _level_index(self, progress: Progress) -> FullText:
        generation, total = self._folder.read(
            lambda catalogue: (catalogue.recall("generation"), _count(catalogue)), Depth.NEW_FILES
        )
        if generation != self._generation:
            self._generation, self._index, self._is_in_memory = generation, None, self._folder.is_in_memory
        if self._is_in_memory:
            self._index = self._extended(self._index or FullText(None), total, progress)
            return self._index
        path = self._folder.index / f"text-{generation}"
        if (path / "meta.json").exists():
            known, self._checked = self._checked, check_files(path, self._checked)
            # A file that we hold open may have been damaged, and since replaced by another process.
            self._index = self._index if self._index and known == self._checked else FullText(path)
        else:
            self._index = None
        if not self._index or self._index.size() < total:
            with file_lock(self._folder.index / "text.lock"):
                self._index = self._extended_on_disk(path, total, progress)
        if self._index.size() > total and self._index.size() > self._read(_count):
            raise ValueError("it has entries that the catalogue lacks")
        return self._index

    def _extended_on_disk(self, path: Path, total: int, progress: Progress) -> FullText:
        # A power cut must not leave the index holding rows that the catalogue has lost.
        self._folder.checkpoint()
        self._read(lambda catalogue: None)
        if not self._index:
            self._remove_all_but(path)
            path.mkdir(0o700, exist_ok=True)
        index = self._extended(self._index or FullText(path), total, progress)
        for file in path.iterdir():
            with suppress(OSError):
                file.chmod(0o600)
        return index

    def _extended(self, index: FullText, total: int, progress: Progress) -> FullText:
        index.reload()
        while (done := index.size()) < total:
            index.add(self._texts(done, min(done + _ENTRIES_PER_COMMIT, total), total, progress))
        return index

    def _texts(self, done: int, last: int, total: int, progress: Progress) -> Iterator[Text]:
        while done < last:
            texts = self._read(partial(self._texts_after, done, min(done + _ENTRIES_PER_READ, last)))
            yield from texts
            progress("indexing", done := texts[-1].row, total)

    def _texts_after(self, done: int, last: int, catalogue: Catalogue) -> list[Text]:
        rows = catalogue.run(
            "SELECT e.*, s.type, s.time, s.url,"
            " e.row > (SELECT min(row) FROM entries WHERE page = e.page) later"
            " FROM entries e CROSS JOIN sightings s USING (id) WHERE row > ? AND row <= ? ORDER BY row",
            *(done, last),
        ).fetchall()
        texts, chars = [], 0
        for row in rows:
            entry = documents.searched_entry(self._folder.path, catalogue, row)
            facts = (row["row"], row["page"], bool(row["later"]), row["type"], row["time"], entry.source)
            texts.append(Text(*facts, row["url"], row["title"], entry.content))
            if (chars := chars + row["chars"]) > _CHARS_PER_READ:
                break
        return texts


def _count(catalogue: Catalogue) -> int:
    return int(catalogue.value("SELECT max(row) FROM entries") or 0)
