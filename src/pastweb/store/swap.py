"""Replacing several of the archive's files, all or none.

Each new file is written beside the old, since `warc/` may be on another disk. A list of them commits the
change: whoever takes the lock next puts them in place if the list is there, or else deletes them.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct

from pastweb.files import open_private, sync, sync_folder
from pastweb.store import journal
from pastweb.store.journal import file_folders, size_of

_CHUNK_BYTES = 1 << 20
_LIST = "list"
_DRAFT = ".swap-"


class FileRewrite(Struct, frozen=True, order=True):
    """The bytes that take the place of a stretch of a file."""

    start: int
    end: int
    new: bytes = b""


class _Swap(Struct, frozen=True):
    file: str
    old_size: int
    new_size: int


def _marker(folder: Path) -> Path:
    """A folder that is there for as long as any draft may be."""
    return folder / journal.FOLDER / "swap"


def _draft_path(folder: Path, name: str, number: int) -> Path:
    return (folder / name).with_name(f"{_DRAFT}{number}")


def apply(folder: Path, edits: Mapping[str, Iterable[FileRewrite]], when_ready: Callable[[], None]) -> None:
    """A file that is left empty is deleted. `when_ready` may still call it off. The caller holds the lock."""
    marker = _marker(folder)
    marker.mkdir(0o700)
    sync_folder(marker.parent)
    try:
        swaps = [
            _draft(folder, name, edits[name], _draft_path(folder, name, number))
            for number, name in enumerate(edits)
        ]
        for home in file_folders(folder):
            sync_folder(home)
        with open(marker / "new", "wb", opener=open_private) as file:
            file.write(msgspec.json.encode(swaps))
            sync(file)
        when_ready()
        (marker / "new").replace(marker / _LIST)
        sync_folder(marker)
    finally:
        finish(folder)


def _draft(folder: Path, name: str, edits: Iterable[FileRewrite], draft: Path) -> _Swap:
    with (folder / name).open("rb") as old, open(draft, "xb", opener=open_private) as new:
        for edit in sorted(edits):
            _copy(old, new, edit.start)
            new.write(edit.new)
            old.seek(edit.end)
        _copy(old, new, size_of(folder / name))
        sync(new)
        return _Swap(name, old.tell(), new.tell())


def _copy(old: BinaryIO, new: BinaryIO, end: int) -> None:
    while chunk := old.read(max(min(_CHUNK_BYTES, end - old.tell()), 0)):
        new.write(chunk)


def finish(folder: Path) -> None:
    """It may be cut short and run again any number of times."""
    marker = _marker(folder)
    if not marker.is_dir() or marker.is_symlink():
        return
    try:
        swaps = msgspec.json.decode((marker / _LIST).read_bytes(), type=list[_Swap])
    except (FileNotFoundError, msgspec.DecodeError, UnicodeError):
        swaps = []
    for number, swap in enumerate(swaps):
        if journal.is_archive_file(swap.file):
            draft = _draft_path(folder, swap.file, number)
            if draft.is_file() and not draft.is_symlink():
                _put_in_place(draft, folder / swap.file, swap)
    for home in file_folders(folder):
        for draft in home.glob(f"{_DRAFT}*"):
            draft.unlink()
        sync_folder(home)
    for path in marker.iterdir():
        path.unlink()
    marker.rmdir()


def _put_in_place(draft: Path, path: Path, swap: _Swap) -> None:
    if size_of(path) > swap.old_size:  # a program that does not take our lock has appended since
        with path.open("rb") as old, draft.open("r+b") as new:
            old.seek(swap.old_size)
            new.truncate(new.seek(swap.new_size))
            _copy(old, new, size_of(path))
            sync(new)
    if size_of(draft):
        draft.replace(path)
    else:
        path.unlink(missing_ok=True)
        draft.unlink()
