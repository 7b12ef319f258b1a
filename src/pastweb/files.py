"""Paths as users give them, and files that are written whole or not at all. All of it blocks."""

import os
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from pastweb.errors import InvalidArgument, PastwebError


def path_of(text: str, argument: str) -> Path:
    if not text or "\0" in text:
        raise InvalidArgument.expected(argument, "a path", text)
    return Path(os.path.expanduser(text))  # noqa: PTH111 (it leaves an unknown ~user as it is)


def shown_name(file: object) -> str:
    """A file's name may hold bytes that are no Unicode, which no output can encode."""
    return str(file).encode(errors="replace").decode()


def read_whole(name: str, argument: str, max_bytes: int) -> bytes:
    path = path_of(name, argument)
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InvalidArgument.of(argument, f"{name!r} cannot be read: {error.strerror}") from error
    if len(data) > max_bytes:
        raise InvalidArgument.of(argument, f"{name!r} is past the limit of {max_bytes:,} bytes (max_bytes)")
    return data


def check_is_new(path: Path, argument: str) -> None:
    if os.path.lexists(path):
        raise InvalidArgument.of(argument, f"{path} exists, and is never overwritten. Give a new name")


def new_file(text: str, argument: str) -> Path:
    """Call it before the work, so that a name that cannot be used costs none."""
    check_is_new(path := path_of(text, argument), argument)
    if not path.parent.is_dir():
        raise InvalidArgument.of(argument, f"there is no folder {path.parent}")
    return path


def write_new(path: Path, data: bytes, argument: str) -> None:
    try:
        with ExitStack() as undo:
            with path.open("xb") as file:
                undo.callback(path.unlink)  # half a file must not pass for the whole
                file.write(data)
            undo.pop_all()
    except OSError as error:
        raise PastwebError(f"{argument}: could not write {path}: {error.strerror}") from error


def replace_file(path: Path, data: bytes, *, is_private: bool = False) -> None:
    """A kill leaves the old file or the new. The caller shuts other writers out."""
    draft = path.with_name(f"{path.name}.new")
    try:
        with open(draft, "wb", opener=open_private if is_private else None) as file:
            file.write(data)
            sync(file)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def open_private(path: str | Path, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT, 0o600)


def start_sync(file: IO[bytes], offset: int) -> None:
    """Set the disk to work on what was written from `offset` on, so that several syncs wait together."""
    file.flush()
    if sys.platform == "linux":
        os.posix_fadvise(file.fileno(), offset, 0, os.POSIX_FADV_DONTNEED)


def sync(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())


def sync_folder(path: Path) -> None:
    with suppress(PermissionError):  # Windows cannot open a folder, and has no need to
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
