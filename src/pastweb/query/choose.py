"""Choose one provider's capture for a time, passing over bad ones and saying which."""

import asyncio
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import NotHeld
from pastweb.model import times
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.model.times import Period
from pastweb.providers.base import Provider
from pastweb.query.inquiry import Inquiry
from pastweb.query.judge import Flaw, judge
from pastweb.query.locate import Locator, Rows

RECENT = timedelta(days=30)
_STEPS_BEFORE_INDEX = 2
_MAX_ROWS_TO_SKIP = 50_000


class Skip(Struct, frozen=True):
    capture: Capture
    reason: str


class Choice(Struct, frozen=True):
    document: Document
    flaw: Flaw | None
    skipped: tuple[Skip, ...] = ()
    """Bad captures that would otherwise have been chosen."""
    unread: int = 0
    """Captures that lie among the bad ones, and were passed over without being read."""

    @property
    def time(self) -> datetime:
        return self.document.entrance.time

    def is_named_by(self, period: Period) -> bool:
        return period.is_exact and period.holds(self.time)

    def is_near(self, period: Period) -> bool:
        """Whether it is close enough that other archives need not be asked."""
        return self.time <= period.end and (period.holds(self.time) or self.distance(period) <= RECENT)

    def distance(self, period: Period) -> timedelta:
        return abs(min(period.end, times.now()) - self.time)


def newest() -> Period:
    """The period that a read with no time asks for."""
    return Period(times.now(), times.LATEST)


async def assess(document: Document) -> Choice:
    return Choice(document, await asyncio.to_thread(judge, document))


class Chooser:
    """`choice` holds the best so far, which still serves if `run` fails or runs out of time."""

    def __init__(
        self,
        inquiry: Inquiry,
        provider: Provider,
        url: str,
        period: Period,
        *,
        skips_bad: bool,
        floor: datetime | None = None,
    ) -> None:
        """`floor` is the time of a good capture that another archive has, and this one must better."""
        self.choice: Choice | None = None
        self._inquiry, self._locator = inquiry, Locator(inquiry, provider)
        self._url, self._period, self._skips_bad = url, period, skips_bad
        self._floor = floor
        self._skipped: dict[tuple[str, datetime], Skip] = {}
        self._considered: set[Capture] = set()

    async def run(self) -> None:
        document = await self._locator.at(self._url, self._period, self._hold, self._floor)
        if document is None:
            return
        choice = await self._hold(document)
        if choice.flaw and self._skips_bad and not choice.is_named_by(self._period):
            self._skip(choice)
            await self._look_for_good(document)

    async def _hold(self, document: Document) -> Choice:
        if document.redirect_target:  # following it may fail
            self.choice = await assess(document)
        self.choice = await self._examine(document)
        return self.choice

    async def _examine(self, document: Document) -> Choice:
        document, dead_end = await self._locator.follow(document, self._period.end)
        return Choice(document, Flaw("redirect", dead_end)) if dead_end else await assess(document)

    async def _look_for_good(self, bad: Document) -> None:
        start = bad.capture.time
        for _ in range(_STEPS_BEFORE_INDEX):
            if not bad.neighbours.previous or start > self._period.end:
                break
            try:
                bad = await self._inquiry.read(bad.neighbours.previous)
            except NotHeld:
                break
            if bad.capture.time < start and self._accept(await self._examine(bad)):
                return
        has_earlier = not bad.neighbours.is_first and start <= self._period.end
        if self._floor:
            if has_earlier and self._floor < start:
                await self._search(Period(self._floor, start), backwards=True)
        elif not (has_earlier and await self._search(Period(end=start), backwards=True)):
            await self._search(Period(start=start), backwards=False)

    async def _search(self, window: Period, *, backwards: bool) -> bool:
        """A parked domain leaves years of bad captures: leap over them, then halve back to their edge."""
        candidates: list[Capture] = []
        bad, good = -1, 0
        with self._locator.rows(self._url, window, backwards=backwards) as rows:
            while True:
                await self._extend(candidates, rows, good + 1)
                if (good := min(good, len(candidates) - 1)) <= bad:
                    return False
                if await self._try(candidates[good]):
                    break
                bad, good = good, max(good + 1, 4 * good - 4)  # 0, 1, 2, 4, 12, 44…
        while good - bad > 1:
            middle = (bad + good) // 2
            bad, good = (bad, middle) if await self._try(candidates[middle]) else (middle, good)
        assert self.choice
        return self._accept(self.choice)  # again, to name what was skipped since

    async def _extend(self, candidates: list[Capture], rows: Rows, count: int) -> None:
        """Take rows until there are `count` that are worth reading."""
        while len(candidates) < count and len(self._skipped) < _MAX_ROWS_TO_SKIP:
            if not (row := await rows.next()):
                return
            is_as_before = candidates and row.content_digest and row.digest == candidates[-1].digest
            if row.status and row.status >= 300:
                kind = "redirect" if row.is_redirect else "error"
                self._skipped.setdefault((row.url, row.time), Skip(row, f"{kind} (HTTP {row.status})"))
            elif (row.url, row.time) not in self._skipped and not is_as_before:
                candidates.append(row)
                self._considered.add(row)

    async def _try(self, capture: Capture) -> bool:
        try:
            return self._accept(await self._examine(await self._inquiry.read(capture)))
        except NotHeld:
            self._skipped[capture.url, capture.time] = Skip(capture, "listed, but not replayed")
            return False

    def _accept(self, choice: Choice) -> bool:
        if choice.flaw:
            self._skip(choice)
            return False

        def is_passed_over(capture: Capture) -> bool:
            is_late = choice.time > self._period.end
            return capture.time < choice.time if is_late else choice.time < capture.time <= self._period.end

        skipped = [skip for skip in self._skipped.values() if is_passed_over(skip.capture)]
        unread = sum(
            is_passed_over(row) for row in self._considered if (row.url, row.time) not in self._skipped
        )
        self.choice = replace(choice, skipped=tuple(skipped), unread=unread)
        return True

    def _skip(self, choice: Choice) -> None:
        capture = choice.document.entrance
        self._skipped[capture.url, capture.time] = Skip(capture, str(choice.flaw))
