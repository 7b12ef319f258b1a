"""Page through a CDX index. Servers ignore parameters silently, so each reply is checked for what it is."""

import asyncio
import re
from bisect import bisect_left
from collections.abc import AsyncIterator, Iterable
from datetime import timedelta

from msgspec import Struct

from pastweb.errors import ProviderError, Unavailable, Unsupported
from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.model.query import Query
from pastweb.model.target import Target
from pastweb.providers.cdx_request import Extra, IndexPage, IndexRequests
from pastweb.providers.rows import by_key_and_stamp
from pastweb.tasks import stop

# Queries are scarce and rows are cheap: one page serves a listing and many of its continuations.
_SMALL_PAGE = 1_000
_LARGE_PAGE = 20_000
_HUGE_PAGE = 100_000
_BUSY_ROWS_PER_KEY = 200
_MAX_UNSORTED_ROWS = 500_000
_MAX_SPELLINGS = 10
_MAX_SCAN_DAYS = 1_500
_SLOW_S = 5
_LATEST = {"fastLatest": "true", "to": ""}
_PAST_EVERY_STAMP = "9" * 14
_KEY, _STAMP = "k", "t"


class _BusyPage(Struct):
    """A page of which only the first rows and the last are listed."""

    tail: list[Capture]
    filter: str
    """Asks the server to leave its rows out."""


class CdxIndex:
    """One query to one index."""

    def __init__(self, requests: IndexRequests) -> None:
        settings, query = requests.settings, requests.query
        self._requests, self._page = requests, requests.page
        self._method, self._query, self._visit = settings.newest_first, query, requests.visit
        self._is_exact = query.target.scope == "exact"
        is_wayback = settings.server == "wayback"
        is_filtered = bool(query.status or query.type)
        self._skips_there = is_wayback and query.ends_only and settings.newest_first == "limit=-N"
        # `collapse` compares neighbouring rows whatever their URL, and knows nothing of our own filters.
        self._thins_there = is_wayback and bool(query.stamp_digits) and self._is_exact and not is_filtered

    def pages(self) -> AsyncIterator[list[Capture]]:
        """Pages in the query's order. Rows at their edges may repeat."""
        return self._thinned() if self._thins_there else self._whole()

    def _whole(self) -> AsyncIterator[list[Capture]]:
        return self._newest_first() if self._query.newest_first else self._forwards(self._query.bookmark)

    async def _thinned(self) -> AsyncIterator[list[Capture]]:
        """The server keeps each period's first row, which may be of another spelling, or not be good."""
        query, filters = self._query, list[str]()
        captures = rows = await self._collapsed(filters)
        while True:
            if others := set(filter(self._is_other_spelling, {row.url for row in rows})):
                wanted = _without(others)
            elif query.first_good and not all(map(_is_good, rows)) and "statuscode:2.." not in filters:
                wanted = "statuscode:2.."
            else:
                break
            if wanted in filters or len(others) + len(filters) > _MAX_SPELLINGS:
                async for page in self._whole():
                    yield page
                return
            filters.append(wanted)
            try:
                captures = captures + (rows := await self._collapsed(filters))
            except ProviderError as error:
                self._visit.shortfall = error
                break
        yield sorted(dict.fromkeys(captures), key=by_key_and_stamp, reverse=query.newest_first)

    def _is_other_spelling(self, url: str) -> bool:
        return not self._query.target.holds(url) and self._query.target.covers(urls.surt(url))

    async def _collapsed(self, filters: list[str]) -> list[Capture]:
        fixed: Extra = {"collapse": f"timestamp:{self._query.stamp_digits}", "filter": filters}
        return await self._gather_reversed([], self._forwards(None, fixed))

    async def _forwards(
        self, bookmark: str | None, fixed: Extra | None = None
    ) -> AsyncIterator[list[Capture]]:
        limit, visited, last = self._limit(bookmark), {bookmark}, ("", "")
        busy: _BusyPage | None = None
        beyond: IndexPage | None = None
        while True:
            start = {"resumeKey" if bookmark[0] == _KEY else "from": bookmark[1:]} if bookmark else {}
            extra = {**start, **(fixed or {}), **({"filter": busy.filter} if busy else {})}
            if not (page := beyond):
                page = await self._page(limit, extra)
                if not (fixed or busy or self._query.newest_first):
                    self._visit.bookmark = bookmark
            beyond = None
            captures, key, count = page.captures, page.resume_key, len(page.stamps)
            if busy and (page.is_last or (captures and captures[-1].key > busy.tail[0].key)):
                captures, busy = sorted(captures + busy.tail, key=by_key_and_stamp), None
            yield captures[bisect_left(captures, last, key=by_key_and_stamp) :]
            if captures and not fixed:  # with `fixed` the pages may run backwards, and are sorted later
                last = max(last, by_key_and_stamp(captures[-1]))
            if self._skips_there and key and (head := _busy_page(captures)):
                if self._is_exact:
                    yield await self._tail(head[-1])
                    return
                busy, beyond = await self._skip(page, head, busy)
            if page.is_cut:
                raise Unavailable("the listing was cut short")
            if key:
                is_early = bool(captures) and captures[-1].time < self._query.window.start
                is_busy = (self._query.ends_only or is_early) and _is_busy(page.captures)
                bookmark, limit = _KEY + key, _HUGE_PAGE if is_busy else _LARGE_PAGE
                if is_early and not (fixed or busy) and captures[len(captures) // 2].key == captures[-1].key:
                    just_before = times.stamp(self._query.window.start - timedelta(seconds=1))
                    beyond = await self._requests.leap(page, just_before, limit)
            elif not page.is_full or "resumeKey" in start:  # a server that gives keys would have given one
                return
            elif self._is_exact:
                bookmark, limit = _STAMP + max(page.stamps), _LARGE_PAGE
            elif limit <= count and limit < _HUGE_PAGE:
                limit = _HUGE_PAGE
                continue
            elif count < _SMALL_PAGE:
                return
            else:
                raise Unsupported(f"it stopped at {count:,} rows and has no paging; narrow the query")
            if not _moves_on(bookmark, visited, page, limit):
                return

    async def _skip(
        self, page: IndexPage, head: list[Capture], busy: _BusyPage | None
    ) -> tuple[_BusyPage | None, IndexPage | None]:
        """How to pass over the rest of a busy page, and the rows beyond it if a leap has brought them.

        A filter spares other pages that share its key, but is slow. `busy` is one that did not work.
        """
        forms = {row.url for row in head}
        others = {row.url for row in page.captures if row.key == head[-1].key} - forms

        async def leap() -> IndexPage | None:
            is_shared = any(not urls.is_same_page(url, head[-1].url) for url in others)
            if is_shared and not busy and not _is_too_long_to_scan(head):
                return None
            if beyond := await self._requests.leap(page, _PAST_EVERY_STAMP, _LARGE_PAGE):
                self._visit.note(f"other spellings of {head[-1].url} may have been passed over with it")
            return beyond

        leaping = asyncio.create_task(leap())
        try:
            if not busy and (tail := await self._tail(head[-1])):
                return _BusyPage(tail, _without(forms | {row.url for row in tail})), await leaping
            return busy, await leaping if busy else None
        finally:
            await stop(leaping)

    async def _tail(self, reached: Capture) -> list[Capture]:
        """A busy page's captures from its last good one on, oldest first."""
        target = self._query.target if self._is_exact else Target(reached.url)
        requests = self._requests.beside(Query(target, self._query.window, newest_first=True, wanted=1))
        tail: list[Capture] = []
        async for rows in CdxIndex(requests)._backwards():
            tail += [row for row in rows if row.stamp > reached.stamp and target.holds(row.url)]
            if any(map(_is_good, tail)) or (rows and rows[-1].stamp <= reached.stamp):
                break
        if requests.visit.shortfall:
            raise requests.visit.shortfall
        self._visit.note("the busiest pages are listed by their ends, so their counts may be low")
        return tail[::-1]

    async def _newest_first(self) -> AsyncIterator[list[Capture]]:
        latest = None
        if self._asks_latest:
            oldest, latest = await self._both_ends()
            if oldest.is_last:
                yield oldest.captures[::-1]
                return
        async for captures in self._backwards(latest):
            yield captures

    async def _both_ends(self) -> tuple[IndexPage, IndexPage | None]:
        """Most pages fit in one reply, and only from the oldest end does a reply show that it is all.

        So the latest rows are asked for beside it only if the index is too slow to ask twice in a row.
        """
        limit = self._limit(None)
        asked = [asyncio.create_task(self._page(limit, {}))]
        try:
            if not (await asyncio.wait(asked, timeout=_SLOW_S))[0]:
                asked.append(asyncio.create_task(self._page(limit, {"limit": f"-{limit}", **_LATEST})))
            oldest = await asked[0]
            return oldest, await asked[1] if asked[1:] and not oldest.is_last else None
        finally:
            await stop(*asked)

    @property
    def _asks_latest(self) -> bool:
        is_open = self._query.window.end >= times.now()
        return self._method == "limit=-N" and is_open and not self._query.bookmark

    async def _backwards(self, first: IndexPage | None = None) -> AsyncIterator[list[Capture]]:
        """A bookmark is the stamp to go back from, and perhaps one at which to begin the scan.

        `first` is the first reply, if that has come already.
        """
        method, bookmark = self._method, self._query.bookmark
        visited = {bookmark}
        while method != "none":
            limit = self._limit(bookmark)
            extra = dict([method.replace("N", str(limit)).split("=")])
            if bookmark:
                extra |= zip(("to", "from"), bookmark[1:].split("-"), strict=False)
            elif self._asks_latest:
                extra |= _LATEST
            page, first = first or await self._page(limit, extra), None
            rows = page.stamps
            is_reversed = bool(rows) and rows[0] > rows[-1]
            if (key := page.resume_key) and not is_reversed:
                yield await self._gather_reversed(page.captures, self._forwards(_KEY + key, extra))
                return
            if page.is_full and not is_reversed and method != "limit=-N":
                break
            if method == "limit=-N" and rows and not is_reversed and "fastLatest" not in extra:
                page = await self._to_the_end(page, limit, extra)
            if page.is_cut:
                self._visit.shortfall = Unavailable("the listing was cut short")
            self._visit.bookmark = bookmark
            yield page.captures[::-1]
            is_bounded = "fastLatest" in extra or "from" in extra
            if page.is_cut or (page.is_last and not is_bounded):
                return
            if not rows and not bookmark:
                raise Unavailable("the index has rows, but does not give its newest")
            bookmark = self._earlier(page, extra)
            if not _moves_on(bookmark, visited, page, limit):
                return
        yield await self._gather_reversed([], self._forwards(None))

    async def _to_the_end(self, page: IndexPage, limit: int, extra: dict[str, str]) -> IndexPage:
        """`limit=-N` scans from the oldest row, and may give up on the way without a word."""
        while (page.is_full or "to" in extra) and (newest := page.stamps[-1]) != extra.get("to"):
            later = await self._page(limit, extra | {"from": newest})
            if not later.stamps or later.stamps[-1] <= newest:
                break
            if later.is_last:
                later = IndexPage(
                    page.captures + later.captures, page.stamps + later.stamps, is_full=page.is_full
                )
            page = later
        return page

    def _earlier(self, page: IndexPage, extra: dict[str, str]) -> str:
        """Where rows lie close, the next scan is begun about a page back, and not at the oldest row."""
        rows = page.stamps
        bookmark = _STAMP + (min(rows) if rows else extra["to"])
        if self._method != "limit=-N" or not page.captures:
            return bookmark
        oldest, newest = page.captures[0].time, page.captures[-1].time
        scanned = None if page.is_full else times.parse_stamp(extra.get("from", ""))
        days = max((newest - (scanned[0] if scanned else oldest)) / timedelta(days=1), 1)
        days *= 2 * _LARGE_PAGE / len(rows)
        if days >= min((oldest - self._query.window.start).days, _MAX_SCAN_DAYS):
            return bookmark
        return f"{bookmark}-{times.stamp(oldest - timedelta(days))}"

    async def _gather_reversed(
        self, captures: list[Capture], pages: AsyncIterator[list[Capture]]
    ) -> list[Capture]:
        """For an index that only pages forwards, so that its newest rows come last."""
        try:
            async for page in pages:
                captures += page
                if len(captures) > _MAX_UNSORTED_ROWS:
                    raise Unsupported(
                        f"past {_MAX_UNSORTED_ROWS:,} rows it lists only oldest first; narrow the dates"
                    )
        except ProviderError as error:
            if not captures:
                raise
            self._visit.shortfall = error
        return sorted(captures, key=by_key_and_stamp, reverse=True)

    def _limit(self, bookmark: str | None) -> int:
        return _SMALL_PAGE if self._query.wanted and not bookmark else _LARGE_PAGE


def _moves_on(bookmark: str, visited: set[str | None], page: IndexPage, limit: int) -> bool:
    """Adds to `visited`. A page that leads back to an earlier one is the last only if it is short."""
    if bookmark not in visited:
        visited.add(bookmark)
        return True
    if len(page.stamps) >= limit or page.resume_key:
        raise Unavailable("the index keeps sending the same page")
    return False


def _is_good(capture: Capture) -> bool:
    return capture.status is not None and capture.status < 300


def _without(originals: Iterable[str]) -> str:
    return f"!original:({'|'.join(map(re.escape, sorted(originals)))})"


def _is_busy(captures: list[Capture]) -> bool:
    """Whether a large reply got through only a few pages."""
    return len(captures) >= max(_LARGE_PAGE // 2, _BUSY_ROWS_PER_KEY * len({row.key for row in captures}))


def _is_too_long_to_scan(head: list[Capture]) -> bool:
    """Whether a filter would run out of time on the later rows, if they lie as close as the first ones."""
    return (times.now() - head[-1].time) / _HUGE_PAGE > (head[-1].time - head[0].time) / len(head)


def _busy_page(captures: list[Capture]) -> list[Capture]:
    """The rows of the page with which a large reply ends, if they are half of it."""
    rows = captures[len(captures) // 2 :]
    if len(captures) < _LARGE_PAGE // 2 or rows[0].key != rows[-1].key:
        return []
    forms = {url for url in {row.url for row in rows} if urls.is_same_page(url, rows[-1].url)}
    return [row for row in rows if row.url in forms]
