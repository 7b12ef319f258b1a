"""Get one look at a run's bytes, from whichever archive will give them, and keep count of who failed."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence

from pastweb.errors import NotHeld, ProviderError, RateLimited, TimedOut, Unavailable
from pastweb.history.observe import OWN_REDIRECT, UNKNOWN, Observation
from pastweb.history.runs import Run
from pastweb.model import urls
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import Document
from pastweb.model.failure import Failure
from pastweb.model.query import Query
from pastweb.model.target import Target
from pastweb.query.inquiry import Inquiry

_FAILURES_BEFORE_GIVING_UP = 3
_MAX_KEPT = 200_000


class CaptureReader:
    def __init__(self, inquiry: Inquiry, observe: Callable[[Document], Observation], reads: int) -> None:
        self.requested = 0
        """Bodies asked of public archives. Copies in the local archive cost nothing."""
        self.bodies_in_hand = 0
        """Those that have arrived, and are still being looked at."""
        self.has_seen_a_body = False
        self.failures: dict[str, Failure] = {}
        self.refusers: set[str] = set()
        """Providers that it would be no use asking again later."""
        self._inquiry, self._observe, self._reads = inquiry, observe, reads
        self._strikes: Counter[str] = Counter()
        self._asking: Counter[str] = Counter()
        self._given_up: set[str] = set()
        self._busy: set[str] = set()

    def pass_over_busy(self) -> set[str]:
        """Ask nothing more of those that have yet to answer. Gives all that are not to be asked."""
        self._busy = set(+self._asking)
        return self._busy | self._given_up

    def name_the_slow(self) -> None:
        for provider in +self._asking:
            self.failures.setdefault(provider, Failure.of(provider, self._inquiry.timed_out))

    def can_read(self, run: Run) -> bool:
        return any(map(self._can_ask, run.captures))

    def _can_ask(self, capture: Capture) -> bool:
        return capture.provider not in self._busy and capture.provider not in self._given_up

    async def examine(self, run: Run, twins: Sequence[Run]) -> Observation | None:
        """Another capture of the same bytes stands in for one that fails. None leaves the run unread."""
        for tries, capture in enumerate(filter(self._can_ask, _worth_trying(run, twins))):
            if tries and self.requested >= self._reads:
                break
            if not (document := await self._read(capture)):
                continue
            if _is_of(document.capture, capture):
                return await self._look_at(document)
            if capture.is_redirect:  # archives pass over a page's redirects to itself
                return OWN_REDIRECT
            self._note_unplayed(capture)
        return UNKNOWN if self.can_read(run) else None

    async def examine_kept(
        self, runs: Sequence[Run], seconds: float
    ) -> AsyncIterator[tuple[Run, Observation]]:
        """What earlier calls read is known already, so this call can go further."""
        inquiry = self._inquiry
        stop_at_s = inquiry.seconds_left - seconds
        stamps = await asyncio.to_thread(self._kept_stamps, runs)
        for run in runs if stamps else ():
            for capture in [capture for capture in run.captures if capture.stamp in stamps]:
                if inquiry.seconds_left <= stop_at_s:
                    return
                if run.observation is None and (document := await asyncio.to_thread(self._kept, capture)):
                    yield run, await self._look_at(document)

    def _kept_stamps(self, runs: Sequence[Run]) -> set[str]:
        """Blocking. One listing spares a lookup for each capture."""
        store, addresses = self._inquiry.store, {capture.url for run in runs for capture in run.captures}
        queries = [Query(Target(url)) for url in {urls.page_key(url): url for url in addresses}.values()]
        stamps = self._inquiry.from_store(
            lambda: {copy.stamp for query in queries for copy in store.captures(query, None, _MAX_KEPT)}
        )
        return stamps or set()

    def _kept(self, capture: Capture) -> Document | None:
        """Blocking."""
        inquiry = self._inquiry
        if capture.provider == LOCAL:
            return inquiry.from_store(lambda: inquiry.store.document(capture.locator or ""))
        return inquiry.kept(capture)

    async def _look_at(self, document: Document) -> Observation:
        self.bodies_in_hand += 1
        observation = await asyncio.to_thread(self._observe, document)
        self.bodies_in_hand -= 1
        self.has_seen_a_body = True
        return observation

    async def _read(self, capture: Capture) -> Document | None:
        provider = capture.provider
        self.requested += provider != LOCAL
        self._asking[provider] += 1
        try:
            document = await self._inquiry.read(capture)
        except NotHeld:
            self._note_unplayed(capture)
        except ProviderError as error:
            self._note_failure(provider, error)
        else:
            self._strikes[provider] = 0
            return document
        finally:
            self._asking[provider] -= 1
        return None

    def _note_unplayed(self, capture: Capture) -> None:
        inquiry = self._inquiry
        inquiry.reader(inquiry.registry[capture.provider]).note("lists captures that it does not replay")

    def _note_failure(self, provider: str, error: ProviderError) -> None:
        self.failures[provider] = Failure.of(provider, error)
        self._strikes[provider] += 1
        may_pass = isinstance(error, Unavailable | TimedOut)
        if not may_pass or self._strikes[provider] >= _FAILURES_BEFORE_GIVING_UP:
            self._given_up.add(provider)
        if not may_pass and not isinstance(error, RateLimited):
            self.refusers.add(provider)


def _worth_trying(run: Run, twins: Sequence[Run]) -> list[Capture]:
    """Each provider's last capture, ours first. Then the earliest, which may play where a revisit fails."""
    last = {capture.provider: capture for twin in (*twins, run) for capture in twin.captures}
    if run.captures[0].is_redirect:  # where it led may have changed, and the latest word counts
        return sorted(last.values(), key=lambda capture: capture.time, reverse=True)
    ours_first = sorted(last.values(), key=lambda capture: capture.provider != LOCAL)
    return list(dict.fromkeys([*ours_first, twins[0].captures[0]]))


def _is_of(served: Capture, row: Capture) -> bool:
    """Replay may serve a neighbour instead, even one of the same second, which says nothing of this row."""
    is_alike = row.status in (None, served.status) or urls.clean(row.url) == urls.clean(served.url)
    return served.time == row.time and is_alike
