"""One provider's rows, fetched a little ahead of whoever takes them."""

import asyncio
import math
import re
from collections import deque
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, nullcontext, suppress

from pastweb.errors import ProviderError, StoreError, Unavailable
from pastweb.model import urls
from pastweb.model.capture import REVISIT_TYPE, Capture
from pastweb.model.query import Query
from pastweb.providers.base import Provider
from pastweb.query.cursor import Place
from pastweb.query.inquiry import Inquiry

_MAX_ROOM = 4_000


class ProviderRows:
    def __init__(self, inquiry: Inquiry, provider: Provider, query: Query, room: float) -> None:
        self.provider = provider
        self.visit = inquiry.new_visit(provider)
        self.rows: deque[tuple[Place, Capture]] = deque()
        self.bookmarks: list[tuple[Place, str | None]] = []
        """Each bookmark that the provider gave, with the place of the first row after it."""
        self.has_yielded = False
        self.is_done = False
        self.last_place: Place | None = None
        """Of the last row that the provider gave."""
        self.unjudged: set[str] = set()
        """The filters, of status and type, that a row gave nothing to judge by."""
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

    def stop(self, error: ProviderError | None = None) -> None:
        """Take no more rows. A request under way may still finish into the cache."""
        if not self.is_done:
            self._error = error
        self.is_done = True
        self.visit.end()
        self._drained.set()

    async def _produce(self) -> None:
        rows = self.provider.captures(self._query, self.visit)
        is_exact, admits = self._query.target.scope == "exact", self._filter()
        bookmark, visit, waiting = self._query.bookmark, self.visit, self.rows
        try:
            async with aclosing(rows) if isinstance(rows, AsyncGenerator) else nullcontext():
                async for capture in rows:
                    if self.is_done:
                        return
                    place = self.last_place = ("" if is_exact else capture.key, capture.stamp)
                    if visit.bookmark != bookmark:
                        self.bookmarks.append((place, bookmark := visit.bookmark))
                    if not admits(capture):
                        continue
                    if not waiting:
                        self.has_yielded = True
                        self._arrived.set()
                    waiting.append((place, capture))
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

    def _filter(self) -> Callable[[Capture], bool]:
        """Servers ignore and widen what they are asked, so every condition is applied again here."""
        query = self._query
        start, end = query.window
        is_exact, covered = query.target.scope == "exact", query.target.key_pattern().match
        statuses = re.compile(query.status) if query.status else None

        def admits(capture: Capture) -> bool:
            if not start <= capture.time <= end:
                return False
            if not (is_exact or covered(capture.key) or covered(urls.surt(capture.url))):
                return False
            if not (statuses or query.type):
                return True
            has_type = capture.type not in (None, REVISIT_TYPE)
            if query.type and has_type and query.type not in str(capture.type):
                return False
            if statuses and capture.status is None:
                self.unjudged.add("status")
            if statuses and not statuses.fullmatch(str(capture.status or 200)):
                return False
            if query.type and not has_type:
                self.unjudged.add("type")
            return True

        return admits
