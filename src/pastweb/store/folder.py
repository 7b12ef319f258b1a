"""Access to an archive's folder: the lock, a catalogue that is level with the files, and our own errors."""

import errno
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pastweb.errors import PastwebError, StoreError
from pastweb.files import sync_folder
from pastweb.store import catalogue, journal, swap
from pastweb.store.catalogue import Catalogue, Outdated
from pastweb.store.follower import Depth, Follower
from pastweb.store.idle import IDLE_S, IdleLock
from pastweb.store.journal import Journal, Note

if TYPE_CHECKING:
    from filelock import BaseFileLock

INDEX = ".index"

_LOCK_WAIT_S = 300
_CORRUPT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_NO_ROOM = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR_SHMOPEN,
    sqlite3.SQLITE_IOERR_SHMSIZE,
    sqlite3.SQLITE_IOERR_WRITE,
)

T = TypeVar("T")


@contextmanager
def file_lock(path: Path) -> Iterator[None]:
    """The system releases it when its process dies."""
    import filelock

    path.parent.mkdir(0o700, exist_ok=True)
    try:
        with _lock_at(path, os.getpid()).acquire(timeout=_LOCK_WAIT_S, poll_interval=0.002):
            yield
    except filelock.Timeout as error:
        raise StoreError(f"another process has held {path} for {_LOCK_WAIT_S} s; try again later") from error


@lru_cache(maxsize=16)
def _lock_at(path: Path, process: int) -> "BaseFileLock":
    """Making one costs as much as taking it. Threads may share it, but a forked process may not."""
    from filelock import FileLock

    return FileLock(path, mode=0o600, thread_local=True)


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.journal = Journal(path)
        self.index = path / INDEX
        self.is_in_memory = False
        """What is derived cannot be written to the folder, which is read-only or on a full disk."""
        self._mutex = IdleLock(self._let_go)
        self._catalogue: Catalogue | None = None

    def exists(self) -> bool:
        with self.reporting("read"):
            try:
                self.path.stat()
            except FileNotFoundError:
                return False
            return True

    def close(self) -> None:
        with self._mutex:
            self._close_catalogue()
            self.is_in_memory = False

    def _let_go(self) -> None:
        if not self.is_in_memory:
            self._close_catalogue()

    def _close_catalogue(self) -> None:
        if self._catalogue:
            self._catalogue.close()
            self._catalogue = None

    @contextmanager
    def reporting(self, verb: str) -> Iterator[None]:
        """Turn what the system raises into a StoreError."""
        try:
            yield
        except (OSError, sqlite3.Error, Outdated) as error:
            raise StoreError(f"cannot {verb} the local archive at {self.path}: {_cause(error)}") from error

    def read(self, action: Callable[[Catalogue], T], depth: Depth) -> T:
        """Run `action` on a catalogue that holds every write acknowledged so far."""

        def attempt() -> T:
            # If the files were rewritten meanwhile, what looked missing or damaged has only moved.
            while True:
                current = self._level(depth)
                try:
                    with current.transaction("DEFERRED"):
                        answer = action(current)
                except (StoreError, Outdated):
                    if current.is_in_place:
                        raise
                else:
                    if current.is_in_place:
                        return answer

        with self.reporting("read"), self._mutex:
            try:
                return self._mending(attempt)
            except (OSError, sqlite3.Error) as error:
                if self.is_in_memory or not (is_full(error) or getattr(error, "errno", 0) == errno.EFBIG):
                    raise
            self._close_catalogue()
            self.is_in_memory = True
            return self._mending(attempt)

    def checkpoint(self) -> None:
        """Put on the disk what the catalogue holds, if it is open."""
        with self._mutex, suppress(sqlite3.Error):
            if self._catalogue:
                self._catalogue.run("PRAGMA wal_checkpoint").fetchall()

    def write(self, action: Callable[[Catalogue, Note], T], depth: Depth = Depth.NEW_FILES) -> T:
        """Run `action` under the lock, given a level catalogue and the note of the last write."""

        def attempt() -> T:
            with self.locked() as note:
                current = self._open()
                Follower(self.path, current).catch_up(note.token, depth)
                return action(current, note)

        with self.reporting("write to"), self._mutex:
            return self._mending(attempt)

    @contextmanager
    def locked(self) -> Iterator[Note]:
        """Shut out every other writer, and take back any write that was cut short."""
        with self._mutex:
            if self.is_in_memory and not self.is_writable():
                raise PermissionError(errno.EACCES, "read-only")
            if self.is_in_memory:
                self.close()
            if not self.path.is_dir():
                self.path.mkdir(0o700, parents=True, exist_ok=True)
                sync_folder(self.path.parent)
            with file_lock(self.path / journal.FOLDER / "lock"):
                swap.finish(self.path)
                yield self.journal.repair()

    def _mending(self, attempt: Callable[[], T]) -> T:
        """The catalogue is derived, so a wrong or damaged one is made again."""
        try:
            return attempt()
        except Outdated:
            pass
        except (PastwebError, OSError):
            raise
        except Exception as error:  # SQLite may return damaged rows, on which anything can fail
            is_corrupt = getattr(error, "sqlite_errorcode", 0) & 0xFF in _CORRUPT
            if not (is_corrupt or (self._catalogue and not is_full(error) and self._catalogue.is_damaged())):
                raise
        if self.is_in_memory:
            self._close_catalogue()
        else:
            with self.locked():
                self._close_catalogue()
                self._remove(self.index.glob("catalogue-*"))
        return attempt()

    def _level(self, depth: Depth) -> Catalogue:
        self.is_in_memory |= not self._catalogue and not self.is_writable()
        note, is_pending = self.journal.read()
        if self.is_in_memory:
            Follower(self.path, self._open()).catch_up(f"{note.token}{is_pending}", depth)
            return self._open()
        # Without the lock, a rebuild may take the catalogue away. A real fault shows again below.
        with suppress(FileNotFoundError, sqlite3.OperationalError, Outdated):
            current = self._open(may_create=False)
            if not is_pending and Follower(self.path, current).is_level(note.token, depth):
                return current
        with self.locked() as note:
            Follower(self.path, self._open()).catch_up(note.token, depth)
            return self._open()

    def is_writable(self) -> bool:
        paths = (
            self.path,
            self.index,
            self.index / catalogue.file_name(self.path),
            self.path / journal.FOLDER,
        )
        return all(os.access(path, os.W_OK) or not os.path.lexists(path) for path in paths)

    def _open(self, *, may_create: bool = True) -> Catalogue:
        if self._catalogue and not self._catalogue.is_in_place:
            self._close_catalogue()
        if not self._catalogue and self.is_in_memory:
            self._catalogue = Catalogue(None)
        if not self._catalogue:
            path = self.index / catalogue.file_name(self.path)
            if may_create and not path.exists():
                self.index.mkdir(0o700, exist_ok=True)
                # Those of other releases and of copies of the folder go too.
                with suppress(StoreError):
                    self._remove(self.index.glob("*-*"))
                catalogue.create(path)
            self._catalogue = Catalogue(path)
        return self._catalogue

    def discard_derived(self) -> None:
        """Remove every copy of anything in the files. The caller holds the lock."""
        self._close_catalogue()
        # The catalogue goes first: it alone names a full-text index, so a kill leaves none in use by half.
        self._remove(self.index.glob("catalogue-*"))
        self._remove([*self.index.glob("*-*"), *(self.path / journal.FOLDER).glob("discarded-*")])

    def _remove(self, paths: Iterable[Path]) -> None:
        """Waits for other processes to let go of them, as they do when idle."""
        import shutil

        deadline = time.monotonic() + 4 * IDLE_S
        for path in sorted(paths):
            while os.path.lexists(path):
                try:
                    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
                except OSError as error:
                    if time.monotonic() > deadline:
                        raise StoreError(
                            f"cannot delete {path}: {error.strerror}. Stop what is using it, and try again"
                        ) from error
                    time.sleep(0.05)


def is_full(error: BaseException) -> bool:
    code = getattr(error, "errno", None)
    return code in (errno.ENOSPC, errno.EDQUOT) or getattr(error, "sqlite_errorcode", 0) in _NO_ROOM


def _cause(error: Exception) -> str:
    code = getattr(error, "errno", None)
    if is_full(error):
        return "the disk is full. Free some space and try again"
    if code in (errno.EACCES, errno.EPERM, errno.EROFS):
        return "it is read-only or not yours. Change its permissions, or set PASTWEB_ARCHIVE_DIR"
    if code in (errno.EEXIST, errno.ENOTDIR):
        return "a file stands where a folder should be. Move it, or set PASTWEB_ARCHIVE_DIR"
    if isinstance(error, Outdated):
        return "another program keeps changing its files. Try again"
    return getattr(error, "strerror", None) or str(error)
