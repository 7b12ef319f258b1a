"""Page through a CDX index. Servers ignore parameters silently, so each reply is checked for what it is."""

from bisect import bisect_left
from collections.abc import AsyncIterator
from typing import Literal
from urllib.parse import urlencode

from msgspec import Struct

from pastweb.config import Address
from pastweb.errors import NeedsSetup, ProviderError, Refused, Unavailable, Unsupported
from pastweb.model import times, urls
from pastweb.model.capture import REVISIT_TYPE, Capture
from pastweb.model.query import Query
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
_UNPAGED_LIMIT = 100_000
_MAX_UNSORTED_ROWS = 500_000
_KEY, _STAMP = "k", "t"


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


class CdxIndex:
    """One query to one index."""

    def __init__(
        self, settings: IndexSettings, query: Query, visit: Visit, replay: Replay, collection: str | None
    ) -> None:
        self._settings, self._query, self._visit = settings, query, visit
        self._page_url, self._collection = replay.page_urls(collection), collection
        self._is_exact = query.target.scope == "exact"
        self._is_wayback = settings.server == "wayback"
        is_filtered = bool(query.status or query.type)
        self._filters_there = self._is_wayback and is_filtered and not self._is_exact
        # `collapse` compares neighbouring rows whatever their URL, and knows nothing of our own filters.
        self._thins_there = (
            self._is_wayback and bool(query.stamp_digits) and self._is_exact and not is_filtered
        )

    def pages(self) -> AsyncIterator[list[Capture]]:
        """Pages in the query's order. Rows at their edges may repeat."""
        return self._backwards() if self._query.newest_first else self._forwards(self._query.bookmark)

    async def _forwards(
        self, bookmark: str | None, fixed: dict[str, str] | None = None
    ) -> AsyncIterator[list[Capture]]:
        limit = self._limit(bookmark)
        visited = {bookmark}
        last = ("", "")
        while True:
            start = {"resumeKey" if bookmark[0] == _KEY else "from": bookmark[1:]} if bookmark else {}
            page = await self._page(limit, start | (fixed or {}))
            if not self._query.newest_first:
                self._visit.bookmark = bookmark
            yield page.captures[bisect_left(page.captures, last, key=by_key_and_stamp) :]
            if page.captures and not fixed:  # with `fixed` the pages may run backwards, and are sorted later
                last = max(last, by_key_and_stamp(page.captures[-1]))
            if page.table.is_cut:
                raise Unavailable("the listing was cut short")
            if page.table.resume_key:
                bookmark, limit = _KEY + page.table.resume_key, _LARGE_PAGE
            elif not page.is_full or "resumeKey" in start:  # a server that gives keys would have given one
                return
            elif self._is_exact:
                bookmark, limit = _STAMP + max(row.stamp for row in page.table.rows), _LARGE_PAGE
            elif len(page.table.rows) >= limit and limit < _UNPAGED_LIMIT:
                limit = _UNPAGED_LIMIT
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

    async def _backwards(self) -> AsyncIterator[list[Capture]]:
        method, bookmark = self._settings.newest_first, self._query.bookmark
        while method != "none":
            limit = self._limit(bookmark)
            order = dict([method.replace("N", str(limit)).split("=")])
            end = {"to": bookmark[1:]} if bookmark else {}
            page = await self._page(limit, order | end)
            rows = page.table.rows
            is_reversed = bool(rows) and rows[0].stamp > rows[-1].stamp
            if (key := page.table.resume_key) and not is_reversed:
                yield await self._gather_reversed(page.captures, self._forwards(_KEY + key, order | end))
                return
            if page.is_full and not is_reversed and method != "limit=-N":
                break
            if page.table.is_cut:
                self._visit.shortfall = Unavailable("the listing was cut short")
            self._visit.bookmark = bookmark
            yield page.captures[::-1]
            if page.table.is_cut or not (page.is_full or key):
                return
            previous, bookmark = bookmark, _STAMP + min(row.stamp for row in rows)
            if previous and bookmark >= previous:
                if len(rows) < limit and not key:
                    return
                raise Unavailable("the index keeps sending the same page")
        yield await self._gather_reversed([], self._forwards(None))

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

    async def _page(self, limit: int, extra: dict[str, str]) -> _Page:
        settings, visit = self._settings, self._visit
        index = visit.provider.rebase(settings.index).replace("{collection}", self._collection or "")
        parameters = [*(self._parameters() | {"limit": str(limit)} | extra).items(), *self._filters()]
        url = f"{index}{'&' if '?' in index else '?'}{urlencode(parameters)}"
        try:
            page = await visit.listing(
                url,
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
        # A revisit can only be filtered by the row that it repeats, which may be older than the window.
        if window.start != times.EARLIEST and not self._filters_there:
            parameters["from"] = times.stamp(window.start)
        if window.end != times.LATEST:
            parameters["to"] = times.stamp(window.end)
        if self._thins_there:
            parameters["collapse"] = f"timestamp:{self._query.stamp_digits}"
        usual = _USUAL_PARAMETERS[settings.server]
        return parameters | (usual if settings.parameters is None else settings.parameters)

    def _filters(self) -> list[tuple[str, str]]:
        if not self._filters_there:
            return []
        status, kind = self._query.status, self._query.type.replace(".", "[.]").replace("+", "[+]")
        filters = [status and f"statuscode:({status}|-)", kind and f"mimetype:(.*{kind}.*|{REVISIT_TYPE})"]
        return [("filter", expression) for expression in filters if expression]

    def _locate(self, row: Row, url: str) -> tuple[str, None]:
        return self._page_url(row.stamp, url), None

    def _parse(self, reply: Reply, limit: int, *, is_resumed: bool) -> _Page:
        if replies.says_none(reply, self._settings.none_says):
            return _Page([], Table(), is_full=False)
        table = read_table(reply)
        name = self._visit.provider.name
        # After thinning, a row with junk in its URL stands for its whole period.
        captures = to_captures(table.rows, name, self._locate, self._collection, mend_urls=self._thins_there)
        if self._filters_there and captures:
            begun_earlier = captures[0].key if is_resumed else None
            captures = [row for row in captures if row.type != REVISIT_TYPE or row.key == begun_earlier]
        # Operators cap replies without saying so, and do it at a round number.
        count = len(table.rows)
        is_round = count > 0 and count % 100 == 0 and not self._is_wayback
        return _Page(captures, table, is_full=count >= limit or is_round or reply.is_capped)
