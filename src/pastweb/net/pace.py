"""How often each host may be asked. The ledger is a file, so the pace holds across processes."""

import asyncio
import hashlib
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import msgspec
from msgspec import Struct

from pastweb.errors import Blocked, RateLimited, StoreError, Unavailable
from pastweb.model.failure import PastFailure

if TYPE_CHECKING:
    import sqlite3

CONNECTIONS = "connections"
"""The pool whose turns are new connections. Any 60 s hold `per_minute` of them, however they are spread."""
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
CREATE TABLE IF NOT EXISTS blocks (host TEXT, pool TEXT, until REAL, PRIMARY KEY (host, pool));
CREATE TABLE IF NOT EXISTS connections (host TEXT, time REAL);
CREATE TABLE IF NOT EXISTS failures (provider TEXT PRIMARY KEY, failure BLOB);
CREATE TABLE IF NOT EXISTS clock (time REAL);
"""
_SET_BACK = (
    "UPDATE hosts SET paused_until = paused_until - ?1",
    "UPDATE lanes SET due = due - ?1, rests_until = rests_until - ?1",
    "UPDATE blocks SET until = until - ?1",
    "UPDATE connections SET time = time - ?1",
)


class Lane(Struct, frozen=True):
    """One pool of requests to one host."""

    host: str
    """`host:port`"""
    pool: str
    per_minute: float
    """0 is unpaced."""
    burst: int = 1

    @property
    def key(self) -> tuple[str, str]:
        """The host is hashed, so that the ledger is not a list of the sites that were visited."""
        return hashlib.sha256(self.host.encode()).hexdigest()[:24], self.pool


class Standing(Struct, frozen=True):
    """Times are seconds since the epoch."""

    paused_until: float = 0
    slowdown: int = 1
    due: float = 0
    failures: int = 0
    rests_until: float = 0
    blocked_until: float = 0

    @property
    def barred_until(self) -> float:
        return max(self.paused_until, self.rests_until, self.blocked_until)


class Ledger:
    """Blocking, and safe across threads and processes. The file is made when there is something to keep."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "pace.sqlite"
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    def standing(self, lane: Lane) -> Standing:
        if not self._path.exists():
            return Standing()
        with self._transaction() as (database, _):
            return _standing(database, lane)

    def take(self, lane: Lane) -> tuple[float, Standing]:
        """Take a turn if one is free, giving 0; else say how many seconds remain until one is."""
        if not lane.per_minute:
            standing = self.standing(lane)
            return max(standing.barred_until - time.time(), 0), standing
        with self._transaction() as (database, now):
            standing = _standing(database, lane)
            if standing.barred_until > now:
                return standing.barred_until - now, standing
            if lane.pool == CONNECTIONS:
                return _take_connection(database, lane, now), standing
            is_slowed = now < standing.paused_until + _SLOW_FOR_S
            interval_s = 60 / lane.per_minute * (standing.slowdown if is_slowed else 1)
            due = max(standing.due, now)
            if (wait_s := due - (lane.burst - 1) * interval_s - now) > 0:
                return wait_s, standing
            _set(database, lane, due=due + interval_s)
            return 0, standing

    def pause(self, lane: Lane, seconds: float) -> None:
        """Bar the whole host, and halve its pace for a while afterwards."""
        with self._transaction() as (database, now):
            standing = _standing(database, lane)
            slowdown = standing.slowdown if now < standing.paused_until + _SLOW_FOR_S else 1
            if now >= standing.paused_until:  # requests that were under way together count once
                slowdown = min(2 * slowdown, _MAX_SLOWDOWN)
            until = max(standing.paused_until, now + seconds)
            database.execute("REPLACE INTO hosts VALUES (?, ?, ?)", (lane.key[0], until, slowdown))

    def block(self, lane: Lane, seconds: float) -> None:
        """Bar this pool alone."""
        with self._transaction() as (database, now):
            database.execute("REPLACE INTO blocks VALUES (?, ?, ?)", (*lane.key, now + seconds))

    def record(self, lane: Lane, *, has_failed: bool) -> None:
        with self._transaction() as (database, now):
            standing = _standing(database, lane)
            if not has_failed:
                _set(database, lane, failures=0, rests_until=0)
            elif now >= standing.rests_until:
                past_limit = standing.failures + 1 - FAILURES_BEFORE_REST
                rest_s = min(_FIRST_REST_S * 2 ** min(past_limit, 10), _LONGEST_REST_S)
                until = now + rest_s if past_limit >= 0 else 0
                _set(database, lane, failures=standing.failures + 1, rests_until=until)

    def last_failure(self, provider: str) -> PastFailure | None:
        if not self._path.exists():
            return None
        with self._transaction() as (database, _):
            row = database.execute("SELECT failure FROM failures WHERE provider = ?", (provider,)).fetchone()
        return msgspec.json.decode(row[0], type=PastFailure | None) if row else None

    def set_last_failure(self, provider: str, failure: PastFailure | None) -> None:
        if failure or self._path.exists():
            with self._transaction() as (database, _):
                database.execute(
                    "REPLACE INTO failures VALUES (?, ?)", (provider, msgspec.json.encode(failure))
                )

    @contextmanager
    def _transaction(self) -> Iterator[tuple["sqlite3.Connection", float]]:
        """With the time now. If the clock was set back, so is every time kept: no wait grows by it."""
        import sqlite3

        try:
            with self._lock, self._open() as database:
                database.execute("BEGIN IMMEDIATE")
                changes = database.total_changes
                now, last = time.time(), database.execute("SELECT time FROM clock").fetchone()
                for statement in _SET_BACK if last and now < last[0] else ():
                    database.execute(statement, (last[0] - now,))
                yield database, now
                if database.total_changes > changes:
                    database.execute("REPLACE INTO clock (rowid, time) VALUES (1, ?)", (now,))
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


def _standing(database: "sqlite3.Connection", lane: Lane) -> Standing:
    query = """SELECT paused_until, slowdown, due, failures, rests_until, until
        FROM (SELECT ? AS host, ? AS pool)
        LEFT JOIN hosts USING (host) LEFT JOIN lanes USING (host, pool) LEFT JOIN blocks USING (host, pool)"""
    row = zip(Standing.__struct_fields__, database.execute(query, lane.key).fetchone(), strict=True)
    return Standing(**{name: value for name, value in row if value is not None})


def _set(database: "sqlite3.Connection", lane: Lane, **columns: float) -> None:
    database.execute("INSERT OR IGNORE INTO lanes (host, pool) VALUES (?, ?)", lane.key)
    database.execute(
        f"UPDATE lanes SET {', '.join(f'{name} = ?' for name in columns)} WHERE host = ? AND pool = ?",
        (*columns.values(), *lane.key),
    )


def _take_connection(database: "sqlite3.Connection", lane: Lane, now: float) -> float:
    database.execute("DELETE FROM connections WHERE time <= ?", (now - 60,))
    query = "SELECT time FROM connections WHERE host = ? ORDER BY time DESC LIMIT 1 OFFSET ?"
    if last_allowed := database.execute(query, (lane.key[0], int(lane.per_minute) - 1)).fetchone():
        return float(last_allowed[0] + 60 - now)
    database.execute("INSERT INTO connections VALUES (?, ?)", (lane.key[0], now))
    return 0


class Pacer:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._queues: WeakValueDictionary[Lane, asyncio.Lock] = WeakValueDictionary()
        self._failing: set[tuple[str, str]] = set()

    async def wait_turn(self, lane: Lane, patience_s: float) -> None:
        """Turns are taken when they come, never booked, so a cancelled call leaves no debt behind."""
        async with self._queues.setdefault(lane, asyncio.Lock()):
            while True:
                wait_s, standing = await asyncio.to_thread(self.ledger.take, lane)
                if standing.failures:
                    self._failing.add(lane.key)
                if not wait_s:
                    return
                now = time.time()
                if standing.blocked_until > now:
                    raise Blocked.of(lane.pool, wait_s).unsent()
                if standing.paused_until - now > patience_s:
                    raise RateLimited.for_seconds(standing.paused_until - now).unsent()
                if standing.rests_until > now:
                    raise Unavailable.for_seconds(
                        wait_s, f"resting after {standing.failures} failures"
                    ).unsent()
                await asyncio.sleep(wait_s)

    async def pause(self, lane: Lane, seconds: float) -> None:
        await asyncio.to_thread(self.ledger.pause, lane, seconds)

    async def record(self, lane: Lane, *, has_failed: bool) -> None:
        """A lane that fails several times running rests, so that later calls lose no time on it."""
        if has_failed or lane.key in self._failing:
            (self._failing.add if has_failed else self._failing.discard)(lane.key)
            await asyncio.to_thread(self.ledger.record, lane, has_failed=has_failed)
