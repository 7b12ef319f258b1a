"""Page through a CDX index. Servers ignore parameters silently, so each reply is checked for what it is."""

import asyncio
import re
from bisect import bisect_left
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from datetime import timedelta
from typing import Literal
from urllib.parse import urlencode

from msgspec import Struct

from pastweb.config import Address
from pastweb.errors import NeedsSetup, ProviderError, Refused, TimedOut, Unavailable, Unsupported
from pastweb.model import times, urls
from pastweb.model.capture import REVISIT_TYPE, Capture
from pastweb.model.query import Query
from pastweb.model.target import Target
from pastweb.net.http import Reply
from pastweb.providers import replies
from pastweb.providers.base import ProviderSettings
from pastweb.providers.cdx_table import Row, Table
from pastweb.providers.replay import Replay
from pastweb.providers.rows import by_key_and_stamp, read_table, to_captures
from pastweb.providers.visit import Visit

# Queries are scarce and rows are cheap: one page serves a listing and many of its continuations.
_SMALL_PAGE = 1_000
_LARGE_PAGE = 20_000
_HUGE_PAGE = 100_000
_BUSY_ROWS_PER_KEY = 200
_MAX_UNSORTED_ROWS = 500_000
SLOW_S = 35
_SLOW_LIFETIME_S = 3_600
_MAX_SPELLINGS = 10
_MAX_SCAN_DAYS = 1_500
_KEY, _STAMP = "k", "t"

_Extra = Mapping[str, str | list[str]]
"""Parameters of one request. An empty one is not sent."""


class IndexSettings(ProviderSettings, frozen=True, kw_only=True):
    index: Address
    server: Literal["pywb", "wayback"] = "pywb"
    """Whose names for parameters and filters it uses."""
    parameters: dict[str, str] | None = None
    """Sent with every query, in place of those usual for the server."""
    newest_first: Literal["sort=reverse", "reverse=true", "limit=-N", "none"] = "sort=reverse"
    exact_only: bool = False
    http_only: bool = False
    """URLs must be written with http://, though the index folds schemes."""
    ignores_limit: bool = False
    none_says: str = "no captures"
    """A 404 means no captures only if it says this, and is no web page."""


_USUAL_PARAMETERS = {
    "pywb": {"output": "json", "allowFuzzy": "false"},
    # Without urlkey among the columns, the resume key skips rows.
    "wayback": {"fl": "urlkey,timestamp,original,mimetype,statuscode,digest,length", "showResumeKey": "true"},
}


class _Page(Struct):
    captures: list[Capture]
    """By key and stamp."""
    table: Table
    is_full: bool
    """There may be more rows, though no resume key says so."""

    @property
    def is_last(self) -> bool:
        return not (self.is_full or self.table.resume_key or self.table.is_cut)


class CdxIndex:
    """One query to one index."""

    def __init__(
        self, settings: IndexSettings, query: Query, visit: Visit, replay: Replay, collection: str | None
    ) -> None:
        self._settings, self._query, self._visit = settings, query, visit
        self._replay, self._collection = replay, collection
        self._is_exact = query.target.scope == "exact"
        self._is_wayback = settings.server == "wayback"
        is_filtered = bool(query.status or query.type)
        self._narrows_there = self._is_wayback and not self._is_exact
        self._skips_there = self._is_wayback and query.ends_only and settings.newest_first == "limit=-N"
        # `collapse` compares neighbouring rows whatever their URL, and knows nothing of our own filters.
        self._thins_there = (
            self._is_wayback and bool(query.stamp_digits) and self._is_exact and not is_filtered
        )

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
            if others := {url for url in {row.url for row in rows} if not query.target.holds(url)}:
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

    async def _collapsed(self, filters: list[str]) -> list[Capture]:
        fixed: _Extra = {"collapse": f"timestamp:{self._query.stamp_digits}", "filter": filters}
        return await self._gather_reversed([], self._forwards(None, fixed))

    async def _forwards(
        self, bookmark: str | None, fixed: _Extra | None = None
    ) -> AsyncIterator[list[Capture]]:
        limit = self._limit(bookmark)
        visited = {bookmark}
        last = ("", "")
        tail: list[Capture] = []  # the last rows of a busy page, while its others are being skipped
        skip: _Extra = {}
        while True:
            start = {"resumeKey" if bookmark[0] == _KEY else "from": bookmark[1:]} if bookmark else {}
            page = await self._page(limit, {**start, **(fixed or {}), **(skip if self._skips_there else {})})
            if not (fixed or tail or self._query.newest_first):
                self._visit.bookmark = bookmark
            captures = page.captures
            if tail and (page.is_last or (captures and captures[-1].key > tail[0].key)):
                captures, tail, skip = sorted(captures + tail, key=by_key_and_stamp), [], {}
            yield captures[bisect_left(captures, last, key=by_key_and_stamp) :]
            if captures and not fixed:  # with `fixed` the pages may run backwards, and are sorted later
                last = max(last, by_key_and_stamp(captures[-1]))
            if self._skips_there and not tail and page.table.resume_key and (head := _busy_page(captures)):
                tail = await self._tail(head[-1])
                self._visit.note("the busiest pages are listed by their ends, so their counts may be low")
                if self._is_exact:
                    yield tail
                    return
                skip = {"filter": _without({row.url for row in head + tail})}
            if page.table.is_cut:
                raise Unavailable("the listing was cut short")
            if page.table.resume_key:
                is_busy = self._query.ends_only and _is_busy(page.captures)
                bookmark, limit = _KEY + page.table.resume_key, _HUGE_PAGE if is_busy else _LARGE_PAGE
            elif not page.is_full or "resumeKey" in start:  # a server that gives keys would have given one
                return
            elif self._is_exact:
                bookmark, limit = _STAMP + max(row.stamp for row in page.table.rows), _LARGE_PAGE
            elif len(page.table.rows) >= limit and limit < _HUGE_PAGE:
                limit = _HUGE_PAGE
                continue
            elif len(page.table.rows) < _SMALL_PAGE:
                return
            else:
                raise Unsupported(
                    f"it stopped at {len(page.table.rows):,} rows and has no paging; narrow the query"
                )
            if bookmark in visited:
                if len(page.table.rows) < limit and not page.table.resume_key:
                    return
                raise Unavailable("the index keeps sending the same page")
            visited.add(bookmark)

    async def _tail(self, reached: Capture) -> list[Capture]:
        """A busy page's captures from its last good one on, oldest first."""
        target = self._query.target if self._is_exact else Target(reached.url)
        query = Query(target, self._query.window, newest_first=True, wanted=1)
        visit = self._visit.at(self._visit.provider)  # with a bookmark of its own
        tail: list[Capture] = []
        async for rows in CdxIndex(self._settings, query, visit, self._replay, self._collection)._backwards():
            tail += [row for row in rows if row.stamp > reached.stamp and target.holds(row.url)]
            if any(map(_is_good, tail)) or (rows and rows[-1].stamp <= reached.stamp):
                break
        if visit.shortfall:
            raise visit.shortfall
        return tail[::-1]

    async def _newest_first(self) -> AsyncIterator[list[Capture]]:
        if self._asks_latest:
            # Most pages fit in one reply, and only from the oldest end does a reply show that it is all.
            page = await self._page(self._limit(None), {})
            if page.is_last:
                yield page.captures[::-1]
                return
        async for captures in self._backwards():
            yield captures

    @property
    def _asks_latest(self) -> bool:
        is_open = self._query.window.end >= times.now()
        return self._settings.newest_first == "limit=-N" and is_open and not self._query.bookmark

    async def _backwards(self) -> AsyncIterator[list[Capture]]:
        """A bookmark is the stamp to go back from, and perhaps one at which to begin the scan."""
        method, bookmark = self._settings.newest_first, self._query.bookmark
        visited = {bookmark}
        while method != "none":
            limit = self._limit(bookmark)
            extra = dict([method.replace("N", str(limit)).split("=")])
            if bookmark:
                extra |= zip(("to", "from"), bookmark[1:].split("-"), strict=False)
            elif self._asks_latest:
                extra |= {"fastLatest": "true", "to": ""}
            page = await self._page(limit, extra)
            rows = page.table.rows
            is_reversed = bool(rows) and rows[0].stamp > rows[-1].stamp
            if (key := page.table.resume_key) and not is_reversed:
                yield await self._gather_reversed(page.captures, self._forwards(_KEY + key, extra))
                return
            if page.is_full and not is_reversed and method != "limit=-N":
                break
            if method == "limit=-N" and rows and not is_reversed and "fastLatest" not in extra:
                page = await self._to_the_end(page, limit, extra)
            if page.table.is_cut:
                self._visit.shortfall = Unavailable("the listing was cut short")
            self._visit.bookmark = bookmark
            yield page.captures[::-1]
            is_bounded = "fastLatest" in extra or "from" in extra
            if page.table.is_cut or (page.is_last and not is_bounded):
                return
            if not rows and not bookmark:
                raise Unavailable("the index has rows, but does not give its newest")
            bookmark = self._earlier(page, extra)
            if bookmark in visited:
                if len(rows) < limit and not key:
                    return
                raise Unavailable("the index keeps sending the same page")
            visited.add(bookmark)
        yield await self._gather_reversed([], self._forwards(None))

    async def _to_the_end(self, page: _Page, limit: int, extra: dict[str, str]) -> _Page:
        """`limit=-N` scans from the oldest row, and may give up on the way without a word."""
        while (page.is_full or "to" in extra) and (newest := page.table.rows[-1].stamp) != extra.get("to"):
            later = await self._page(limit, extra | {"from": newest})
            if not later.table.rows or later.table.rows[-1].stamp <= newest:
                break
            if later.is_last:
                later.table.rows[:0] = page.table.rows
                later = _Page(page.captures + later.captures, later.table, page.is_full)
            page = later
        return page

    def _earlier(self, page: _Page, extra: dict[str, str]) -> str:
        """Where rows lie close, the next scan is begun about a page back, and not at the oldest row."""
        rows = page.table.rows
        bookmark = _STAMP + (min(row.stamp for row in rows) if rows else extra["to"])
        if self._settings.newest_first != "limit=-N" or not page.captures:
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

    async def _page(self, limit: int, extra: _Extra) -> _Page:
        is_narrowed = "filter" in extra or self._filters() or self._query.window.end != times.LATEST
        if not (self._narrows_there and is_narrowed):
            return await self._request(limit, extra)
        if page := await self._unless_too_slow(limit, extra):
            return page
        self._narrows_there = self._skips_there = False
        return await self._request(limit, {**extra, "filter": []})

    async def _unless_too_slow(self, limit: int, extra: _Extra) -> _Page | None:
        """A wildcard that passes over many rows runs out of time, where a bare one passes over none.

        The 504 comes later than a call's deadline, so a long wait is written down for the next call.
        """
        cache, key = self._visit.network.cache, f"slow {self._address(limit, extra)}"
        if await asyncio.to_thread(cache.get, key, bool, _SLOW_LIFETIME_S):
            return None
        loop = asyncio.get_running_loop()
        timer = loop.call_later(SLOW_S, cache.put, key, True)
        try:
            page = await self._request(limit, extra)
        except (Unavailable, TimedOut):
            return None
        finally:
            timer.cancel()
        if loop.time() >= timer.when():
            await asyncio.to_thread(cache.put, key, False)
        return page

    def _address(self, limit: int, extra: _Extra) -> str:
        index = self._visit.provider.rebase(self._settings.index).replace(
            "{collection}", self._collection or ""
        )
        parameters = [
            *{**self._parameters(), "limit": str(limit), **extra}.items(),
            ("filter", self._filters()),
        ]
        sent = urlencode([(name, value) for name, value in parameters if value], doseq=True)
        return f"{index}{'&' if '?' in index else '?'}{sent}"

    async def _request(self, limit: int, extra: _Extra) -> _Page:
        settings, visit = self._settings, self._visit
        try:
            page = await visit.listing(
                self._address(limit, extra),
                lambda reply: self._parse(reply, limit, is_resumed="resumeKey" in extra),
                self._query.window,
                is_final=lambda page: not page.table.is_cut,
                max_lines=limit if settings.ignores_limit else None,
            )
        except Refused as error:
            if self._collection == "all":
                raise NeedsSetup("it does not search all collections at once; name a collection") from error
            raise
        if page.table.strays and not page.table.is_cut:
            visit.note(f"{len(page.table.strays)} line(s) of its index were not rows, and were left out")
        return page

    def _parameters(self) -> dict[str, str]:
        settings, target, window = self._settings, self._query.target, self._query.window
        url = f"http://{target.url.partition('://')[2]}" if settings.http_only else target.url
        parameters = {"url": urls.host_and_port(url)[0] if target.scope == "domain" else url}
        if not settings.exact_only:
            parameters["matchType"] = target.scope
        # A late start is what makes a wildcard time out, and it hides the rows that revisits repeat.
        is_costly = self._is_wayback and not self._is_exact
        if window.start != times.EARLIEST and not is_costly:
            parameters["from"] = times.stamp(window.start)
        if window.end != times.LATEST and (self._narrows_there or not is_costly):
            parameters["to"] = times.stamp(window.end)
        usual = _USUAL_PARAMETERS[settings.server]
        return parameters | (usual if settings.parameters is None else settings.parameters)

    def _filters(self) -> list[str]:
        if not self._narrows_there:
            return []
        status, kind = self._query.status, self._query.type.replace(".", "[.]").replace("+", "[+]")
        word = max(
            re.findall(r"%..|([a-z0-9]+)", self._query.target.pattern.lower()),
            key=len,
            default="",
        )
        filters = [
            status and f"statuscode:({status}|-)",
            kind and f"mimetype:(.*{kind}.*|{REVISIT_TYPE})",
            word and f"urlkey:.*{word}.*",
        ]
        return list(filter(None, filters))

    def _locator(self) -> Callable[[Row, str], tuple[str, None]]:
        page_url = self._replay.page_urls(self._collection)
        if usual := re.fullmatch("(.*)\0(.*)\1", page_url("\0", "\1")):  # twice as fast as filling a template
            start, middle = usual.groups()
            return lambda row, url: (f"{start}{row.stamp}{middle}{url}", None)
        return lambda row, url: (page_url(row.stamp, url), None)

    def _parse(self, reply: Reply, limit: int, *, is_resumed: bool) -> _Page:
        if replies.says_none(reply, self._settings.none_says):
            return _Page([], Table(), is_full=False)
        table = read_table(reply)
        name = self._visit.provider.name
        # After thinning, a row with junk in its URL stands for its whole period.
        captures = to_captures(
            table.rows, name, self._locator(), self._collection, mend_urls=self._thins_there
        )
        if self._narrows_there and (self._query.status or self._query.type) and captures:
            begun_earlier = captures[0].key if is_resumed else None
            captures = [row for row in captures if row.type != REVISIT_TYPE or row.key == begun_earlier]
        # Operators cap replies without saying so, and do it at a round number.
        count = len(table.rows)
        is_round = count > 0 and count % 100 == 0 and not self._is_wayback
        return _Page(captures, table, is_full=count >= limit or is_round or reply.is_capped)


def _is_good(capture: Capture) -> bool:
    return capture.status is not None and capture.status < 300


def _without(originals: Iterable[str]) -> str:
    return f"!original:({'|'.join(map(re.escape, sorted(originals)))})"


def _is_busy(captures: list[Capture]) -> bool:
    """Whether a large reply got through only a few pages."""
    return len(captures) >= _LARGE_PAGE // 2 and len(captures) >= _BUSY_ROWS_PER_KEY * len(
        {row.key for row in captures}
    )


def _busy_page(captures: list[Capture]) -> list[Capture]:
    """The rows of the page with which a large reply ends, if they are half of it."""
    rows = captures[len(captures) // 2 :]
    if len(captures) < _LARGE_PAGE // 2 or rows[0].key != rows[-1].key:
        return []
    forms = {url for url in {row.url for row in rows} if urls.is_same_page(url, rows[-1].url)}
    return [row for row in rows if row.url in forms]
