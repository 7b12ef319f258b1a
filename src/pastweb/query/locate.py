"""Find one provider's capture for a time, by replay where it can be done, since the index is scarce."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from pastweb.errors import NotHeld, ProviderError
from pastweb.model import times, urls
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import MAX_REDIRECTS, Document
from pastweb.model.query import Query
from pastweb.model.target import Target
from pastweb.model.times import Period
from pastweb.providers import redirects
from pastweb.providers.base import Provider
from pastweb.query.inquiry import Inquiry
from pastweb.query.judge import Flaw
from pastweb.query.provider_rows import ProviderRows

_MAX_STEPS = 3
_MAX_UNPLAYABLE = 3
_REDIRECT_SLACK = timedelta(hours=1)
"""A crawler takes the target of a redirect soon after the redirect itself."""


class NotServed(NotHeld):
    """The very capture that was asked for is listed, so no other may be read in its place."""


class Locator:
    def __init__(self, inquiry: Inquiry, provider: Provider) -> None:
        self.inquiry, self.provider = inquiry, provider

    async def at(self, url: str, period: Period, floor: datetime | None = None) -> AsyncIterator[Document]:
        """The newest capture at or before the period's end, else the first after it.

        Before that may come one that will do, should the search for a better one fail.
        With a `floor`, the index is searched only from then to the period's end.
        """
        if period.is_exact and (document := await self._kept_at(url, period.start)):
            yield document
            return
        today_ends = times.end_of_today()
        is_known, document = await self._by_replay(url, min(period.end, today_ends).replace(microsecond=0))
        if document:
            try:
                document, is_settled = await self._step_towards(document, url, period.end)
            except ProviderError:
                if not _is_other_page(document.capture, url):
                    yield document
                raise
            if not _is_other_page(document.capture, url):
                yield document
        elif is_known and period.is_exact:  # the 404 may be about that capture alone
            is_settled = await self._by_replay(url, today_ends) == (True, None)
        else:
            is_settled = is_known
        if is_settled:
            return
        if listed := await self._by_index(url, period, floor=floor):
            yield listed
        elif document and _is_other_page(document.capture, url) and not floor:
            self._note_other_page(document.capture.url)

    async def nearest(self, url: str, time: datetime) -> Document | None:
        """By replay alone: the capture nearest a time on either side, with its links to its neighbours."""
        _, document = await self._by_replay(url, time)
        return None if document and _is_other_page(document.capture, url) else document

    async def beside(self, document: Document, *, earlier: bool) -> Document | None:
        """The page's capture just before or after this one, where that takes no query of a public index."""
        capture, links = document.capture, document.neighbours
        link = links.previous if earlier else links.next
        if self.provider.name == LOCAL:
            window = Period(end=capture.time) if earlier else Period(start=capture.time)
            with self.rows(capture.url, window, backwards=earlier) as rows:
                while (link := await rows.next()) and link.locator == capture.locator:
                    continue
        served = await self._replay(link) if link and not _is_other_page(link, capture.url) else None
        is_another = served and served.capture != capture and not _is_other_page(served.capture, capture.url)
        return served if is_another else None

    async def follow(self, document: Document, end: datetime = times.LATEST) -> tuple[Document, Flaw | None]:
        """Where an archived redirect leads within the archive; else the redirect itself, and why.

        One that leads back to its own page, as from http to https, gives a capture by `end` if there is one.
        """
        hops, fault = await redirects.follow(document, lambda hops: self._target_of(hops, end), _moment)
        *passed, last = hops
        if fault == "too long":
            return document, Flaw("redirect", f"its redirects pass the limit of {MAX_REDIRECTS}")
        if fault == "loop":
            return document, Flaw("redirect", f"to {document.redirect_target}, in a loop")
        if target := last.redirect_target:
            is_loop = any(urls.is_same_page(hop.capture.url, target) for hop in hops)
            ending = "in a loop" if is_loop else "of which this archive has no capture"
            return document, Flaw("redirect", f"to {target}, {ending}")
        return replace(last, redirects=(*(hop.capture for hop in passed), *last.redirects)), None

    def rows(self, url: str, window: Period, *, backwards: bool) -> ProviderRows:
        """The page's captures, fetched only as far as they are asked for."""
        query = Query(Target(url), window, backwards, wanted=20)
        return ProviderRows(self.inquiry, self.provider, query, room=1)

    async def _target_of(self, hops: Sequence[Document], end: datetime) -> Document | None:
        redirect, visited = hops[-1], set(map(_moment, hops))
        if not (target := redirect.redirect_target):
            return None
        soon_after = Period(end=redirect.capture.time + _REDIRECT_SLACK)
        is_known, found = await self._by_replay(target, redirect.capture.time)
        if found and _is_other_page(found.capture, target):
            is_known, found = False, None
        is_unfit = found and (_moment(found) in visited or found.capture.time > max(end, soon_after.end))
        if is_unfit and redirect.is_own_redirect:
            following = redirect.neighbours.next
            near = await self.beside(redirect, earlier=not (following and soon_after.holds(following.time)))
            if near and _moment(near) not in visited and soon_after.holds(near.capture.time):
                return near
            return await self._by_index(target, soon_after, visited) or found
        return found if found or is_known else await self._by_index(target, soon_after, visited)

    async def _kept_at(self, url: str, time: datetime) -> Document | None:
        inquiry = self.inquiry
        if not inquiry.cache or self.provider.name == LOCAL:
            return None
        store, archive = inquiry.store, (self.provider.name, inquiry.reader(self.provider).collection or None)

        def find() -> Document | None:
            if this_very_url := store.kept_copy(*archive, url, times.stamp(time)):
                return this_very_url
            document = store.kept_at(*archive, urls.surt(url), time)
            return document if document and _stands_for(document, url) else None

        return await asyncio.to_thread(inquiry.from_store, find)

    async def _by_replay(self, url: str, time: datetime) -> tuple[bool, Document | None]:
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

    async def _step_towards(self, document: Document, url: str, end: datetime) -> tuple[Document, bool]:
        """Replay picks the nearest on either side, so go by its links to the last one before `end`.

        Also says whether the capture reached is known to be the right one.
        """
        steps, has_turned = 0, False
        while True:
            time, neighbours = document.capture.time, document.neighbours
            is_late, is_other = time > end, _is_other_page(document.capture, url)
            will_do = not is_other and (not is_late or (neighbours.is_first and not has_turned))
            step = neighbours.previous if is_late or has_turned else neighbours.next
            if has_turned and will_do:
                return document, True
            if step is None or step.time == time or (not is_late and step.time > end):
                if not is_other or has_turned or is_late:
                    return document, will_do
                has_turned = True  # the last under this key is another page's, so go back to this one's
                continue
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
        period: Period,
        visited: Collection[tuple[str, datetime]] = (),
        floor: datetime | None = None,
    ) -> Document | None:
        is_past = period.end < times.now()
        searches = [(Period(floor or times.EARLIEST, period.end if is_past else times.LATEST), True)]
        if is_past and not floor:
            searches.append((Period(start=period.end), False))
        unplayable, other_page = 0, None
        withheld: set[tuple[str, int | None]] = set()
        for window, backwards in searches:
            with self.rows(url, window, backwards=backwards) as rows:
                while row := await rows.next():
                    if (row.url, row.time) in visited or (row.url, row.status) in withheld:
                        continue
                    served = await self._replay(row)
                    if served and _is_respelled(row, served.capture):
                        return replace(served, redirects=(row,))
                    if (
                        served
                        and served.capture.time <= window.end
                        and not _is_other_page(served.capture, url)
                    ):
                        return served
                    if served and row.is_redirect:  # archives pass over a page's redirects to itself
                        withheld.add((row.url, row.status))
                        continue
                    if period.is_exact and period.holds(row.time):
                        raise await self._not_served(row, await rows.next())
                    if (unplayable := unplayable + 1) == _MAX_UNPLAYABLE:
                        raise NotHeld("the archive lists captures that it does not replay")
                    self.inquiry.reader(self.provider).note(f"lists {row.snapshot} but does not replay it")
            other_page = other_page or next(iter(rows.filter.other_spellings), None)
        if unplayable:
            raise NotHeld("the archive lists captures but replays none of them")
        if other_page and not floor:
            self._note_other_page(other_page)
        return None

    async def _not_served(self, listed: Capture, before: Capture | None) -> NotServed:
        with self.rows(listed.url, Period(start=listed.time + timedelta(seconds=1)), backwards=False) as rows:
            beside = {"before": before, "after": await rows.next()}
        named = "".join(f"; the capture {side} it is {row.snapshot}" for side, row in beside.items() if row)
        return NotServed(f"it lists {listed.snapshot}, but that capture is not served{named}")

    def _note_other_page(self, url: str) -> None:
        self.inquiry.reader(self.provider).note(
            f"holds only another spelling, which may be another page: {url}"
        )

    async def _replay(self, row: Capture) -> Document | None:
        try:
            return await self.inquiry.read(row)
        except NotHeld:
            return None


def _moment(document: Document) -> tuple[str, datetime]:
    return document.capture.url, document.capture.time


def _is_other_page(capture: Capture, url: str) -> bool:
    """Archives file `?v=aB` with `?v=Ab`, and serve either for the other."""
    return not urls.is_same_page(capture.url, url) and urls.surt(capture.url) == urls.surt(url)


def _is_respelled(listed: Capture, served: Capture) -> bool:
    """A redirect from `/About` to `/about`, which replay passes over as it would loop."""
    is_one_crawl = abs(served.time - listed.time) <= _REDIRECT_SLACK
    has_its_scheme = served.url.partition(":")[0] == listed.url.partition(":")[0]
    return listed.is_redirect and is_one_crawl and has_its_scheme and _is_other_page(served, listed.url)


def _stands_for(document: Document, url: str) -> bool:
    """A key is shared by `/A` and `/a`, by a page and the redirect to it, and by two captures of a second."""
    capture, neighbours = document.capture, document.neighbours
    has_twin = any(other and other.time == capture.time for other in (neighbours.previous, neighbours.next))
    return urls.is_same_page(capture.url, url) and not (document.redirect_target or has_twin)
