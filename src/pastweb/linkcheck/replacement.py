"""The capture to link to in place of a dead page: the good one nearest a time, on either side of it."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from msgspec import Struct

from pastweb.errors import NotHeld, ProviderError
from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.model.failure import Failure
from pastweb.model.times import Period
from pastweb.providers.base import Provider
from pastweb.query.choose import RECENT, Choice, assess, choose
from pastweb.query.inquiry import Inquiry
from pastweb.query.locate import Locator
from pastweb.tasks import together

_MAX_LATER_READS = 12
"""A page that is bad this many times running after the time asked has most likely gone for good."""


class Replacement(Struct, frozen=True):
    capture: Capture | None
    url: str
    """What to link to. Empty with no capture."""
    failures: list[Failure]
    """With no capture and no failure, the archives truly hold no good one."""

    def url_for(self, dead_url: str) -> str:
        return self.url + "".join(dead_url.partition("#")[1:])


def can_be_linked_to(provider: Provider) -> bool:
    return provider.has_public_pages and provider.reads_bodies and not provider.serves_renderings


async def find_replacement(
    inquiry: Inquiry, providers: Sequence[Provider], url: str, period: Period
) -> Replacement:
    document, failures = await nearest_good(inquiry, providers, url, period)
    if not document:
        return Replacement(None, "", failures)
    capture = document.capture
    # A snapshot URL may give a page that frames the capture, which `<img>` and `<video>` cannot show.
    is_media = (capture.type or "").startswith(("image/", "audio/", "video/"))
    raw_url = inquiry.registry[capture.provider].raw_url(capture) if is_media else None
    return Replacement(capture, raw_url or capture.snapshot, failures)


async def nearest_good(
    inquiry: Inquiry, providers: Sequence[Provider], url: str, period: Period
) -> tuple[Document | None, list[Failure]]:
    """The other providers are asked only if the first has nothing near."""
    if period.is_exact:  # a read of an exact time would accept a bad capture
        period = Period(period.start - timedelta(seconds=1), period.end)
    searches = [_NearestSearch(inquiry, provider, url, period) for provider in providers]
    await searches[0].run()
    if searches[0].distance > RECENT:
        await together(search.run() for search in searches[1:])
    best = min(searches, key=lambda search: search.distance).best
    return best.document if best else None, [search.failure for search in searches if search.failure]


class _NearestSearch:
    """In one provider."""

    def __init__(self, inquiry: Inquiry, provider: Provider, url: str, period: Period) -> None:
        self.best: Choice | None = None
        self.failure: Failure | None = None
        self._inquiry, self._provider, self._url, self._period = inquiry, provider, url, period
        self._locator = Locator(inquiry, provider)

    @property
    def distance(self) -> timedelta:
        if not self.best:
            return timedelta.max
        return max(self._period.start - self.best.time, self.best.time - self._period.end, timedelta())

    async def run(self) -> None:
        try:
            async for choice in choose(self._inquiry, self._provider, self._url, self._period):
                self._take(choice)
            if self.best and self.best.time < self._period.start and self._period.end < times.now():
                await self._look_later(self.best)
        except ProviderError as error:
            self.failure = Failure.of(self._provider.name, error)

    async def _look_later(self, earlier: Choice) -> None:
        window = Period(self._period.end, self._period.end + self.distance)
        # The archive's link to the next capture often spares a query of its index.
        following = None if earlier.document.redirects else earlier.document.neighbours.next
        if following and following.time > window.end:
            return
        if following and window.holds(following.time) and await self._try(following):
            return
        bad: list[Capture] = []
        with self._locator.rows(self._url, window, backwards=False) as rows:
            while len(bad) < _MAX_LATER_READS and (row := await rows.next()):
                is_as_before = bad and row.content_digest and row.digest == bad[-1].digest
                if not row.is_error and not is_as_before:
                    if await self._try(row):
                        return
                    bad.append(row)

    async def _try(self, capture: Capture) -> bool:
        with suppress(NotHeld):
            document, dead_end = await self._locator.follow(await self._inquiry.read(capture))
            is_nearer = abs(document.entrance.time - self._period.end) < self.distance
            if is_nearer and not dead_end:
                return self._take(await assess(document, [self.best.document] if self.best else []))
        return False

    def _take(self, choice: Choice) -> bool:
        if choice.flaw or choice.document.is_rendering:
            return False
        if not urls.is_same_page(choice.document.entrance.url, self._url):
            return False
        # An aggregator may point into an archive that is not to be linked to.
        registry = self._inquiry.registry
        holder = registry.recognise(choice.document.capture.snapshot)
        if holder and registry[holder.provider].serves_renderings:
            return False
        self.best = choice
        return True
