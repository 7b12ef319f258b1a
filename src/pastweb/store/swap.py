"""Replacing several of the archive's files, all or none.

The new files are written beside the journal, and a list of them commits the change. Whoever takes the lock
next puts them in place if the list is there, and deletes them if it is not.
"""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct

from pastweb.store import journal
from pastweb.store.journal import open_private, size_of, sync_folder

_CHUNK_BYTES = 1 << 20
_LIST = "list"


class Edit(Struct, frozen=True, order=True):
    """The bytes that take the place of a stretch of a file."""

    start: int
    end: int
    new: bytes = b""


class _Swap(Struct, frozen=True):
    file: str
    old_size: int
    new_size: int


def _drafts(folder: Path) -> Path:
    return folder / journal.FOLDER / "swap"


def apply(folder: Path, edits: Mapping[str, Iterable[Edit]]) -> None:
    """A file that is left empty is deleted. The caller holds the lock."""
    drafts = _drafts(folder)
    drafts.mkdir(0o700)
    try:
        swaps = [_draft(folder, name, edits[name], drafts / str(number)) for number, name in enumerate(edits)]
        with open(drafts / "new", "wb", opener=open_private) as file:
            file.write(msgspec.json.encode(swaps))
            _sync(file)
        (drafts / "new").replace(drafts / _LIST)
        sync_folder(drafts)
    finally:
        finish(folder)


def _draft(folder: Path, name: str, edits: Iterable[Edit], draft: Path) -> _Swap:
    with (folder / name).open("rb") as old, open(draft, "wb", opener=open_private) as new:
        for edit in sorted(edits):
            _copy(old, new, edit.start)
            new.write(edit.new)
            old.seek(edit.end)
        _copy(old, new, size_of(folder / name))
        _sync(new)
        return _Swap(name, old.tell(), new.tell())


def _copy(old: BinaryIO, new: BinaryIO, end: int) -> None:
    while chunk := old.read(max(min(_CHUNK_BYTES, end - old.tell()), 0)):
        new.write(chunk)


def _sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def finish(folder: Path) -> None:
    """It may be cut short and run again any number of times."""
    drafts = _drafts(folder)
    if not drafts.is_dir() or drafts.is_symlink():
        return
    try:
        swaps = msgspec.json.decode((drafts / _LIST).read_bytes(), type=list[_Swap])
    except (FileNotFoundError, msgspec.DecodeError, UnicodeError):
        swaps = []
    for number, swap in enumerate(swaps):
        draft = drafts / str(number)
        if journal.is_archive_file(swap.file) and draft.is_file() and not draft.is_symlink():
            _put_in_place(draft, folder / swap.file, swap)
            sync_folder((folder / swap.file).parent)
    (drafts / _LIST).unlink(missing_ok=True)
    for path in drafts.iterdir():
        path.unlink()
    drafts.rmdir()


def _put_in_place(draft: Path, path: Path, swap: _Swap) -> None:
    if size_of(path) > swap.old_size:  # a program that does not take our lock has appended since
        with path.open("rb") as old, draft.open("r+b") as new:
            old.seek(swap.old_size)
            new.truncate(new.seek(swap.new_size))
            _copy(old, new, size_of(path))
            _sync(new)
    if size_of(draft):
        draft.replace(path)
    else:
        path.unlink(missing_ok=True)
        draft.unlink()
