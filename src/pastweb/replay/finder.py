"""Find a page's parts in the archives, nearest its time. The live web is never asked."""

import asyncio
import math
from collections.abc import AsyncIterator, Sequence
from datetime import datetime, timedelta

from pastweb.errors import NoAnswer, NotHeld, ProviderError, TimedOut
from pastweb.model import urls
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import Document
from pastweb.model.failure import Failure
from pastweb.model.target import Target
from pastweb.model.times import Period
from pastweb.progress import no_progress
from pastweb.providers import redirects
from pastweb.providers.base import Provider
from pastweb.providers.local import LocalProvider
from pastweb.query.inquiry import Inquiry
from pastweb.query.locate import Locator
from pastweb.query.resolve import is_private
from pastweb.replay.gather import fault_of
from pastweb.replay.references import Role
from pastweb.store.lookups import Selection

_OTHERS_ARE_SLOW_S = 10
_ROWS_EACH_WAY = 20
_MAX_TRIES = 3
_ONE_CRAWL = timedelta(days=1)


class Finder:
    """A `Find`. It tries what is kept already, then the page's own archive, then the others given."""

    def __init__(self, inquiry: Inquiry, page: Capture, providers: Sequence[Provider]) -> None:
        self._inquiry, self._page = inquiry, page
        names = {page.archive, *(provider.name for provider in providers)}

        def admits(kept: Capture) -> bool:
            """An archive's page gets passed on as the archive's, so nothing private may show in it."""
            return page.is_private if kept.is_private else LOCAL in names or kept.holder in names

        self._local = LocalProvider(inquiry.store, admits)
        public = [provider for provider in providers if provider.name != LOCAL and provider.reads_bodies]
        own = [provider for provider in public if provider.name in (page.provider, page.holder)]
        others = [provider for provider in public if not provider.serves_renderings]
        quick = list(filter(self._replays_by_time, dict.fromkeys([*own, *others])))
        # An index query for each part takes minutes, so only the page's own archive gets one, and last.
        indexed = [provider for provider in own if provider not in quick]
        self._own = own
        self._rounds = [(quick[:1], math.inf), (quick[1:], _OTHERS_ARE_SLOW_S), (indexed, _OTHERS_ARE_SLOW_S)]
        self._kept_with_page: asyncio.Task[dict[str, Document]] | None = None

    def _replays_by_time(self, provider: Provider) -> bool:
        try:
            return bool(provider.pointer(self._page.url, self._page.time, self._inquiry.reader(provider)))
        except ProviderError:
            return False

    def _distance(self, document: Document) -> timedelta:
        return abs(document.capture.time - self._page.time)

    async def __call__(self, url: str, role: Role) -> Document | None:
        kept = await self._loaded_with_page(url)
        if kept and not fault_of(kept, role):
            return kept
        inquiry = self._inquiry
        is_secret = is_private(inquiry.network.config.fetch, Target(url))
        outcomes = [kept, await self._ask(self._local, url, role, math.inf)]
        for number, (providers, limit_s) in enumerate(self._rounds):
            best = self._best(outcomes, role)
            # A kept copy may be from any time, so the first archive is still asked unless it is near.
            if best and (number or self._distance(best) <= _ONE_CRAWL):
                return best
            asked = [provider for provider in providers if provider in self._own or not is_secret]
            limit_s = min(limit_s, inquiry.seconds_left) if inquiry.timeout_s else math.inf
            outcomes += await asyncio.gather(*(self._ask(one, url, role, limit_s) for one in asked))
        if best := self._best(outcomes, role):
            return best
        if failures := [one for one in outcomes if isinstance(one, Failure)]:
            raise NoAnswer("; ".join(map(str, failures)), failures)
        return next((one for one in outcomes if isinstance(one, Document)), None)

    def _best(self, outcomes: list[Document | Failure | None], role: Role) -> Document | None:
        good = (one for one in outcomes if isinstance(one, Document) and not fault_of(one, role))
        return min(good, key=self._distance, default=None)

    async def _ask(
        self, provider: Provider, url: str, role: Role, limit_s: float
    ) -> Document | Failure | None:
        """A good capture, else a bad one."""
        locator, found = Locator(self._inquiry, provider), None
        try:
            async with asyncio.timeout(limit_s if limit_s < math.inf else None):
                async for document in self._nearest_first(locator, url, self._page.time):
                    found, _ = await locator.follow(document)
                    if not fault_of(found, role):
                        break
        except TimeoutError:
            return Failure.of(provider.name, TimedOut())
        except ProviderError as error:
            return Failure.of(provider.name, error)
        return found

    async def _nearest_first(self, locator: Locator, url: str, time: datetime) -> AsyncIterator[Document]:
        if self._replays_by_time(locator.provider):
            if nearest := await locator.nearest(url, time):
                yield nearest
                for earlier in (True, False):
                    if other := await locator.beside(nearest, earlier=earlier):
                        yield other
            return
        listed: dict[Capture, None] = {}
        for window, backwards in ((Period(end=time), True), (Period(start=time), False)):
            with locator.rows(url, window, backwards=backwards) as rows:
                for _ in range(_ROWS_EACH_WAY):
                    if not (row := await rows.next()):
                        break
                    listed[row] = None
        best = sorted(listed, key=lambda row: (row.is_error, abs(row.time - time)))
        unserved = None
        for row in best[:_MAX_TRIES]:
            try:
                yield await self._inquiry.read(row)
            except NotHeld as error:
                unserved = error
        if unserved:
            raise unserved

    async def _loaded_with_page(self, url: str) -> Document | None:
        """What `browse` or `fetch --assets` kept."""
        if self._page.provider != LOCAL or not self._page.locator:
            return None
        self._kept_with_page = self._kept_with_page or asyncio.create_task(asyncio.to_thread(self._read_kept))
        kept = await asyncio.shield(self._kept_with_page)

        async def step(hops: Sequence[Document]) -> Document | None:
            return kept.get(hops[-1].redirect_target or "")

        return (await redirects.follow(kept[url], step)).hops[-1] if url in kept else None

    def _read_kept(self) -> dict[str, Document]:
        store = self._inquiry.store
        ids, _ = store.select(Selection((self._page.locator or "",)), no_progress)
        documents = filter(None, map(store.document, ids))
        return {
            url: document
            for document in documents
            for capture in (*document.redirects, document.capture)
            if (url := urls.clean(capture.url))
        }
