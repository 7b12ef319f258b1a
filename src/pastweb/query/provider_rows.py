"""One provider's rows, fetched a little ahead of whoever takes them."""

import asyncio
import math
import re
import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, nullcontext, suppress
from itertools import islice
from operator import gt, lt
from typing import Self

from msgspec.structs import replace

from pastweb.errors import ProviderError, StoreError, Unavailable
from pastweb.model import urls
from pastweb.model.capture import LOCAL, REVISIT_TYPE, Capture
from pastweb.model.query import Query
from pastweb.model.target import Target
from pastweb.providers.base import Provider
from pastweb.providers.rows import Place, place_in
from pastweb.query.inquiry import Inquiry

_MAX_ROOM = 4_000
_MAX_SPELLINGS = 1_000


def rank_in_second(capture: Capture) -> int:
    """Orders captures with equal key and stamp, the same way whichever provider lists them."""
    told_apart_by = f"{urls.clean(capture.url) or capture.url} {capture.digest}"
    return capture.time.microsecond << 32 | zlib.crc32(told_apart_by.encode())


class RowFilter:
    """Servers ignore and widen what they are asked, so every condition is applied again here."""

    def __init__(self, query: Query) -> None:
        self.unjudged: set[str] = set()
        """The filters, of status and type, that a row gave nothing to judge by."""
        self.other_spellings: Counter[str] = Counter()
        """Rows left out, by URL, that archives file with the target though they are of other pages."""
        self._target, (self._start, self._end) = query.target, query.window
        self._unfiltered = Target(query.target.url, query.target.scope)
        self._covers = query.target.key_pattern().match
        self._usual_starts = _usual_starts(query.target)
        self._is_domain = query.target.scope == "domain" and not query.target.pattern
        self._held_url = ""
        self._statuses, self._type = re.compile(query.status) if query.status else None, query.type

    def admitted(self, captures: list[Capture]) -> list[Capture]:
        start, end, usual_starts = self._start, self._end, self._usual_starts
        held = [
            row
            for row in captures
            if start <= row.time <= end
            and ((row.url.startswith(usual_starts) and "/." not in row.url) or self._is_held(row))
        ]
        return list(filter(self._has_status_and_type, held)) if self._statuses or self._type else held

    def admits(self, capture: Capture) -> bool:
        return bool(self.admitted([capture]))

    def _is_held(self, capture: Capture) -> bool:
        url, target = capture.url, self._target
        if url == self._held_url:
            return True
        is_held = bool(self._is_domain and self._covers(capture.key)) or target.holds(url)
        if not is_held and not self._covers(urls.surt(url)):
            # An archive knows more of one page's forms than we do, such as those with a session id.
            is_held = target.scope == "exact"
        elif not is_held and not self._unfiltered.holds(url):
            counts = self.other_spellings
            counts[url if url in counts or len(counts) < _MAX_SPELLINGS else next(reversed(counts))] += 1
        if is_held:
            self._held_url = url
        return is_held

    def _has_status_and_type(self, capture: Capture) -> bool:
        has_type = capture.type not in (None, REVISIT_TYPE)
        if has_type and self._type not in str(capture.type):
            return False
        if self._statuses and capture.status is None:
            self.unjudged.add("status")
        if self._statuses and not self._statuses.fullmatch(str(capture.presumed_status)):
            return False
        if self._type and not has_type:
            self.unjudged.add("type")
        return True


def _usual_starts(target: Target) -> tuple[str, ...]:
    """A URL that starts so is held, and need not be parsed."""
    if target.scope != "prefix" or target.pattern:
        return ()
    address = target.url.partition("://")[2].removeprefix("www.")
    return tuple(f"{scheme}://{www}{address}" for www in ("", "www.") for scheme in ("https", "http"))


class ProviderRows:
    """Use it as `with`. `room` is how many rows the provider may run ahead at first."""

    def __init__(self, inquiry: Inquiry, provider: Provider, query: Query, room: int) -> None:
        self.provider = provider
        self.visit = inquiry.new_visit(provider)
        self.rows: list[Capture] = []
        self.bookmarks: list[tuple[Place, str | None]] = []
        """Each bookmark that the provider gave, with the place of the first row after it."""
        self.last_place: Place | None = None
        """Of the last row that the provider gave."""
        self.has_yielded = False
        self.is_done = False
        self.filter = RowFilter(query)
        self._error: ProviderError | None = None
        self._query, self._place, self._bookmark = query, place_in(query), query.bookmark
        self._room = room
        self._arrived = asyncio.Event()
        self._drained = asyncio.Event()
        self._task = inquiry.spawn(self._produce())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def error(self) -> ProviderError | None:
        return self._error or self.visit.shortfall

    @property
    def has_stopped_short(self) -> bool:
        """There may be rows after `last_place`."""
        return self._error is not None

    async def fill(self, seconds: float = math.inf) -> bool:
        """Wait until there is a row or the end. False if neither came in time."""
        if not self.rows and not self.is_done:
            self._arrived.clear()
            self._drained.set()
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds if seconds < math.inf else None):
                    await self._arrived.wait()
        if self._task.done():
            self._task.result()  # a fault in a provider must not pass for the end of its rows
        return bool(self.rows) or self.is_done

    async def next(self) -> Capture | None:
        """None at the end. Raises where rows may be missing."""
        await self.fill()
        if error := self.visit.shortfall or (None if self.rows else self.error):
            raise error
        return self.rows.pop(0) if self.rows else None

    def take(self, last: Place | None) -> list[Capture]:
        """The rows at hand as far as a place, or all of them."""
        count, is_past = len(self.rows), lt if self._query.newest_first else gt
        if last and is_past(self._place(self.rows[-1]), last):
            count = bisect_left(self.rows, True, key=lambda row: is_past(self._place(row), last))
        taken, self.rows = self.rows[:count], self.rows[count:]
        return taken

    def stop(self, error: ProviderError | None = None) -> None:
        """Take no more rows. A request under way may still finish into the cache."""
        if not self.is_done:
            self._error = error
        self.is_done = True
        self.visit.end()
        self._drained.set()

    async def _produce(self) -> None:
        query, (address, _, route) = self._query, self._query.target.url.partition("#")
        if route and self.provider.name != LOCAL:  # no crawler sends a fragment, so no index has one
            query = replace(query, target=Target(address))
        rows = self.provider.captures(query, self.visit)
        try:
            async with aclosing(rows) if isinstance(rows, AsyncGenerator) else nullcontext():
                async for given in rows:
                    await self._add(iter([given] if isinstance(given, Capture) else given))
                    if self.is_done:
                        return
        except (ProviderError, StoreError) as error:
            if not self.is_done:
                self._error = error if isinstance(error, ProviderError) else Unavailable(str(error))
        finally:
            self.is_done = True
            self._arrived.set()

    async def _add(self, given: Iterator[Capture]) -> None:
        """As many at a time as there is room for."""
        while not self.is_done and (rows := list(islice(given, self._room - len(self.rows)))):
            self.last_place = self._place(rows[-1])
            if self.visit.bookmark != self._bookmark:
                self._bookmark = self.visit.bookmark
                self.bookmarks.append((self._place(rows[0]), self._bookmark))
            self.rows += self.filter.admitted(rows)
            if self.rows:
                self.has_yielded = True
                self._arrived.set()
            if len(self.rows) >= self._room:
                self._room = min(2 * self._room, _MAX_ROOM)
                self._drained.clear()
                await self._drained.wait()
