"""Get one look at a capture, from whichever archive will give it, and keep count of who failed."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import (
    Blocked,
    NoAnswer,
    NotHeld,
    NothingToRead,
    ProviderError,
    RateLimited,
    Refused,
    TimedOut,
    Unavailable,
)
from pastweb.history.observe import OWN_REDIRECT, UNKNOWN, Observation, Question
from pastweb.history.sampling.captures import KnownCapture
from pastweb.model import times, urls
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import Document
from pastweb.model.failure import Failure
from pastweb.model.times import Period
from pastweb.providers.base import Provider
from pastweb.query.inquiry import Inquiry
from pastweb.query.locate import Locator
from pastweb.query.read import read_page
from pastweb.query.resolve import Resolved

_FAILURES_BEFORE_GIVING_UP = 3
_SECOND = timedelta(seconds=1)


class Learned(Struct, frozen=True):
    """What a read or a listing adds to what is known."""

    seen: tuple[tuple[Capture, Observation], ...] = ()
    captures: tuple[Capture, ...] = ()
    listed: tuple[tuple[str, Period], ...] = ()
    """Providers, and periods in which all their captures are now known."""


class CaptureReader:
    def __init__(self, inquiry: Inquiry, page: Resolved, question: Question) -> None:
        self.failures: dict[str, Failure] = {}
        self.refusers: set[str] = set()
        """Providers that it would be no use asking again later."""
        self.is_slow = False
        self._inquiry, self._page, self._url, self._question = inquiry, page, page.page_url(), question
        self._strikes: Counter[str] = Counter()
        self._given_up: set[str] = set()
        self._asking: dict[object, tuple[str, float]] = {}
        self._by_time = [
            provider
            for provider in page.providers
            if provider.name != LOCAL and provider.reads_bodies and not provider.serves_renderings
        ]

    @property
    def by_time(self) -> Provider | None:
        """The provider whose replay is asked for times."""
        return next((one for one in self._by_time if one.name not in self._given_up), None)

    def waited_for(self, longer_than_s: float) -> set[str]:
        return {name for name, since in self._asking.values() if self.silent_s(name, since) >= longer_than_s}

    def silent_s(self, provider: str, since: float) -> float:
        """A read may wait long for a connection, but an archive that answers others is not stuck."""
        return time.monotonic() - max(
            since, self._inquiry.reader(self._inquiry.registry[provider]).replied_at
        )

    def can_read(self, row: KnownCapture, busy: set[str]) -> bool:
        return any(copy.provider not in self._given_up and copy.provider not in busy for copy in row.copies)

    def copies_of(self, row: KnownCapture) -> list[Capture]:
        """In the order in which they are tried: our own first, unless the call asks afresh."""
        return sorted(row.copies, key=lambda copy: (copy.provider == LOCAL) != self._inquiry.cache)

    async def read(self, row: KnownCapture) -> Learned:
        """Another archive's copy stands in for one that fails. With nothing seen, the row is still unread."""
        for capture in self.copies_of(row):
            if capture.provider in self._given_up:
                continue
            document = await self._ask(capture.provider, self._inquiry.read(capture))
            if isinstance(document, Document):
                return self._as_row(capture, document.capture, await self.look_at(document))
        return Learned(((row.capture, UNKNOWN),) if self.can_read(row, set()) else ())

    async def recall(self, copy: Capture) -> Learned | None:
        """Our own copy as its archive served it, with the links that a repeat would else ask for again."""
        document = await asyncio.to_thread(self._inquiry.kept, replace(copy, provider=copy.archive))
        return await self.look_at(document) if document else None

    def _as_row(self, asked: Capture, served: Capture, learned: Learned) -> Learned:
        if learned.seen and _is_of(served, asked):
            return replace(learned, seen=((replace(asked, status=served.status), learned.seen[0][1]),))
        if asked.is_redirect:  # archives pass over a page's redirects to itself
            return replace(learned, seen=(*learned.seen, (asked, OWN_REDIRECT)))
        self._note_unplayed(asked.provider)
        return replace(learned, seen=(*learned.seen, (asked, UNKNOWN)))

    async def read_nearest(self, provider: Provider, when: datetime) -> Learned:
        document = await self._ask(provider.name, Locator(self._inquiry, provider).nearest(self._url, when))
        if isinstance(document, Document):
            capture, learned = document.capture, await self.look_at(document)
        elif isinstance(document, Refused) and (capture := document.capture):
            learned = Learned(((capture, UNKNOWN),) if urls.is_same_page(capture.url, self._url) else ())
        else:
            is_passing = isinstance(document, Unavailable | TimedOut)
            if not is_passing and provider in self._by_time:  # only its index can tell
                self._by_time.remove(provider)
            return Learned()
        reach = min(abs(capture.time - when), when - times.EARLIEST)
        empty = (provider.name, Period(when - reach, when + reach))
        return Learned(learned.seen, learned.captures, (*learned.listed, empty))

    async def read_before(self, start: datetime) -> Learned:
        """The page as it stood when a window opens."""
        try:
            chosen = await read_page(self._inquiry, self._page, Period(start - 3 * _SECOND, start - _SECOND))
        except (NothingToRead, NoAnswer):
            return Learned()
        document = chosen.choice.document
        if document.capture.time >= start or chosen.choice.flaw:
            return Learned()
        since = Period(document.capture.time, start)
        return Learned(
            (await self.look_at(document)).seen, (), tuple((one.name, since) for one in self._page.providers)
        )

    async def look_at(self, document: Document) -> Learned:
        """Its links to the captures before and after it say that there are no others between."""
        capture, neighbours = document.capture, document.neighbours
        linked = tuple(filter(None, (neighbours.previous, neighbours.next)))
        start = times.EARLIEST if neighbours.is_first else min(one.time for one in (capture, *linked))
        listed = Period(start, max(one.time for one in (capture, *linked)))
        is_the_page = urls.is_same_page(capture.url, self._url)
        return Learned(
            ((capture, await asyncio.to_thread(self._question.observe, document)),) if is_the_page else (),
            tuple(one for one in linked if urls.is_same_page(one.url, self._url)),
            ((capture.provider, listed),),
        )

    async def _ask(
        self, provider: str, reading: Awaitable[Document | None]
    ) -> Document | ProviderError | None:
        self._asking[reading] = (provider, started := time.monotonic())
        try:
            document = await reading
        except NotHeld:
            self._note_unplayed(provider)
        except ProviderError as error:
            self._note_failure(provider, error)
            return error
        else:
            self._strikes[provider] = 0
            self.is_slow |= time.monotonic() - started > 1
            return document
        finally:
            del self._asking[reading]
        return None

    def _note_unplayed(self, provider: str) -> None:
        self._inquiry.reader(self._inquiry.registry[provider]).note("lists captures that it does not replay")

    def _note_failure(self, provider: str, error: ProviderError) -> None:
        self.failures[provider] = Failure.of(provider, error)
        self._strikes[provider] += 1
        may_pass = isinstance(error, Unavailable | TimedOut)
        may_be_of_one_capture = may_pass or (isinstance(error, Refused) and not isinstance(error, Blocked))
        if may_be_of_one_capture and self._strikes[provider] < _FAILURES_BEFORE_GIVING_UP:
            return
        self._given_up.add(provider)
        if not may_pass and not isinstance(error, RateLimited):
            self.refusers.add(provider)


def _is_of(served: Capture, row: Capture) -> bool:
    """Replay may serve a neighbour instead, even one of the same second, which says nothing of this row."""
    is_alike = row.status in (None, served.status) or urls.clean(row.url) == urls.clean(served.url)
    return served.time == row.time and is_alike and urls.is_same_page(row.url, served.url)
