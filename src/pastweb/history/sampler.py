"""Read as few of a page's captures as will find its changes: sample the whole span, then narrow each edge."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Hashable, Set
from itertools import islice

from pastweb.history.capture_reader import CaptureReader
from pastweb.history.observe import OWN_REDIRECT, UNKNOWN, Observation
from pastweb.history.runs import Run, doubtful_redirect, find_gaps, middles, outermost
from pastweb.model.document import Document
from pastweb.query.inquiry import Inquiry

_SAMPLE_SHARE = 0.33
_RESERVE_S = 0.5
_ROUND_S = 8
"""A provider that has not answered by then is left to finish, and the others are read meanwhile."""


class Sampler:
    def __init__(
        self,
        inquiry: Inquiry,
        runs: list[Run],
        reads: int,
        observe: Callable[[Document], Observation],
        on_read: Callable[[int], None],
    ) -> None:
        self.runs = runs
        self.examiner = CaptureReader(inquiry, observe, reads)
        self.examined = 0
        self.ran_out_of_time = False
        self._inquiry, self._reads, self._on_read = inquiry, reads, on_read
        self._under_way: dict[asyncio.Task[Observation | None], Run] = {}
        self._aside: list[Run] = []
        self._twins: defaultdict[Hashable, list[Run]] = defaultdict(list)
        for run in runs:
            self._twins[run.identity].append(run)

    @property
    def has_failed(self) -> bool:
        """Nothing is known of any capture, and not because of what their bodies hold."""
        seen = (run.observation for run in self.runs)
        if any(observation not in (None, UNKNOWN, OWN_REDIRECT) for observation in seen):
            return False
        return bool(self.examiner.failures) or not self.examiner.has_seen_a_body

    async def run(self) -> None:
        inquiry, examiner = self._inquiry, self.examiner
        if inquiry.cache:
            async for run, observation in examiner.examine_kept(self.runs, inquiry.seconds_left / 3):
                self._record(run, observation)
        unread = {run.identity for run in self.runs if run.observation is None}
        sample = self._reads if len(unread) <= self._reads else max(round(self._reads * _SAMPLE_SHARE), 1)
        while (picks := self._next_picks(sample)) or self._under_way:
            if inquiry.seconds_left <= _RESERVE_S:
                self.ran_out_of_time = True
                examiner.name_the_slow()
                break
            await self._read_round(picks)
            self._set_aside(examiner.pass_over_busy())
        self._set_aside(examiner.refusers)

    def _next_picks(self, sample: int) -> list[Run]:
        runs, requested = self.runs, self.examiner.requested
        count = min(self._reads - requested, self._inquiry.network.config.concurrency)
        if count <= 0 or self.examiner.bodies_in_hand:
            return []
        if (redirect := doubtful_redirect(runs)) and self.examiner.can_read(redirect):
            return [redirect]
        if not (gaps := find_gaps(runs)):
            return []
        if ends := outermost(runs):
            indexes = iter(ends)
        elif requested < sample:
            indexes, count = middles(runs, gaps, again=True), min(count, sample - requested)
        elif edges := [gap for gap in gaps if gap.has_edge]:
            indexes = middles(runs, edges, again=False)
        elif len({run.value for run in runs} - {None}) > 1:
            return []
        else:
            indexes = middles(runs, gaps, again=True)
        return list({runs[index].identity: runs[index] for index in islice(indexes, count)}.values())

    async def _read_round(self, picks: list[Run]) -> None:
        """With no picks, wait for one of the reads that earlier rounds left behind."""
        inquiry, under_way = self._inquiry, self._under_way
        tasks = {inquiry.spawn(self.examiner.examine(run, self._same_bytes(run))): run for run in picks}
        under_way |= tasks
        left_s = inquiry.seconds_left - _RESERVE_S
        if tasks:
            await asyncio.wait(tasks, timeout=min(_ROUND_S, left_s / 4))
        else:
            await inquiry.wait(set(under_way), left_s)
        for task in [task for task in under_way if task.done()]:
            run = under_way.pop(task)
            if observation := task.result():
                self._record(run, observation)
        self._on_read(self.examiner.requested - len(under_way))

    def _same_bytes(self, run: Run) -> list[Run]:
        """Redirects share an identity without sharing their bytes."""
        return [run] if run.captures[0].is_redirect else self._twins[run.identity]

    def _record(self, run: Run, observation: Observation) -> None:
        self.examined += not (observation is UNKNOWN or observation is OWN_REDIRECT or run.is_read)
        for twin in self._same_bytes(run):
            if observation is not UNKNOWN or twin.observation is None:
                twin.observation = observation
            twin.is_read = True

    def _set_aside(self, providers: Set[str]) -> None:
        """Runs that only these providers hold count as unknown, until they are set aside no longer."""
        for run in self._aside:
            if not run.is_read:
                run.observation = None
        unread = [run for run in self.runs if run.observation is None] if providers else []
        self._aside = [run for run in unread if all(row.provider in providers for row in run.captures)]
        for run in self._aside:
            run.observation = UNKNOWN
