"""Keeping the catalogue level with the files, whoever wrote them and however their write ended."""

import os
import stat
import zlib
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from enum import IntEnum
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from pastweb.files import shown_name
from pastweb.model import times
from pastweb.model.entry import Skipped
from pastweb.store import documents, entries, records
from pastweb.store.catalogue import Catalogue, Outdated
from pastweb.store.journal import Appended, file_folders

_LATEST_FILES = 64
_MANY_FILES = 2_000
"""More than can be looked at on every call."""
_REST_PER_FILE = timedelta(microseconds=400)
"""Between two looks at all of many files. It is a hundred times what a look costs."""
_TAIL_BYTES = 256
_COARSEST_MTIME_NS = 2_000_000_000
_FILES = "SELECT name, size, mtime FROM files"
# Other programs append to the day's files, by any time zone, and never to those of captures.
_SHARED_FILES = f"{_FILES} INDEXED BY shared_files WHERE name >= ? AND name NOT GLOB '??????????-capture-*'"

_Known = tuple[str, int, int]


class Depth(IntEnum):
    """How far to look for what other programs did. Our own writes are seen at every depth."""

    NEW_FILES = 1
    RECENT_FILES = 2
    ALL_FILES = 3


class Follower:
    def __init__(self, folder: Path, catalogue: Catalogue) -> None:
        self._folder = folder
        self._catalogue = catalogue

    def is_level(self, token: str, depth: Depth) -> bool:
        """Needs no lock. Short of `ALL_FILES`, its cost has a bound however large the folder is."""
        if self._catalogue.recall("token") != token or not self.knows_every_name():
            return False
        if depth is Depth.NEW_FILES:
            return True
        if depth is Depth.ALL_FILES:
            known = self._catalogue.run(_FILES).fetchall()
            return not self._changed(known) and _file_names(self._folder) == {name for name, *_ in known}
        if self._catalogue.recall("is_crowded"):
            return not self._is_sweep_due() and not self._changed(self._latest_files())
        if self._are_few(_FILES):
            return not self._changed(self._catalogue.run(_FILES))
        if self._is_sweep_due() or self._is_crowded():
            return False
        return not self._changed([*self._shared_files(), *self._latest_files()])

    def _is_sweep_due(self) -> bool:
        files: int = self._catalogue.recall("files_swept") or 0
        return abs(times.now() - self._last_sweep()) > files * _REST_PER_FILE

    def _is_crowded(self) -> bool:
        return not self._are_few(_SHARED_FILES, self._first_shared_day())

    def _are_few(self, files: str, *values: object) -> bool:
        return not self._catalogue.run(f"{files} LIMIT 1 OFFSET {_MANY_FILES}", *values).fetchall()

    def knows_every_name(self) -> bool:
        return bool(self._catalogue.recall("folder_times") == self._folder_times())

    def _folder_times(self) -> str:
        """The ctime too, since a copy into the folder puts back an old mtime."""
        stamps = []
        for path in (self._folder, f"{self._folder}/{records.FOLDER}"):
            with suppress(FileNotFoundError, NotADirectoryError):
                status = os.stat(path)  # noqa: PTH116
                stamps += [status.st_mtime_ns, status.st_ctime_ns]
        return str(stamps)

    def mark_folder(self) -> None:
        """Note the folders' times, the mtime set back so that a file made within the same tick moves it."""
        for path in file_folders(self._folder):
            status = path.stat()
            with suppress(OSError):
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns - _COARSEST_MTIME_NS))
        self._catalogue.remember("folder_times", self._folder_times())

    def catch_up(self, token: str, depth: Depth) -> None:
        """The caller holds the folder's lock."""
        if self.is_level(token, depth):
            return
        with self._catalogue.transaction():
            if self._catalogue.recall("generation") is None:
                self._catalogue.clear()
            try:
                self._follow(token, depth)
            except Outdated:
                self._catalogue.clear()
                self._follow(token, depth)

    def _follow(self, token: str, depth: Depth) -> None:
        # A token that we do not hold means that a writer died, and we cannot tell what else we missed.
        is_sweep = depth is Depth.ALL_FILES or self._catalogue.recall("token") != token
        is_sweep = is_sweep or (
            depth is Depth.RECENT_FILES and (self._are_few(_FILES) or self._is_sweep_due())
        )
        names = self._changed(
            self._catalogue.run(_FILES) if is_sweep else [*self._shared_files(), *self._latest_files()]
        )
        if is_sweep or not self.knows_every_name():
            if not self.knows_every_name():
                self.mark_folder()
            names |= self._new_files()
        for name in _records_first(names):
            self.read_on(name)
        if is_sweep:
            self._catalogue.remember("swept", records.to_ticks(times.now()))
            self._catalogue.remember("files_swept", self._catalogue.value("SELECT count(*) FROM files"))
        self._catalogue.remember("is_crowded", self._is_crowded())
        self._catalogue.remember("token", token)

    def _last_sweep(self) -> datetime:
        return records.from_ticks(self._catalogue.recall("swept") or 0)

    def _first_shared_day(self) -> str:
        return f"{times.now() - timedelta(days=1):%Y-%m-%d}"

    def _shared_files(self) -> list[_Known]:
        return self._catalogue.run(_SHARED_FILES, self._first_shared_day()).fetchall()

    def _latest_files(self) -> list[_Known]:
        return self._catalogue.run(f"{_FILES} ORDER BY mtime DESC LIMIT ?", _LATEST_FILES).fetchall()

    def _changed(self, known: Iterable[_Known]) -> set[str]:
        prefix = f"{self._folder}{os.sep}"
        return {name for name, size, mtime in known if _size_and_mtime(prefix + name) != (size, mtime)}

    def _new_files(self) -> set[str]:
        names = _file_names(self._folder)
        self._catalogue.run("DELETE FROM skipped WHERE file NOT IN (SELECT name FROM files)")
        known = {row[0] for row in self._catalogue.run("SELECT name FROM files")}
        if known - names:
            raise Outdated
        return names - known

    def read_on(self, name: str) -> None:
        """Catalogue what a file has gained."""
        if (shown := shown_name(name)) != name:
            self._catalogue.add_skipped(Skipped(shown, 0, "its name is not valid Unicode"))
            return
        path = self._folder / name
        known = self._catalogue.one("SELECT * FROM files WHERE name = ?", name)
        if (now := _size_and_mtime(path)) is None:
            if known:
                raise Outdated
            if os.path.lexists(path):
                self._catalogue.add_skipped(Skipped(name, 0, "not a regular file"))
            return
        if known and now == (known["size"], known["mtime"]):
            return
        try:
            file = path.open("rb")
        except PermissionError:
            self._catalogue.add_skipped(Skipped(name, 0, "permission to read it is denied"))
            return
        with file:
            start = known["scanned"] if known else 0
            # Anything but growth is a rewrite, and a rewrite may have moved every line.
            if known and (now[0] < start or _tail_crc(file, start) != known["tail_crc"]):
                raise Outdated
            self._note_file(name, now, self._scan(name, file, start), file)

    def _scan(self, name: str, file: BinaryIO, start: int) -> int:
        """Returns where the next scan starts."""
        catalogue = self._catalogue
        catalogue.run("DELETE FROM skipped WHERE file = ? AND offset >= ?", name, start)
        scan = entries.scan if name.endswith(entries.SUFFIX) else records.scan
        for offset, length, found in scan(file, start):
            start = offset + length
            if isinstance(found, str):
                catalogue.add_skipped(Skipped(name, offset, found))
            elif isinstance(found, entries.Entry):
                catalogue.add_entry(found, entries.hash_content(found.content), Appended(name, offset, start))
            else:
                at = Appended(name, offset, start)
                catalogue.add_sighting(found if found.converter else self._filled_in(found, at), at)
        return start

    def _filled_in(self, sighting: records.Sighting, at: Appended) -> records.Sighting:
        """What the first release did not say of a record is read from the record itself."""
        from pastweb.text.tracking_ids import ids_of

        span = documents.read_span(self._folder / at.file, at.start, at.end - at.start)
        if sighting.is_part or not (record := records.decode(span)):
            return sighting
        ids = ids_of(documents.as_kept(record, documents.SOURCE_BYTES)) if record.payload else ()
        return replace(sighting, tracking_ids=tuple(ids), bytes_from=record.bytes_from)

    def note_written(self, span: Appended) -> None:
        """Our own write, which is in the catalogue already."""
        path = self._folder / span.file
        status = path.stat()
        if status.st_size != span.end:
            raise Outdated  # another program appended at the same moment, so our offsets may be wrong
        with path.open("rb") as file:
            self._note_file(span.file, (span.end, status.st_mtime_ns), span.end, file)

    def _note_file(self, name: str, size_and_mtime: tuple[int, int], scanned: int, file: BinaryIO) -> None:
        values = (name, *size_and_mtime, scanned, _tail_crc(file, scanned))
        self._catalogue.run("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", *values)


def _file_names(folder: Path) -> set[str]:
    """Of the entries and the records."""
    names = {name for name in os.listdir(folder) if name.endswith(entries.SUFFIX)}  # noqa: PTH208
    warcs = (folder / records.FOLDER).glob(f"*{records.SUFFIX}")
    return names | {f"{records.FOLDER}/{path.name}" for path in warcs}


def _records_first(names: set[str]) -> list[str]:
    """So that each line finds its sighting."""
    return sorted(names, key=lambda name: (name.endswith(entries.SUFFIX), name))


def regular_files(folder: Path) -> dict[str, int]:
    """Their sizes by name, records first."""
    names = _records_first(_file_names(folder))
    return {name: found[0] for name in names if (found := _size_and_mtime(folder / name))}


def _size_and_mtime(path: str | Path) -> tuple[int, int] | None:
    """None unless it is a regular file: a link could lead out of the folder."""
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return None
    return (status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None


def _tail_crc(file: BinaryIO, end: int) -> int:
    start = file.seek(max(end - _TAIL_BYTES, 0))
    return zlib.crc32(file.read(end - start))
