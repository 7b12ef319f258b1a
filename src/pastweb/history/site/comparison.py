"""What a whole site lost, gained and reworded between two times: list it once, then read what differs."""

import asyncio
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import aclosing, suppress

from cachetools import LRUCache
from msgspec import Struct, field
from msgspec.structs import replace

from pastweb.errors import Reason
from pastweb.history.site.page import PageJudge, UnreadCapture, Verdict, are_equal, unknown
from pastweb.history.site.rows import Candidates, Moments, pages_of
from pastweb.history.site.table import SitePages, SiteSummary, SiteTable
from pastweb.model import times
from pastweb.model.capture import LOCAL
from pastweb.model.failure import Failure
from pastweb.model.query import Query
from pastweb.progress import Progress
from pastweb.query.inquiry import Inquiry
from pastweb.query.merge import Merge
from pastweb.query.resolve import Resolved, no_answer
from pastweb.query.unfinished import list_on
from pastweb.tasks import together
from pastweb.text import present
from pastweb.version import VERSION

_PAGES_AT_ONCE = 4
_SAMPLE_AT = 4
"""So many unchanged or new addresses with the same bytes may be a shell or an error page: one is read."""
_DIGESTS_COUNTED = 10_000
_LONGEST_WAIT_S = 300
_WAITS_WITHOUT_ANSWER = 2 * _PAGES_AT_ONCE
_SETTLING_SHARE = 0.03
_VERDICT_LIFETIME_S = 30 * 86_400


class Counts(Struct):
    assets: int = 0
    never_pages: int = 0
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
        self._digests = LRUCache[tuple[str, bool], int](_DIGESTS_COUNTED)

    async def run(self, *, is_dry_run: bool) -> SiteFindings:
        """At the deadline, the pages that are left are unknown. Raises NoAnswer if nothing was listed."""
        merge = await self._list(is_dry_run)
        if not is_dry_run:
            await self._read_all()
        folds = self._judge.rules.format == "article"
        # Without the archive named first, as a rule the fullest, a first capture says little.
        knows_first = self._was_captured and not merge.sources[0].has_stopped_short
        summary = await asyncio.to_thread(
            self._pages.settle, self._moments, folds=folds, knows_first=knows_first
        )
        unread = summary.doubts["not read yet"]
        return SiteFindings(
            SitePages(self._pages, range(summary.states.total()), summary.states),
            summary,
            self._counts,
            [*dict.fromkeys([*merge.failures, *self._read_failures.values()])],
            is_final=merge.is_final and not (unread or summary.doubts["could not be read"]),
            is_out_of_time=bool(unread) or any(one.reason == Reason.TIMED_OUT for one in merge.failures),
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
        list_on(inquiry, merge.awaited, query, {})
        if not listed and merge.is_unanswered:
            what = f"no provider could list {present.quoted(self._site.shown)}"
            raise no_answer(what, merge.failures, inquiry.notes)
        return merge

    def _sorted(
        self, batch: list[Candidates], is_dry_run: bool
    ) -> Iterator[tuple[str, Verdict, Candidates | None]]:
        """Blocking. What the rows or an earlier call have settled, and what is to be read."""
        inquiry, counts = self._inquiry, self._counts
        for page in batch:
            self._was_captured |= page.was_captured
            if page.is_asset or not page.url:
                counts.assets += page.is_asset
                continue
            if page.after and (are_equal(page.before[0], page.after[0]) if page.before else page.new_at):
                key = (page.after[0].content_digest or page.url, not page.before)
                alike = self._digests[key] = self._digests.get(key, 0) + 1
                page = replace(page, is_sample=alike == _SAMPLE_AT)
            wanted = self._judge.to_read(page)
            if verdict := self._recall(page) if wanted else self._judge.from_rows(page):
                counts.never_pages += not verdict.page
                yield page.url, replace(verdict, is_from_rows=not wanted), None
                continue
            counts.to_read += 1
            for capture in wanted if is_dry_run else ():
                if capture.provider != LOCAL and not (inquiry.cache and inquiry.kept(capture)):
                    counts.requests[capture.provider] += 1
            yield page.url, Verdict(unknown(page, "not read yet")), page

    def _key(self, page: Candidates) -> str:
        rules, max_bytes = self._judge.rules, self._inquiry.network.config.max_bytes
        asked = (rules.format, rules.select, rules.ignore, self._judge.find, self._moments.before, max_bytes)
        return f"verdict {VERSION} {asked} {page}"

    def _recall(self, page: Candidates) -> Verdict | None:
        """Blocking. Comparing thousands of kept captures again could itself take a call's whole time."""
        cache = self._inquiry.network.cache
        return cache.get(self._key(page), Verdict, _VERDICT_LIFETIME_S) if self._inquiry.cache else None

    async def _read_all(self) -> None:
        inquiry, waiting = self._inquiry, self._pages.to_read()

        async def work() -> None:
            for page in waiting:
                verdict = await self._read(page)
                self._counts.never_pages += not verdict.page
                self._pages.put([(page.url, verdict, None)])
                self._done += 1
                self._progress("Comparing pages", self._done, self._counts.to_read)

        left_s = inquiry.timeout_s and max(inquiry.seconds_left - _SETTLING_SHARE * inquiry.timeout_s, 0)
        with suppress(TimeoutError):
            await asyncio.wait_for(together(work() for _ in range(_PAGES_AT_ONCE)), left_s)

    async def _read(self, page: Candidates) -> Verdict:
        inquiry = self._inquiry
        while True:
            try:
                verdict = await self._judge.read(inquiry, page)
                break
            except UnreadCapture as unread:
                wait_s, longest_s = (
                    unread.error.retry_in_s or math.inf,
                    min(_LONGEST_WAIT_S, inquiry.seconds_left),
                )
                if wait_s > longest_s or self._waits >= _WAITS_WITHOUT_ANSWER:
                    failure = self._read_failures[unread.provider] = Failure.of(unread.provider, unread.error)
                    return Verdict(unknown(page, "could not be read", str(failure)))
                self._waits += 1
                await asyncio.sleep(wait_s)
        self._waits = 0
        if inquiry.network.config.keep and not (verdict.page and verdict.page.doubt):
            await asyncio.to_thread(inquiry.network.cache.put, self._key(page), verdict)
        return verdict
