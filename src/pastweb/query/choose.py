"""Choose one provider's capture for a time, passing over bad ones and saying which."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import NotHeld
from pastweb.model import times
from pastweb.model.capture import Capture
from pastweb.model.document import Document, cut_at_limit
from pastweb.model.query import Query
from pastweb.model.target import Target
from pastweb.model.times import Period
from pastweb.providers.base import Provider
from pastweb.query.inquiry import Inquiry
from pastweb.query.judge import Flaw, is_doubtful, judge, judge_among, needs_comparing
from pastweb.query.locate import Locator
from pastweb.query.provider_rows import ProviderRows

if TYPE_CHECKING:
    from pastweb.store.store import Store

RECENT = timedelta(days=30)
_SETTLED = timedelta(days=3 * 365)
"""A short page that has stood for so long is the page, whatever came before it."""
_WEB_BEGAN = times.OLDEST.start
_STEPS_BEFORE_INDEX = 2
_STEPS_OVER_AN_OUTAGE = 4
"""It is soon over, where a page that is gone stays so."""
_MAX_PARTIAL_SKIPS = 3
_MAX_SIGHTINGS = 10
_MAX_ROWS_TO_SKIP = 50_000


class Skip(Struct, frozen=True):
    capture: Capture
    reason: Flaw | Literal["not served", "partial"]


class Choice(Struct, frozen=True):
    document: Document
    flaw: Flaw | None
    skipped: tuple[Skip, ...] = ()
    """Bad captures that would otherwise have been chosen."""
    unread: int = 0
    """Captures that lie among the bad ones, and were passed over without being read."""
    is_unconfirmed: bool = False
    """It could be a notice, and its archive gave no other capture to tell by."""
    later: Capture | None = None
    """One from after the time asked, but far nearer to it."""

    @property
    def time(self) -> datetime:
        return self.document.entrance.time

    def is_named_by(self, period: Period) -> bool:
        return period.is_exact and period.holds(self.time)

    def is_bad_for(self, period: Period) -> bool:
        """A capture that is named to the second is what was asked for, whatever its flaw."""
        return self.flaw is not None and not self.is_named_by(period)

    def is_near(self, period: Period, within: timedelta = RECENT) -> bool:
        """Inside the period, or a little before it."""
        distance = min(period.end, times.now()) - self.time
        return self.time <= period.end and (period.holds(self.time) or distance <= within)

    def stands_for(self, partial: "Choice", period: Period) -> bool:
        """Whether it is whole, and close enough to a partial capture to be read in its place."""
        slack = timedelta() if partial.is_named_by(period) else RECENT
        return not (self.flaw or self.document.partial) and timedelta() <= partial.time - self.time <= slack


def newest() -> Period:
    """The period that a read with no time asks for."""
    return Period(times.now(), times.LATEST)


async def assess(document: Document, around: Sequence[Document] = ()) -> Choice:
    return Choice(document, await asyncio.to_thread(judge_among, document, around))


def judge_sighting(store: "Store", document: Document, id: str, markdown: str = "") -> Flaw | None:
    """Blocking. Judge the live page that was just kept as `id` by what you had kept of it before."""
    flaw, target = judge(document, markdown), Target(document.entrance.url)
    rows = store.captures(Query(target, Period(), True), None, _MAX_SIGHTINGS)
    ids = [row.locator for row in rows if row.locator and row.locator != id and target.holds(row.url)]
    # A page cannot have replaced itself.
    is_steady = not flaw and len(digests := {row.digest for row in rows}) == 1 and all(digests)
    if not ids or is_steady or not needs_comparing(document, flaw):
        return flaw
    return judge_among(document, [other for other in map(store.document, ids) if other])


def choose(
    inquiry: Inquiry,
    provider: Provider,
    url: str,
    period: Period,
    *,
    skips_bad: bool = True,
    floor: datetime | None = None,
) -> AsyncIterator[Choice]:
    """Ever better choices, so that the last still serves if the search fails or runs out of time.

    `floor` is the time of a good capture that another archive has, and this one must better.
    """
    return _Search(Locator(inquiry, provider), url, period, floor).choices(skips_bad)


class _Search:
    def __init__(self, locator: Locator, url: str, period: Period, floor: datetime | None) -> None:
        self._locator, self._url, self._period, self._floor = locator, url, period, floor
        self._skipped: dict[tuple[str, datetime], Skip] = {}
        self._considered: set[Capture] = set()
        self._good: Document | None = None
        """The last capture found to be the page. Later ones are compared with it at no cost."""

    async def choices(self, skips_bad: bool) -> AsyncIterator[Choice]:
        document = None
        async for document in self._locator.at(self._url, self._period, self._floor):
            if document.redirect_target:  # following it may fail
                yield await assess(document)
            yield (choice := await self._follow(document))
        if not document:
            return
        yield (choice := await self._compare(document, choice))
        if skips_bad and choice.is_bad_for(self._period):
            self._skip(choice)
            async for good in self._good_ones(document):
                yield self._with_skips(good)
        elif not choice.flaw and (whole := await self._whole_beside(choice)):
            yield whole

    async def _follow(self, document: Document) -> Choice:
        document, dead_end = await self._locator.follow(document, self._period.end)
        return Choice(document, dead_end) if dead_end else await assess(document)

    async def _compare(self, entrance: Document, choice: Choice) -> Choice:
        """Judge a doubtful capture by others of the page. An ordinary one costs no request."""
        if not await asyncio.to_thread(needs_comparing, choice.document, choice.flaw):
            return choice
        if self._good and self._good.entrance.time < choice.time:
            return await assess(choice.document, [self._good])
        around = await self._around(entrance, _WEB_BEGAN if choice.flaw else choice.time - _SETTLED)
        return await assess(choice.document, around) if around else replace(choice, is_unconfirmed=True)

    async def _around(self, document: Document, long_ago: datetime) -> list[Document]:
        """The capture before it; and, as notices come in runs, an older one if that too is doubtful."""
        around = []
        async for other in self._others(document, long_ago):
            around.append(other)
            if not await asyncio.to_thread(is_doubtful, other):
                self._good = other
                break
        return around

    async def _others(self, document: Document, long_ago: datetime) -> AsyncIterator[Document]:
        locator = self._locator
        previous = await locator.beside(document, earlier=True)
        if near := previous or await locator.beside(document, earlier=False):
            yield near
        oldest = previous or document
        if oldest.neighbours.is_first:
            return
        time = oldest.capture.time
        older = await locator.nearest(self._url, long_ago) if long_ago < time else None
        if not older or older.capture.time >= time:
            older = await (
                locator.beside(previous, earlier=True) if previous else locator.nearest(self._url, _WEB_BEGAN)
            )
        if older and older.capture.time < time:
            yield older

    async def _whole_beside(self, choice: Choice) -> Choice | None:
        """A capture that was cut, though not by our own limit, gives way to a whole one just before it."""
        document, max_bytes = choice.document, self._locator.inquiry.network.config.max_bytes
        if document.partial in (None, cut_at_limit(max_bytes)) or document.redirects:
            return None
        skips: list[Skip] = []
        while document.partial and len(skips) < _MAX_PARTIAL_SKIPS:
            skips.append(Skip(document.capture, "partial"))
            if not (earlier := await self._locator.beside(document, earlier=True)):
                return None
            document = earlier
        whole = await assess(document)
        return replace(whole, skipped=tuple(skips)) if whole.stands_for(choice, self._period) else None

    async def _good_ones(self, bad: Document) -> AsyncIterator[Choice]:
        start = bad.capture.time
        for step in range(_STEPS_OVER_AN_OUTAGE):
            flaw = Flaw.of_status(bad.capture.status)
            if step >= _STEPS_BEFORE_INDEX and not (flaw and flaw.may_be_passing):
                break
            if not bad.neighbours.previous or start > self._period.end:
                break
            if not (earlier := await self._locator.beside(bad, earlier=True)):
                break
            bad = earlier
            if bad.capture.time < start and (good := await self._examine(bad)):
                yield good
                return
        has_earlier = not bad.neighbours.is_first and start <= self._period.end
        floor = self._floor or times.EARLIEST
        searches = [(Period(floor, start), True)] if has_earlier and floor < start else []
        if not self._floor:
            searches.append((Period(start=start), False))
        for window, backwards in searches:
            good = None
            async for good in self._search_index(window, backwards=backwards):
                yield good
            if good:
                return

    async def _search_index(self, window: Period, *, backwards: bool) -> AsyncIterator[Choice]:
        """A parked domain leaves years of bad captures: leap over them, then halve back to their edge."""
        candidates: list[Capture] = []
        bad, good = -1, 0
        with self._locator.rows(self._url, window, backwards=backwards) as rows:
            while True:
                await self._extend(candidates, rows, good + 1)
                if (good := min(good, len(candidates) - 1)) <= bad:
                    return
                if best := await self._try(candidates[good]):
                    break
                bad, good = good, max(good + 1, 4 * good - 4)  # 0, 1, 2, 4, 12, 44…
        yield best
        while good - bad > 1:
            middle = (bad + good) // 2
            if choice := await self._try(candidates[middle]):
                best, good = choice, middle
            else:
                bad = middle
            yield best

    async def _extend(self, candidates: list[Capture], rows: ProviderRows, count: int) -> None:
        """Take rows until there are `count` that are worth reading."""
        while len(candidates) < count and len(self._skipped) < _MAX_ROWS_TO_SKIP:
            if not (row := await rows.next()):
                return
            is_as_before = candidates and row.content_digest and row.digest == candidates[-1].digest
            if flaw := Flaw.of_status(row.status):
                skip = Skip(row, replace(flaw, detail=f"HTTP {row.status}"))
                self._skipped.setdefault((row.url, row.time), skip)
            elif (row.url, row.time) not in self._skipped and not is_as_before:
                candidates.append(row)
                self._considered.add(row)

    async def _try(self, capture: Capture) -> Choice | None:
        try:
            return await self._examine(await self._locator.inquiry.read(capture))
        except NotHeld:
            self._skipped[capture.url, capture.time] = Skip(capture, "not served")
            return None

    async def _examine(self, document: Document) -> Choice | None:
        """The choice that it gives, if that is a good one."""
        choice = await self._compare(document, await self._follow(document))
        if choice.flaw:
            self._skip(choice)
            return None
        self._good = choice.document
        return choice

    def _with_skips(self, choice: Choice) -> Choice:
        def is_passed_over(capture: Capture) -> bool:
            is_late = choice.time > self._period.end
            return capture.time < choice.time if is_late else choice.time < capture.time <= self._period.end

        skipped = [skip for skip in self._skipped.values() if is_passed_over(skip.capture)]
        unread = sum(
            is_passed_over(row) for row in self._considered if (row.url, row.time) not in self._skipped
        )
        return replace(choice, skipped=tuple(skipped), unread=unread)

    def _skip(self, choice: Choice) -> None:
        capture = choice.document.entrance
        assert choice.flaw
        self._skipped[capture.url, capture.time] = Skip(capture, choice.flaw)
