"""Read as few of a page's captures as will find its changes: sample the whole span, then narrow each edge."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from itertools import islice

from pastweb.errors import NotHeld, ProviderError, TimedOut, Unavailable
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import Document
from pastweb.model.failure import Failure
from pastweb.timeline.inquiry import Inquiry
from pastweb.timeline.observe import UNKNOWN, Observation
from pastweb.timeline.runs import Run, find_gaps, middles, outermost

_SAMPLE_SHARE = 0.33
_FAILURES_BEFORE_GIVING_UP = 3
_RESERVE_S = 0.5


class Survey:
    def __init__(
        self,
        inquiry: Inquiry,
        runs: list[Run],
        observe: Callable[[Document], Observation],
        on_read: Callable[[int], None],
    ) -> None:
        self.runs = runs
        self.requested = 0
        """Bodies asked of public archives. Copies in the local archive cost nothing."""
        self.examined = 0
        self.failures: dict[str, Failure] = {}
        self.ran_out_of_time = False
        self._inquiry, self._observe, self._on_read = inquiry, observe, on_read
        self._strikes: Counter[str] = Counter()
        self._twins: defaultdict[Hashable, list[Run]] = defaultdict(list)
        for run in runs:
            self._twins[run.identity].append(run)

    async def run(self, reads: int) -> None:
        if self._inquiry.cache:
            await asyncio.to_thread(self._examine_kept, time.monotonic() + self._inquiry.seconds_left / 3)
        unread = {run.identity for run in self.runs if run.observation is None}
        sample = reads if len(unread) <= reads else round(reads * _SAMPLE_SHARE)
        while self.requested < reads and (picks := self._next_picks(sample, reads - self.requested)):
            if not await self._read_all(picks):
                self.ran_out_of_time = True
                return

    def _next_picks(self, sample: int, budget: int) -> list[Run]:
        runs = self.runs
        count = min(budget, self._inquiry.network.config.concurrency)
        # Only its body says where a closing redirect leads, and so whether the page has gone.
        if runs and not runs[-1].is_read and (runs[-1].captures[0].status or 0) // 100 == 3:
            return [runs[-1]]
        if not (gaps := find_gaps(runs)):
            return []
        edges = [gap for gap in gaps if gap.has_edge]
        has_changed = len({run.value for run in runs} - {None}) > 1
        if ends := outermost(runs):
            indexes = iter(ends)
        elif self.requested < sample:
            indexes, count = middles(runs, gaps, again=True), min(count, sample - self.requested)
        elif edges:
            indexes = middles(runs, edges, again=False)
        else:
            indexes = iter(()) if has_changed else middles(runs, gaps, again=True)
        return list({runs[index].identity: runs[index] for index in islice(indexes, count)}.values())

    async def _read_all(self, picks: list[Run]) -> bool:
        """False if time ran out."""
        inquiry = self._inquiry
        tasks = {inquiry.spawn(self._read(run)): run for run in picks}
        while tasks and inquiry.seconds_left > _RESERVE_S:
            await inquiry.wait(set(tasks), inquiry.seconds_left - _RESERVE_S)
            for task in [task for task in tasks if task.done()]:
                self._record(tasks.pop(task), task.result())
                self._on_read(self.requested - len(tasks))
        return not tasks

    async def _read(self, run: Run) -> Observation:
        """Another provider's capture of the same bytes stands in for one that fails."""
        by_provider = {
            capture.provider: capture for twin in self._twins[run.identity] for capture in twin.captures
        }
        by_provider |= {capture.provider: capture for capture in run.captures}
        for capture in sorted(by_provider.values(), key=lambda capture: capture.provider != LOCAL):
            if self._strikes[capture.provider] >= _FAILURES_BEFORE_GIVING_UP:
                continue
            self.requested += capture.provider != LOCAL
            try:
                document = await self._inquiry.read(capture)
            except ProviderError as error:
                self._note_failure(capture, error)
                continue
            # Replay may serve a neighbour instead, which says nothing about this moment.
            if document.capture.time == capture.time:
                return await asyncio.to_thread(self._observe, document)
        return UNKNOWN

    def _note_failure(self, capture: Capture, error: ProviderError) -> None:
        if isinstance(error, NotHeld):
            return
        self.failures[capture.provider] = Failure.of(capture.provider, error)
        may_pass = isinstance(error, Unavailable | TimedOut)
        self._strikes[capture.provider] += 1 if may_pass else _FAILURES_BEFORE_GIVING_UP

    def _record(self, run: Run, observation: Observation) -> None:
        self.examined += observation is not UNKNOWN
        # Redirects share an identity without sharing their bytes.
        for twin in [run] if run.flaw else self._twins[run.identity]:
            twin.observation = twin.observation if twin.flaw and observation is UNKNOWN else observation
            twin.is_read = True
        given_up = {name for name, strikes in self._strikes.items() if strikes >= _FAILURES_BEFORE_GIVING_UP}
        for other in self.runs if given_up else ():
            if other.observation is None and all(capture.provider in given_up for capture in other.captures):
                other.observation = UNKNOWN

    def _examine_kept(self, until: float) -> None:
        """Blocking. What earlier calls read is known already, so this call can go further."""
        inquiry = self._inquiry
        for run in self.runs:
            for capture in run.captures:
                if run.observation is not None or time.monotonic() > until:
                    break
                if capture.provider == LOCAL:
                    document = inquiry.from_store(lambda: inquiry.store.document(capture.locator or ""))  # noqa: B023
                else:
                    document = inquiry.kept(capture)
                if document:
                    self._record(run, self._observe(document))
