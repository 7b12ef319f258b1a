"""Appending to several files so that a write which is cut short can be taken back whole.

Before a write, a note says which bytes of which files it will fill. After the sync, one byte marks it done.
Whoever changes anything here holds the folder's lock.
"""

import os
import zlib
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pastweb.files import open_private, start_sync, sync, sync_folder
from pastweb.store import entries, records

FOLDER = ".journal"

_MAX_WARC_BYTES = 256_000_000
_PENDING, _DONE = b"?", b"="


class Appended(Struct, frozen=True, array_like=True):
    file: str
    start: int
    end: int


class Note(Struct, frozen=True):
    token: str = ""
    """Differs for every write, so a catalogue that holds it has missed none."""
    warc: Appended | None = None
    """The last write to the WARC file in use."""
    spans: tuple[Appended, ...] = ()
    writer: str = ""
    """The `identity` of the folder that it was written in."""
    home: str = ""
    """That of the folder of the first write. Any other is a copy, which may one day be copied back."""


_decode_note = msgspec.json.Decoder(Note).decode


def identity(folder: Path) -> str:
    """It outlasts a move of the folder, and differs in a copy."""
    return f"{zlib.crc32(str(folder.stat().st_ino).encode()):08x}"


def file_folders(folder: Path) -> list[Path]:
    """Those that hold entries and records."""
    return [path for path in (folder, folder / records.FOLDER) if path.is_dir()]


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._path = folder / FOLDER / "note"

    def read(self) -> tuple[Note, bool]:
        """The last note, and whether its write is still pending."""
        try:
            with self._path.open("rb") as file:
                line = file.readline()
            return _decode_note(line[1:]), line.startswith(_PENDING)
        except (FileNotFoundError, PermissionError, msgspec.DecodeError, UnicodeError):
            return Note(), False

    def write(self, note: Note, *, is_pending: bool) -> None:
        self._overwrite((_PENDING if is_pending else _DONE) + msgspec.json.encode(note) + b"\n")

    def finish(self, note: Note) -> None:
        """Sync after all the appends, so that the file system can commit them together."""
        for span in note.spans:
            with (self.folder / span.file).open("r+b") as file:
                sync(file)
        for parent in {
            parent for span in note.spans if span.start == 0 for parent in Path(span.file).parents
        }:
            sync_folder(self.folder / parent)
        self._overwrite(_DONE)

    def _overwrite(self, start: bytes) -> None:
        # In place, which a full disk still allows.
        with open(self._path, "r+b", opener=open_private) as file:
            file.write(start)

    def discard(self) -> None:
        """The note names files, and so hosts. A new token tells every catalogue to look again."""
        home = self.read()[0].home
        self._path.unlink(missing_ok=True)
        self.write(Note(os.urandom(8).hex(), home=home), is_pending=False)

    def repair(self) -> Note:
        """Finish or take back the write of a process that died."""
        note, is_pending = self.read()
        if not is_pending:
            return note
        if any(size_of(self.folder / span.file) < span.end for span in note.spans):
            return self.take_back(note)
        self.finish(note)
        return note

    def take_back(self, note: Note) -> Note:
        for span in reversed(note.spans):
            self._cut(span)
        warc = note.warc
        if warc and warc in note.spans:
            warc = Appended(warc.file, warc.start, warc.start)
        self.write(after := replace(note, warc=warc, spans=()), is_pending=False)
        return after

    def _cut(self, span: Appended) -> None:
        path = self.folder / span.file
        if not is_archive_file(span.file) or path.is_symlink() or not path.exists():
            return
        with path.open("r+b") as file:
            if not span.start <= size_of(path) <= span.end:
                return
            file.seek(span.start)
            if span.file.endswith(entries.SUFFIX) and not entries.are_ours(file.read()):
                return  # another program has appended since
            file.truncate(span.start)
        if span.start == 0:
            path.unlink()


def is_archive_file(name: str) -> bool:
    """A folder may come from a stranger, note and all."""
    base = name.removeprefix(f"{records.FOLDER}/")
    return base == Path(base).name and base.endswith((entries.SUFFIX, records.SUFFIX))


class PendingAppends:
    """The bytes of one write, and where each will lie."""

    def __init__(self, folder: Path, last: Note) -> None:
        self._folder = folder
        self._writer = identity(folder)
        self._home = last.home or self._writer
        self._warc = last.warc if last.writer == self._writer else None
        self._chunks: dict[str, list[bytes]] = {}
        self._spans: dict[str, Appended] = {}

    def __contains__(self, file: str) -> bool:
        return file in self._spans

    def file_for(self, entry: entries.Entry) -> str:
        """A copy of the folder never writes to a name that the original may use."""
        return entries.file_name(entry, "" if self._home == self._writer else f"-{self._writer}")

    def holds(self, file: str, offset: int) -> bool:
        """Whether those bytes are still to be written."""
        return file in self._spans and offset >= self._spans[file].start

    def add_record(self, record: bytes) -> Appended:
        if not self._warc or (self._warc.file not in self and not self._can_continue(self._warc)):
            self._warc = self._add(*records.new_file())
        span = self._add(self._warc.file, record)
        self._warc = self._spans[span.file]
        return span

    def _can_continue(self, warc: Appended) -> bool:
        """Only a file that ends where our last write did is known to end with a whole record."""
        is_as_left = is_archive_file(warc.file) and size_of(self._folder / warc.file) == warc.end
        return is_as_left and 0 < warc.end < _MAX_WARC_BYTES

    def add_line(self, file: str, line: bytes) -> Appended:
        if file not in self and not _ends_a_line(self._folder / file):
            # Without a line break first, this entry would join another program's unfinished one.
            self._add(file, b"\n")
        return self._add(file, line)

    def _add(self, file: str, data: bytes) -> Appended:
        if file not in self:
            size = size_of(self._folder / file)
            self._spans[file], self._chunks[file] = Appended(file, size, size), []
        before = self._spans[file]
        self._chunks[file].append(data)
        self._spans[file] = Appended(file, before.start, before.end + len(data))
        return Appended(file, before.end, before.end + len(data))

    def note(self) -> Note:
        # Records come first, so that no entry is ever without its bytes.
        spans = sorted(self._spans.values(), key=lambda span: span.file.endswith(entries.SUFFIX))
        return Note(os.urandom(8).hex(), self._warc, tuple(spans), self._writer, self._home)

    def append(self, note: Note) -> None:
        for span in note.spans:
            path = self._folder / span.file
            if span.start == 0:
                path.parent.mkdir(0o700, exist_ok=True)
            with open(path, "ab", opener=open_private) as file:
                file.write(b"".join(self._chunks[span.file]))
                start_sync(file, span.start)


def _ends_a_line(path: Path) -> bool:
    if not (size := size_of(path)):
        return True
    with path.open("rb") as file:
        file.seek(size - 1)
        return file.read(1) == b"\n"
