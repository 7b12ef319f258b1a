"""What a whole site lost, gained and reworded between two times: list it once, then read what differs."""

import asyncio
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing, suppress

from msgspec import Struct, field

from pastweb.errors import Reason
from pastweb.history.site.page import PageJudge, UnreadCapture, Verdict, unknown
from pastweb.history.site.presumed import evidence
from pastweb.history.site.result import SitePage
from pastweb.history.site.rows import Candidates, Moments, pages_of
from pastweb.history.site.table import SitePages, SiteSummary, SiteTable
from pastweb.model import times
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.failure import Failure
from pastweb.model.query import Query
from pastweb.progress import Progress
from pastweb.query.inquiry import Inquiry
from pastweb.query.merge import Merge
from pastweb.query.resolve import Resolved, no_answer
from pastweb.query.unfinished import finish_later
from pastweb.tasks import together
from pastweb.text import present
from pastweb.version import VERSION

_PAGES_AT_ONCE = 4
_LONGEST_WAIT_S = 300
_WAITS_WITHOUT_ANSWER = 2 * _PAGES_AT_ONCE
_SETTLING_SHARE = 0.03
_VERDICT_LIFETIME_S = 30 * 86_400


class Counts(Struct):
    assets: int = 0
    to_read: int = 0
    requests: Counter[str] = field(default_factory=Counter)
    """In a dry run, for each provider."""


class SiteFindings(Struct, frozen=True):
    pages: SitePages
    summary: SiteSummary
    counts: Counts
    failures: list[Failure]
    """Of the listing, and each provider's last in reading."""
    is_final: bool
    is_out_of_time: bool
    """A repeat would get further."""


class SiteComparison:
    def __init__(
        self, inquiry: Inquiry, site: Resolved, moments: Moments, judge: PageJudge, progress: Progress
    ) -> None:
        self._inquiry, self._site, self._moments, self._judge = inquiry, site, moments, judge
        self._progress = progress
        self._pages, self._counts = SiteTable(site.target), Counts()
        self._read_failures: dict[str, Failure] = {}
        self._done = self._waits = 0
        self._was_captured = False

    async def run(self, *, is_dry_run: bool) -> SiteFindings:
        """At the deadline, the pages that are left are unknown. Raises NoAnswer if nothing was listed."""
        merge = await self._list(is_dry_run)
        # Without the archive named first, as a rule the fullest, a first capture says little.
        knows_first = self._was_captured and not merge.sources[0].has_stopped_short
        if is_dry_run:
            is_done = not await asyncio.to_thread(self._count_checks, knows_first)
        else:
            is_done = await self._read_all(knows_first)
        folds = self._judge.rules.format == "article"
        summary = await asyncio.to_thread(
            self._pages.settle, self._moments, folds=folds, knows_first=knows_first
        )
        has_more = bool(summary.doubts["not read yet"]) or not is_done
        return SiteFindings(
            SitePages(self._pages, range(summary.states.total()), summary.states),
            summary,
            self._counts,
            [*dict.fromkeys([*merge.failures, *self._read_failures.values()])],
            is_final=merge.is_final and not (has_more or summary.doubts["could not be read"]),
            is_out_of_time=has_more or any(one.reason == Reason.TIMED_OUT for one in merge.failures),
        )

    async def _list(self, is_dry_run: bool) -> Merge:
        inquiry, listed, window = self._inquiry, 0, self._moments.window
        # Only all the earlier captures show which is a page's first.
        query = Query(self._site.target, times.Period(end=window.end), focus=window)
        # An archive that hangs must leave time for reading, or no repeat would get further.
        grace_s = inquiry.timeout_s * 2 / 3 if inquiry.timeout_s else math.inf
        with Merge(inquiry, self._site.providers, query, grace_s=grace_s) as merge:
            async with aclosing(pages_of(merge, self._moments)) as batches:
                async for batch in batches:
                    await asyncio.to_thread(self._pages.put, self._sorted(batch, is_dry_run))
                    self._progress("Listing pages", listed := listed + len(batch), None)
        finish_later(inquiry, merge.awaited, query, {})
        if not listed and merge.is_unanswered:
            what = f"no provider could list {present.quoted(self._site.shown)}"
            raise no_answer(what, merge.failures, inquiry.notes)
        return merge

    def _sorted(
        self, batch: list[Candidates], is_dry_run: bool
    ) -> Iterator[tuple[str, Verdict, Candidates | None]]:
        """Blocking. What the rows or an earlier call have settled, and what is to be read."""
        counts = self._counts
        for page in batch:
            self._was_captured |= page.was_captured
            if page.is_asset or not page.url:
                counts.assets += page.is_asset
                continue
            wanted = self._judge.to_read(page)
            if verdict := self._recall(page) if wanted else self._judge.from_rows(page):
                yield page.url, verdict, page if verdict.page and verdict.page.is_presumed else None
                continue
            counts.to_read += 1
            self._count_requests(wanted if is_dry_run else [])
            yield page.url, Verdict(unknown(page, "not read yet")), page

    def _count_requests(self, captures: list[Capture]) -> None:
        """Blocking."""
        for capture in captures:
            if capture.provider != LOCAL and not (self._inquiry.cache and self._inquiry.kept(capture)):
                self._counts.requests[capture.provider] += 1

    def _count_checks(self, knows_first: bool) -> int:
        """Blocking. Those that no earlier call has made."""
        due = [page for page in self._pages.to_check(knows_first) if not self._recall(page)]
        self._count_requests([self._presumption(page)[1] for page in due])
        return len(due)

    def _presumption(self, rows: Candidates) -> tuple[SitePage, Capture]:
        page = self._judge.from_rows(rows).page
        capture = page and evidence(page)
        assert page and capture
        return page, capture

    def _key(self, page: Candidates) -> str:
        rules, max_bytes = self._judge.rules, self._inquiry.network.config.max_bytes
        asked = (rules.format, rules.select, rules.ignore, self._judge.find, self._moments.before, max_bytes)
        return f"verdict {VERSION} {asked} {page}"

    def _recall(self, page: Candidates) -> Verdict | None:
        """Blocking. Comparing thousands of kept captures again could itself take a call's whole time."""
        cache = self._inquiry.network.cache
        return cache.get(self._key(page), Verdict, _VERDICT_LIFETIME_S) if self._inquiry.cache else None

    async def _read_all(self, knows_first: bool) -> bool:
        """False if the time ran out."""

        async def work() -> None:
            await _for_each(self._pages.to_read(), self._compare)
            for _ in range(2):  # the sample, and then all that it casts doubt on
                await _for_each(self._pages.to_check(knows_first), self._check)

        inquiry = self._inquiry
        left_s = inquiry.timeout_s and max(inquiry.seconds_left - _SETTLING_SHARE * inquiry.timeout_s, 0)
        with suppress(TimeoutError):
            await asyncio.wait_for(work(), left_s)
            return True
        return False

    async def _compare(self, page: Candidates) -> None:
        verdict = await self._read(page, self._judge.to_read(page))
        self._pages.put([(page.url, verdict, None)])
        self._done += 1
        self._progress("Comparing pages", self._done, self._counts.to_read)

    async def _check(self, rows: Candidates) -> None:
        page, capture = self._presumption(rows)
        verdict = await asyncio.to_thread(self._recall, rows) or await self._read(rows, [capture])
        self._pages.put_check(page, verdict)
        self._done += 1
        self._progress("Checking pages", self._done - self._counts.to_read, None)

    async def _read(self, page: Candidates, wanted: list[Capture]) -> Verdict:
        inquiry = self._inquiry
        while True:
            try:
                verdict = await self._judge.read(inquiry, page, wanted)
                break
            except UnreadCapture as unread:
                wait_s = unread.error.retry_in_s or math.inf
                if (
                    wait_s > min(_LONGEST_WAIT_S, inquiry.seconds_left)
                    or self._waits >= _WAITS_WITHOUT_ANSWER
                ):
                    failure = self._read_failures[unread.provider] = Failure.of(unread.provider, unread.error)
                    return Verdict(unknown(page, "could not be read", str(failure)), was_served=False)
                self._waits += 1
                await asyncio.sleep(wait_s)
        self._waits = 0
        # A doubt may pass, as when a body was cut. That a page has no earlier capture does not.
        found = verdict.page
        may_pass = found and found.doubt and (found.detail or self._judge.find)
        if inquiry.network.config.keep and not may_pass:
            await asyncio.to_thread(inquiry.network.cache.put, self._key(page), verdict)
        return verdict


async def _for_each(pages: Iterator[Candidates], work: Callable[[Candidates], Awaitable[None]]) -> None:
    async def worker() -> None:
        for page in pages:
            await work(page)

    await together(worker() for _ in range(_PAGES_AT_ONCE))
