"""How often each host may be asked. The ledger is a file, so the pace holds across processes."""

import asyncio
import hashlib
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from pastweb.errors import RateLimited, StoreError, Unavailable

if TYPE_CHECKING:
    import sqlite3

FAILURES_BEFORE_REST = 3
_FIRST_REST_S = 60
_LONGEST_REST_S = 900
_SLOW_FOR_S = 600
"""How long after a pause the pace stays lowered."""
_MAX_SLOWDOWN = 8

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS hosts (host TEXT PRIMARY KEY, paused_until REAL, slowdown INTEGER);
CREATE TABLE IF NOT EXISTS lanes (
    host TEXT, pool TEXT, due REAL DEFAULT 0, failures INTEGER DEFAULT 0, rests_until REAL DEFAULT 0,
    PRIMARY KEY (host, pool)
);
"""


class Lane(Struct, frozen=True):
    """One pool of requests to one host."""

    host: str
    """`host:port`"""
    pool: str
    per_minute: float
    """0 is unpaced."""
    burst: int = 1


class Standing(Struct, frozen=True):
    """Times are seconds since the epoch."""

    paused_until: float
    slowdown: int
    due: float
    failures: int
    rests_until: float


class Ledger:
    """Blocking, and safe across threads and processes."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "pace.sqlite"
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    def take(self, lane: Lane) -> tuple[float, Standing]:
        """Take a turn if one is free, giving 0; else say how many seconds remain until one is."""
        with self._transaction() as database:
            standing, now = _standing(database, lane), time.time()
            if (barred_s := max(standing.paused_until, standing.rests_until) - now) > 0:
                return barred_s, standing
            if not lane.per_minute:
                return 0, standing
            is_slowed = now < standing.paused_until + _SLOW_FOR_S
            interval_s = 60 / lane.per_minute * (standing.slowdown if is_slowed else 1)
            # A turn can only be this far ahead if the clock was set back.
            due = max(standing.due, now) if standing.due < now + _LONGEST_REST_S + 60 * interval_s else now
            if (wait_s := due - (lane.burst - 1) * interval_s - now) > 0:
                return wait_s, standing
            _set(database, lane, due=due + interval_s)
            return 0, standing

    def pause(self, lane: Lane, seconds: float) -> None:
        """Bar the whole host, and halve its pace for a while afterwards."""
        with self._transaction() as database:
            standing, now = _standing(database, lane), time.time()
            slowdown = standing.slowdown if now < standing.paused_until + _SLOW_FOR_S else 1
            if now >= standing.paused_until:  # requests that were under way together count once
                slowdown = min(2 * slowdown, _MAX_SLOWDOWN)
            until = max(standing.paused_until, now + seconds)
            database.execute("REPLACE INTO hosts VALUES (?, ?, ?)", (_mark(lane.host), until, slowdown))

    def record(self, lane: Lane, *, has_failed: bool) -> None:
        with self._transaction() as database:
            standing, now = _standing(database, lane), time.time()
            if not has_failed:
                _set(database, lane, failures=0, rests_until=0)
            elif now >= standing.rests_until:
                past_limit = standing.failures + 1 - FAILURES_BEFORE_REST
                rest_s = min(_FIRST_REST_S * 2 ** min(past_limit, 10), _LONGEST_REST_S)
                until = now + rest_s if past_limit >= 0 else 0
                _set(database, lane, failures=standing.failures + 1, rests_until=until)

    def barred_until(self, host: str) -> float:
        """When the host's pause and every rest of its pools will be over."""
        if not self._path.exists():
            return 0
        with self._transaction() as database:
            query = """SELECT max(until) FROM (
                SELECT paused_until AS until FROM hosts WHERE host = :host
                UNION SELECT rests_until FROM lanes WHERE host = :host)"""
            return float(database.execute(query, {"host": _mark(host)}).fetchone()[0] or 0)

    @contextmanager
    def _transaction(self) -> Iterator["sqlite3.Connection"]:
        import sqlite3

        try:
            with self._lock, self._open() as database:
                database.execute("BEGIN IMMEDIATE")
                yield database
        except (sqlite3.Error, OSError) as error:
            raise StoreError(
                f"{self._path}: cannot keep the pace of requests: {error}. "
                "Delete that file, or set PASTWEB_CACHE_DIR to a folder that can be written."
            ) from error

    def _open(self) -> "sqlite3.Connection":
        import sqlite3

        if self._connection is None:
            from filelock import FileLock

            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            connection = sqlite3.connect(
                self._path, timeout=30, isolation_level=None, check_same_thread=False
            )
            # Changing the journal mode does not wait for other connections as other statements do.
            with FileLock(self._path.with_suffix(".lock")):
                connection.executescript(_SCHEMA)
            self._connection = connection
        return self._connection

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None


def _mark(host: str) -> str:
    """The file is not a list of the sites that were visited."""
    return hashlib.sha256(host.encode()).hexdigest()[:24]


def _standing(database: "sqlite3.Connection", lane: Lane) -> Standing:
    host = database.execute(
        "SELECT paused_until, slowdown FROM hosts WHERE host = ?", (_mark(lane.host),)
    ).fetchone()
    pool = database.execute(
        "SELECT due, failures, rests_until FROM lanes WHERE host = ? AND pool = ?",
        (_mark(lane.host), lane.pool),
    ).fetchone()
    return Standing(*(host or (0, 1)), *(pool or (0, 0, 0)))


def _set(database: "sqlite3.Connection", lane: Lane, **columns: float) -> None:
    database.execute("INSERT OR IGNORE INTO lanes (host, pool) VALUES (?, ?)", (_mark(lane.host), lane.pool))
    database.execute(
        f"UPDATE lanes SET {', '.join(f'{name} = ?' for name in columns)} WHERE host = ? AND pool = ?",
        (*columns.values(), _mark(lane.host), lane.pool),
    )


class Pacer:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._queues: defaultdict[Lane, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._failing: set[Lane] = set()

    async def wait_turn(self, lane: Lane, patience_s: float) -> None:
        """Turns are taken when they come, never booked, so a cancelled call leaves no debt behind."""
        async with self._queues[lane]:
            while True:
                wait_s, standing = await asyncio.to_thread(self.ledger.take, lane)
                if standing.failures:
                    self._failing.add(lane)
                if not wait_s:
                    return
                now = time.time()
                if standing.paused_until - now > patience_s:
                    raise RateLimited.for_seconds(standing.paused_until - now)
                if standing.rests_until > now:
                    raise Unavailable.for_seconds(wait_s, f"resting after {standing.failures} failures")
                await asyncio.sleep(wait_s)

    async def pause(self, lane: Lane, seconds: float) -> None:
        await asyncio.to_thread(self.ledger.pause, lane, seconds)

    async def record(self, lane: Lane, *, has_failed: bool) -> None:
        """A lane that fails several times running rests, so that later calls lose no time on it."""
        if has_failed or lane in self._failing:
            (self._failing.add if has_failed else self._failing.discard)(lane)
            await asyncio.to_thread(self.ledger.record, lane, has_failed=has_failed)
