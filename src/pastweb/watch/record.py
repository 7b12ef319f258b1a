"""What a check of a page finds, and what is remembered from one pass to the next."""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from pastweb.files import replace_file
from pastweb.store.watch_files import FOLDER
from pastweb.text.diff.wording import Folded, WordingChange

State = Literal["first", "unchanged", "changed", "gone", "back", "unknown"]

_LOCK_POLL_S = 0.1


class PageCheck(Struct, frozen=True, kw_only=True):
    url: str
    state: State
    time: datetime
    is_news: bool = False
    """It is told. A loss or a failure that lasts is news only once."""
    reason: str | None = None
    since: datetime | None = None
    """When the page was last seen with its former wording; for a loss or a failure, when that began."""
    before: str | None = None
    """The id of the entry that it was compared with."""
    after: str | None = None
    """The id under which it was kept, if it was."""
    changes: list[WordingChange] = []
    restores: datetime | None = None
    """When the page had this wording before."""
    folded: Folded = Folded()
    noise: list[WordingChange] = []
    """Differences that are held back, since the page's past shows that those passages keep changing."""


class HeldChange(Struct, frozen=True):
    """A difference that was taken for noise, and is told after all if it stays."""

    change: WordingChange
    since: datetime
    visits_left: int


class Streak(Struct):
    """Passes in a row that did not find the page."""

    since: datetime
    passes: int = 0
    is_told: bool = False


class Notice(Struct):
    check: PageCheck
    owed: list[str]
    """The destinations that have not had it yet."""


class PageRecord(Struct, omit_defaults=True):
    url: str
    baseline: str | None = None
    """The entry whose wording was last told. It stays, so that folded differences cannot add up unseen."""
    seen: datetime | None = None
    """When the page was last seen with that wording."""
    kept: datetime | None = None
    """When a copy was last kept; None where the next visit is to be."""
    held: list[HeldChange] = []
    loss: Streak | None = None
    failure: Streak | None = None
    notices: list[Notice] = []


class RecordFile:
    """Jobs that differ in any of `job` have a record each, so that one cannot use up another's news."""

    def __init__(self, archive_dir: Path, url: str, *job: object) -> None:
        name = hashlib.sha256(msgspec.json.encode([url, *job])).hexdigest()[:32]
        self._path = archive_dir / FOLDER / f"{name}.json"
        self.record = PageRecord(url)
        # Without its record, a page is compared with the last good copy in the archive.
        with suppress(FileNotFoundError, msgspec.DecodeError, UnicodeError):
            self.record = msgspec.json.decode(self._path.read_bytes(), type=PageRecord)

    def save(self) -> None:
        replace_file(self._path, msgspec.json.encode(self.record), is_private=True)


@asynccontextmanager
async def turn(archive_dir: Path) -> AsyncIterator[None]:
    """Passes over one archive go one at a time. The system releases the lock when its process dies."""
    import filelock

    for folder in (archive_dir, archive_dir / FOLDER):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    lock = filelock.FileLock(archive_dir / FOLDER / "lock", mode=0o600, blocking=False)
    while not lock.is_locked:
        try:
            lock.acquire()
        except filelock.Timeout:
            await asyncio.sleep(_LOCK_POLL_S)
    try:
        yield
    finally:
        lock.release()
