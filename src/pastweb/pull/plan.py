"""The captures that a pull has still to get. They are on disk, so memory does not grow with their number."""

import hashlib
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Protocol

import msgspec

from pastweb.model.capture import Capture
from pastweb.pull.repeats import payload_of
from pastweb.store.scratch import Scratch

_SCHEMA = """
CREATE TABLE captures (identity BLOB UNIQUE, provider, content, is_repeat, capture);
CREATE TABLE latest (identity BLOB UNIQUE, capture);
CREATE TABLE contents (content TEXT PRIMARY KEY) WITHOUT ROWID;
"""
_OVERSIZE = 10
"""How many times its size a batch may grow, to keep the captures of one content together."""

_decode = msgspec.msgpack.Decoder(Capture).decode


class KeptCaptures(Protocol):
    """What earlier pulls have left. Blocking."""

    def holds(self, capture: Capture) -> bool: ...

    def has_bytes_of(self, capture: Capture) -> bool: ...


def identity(provider: str, collection: str | None, url: str, stamp: str) -> bytes:
    """What makes two rows one capture, as the local archive has it too."""
    return hashlib.sha256(f"{provider}\0{collection or ''}\0{url}\0{stamp}".encode()).digest()[:16]


def identity_of(capture: Capture) -> bytes:
    return identity(capture.provider, capture.collection, capture.url, capture.stamp)


class Plan(Scratch):
    """Blocking. All captures are added before any is taken."""

    def __init__(self, kept: KeptCaptures) -> None:
        super().__init__(_SCHEMA)
        self._kept = kept
        self.has_latest = False
        self.held = 0
        self.repeats = 0
        """Captures whose bytes are held, or will be once the others have been requested."""
        self.requests: Counter[str] = Counter()
        """For each provider."""
        self.providers: set[str] = set()

    @property
    def wanted(self) -> int:
        return self.repeats + self.requests.total()

    def add(self, captures: Iterable[Capture]) -> None:
        with self.opened() as database:
            for capture in captures:
                key = identity_of(capture)
                if not database.execute("SELECT 1 FROM captures WHERE identity = ?", (key,)).fetchone():
                    row = (key, capture.provider, *self._sort(database, capture))
                    database.execute("INSERT INTO captures VALUES (?, ?, ?, ?, ?)", row)

    def add_latest(self, captures: list[Capture]) -> None:
        """Those that stand for a page which has earlier captures."""
        self.has_latest |= bool(captures)
        with self.opened() as database:
            rows = ((identity_of(capture), msgspec.msgpack.encode(capture)) for capture in captures)
            database.executemany("INSERT OR IGNORE INTO latest VALUES (?, ?)", rows)

    def latest(self) -> Iterator[Capture]:
        with self.opened() as database:
            return (_decode(row[0]) for row in database.execute("SELECT capture FROM latest"))

    def _sort(self, database: sqlite3.Connection, capture: Capture) -> tuple[str | None, bool | None, bytes]:
        """Count it, and give its last three columns. One that is held keeps its place, but is not read."""
        content = " ".join(map(str, found)) if (found := payload_of(capture)) else None
        if self._kept.holds(capture):
            self.held += 1
            return content, None, b""
        is_repeat = False
        if content:
            is_first = database.execute("INSERT OR IGNORE INTO contents VALUES (?)", (content,)).rowcount
            is_repeat = not is_first or self._kept.has_bytes_of(capture)
        self.repeats += is_repeat
        self.requests[capture.provider] += not is_repeat
        self.providers.add(capture.provider)
        return content, is_repeat, msgspec.msgpack.encode(capture)

    def take(self, provider: str, *, repeats: bool) -> Iterator[Capture]:
        """Shuffled, since captures that fail lie together and would look like an outage in every run."""
        query = "SELECT capture FROM captures WHERE provider = ? AND is_repeat = ? ORDER BY random()"
        with self.opened() as database:
            return (_decode(row[0]) for row in database.execute(query, (provider, repeats)))

    def batches(self, size: int) -> Iterator[list[Capture]]:
        """Cut as if nothing were held, so that a second run cuts the rest as the first did."""
        query = "SELECT coalesce(content, identity) AS alike, capture FROM captures ORDER BY alike, rowid"
        with self.opened() as database:
            rows = database.execute(query)
        batch: list[bytes] = []
        for _, alike in groupby(rows, key=lambda row: row[0]):
            for number, row in enumerate(alike):
                if len(batch) >= (size * _OVERSIZE if number else size):
                    yield [_decode(capture) for capture in batch if capture]
                    batch = []
                batch.append(row[1])
        yield [_decode(capture) for capture in batch if capture]
