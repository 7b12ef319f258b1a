"""Read as few of a page's captures as will find its changes.

An index can take half a minute where replay takes a second or two. So reading starts at once, by asking
replay for times, and each index only adds to what is known when it answers.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import islice

from msgspec import Struct

from pastweb.errors import TimedOut
from pastweb.history.known import KnownCaptures, Row, weigh
from pastweb.history.listings import Listings
from pastweb.history.observe import UNKNOWN, Question
from pastweb.history.picks import Pick, Picker
from pastweb.history.reader import CaptureReader, Learned
from pastweb.model import times
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.failure import Failure
from pastweb.model.query import Query
from pastweb.model.times import Period
from pastweb.progress import Progress
from pastweb.query.inquiry import Inquiry
from pastweb.query.resolve import Resolved

_SAMPLE_READS = 2.4
"""Divided by the reads allowed, the widest gap that the sample leaves: 4% for 60 reads."""
_MAX_KEPT = 200_000
_BEFORE_THE_WEB = datetime(1990, 1, 1, tzinfo=UTC)

_HEAD_START_S = 0.3
"""A quick or cached listing comes within it, and spares the second request that asking for a time takes."""
_ROUND_S = 0.15
_STUCK_S = 8
"""Others are read while an archive takes this long. Once a change is dated, no index gets longer."""
_RESERVE_S = 0.5


class Sample(Struct, frozen=True):
    rows: list[Row]
    unlisted: list[Period]
    """Where an archive that holds the page may have captures that are not among the rows."""
    left_out: dict[str, int]
    """How many captures a history cannot use, by what they are."""
    failures: list[Failure]
    is_answered: bool
    """A public archive said what it holds, if one was asked."""
    can_go_further: bool
    ran_out_of_time: bool


class Sampler:
    def __init__(
        self, inquiry: Inquiry, page: Resolved, window: Period, question: Question, reads: int
    ) -> None:
        self._inquiry, self._page, self._question, self._reads = inquiry, page, question, reads
        # Today's end stands for now, so that a repeat asks the same.
        today_ends = times.now().replace(hour=23, minute=59, second=59)
        self._window, self._span = (
            window,
            Period(max(window.start, _BEFORE_THE_WEB), min(window.end, today_ends).replace(microsecond=0)),
        )
        self._known = KnownCaptures(provider.name for provider in page.providers)
        self._listings = Listings(inquiry, page.target, window)
        self._reader = CaptureReader(inquiry, page, question)
        self._reading: dict[asyncio.Task[Learned], tuple[Pick, float]] = {}
        self._step, self._requested = _SAMPLE_READS / reads, 0
        self._stuck_s = min(_STUCK_S, inquiry.seconds_left / 4)
        self._patience_ends_s = inquiry.seconds_left - self._stuck_s

    async def run(self, progress: Progress, on_change: Callable[[Row, Row], None]) -> Sample:
        """`on_change` hears, in a thread, of the captures around each change as soon as it is dated."""
        inquiry, listings = self._inquiry, self._listings
        for provider in self._page.providers:
            listings.start(provider, self._window)
        if self._window.start > _BEFORE_THE_WEB:
            listings.under_way[inquiry.spawn(self._reader.read_before(self._window.start))] = self._page.label
        await self._read_kept()
        await asyncio.wait(listings.under_way, timeout=_HEAD_START_S)
        told: set[tuple[Row, Row]] = set()
        while (has_time := inquiry.seconds_left > _RESERVE_S) | self._take_in_what_came():
            picker, picks = await asyncio.to_thread(self._plan)
            for pair in [pair for pair in picker.dated if pair not in told]:
                told.add(pair)
                await asyncio.to_thread(on_change, *pair)
            progress("Reading captures", self._requested - len(self._reading), self._reads)
            if not has_time:
                break
            listings.fill_in(picker.changing, self._known)
            self._start(picks)
            if not await self._wait(has_change=picker.has_change):
                break
        return await asyncio.to_thread(self._result, ran_out_of_time=not has_time)

    async def _read_kept(self) -> None:
        """What earlier calls read costs nothing, so this call goes further."""
        inquiry, query = self._inquiry, Query(self._page.target, self._window)
        stop_at_s = inquiry.seconds_left * 2 / 3
        copies = await asyncio.to_thread(
            inquiry.from_store, lambda: inquiry.store.captures(query, None, _MAX_KEPT)
        )
        asked = set() if inquiry.collection else self._known.listed.keys()
        for copy in copies or () if inquiry.cache else ():
            if inquiry.seconds_left > stop_at_s and (LOCAL in self._known.listed or copy.holder in asked):
                self._learn(await self._reader.read(self._known.add(copy)))

    def _take_in_what_came(self) -> bool:
        done = [task for task in (*self._listings.under_way, *self._reading) if task.done()]
        for task in done:
            self._learn(task.result())
            self._listings.under_way.pop(task, None)
            self._reading.pop(task, None)
        return bool(done)

    def _learn(self, learned: Learned) -> None:
        known = self._known
        for capture in learned.captures:
            if self._window.holds(capture.time):
                known.add(capture)
        for capture, observation in learned.seen:
            if capture.time <= self._window.end:
                row = known.add(capture)
                row.seen = row.seen if row.is_read else observation
        for provider, period in learned.listed:
            if provider in known.listed:
                known.listed[provider].add(period)

    def _usable_rows(self) -> tuple[list[Row], Counter[str]]:
        """Without those that would give false changes, or cost reads and show nothing."""
        registry = self._inquiry.registry
        renderers = {provider.name for provider in registry if provider.serves_renderings}
        listers = {provider.name for provider in registry if not provider.reads_bodies}

        def fault(capture: Capture) -> str:
            if capture.estimated:
                return "capture(s) with impossible stamps"
            return "capture(s) in archives that serve no bodies" if capture.provider in listers else ""

        known = self._known.rows()
        left_out = Counter(fault(row.capture) for row in known)
        readable = [row for row in known if not fault(row.capture)]
        originals = [row for row in readable if row.capture.archive not in renderers]
        usable = originals if originals or self._listings.under_way else readable
        rows = weigh(usable)
        left_out["capture(s) that are an archive's own rendering (name that provider alone to use them)"] = (
            len(readable) - len(usable)
        )
        left_out["redirect(s) between forms of this address, such as http to https,"] = len(usable) - len(
            rows
        )
        del left_out[""]
        return rows, +left_out

    def _plan(self) -> tuple[Picker, list[Pick]]:
        """Blocking."""
        reader, reads = self._reader, self._reads - self._requested
        busy, provider = reader.waited_for(self._stuck_s), reader.by_time
        under_way = [
            pick for pick, since in self._reading.values() if time.monotonic() - since < self._stuck_s
        ]
        listed = self._known.listed[provider.name] if provider and provider.name not in busy else None
        rows, _ = self._usable_rows()
        picker = Picker(
            rows, self._span, listed, under_way, self._question.differ, lambda row: reader.can_read(row, busy)
        )
        room = max(min(reads, self._inquiry.network.config.concurrency - len(under_way)), 0)
        while not (picks := list(islice(picker.picks(self._step, reads, is_slow=reader.is_slow), room))):
            # A finer sample is for when all will fit, nothing has been found, or this call has added little.
            is_idle = not (under_way or self._listings.under_way)
            is_wanted = picker.fits <= reads or (
                is_idle and (not picker.has_change or 3 * self._requested < self._reads)
            )
            if not (room and picker.fits and is_wanted) or self._step < 1e-9:
                break
            self._step /= 2
        return picker, picks

    def _start(self, picks: list[Pick]) -> None:
        reader = self._reader
        for pick in picks:
            if isinstance(pick, Row):
                work = reader.read(pick)
                self._requested += reader.copies_of(pick)[0].provider != LOCAL
            elif provider := reader.by_time:
                work = reader.read_nearest(provider, pick)
                self._requested += 1
            else:
                continue
            self._reading[self._inquiry.spawn(work)] = (pick, time.monotonic())

    async def _wait(self, *, has_change: bool) -> bool:
        """Until there is more to go on. False if nothing is worth waiting for."""
        inquiry, tasks = self._inquiry, {*self._listings.under_way, *self._reading}
        now = time.monotonic()
        fresh = [
            since + self._stuck_s - now for _, since in self._reading.values() if now - since < self._stuck_s
        ]
        wait_s = inquiry.seconds_left - _RESERVE_S
        if fresh:
            wait_s = min(wait_s, *fresh)
        elif has_change:
            wait_s = min(wait_s, inquiry.seconds_left - self._patience_ends_s)
        if not tasks or (wait_s <= 0 and not fresh and not any(task.done() for task in tasks)):
            return False
        await inquiry.wait(tasks, max(wait_s, 0))
        if self._reading:
            await asyncio.wait(self._reading, timeout=_ROUND_S)
        return True

    def _result(self, *, ran_out_of_time: bool) -> Sample:
        """Blocking."""
        listings, reader = self._listings, self._reader
        awaited = [
            *reader.waited_for(self._stuck_s if not ran_out_of_time else self._stuck_s / 2),
            *listings.under_way.values(),
        ]
        slow = (
            self._inquiry.timed_out
            if ran_out_of_time
            else TimedOut("still working when the change had been dated")
        )
        failures = [
            *listings.failures.values(),
            *reader.failures.values(),
            *(Failure.of(name, slow) for name in awaited),
        ]
        listings.under_way = {}
        rows, left_out = self._usable_rows()
        for row in rows:
            if row.observation is None and all(copy.provider in reader.refusers for copy in row.copies):
                row.observation = UNKNOWN
        holders = {copy.provider for row in rows for copy in row.copies} & self._known.listed.keys() - {LOCAL}
        unlisted = {name: list(self._known.listed[name].missing(self._span)) for name in holders}
        for url, count in listings.other_spellings.most_common(3):
            left_out[f"capture(s) of {url}, which archives file with this page though it is another,"] = count
        public = self._known.listed.keys() - {LOCAL}
        return Sample(
            rows,
            sorted(period for periods in unlisted.values() for period in periods),
            left_out,
            list(dict.fromkeys(failures)),
            bool(listings.answered & (public or {LOCAL})),
            bool(awaited or (reader.by_time and unlisted.get(reader.by_time.name))),
            ran_out_of_time,
        )
