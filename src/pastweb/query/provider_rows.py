"""One provider's rows, fetched a little ahead of whoever takes them."""

import asyncio
import math
import re
import zlib
from collections import Counter, deque
from collections.abc import AsyncGenerator
from contextlib import aclosing, nullcontext, suppress

from msgspec.structs import replace

from pastweb.errors import ProviderError, StoreError, Unavailable
from pastweb.model import urls
from pastweb.model.capture import LOCAL, REVISIT_TYPE, Capture
from pastweb.model.query import Query
from pastweb.model.target import Target
from pastweb.providers.base import Provider
from pastweb.query.inquiry import Inquiry

Place = tuple[str, str]
"""Where a row sorts: key and stamp. One URL's rows have no key here, as archives spell keys differently."""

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

    def admits(self, capture: Capture) -> bool:
        if not self._start <= capture.time <= self._end:
            return False
        url = capture.url
        is_plain = url.startswith(self._usual_starts) and "/." not in url
        if not (is_plain or url == self._held_url or self._is_held(capture)):
            return False
        return not (self._statuses or self._type) or self._has_status_and_type(capture)

    def _is_held(self, capture: Capture) -> bool:
        url, target = capture.url, self._target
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
    def __init__(self, inquiry: Inquiry, provider: Provider, query: Query, room: float) -> None:
        self.provider = provider
        self.visit = inquiry.new_visit(provider)
        self.rows: deque[Capture] = deque()
        self.bookmarks: list[tuple[Place, str | None]] = []
        """Each bookmark that the provider gave, with the place of the first row after it."""
        self.has_yielded = False
        self.is_done = False
        self._last: Capture | None = None
        self.filter = RowFilter(query)
        self._error: ProviderError | None = None
        self._query = query
        self._room = room
        self._arrived = asyncio.Event()
        self._drained = asyncio.Event()
        self._task = inquiry.spawn(self._produce())

    @property
    def error(self) -> ProviderError | None:
        return self._error or self.visit.shortfall

    @property
    def last_place(self) -> Place | None:
        """Of the last row that the provider gave."""
        return self.place(self._last) if self._last else None

    def place(self, capture: Capture) -> Place:
        return "" if self._query.target.scope == "exact" else capture.key, capture.stamp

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
        return self.rows.popleft() if self.rows else None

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
        admits = self.filter.admits
        bookmark, visit, waiting = self._query.bookmark, self.visit, self.rows
        try:
            async with aclosing(rows) if isinstance(rows, AsyncGenerator) else nullcontext():
                async for capture in rows:
                    if self.is_done:
                        return
                    self._last = capture
                    if visit.bookmark != bookmark:
                        self.bookmarks.append((self.place(capture), bookmark := visit.bookmark))
                    if not admits(capture):
                        continue
                    if not waiting:
                        self.has_yielded = True
                        self._arrived.set()
                    waiting.append(capture)
                    if len(waiting) >= self._room:
                        self._room = min(2 * self._room, _MAX_ROOM)
                        self._drained.clear()
                        await self._drained.wait()
        except (ProviderError, StoreError) as error:
            if not self.is_done:
                self._error = error if isinstance(error, ProviderError) else Unavailable(str(error))
        finally:
            self.is_done = True
            self._arrived.set()
