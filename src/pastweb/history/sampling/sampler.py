"""Read as few of a page's captures as will find its changes.

An index can take half a minute where replay takes a second or two. So reading starts at once, by asking
replay for times, and each index only adds to what is known when it answers.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

from pastweb.errors import TimedOut
from pastweb.history.observe import UNKNOWN, HasPhrase, Question
from pastweb.history.sampling.captures import KnownCapture, KnownCaptures, judge_rows
from pastweb.history.sampling.listings import ListingReply, Listings
from pastweb.history.sampling.next_reads import Pick, Picker
from pastweb.history.sampling.reader import CaptureReader, Learned
from pastweb.model import times
from pastweb.model.capture import LOCAL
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
"""A quick archive's replies are awaited together, which saves reads."""
_STUCK_S = 8
"""Others are read while an archive takes this long. Once a change is dated, no index gets longer."""
_RESERVE_S = 0.5
_SHARE_BEFORE_INDEX = 0.4
"""Only the index tells where captures are bunched, so the other reads are kept for it."""
_FINEST_STEP = 1e-9

Unusable = Literal["impossible stamp", "no body", "rendering", "own redirect"]


class Sampled(Struct, frozen=True):
    rows: list[KnownCapture]
    unlisted: list[Period]
    """Where an archive that holds the page may have captures that are not among the rows."""
    left_out: Counter[Unusable]
    other_pages: Counter[str]
    """How many captures of each other URL the archives file with this page."""
    failures: list[Failure]
    is_answered: bool
    """A public archive said what it holds, if one was asked."""
    can_go_further: bool
    ran_out_of_time: bool


class _Read(Struct, frozen=True):
    pick: Pick
    provider: str
    since: float


class _Plan(Struct, frozen=True):
    picker: Picker
    picks: list[Pick]
    index_wait_s: float = 0
    """How much longer reads are kept for an index."""


class Sampler:
    def __init__(
        self, inquiry: Inquiry, page: Resolved, window: Period, question: Question, reads: int
    ) -> None:
        self._inquiry, self._page, self._question, self._reads = inquiry, page, question, reads
        end = min(window.end, times.end_of_today()).replace(microsecond=0)
        self._window, self._span = window, Period(max(window.start, _BEFORE_THE_WEB), end)
        self._known = KnownCaptures(provider.name for provider in page.providers)
        self._listings = Listings(inquiry, page.target, window)
        self._replies: list[ListingReply] = []
        self._reader = CaptureReader(inquiry, page, question)
        self._reading: dict[asyncio.Task[Learned], _Read] = {}
        self._step, self._requested = _SAMPLE_READS / reads, 0
        self._is_repeat = False
        self._stuck_s = min(_STUCK_S, inquiry.seconds_left / 4)
        self._patience_ends_s = inquiry.seconds_left - self._stuck_s

    async def run(
        self, progress: Progress, on_change: Callable[[KnownCapture, KnownCapture], None]
    ) -> Sampled:
        """`on_change` hears, in a thread, of the captures around each change as soon as it is dated."""
        inquiry, listings = self._inquiry, self._listings
        for provider in self._page.providers:
            listings.start(provider, self._window)
        if self._window.start > _BEFORE_THE_WEB:
            listings.under_way[inquiry.spawn(self._reader.read_before(self._window.start))] = self._page.label
        if inquiry.cache:
            await self._read_kept()
        await asyncio.wait(listings.under_way, timeout=_HEAD_START_S)
        told: set[tuple[KnownCapture, KnownCapture]] = set()
        while True:
            self._take_in_what_came()
            listing, busy = set(listings.under_way.values()), self._reader.waited_for(self._stuck_s)
            plan = await asyncio.to_thread(self._plan, listing, busy, inquiry.seconds_left)
            for pair in [pair for pair in plan.picker.dated if pair not in told]:
                told.add(pair)
                await asyncio.to_thread(on_change, *pair)
            progress("Reading captures", self._requested - len(self._reading), self._reads)
            if is_out_of_time := inquiry.seconds_left <= _RESERVE_S:
                break
            failed = {reply.provider for reply in self._replies if reply.failures}
            listings.fill_in(plan.picker.changing, self._known, failed)
            self._start(plan.picks)
            if not await self._wait(plan):
                break
        return await self._result(ran_out_of_time=is_out_of_time)

    async def _read_kept(self) -> None:
        """What earlier calls read costs nothing, so this call goes further."""
        inquiry, query = self._inquiry, Query(self._page.target, self._window)
        stop_at_s = inquiry.seconds_left * 2 / 3
        copies = await asyncio.to_thread(
            inquiry.from_store, lambda: inquiry.store.captures(query, None, _MAX_KEPT)
        )
        asked = set() if inquiry.collection else self._known.listed.keys() - {LOCAL}
        for copy in copies or ():
            if inquiry.seconds_left > stop_at_s and (LOCAL in self._known.listed or copy.holder in asked):
                row = self._known.add(copy)
                as_archived = await self._reader.recall(copy) if copy.holder in asked else None
                self._learn(as_archived or await self._reader.read(row))

    def _take_in_what_came(self) -> None:
        for task in [task for task in (*self._listings.under_way, *self._reading) if task.done()]:
            self._learn(learned := task.result())
            if isinstance(learned, ListingReply):
                self._replies.append(learned)
            self._listings.under_way.pop(task, None)
            self._reading.pop(task, None)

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

    def _usable_rows(self, *, is_final: bool = False) -> tuple[list[KnownCapture], Counter[Unusable]]:
        """Without those that would give false changes, or cost reads and show nothing."""
        registry = self._inquiry.registry
        renderers = {provider.name for provider in registry if provider.serves_renderings}
        listers = {provider.name for provider in registry if not provider.reads_bodies}
        known = self._known.rows()
        dated = [row for row in known if not row.capture.estimated]
        readable = [row for row in dated if row.capture.provider not in listers]
        originals = [row for row in readable if row.capture.archive not in renderers]
        usable = originals if originals or (self._listings.under_way and not is_final) else readable
        rows = judge_rows(usable)
        left_out: dict[Unusable, int] = {
            "impossible stamp": len(known) - len(dated),
            "no body": len(dated) - len(readable),
            "rendering": len(readable) - len(usable),
            "own redirect": len(usable) - len(rows),
        }
        return rows, +Counter(left_out)

    def _under_way(self) -> dict[Pick, float]:
        """What is being read, and the seconds until each counts as stuck."""
        silent_s = self._reader.silent_s
        left = {one.pick: self._stuck_s - silent_s(one.provider, one.since) for one in self._reading.values()}
        return {pick: seconds for pick, seconds in left.items() if seconds > 0}

    def _plan(self, listing: set[str], busy: set[str], seconds_left: float) -> _Plan:
        """Blocking, so it is told what other tasks may change: who is still listing, and who is stuck."""
        reader, under_way = self._reader, list(self._under_way())
        name = reader.by_time and reader.by_time.name
        listed = self._known.listed[name] if name and name not in busy else None
        rows, _ = self._usable_rows()
        picker = Picker(
            rows, self._span, listed, under_way, self._question.differ, lambda row: reader.can_read(row, busy)
        )
        slots = max(self._inquiry.network.config.concurrency - len(under_way), 0)
        reads = self._reads - self._requested

        def pick(step: float, held: int = 0) -> list[Pick]:
            return picker.picks(step, reads, held, is_slow=reader.is_slow)[:slots] if reads > 0 else []

        self._is_repeat |= picker.has_change and not self._requested
        # A phrase that is seen to come or go is dated without the index. Its repeat is for reading more.
        is_dating = isinstance(self._question, HasPhrase) and picker.has_change and not self._is_repeat
        index_wait_s = seconds_left - (self._patience_ends_s if is_dating else self._stuck_s)
        if index_wait_s > 0 and name in listing and picker.has_unlisted:
            held = self._reads - int(_SHARE_BEFORE_INDEX * self._reads)
            picks = (not is_dating and pick(self._step / _SHARE_BEFORE_INDEX, held)) or pick(self._step, held)
            return _Plan(picker, picks, index_wait_s)
        # A finer sample is for when all will fit, nothing has been found, or this call has added little.
        is_curious = not picker.has_change or 3 * self._requested < self._reads
        wants_more = picker.reads_to_finish <= reads or (is_curious and not under_way and not listing)
        may_refine = slots and reads and picker.reads_to_finish and wants_more
        while not (picks := pick(self._step)) and may_refine and self._step > _FINEST_STEP:
            self._step /= 2
        return _Plan(picker, picks)

    def _start(self, picks: list[Pick]) -> None:
        reader = self._reader
        for pick in picks:
            if isinstance(pick, KnownCapture):
                name, work = reader.copies_of(pick)[0].provider, reader.read(pick)
            elif provider := reader.by_time:
                name, work = provider.name, reader.read_nearest(provider, pick)
            else:
                continue
            self._requested += name != LOCAL
            self._reading[self._inquiry.spawn(work)] = _Read(pick, name, time.monotonic())

    async def _wait(self, plan: _Plan) -> bool:
        """Until there is more to go on. False if nothing is worth waiting for."""
        inquiry, tasks = self._inquiry, {*self._listings.under_way, *self._reading}
        wait_s = inquiry.seconds_left - _RESERVE_S
        if under_way := self._under_way():
            wait_s = min(wait_s, *under_way.values())
        elif plan.index_wait_s:
            wait_s = plan.index_wait_s
        elif plan.picker.has_change:
            wait_s = min(wait_s, inquiry.seconds_left - self._patience_ends_s)
            if wait_s <= 0 and not any(task.done() for task in tasks):
                return False
        if not tasks:
            return False
        await inquiry.wait(tasks, max(wait_s, 0))
        if self._reading and not self._reader.is_slow:
            await asyncio.wait(self._reading, timeout=_ROUND_S)
        return True

    def _failures(self, awaited: list[str], *, ran_out_of_time: bool) -> list[Failure]:
        in_listing = {failure.provider: failure for reply in self._replies for failure in reply.failures}
        slow = (
            self._inquiry.timed_out
            if ran_out_of_time
            else TimedOut("still working when the change had been dated")
        )
        failures = [
            *in_listing.values(),
            *self._reader.failures.values(),
            *(Failure.of(name, slow) for name in awaited),
        ]
        return list(dict.fromkeys(failures))

    async def _result(self, *, ran_out_of_time: bool) -> Sampled:
        reader = self._reader
        awaited = [
            *reader.waited_for(self._stuck_s / 2 if ran_out_of_time else self._stuck_s),
            *self._listings.under_way.values(),
        ]
        failures = self._failures(awaited, ran_out_of_time=ran_out_of_time)
        rows, left_out = await asyncio.to_thread(self._usable_rows, is_final=True)
        for row in rows:
            if row.observation is None and all(copy.provider in reader.refusers for copy in row.copies):
                row.observation = UNKNOWN
        public = self._known.listed.keys() - {LOCAL}
        holders = {copy.provider for row in rows for copy in row.copies} & public
        unlisted = {name: list(self._known.listed[name].missing(self._span)) for name in holders}
        answered = {reply.provider for reply in self._replies if not reply.failures}
        other_pages: Counter[str] = Counter()
        for reply in self._replies:
            other_pages |= reply.other_spellings
        return Sampled(
            rows=rows,
            unlisted=sorted(period for periods in unlisted.values() for period in periods),
            left_out=left_out,
            other_pages=other_pages,
            failures=failures,
            is_answered=bool(answered & (public or {LOCAL})),
            can_go_further=bool(awaited or (reader.by_time and unlisted.get(reader.by_time.name))),
            ran_out_of_time=ran_out_of_time,
        )
