"""Find one provider's capture for a time, by replay where it can be done, since the index is scarce."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from datetime import datetime, timedelta

from msgspec.structs import replace

from pastweb.errors import NotHeld, ProviderError
from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.model.document import MAX_REDIRECTS, Document
from pastweb.model.query import Query
from pastweb.model.target import Target
from pastweb.model.times import Period
from pastweb.providers.base import Provider
from pastweb.query.inquiry import Inquiry
from pastweb.query.provider_rows import ProviderRows

_MAX_STEPS = 3
_MAX_UNPLAYABLE = 3
_REDIRECT_SLACK = timedelta(hours=1)
"""A crawler takes the target of a redirect soon after the redirect itself."""


class Rows:
    """One provider's captures of one URL, fetched as far as they are asked for. Use it as `with`."""

    def __init__(
        self, inquiry: Inquiry, provider: Provider, url: str, window: Period, *, backwards: bool
    ) -> None:
        self._feed = ProviderRows(inquiry, provider, Query(Target(url), window, backwards, wanted=20), room=1)

    def __enter__(self) -> "Rows":
        return self

    def __exit__(self, *_: object) -> None:
        self._feed.stop()

    async def next(self) -> Capture | None:
        feed = self._feed
        await feed.fill()
        if feed.visit.shortfall:
            raise feed.visit.shortfall
        if feed.rows:
            return feed.rows.popleft()[1]
        if feed.error:
            raise feed.error
        return None


class Locator:
    def __init__(self, inquiry: Inquiry, provider: Provider) -> None:
        self.inquiry, self.provider = inquiry, provider

    async def at(
        self,
        url: str,
        period: Period,
        on_candidate: Callable[[Document], Awaitable[object]],
        floor: datetime | None = None,
    ) -> Document | None:
        """The newest capture at or before the period's end, else the first after it.

        `on_candidate` hears of a capture that will do, should the search for a better one fail.
        With a `floor`, the index is searched only from then to the period's end.
        """
        if period.is_exact and (document := await self._kept_at(url, period.start)):
            return document
        # Today's end stands for "now", so that the question is the same one all day.
        today_ends = times.now().replace(hour=23, minute=59, second=59)
        is_known, document = await self._nearest(url, min(period.end, today_ends).replace(microsecond=0))
        if document:
            try:
                document, is_settled = await self._step_towards(document, period.end)
            except ProviderError:
                await on_candidate(document)
                raise
            if is_settled:
                return document
            await on_candidate(document)
        elif is_known:
            return None
        return await self._by_index(url, period.end, floor=floor) or document

    async def follow(self, document: Document, end: datetime = times.LATEST) -> tuple[Document, str | None]:
        """Where an archived redirect leads within the archive; else the redirect itself, and why.

        One that leads back to its own page, as from http to https, gives a capture by `end` if there is one.
        """
        chain = [document]
        while target := chain[-1].redirect_target:
            if len(chain) > MAX_REDIRECTS:
                return document, f"its redirects pass the limit of {MAX_REDIRECTS}"
            visited = {(hop.capture.url, hop.capture.time) for hop in chain}
            found = await self._target_of(chain[-1].capture, target, end, visited)
            if not found:
                is_loop = any(urls.surt(url) == urls.surt(target) for url, _ in visited)
                ending = "in a loop" if is_loop else "of which this archive has no capture"
                return document, f"to {target}, {ending}"
            if (found.capture.url, found.capture.time) in visited:
                return document, f"to {document.redirect_target}, in a loop"
            chain.append(found)
        if len(chain) == 1:
            return document, None
        return replace(chain[-1], redirects=tuple(hop.capture for hop in chain[:-1])), None

    def rows(self, url: str, window: Period, *, backwards: bool) -> Rows:
        return Rows(self.inquiry, self.provider, url, window, backwards=backwards)

    async def _target_of(
        self, redirect: Capture, target: str, end: datetime, visited: Collection[tuple[str, datetime]]
    ) -> Document | None:
        soon_after = redirect.time + _REDIRECT_SLACK
        is_known, found = await self._nearest(target, redirect.time)
        if found and urls.surt(target) == urls.surt(redirect.url):
            served = found.capture
            if (served.url, served.time) in visited or served.time > max(end, soon_after):
                return await self._by_index(target, soon_after, visited) or found
        return found if found or is_known else await self._by_index(target, soon_after, visited)

    async def _kept_at(self, url: str, time: datetime) -> Document | None:
        inquiry = self.inquiry
        if not inquiry.cache or self.provider is inquiry.registry.local:
            return None
        store, archive = inquiry.store, (self.provider.name, inquiry.reader(self.provider).collection or None)

        def find() -> Document | None:
            if this_very_url := store.kept_copy(*archive, url, times.stamp(time)):
                return this_very_url
            document = store.kept_at(*archive, urls.surt(url), time)
            return document if document and _stands_for(document, url) else None

        return await asyncio.to_thread(inquiry.from_store, find)

    async def _nearest(self, url: str, time: datetime) -> tuple[bool, Document | None]:
        """Whether replay settled the matter, and the capture that it found nearest."""
        pointer = self.provider.pointer(url, time, self.inquiry.reader(self.provider))
        if pointer is None:
            return False, None
        network = self.inquiry.network
        key = f"not held {sorted(self.provider.origins)} {pointer.snapshot}"
        lifetime_s = network.config.open_listing_lifetime_s if self.inquiry.cache else 0
        if not await asyncio.to_thread(network.cache.get, key, bool, lifetime_s):
            try:
                return True, await self.inquiry.read(pointer)
            except NotHeld as error:
                if error.was_pointed_to:
                    return False, None
                await asyncio.to_thread(network.cache.put, key, True)
        return self.provider.is_replay_complete, None

    async def _step_towards(self, document: Document, end: datetime) -> tuple[Document, bool]:
        """Replay picks the nearest on either side, so go by its links to the last one before `end`.

        Also says whether the capture reached is known to be the right one.
        """
        steps = 0
        while True:
            time, neighbours = document.capture.time, document.neighbours
            is_late = time > end
            will_do = not is_late or neighbours.is_first
            step = neighbours.previous if is_late else neighbours.next
            if step is None or step.time == time or (not is_late and step.time > end):
                return document, will_do
            if (steps := steps + 1) > _MAX_STEPS:
                return document, False
            try:
                reached = await self.inquiry.read(step)
            except NotHeld:
                return document, False
            low, high = sorted((time, step.time))
            if reached.capture.time == time or not low <= reached.capture.time <= high:
                return document, will_do
            document = reached

    async def _by_index(
        self,
        url: str,
        end: datetime,
        visited: Collection[tuple[str, datetime]] = (),
        floor: datetime | None = None,
    ) -> Document | None:
        is_past = end < times.now()
        searches = [(Period(floor or times.EARLIEST, end if is_past else times.LATEST), True)]
        if is_past and not floor:
            searches.append((Period(start=end), False))
        unplayable = 0
        withheld: set[tuple[str, int | None]] = set()
        for window, backwards in searches:
            with self.rows(url, window, backwards=backwards) as rows:
                while row := await rows.next():
                    if (row.url, row.time) in visited or (row.url, row.status) in withheld:
                        continue
                    served = await self._replay(row)
                    if served and served.capture.time <= window.end:
                        return served
                    if served and row.is_redirect:  # archives pass over a page's redirects to itself
                        withheld.add((row.url, row.status))
                        continue
                    if (unplayable := unplayable + 1) == _MAX_UNPLAYABLE:
                        raise NotHeld("the archive lists captures that it does not replay")
                    self.inquiry.reader(self.provider).note(f"lists {row.snapshot} but does not replay it")
        if unplayable:
            raise NotHeld("the archive lists captures but replays none of them")
        return None

    async def _replay(self, row: Capture) -> Document | None:
        try:
            return await self.inquiry.read(row)
        except NotHeld:
            return None


def _stands_for(document: Document, url: str) -> bool:
    """A key is shared by `/A` and `/a`, by a page and the redirect to it, and by two captures of a second."""
    capture, neighbours = document.capture, document.neighbours
    has_twin = any(other and other.time == capture.time for other in (neighbours.previous, neighbours.next))
    return urls.page_key(capture.url) == urls.page_key(url) and not (document.redirect_target or has_twin)
