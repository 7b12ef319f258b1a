"""Room on disk for a long job's rows, so that memory does not grow with their number."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pastweb.errors import StoreError


class Scratch:
    """A database that the system removes when it is closed, or when its process dies."""

    def __init__(self, schema: str) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(f"PRAGMA journal_mode = OFF; {schema}")
        self._lock = threading.Lock()

    @contextmanager
    def opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._database:
                yield self._database
        except sqlite3.OperationalError as error:
            raise StoreError(f"cannot keep the list of captures in the temporary folder: {error}") from error

    def close(self) -> None:
        with self._lock:
            self._database.close()
