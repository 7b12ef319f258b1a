"""Common Crawl: an index for each crawl and no replay, so crawls are chosen and records read by range."""

import asyncio
import heapq
import re
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated
from urllib.parse import urlencode

from msgspec import Meta
from msgspec.structs import replace

from pastweb.config import Address
from pastweb.errors import NeedsSetup, ProviderError, Refused, TimedOut, Unavailable
from pastweb.model import urls
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.model.query import Query
from pastweb.net.http import DEFAULT_PAUSE_S, Dropped, Reply
from pastweb.providers import replies
from pastweb.providers.base import Pool, Provider, ProviderSettings, host_of
from pastweb.providers.cdx_table import Row, Table
from pastweb.providers.crawl_files import FILE_NAME, ClusterIndex, Range, read_range
from pastweb.providers.crawls import CRAWL_ID, Crawl, choose_crawls, list_crawls
from pastweb.providers.replay import dated
from pastweb.providers.rows import by_key_and_stamp, in_order, read_table, to_captures
from pastweb.providers.visit import Visit

_LOCATOR = rf"({FILE_NAME}\.w?arc\.gz)#bytes=([0-9]{{1,15}})-([0-9]{{1,15}})"
_BLOCK_PAUSE_S = 600
_ROWS_IN_A_BLOCK = 3_000


class CommonCrawlSettings(ProviderSettings, frozen=True, kw_only=True):
    index: Address = "https://index.commoncrawl.org"
    data: Address = "https://data.commoncrawl.org"
    crawls: Annotated[int, Meta(ge=1)] = 6
    """How many crawls one listing asks at most."""


class CommonCrawlProvider(Provider):
    settings_type = CommonCrawlSettings
    settings: CommonCrawlSettings
    aliases = (CommonCrawlSettings().data,)
    has_public_pages = False
    takes_collection = True

    def __init__(self, name: str, settings: CommonCrawlSettings) -> None:
        super().__init__(name, settings)
        self.index, self.data = (self.rebase(address).rstrip("/") for address in self.addresses)

    @property
    def addresses(self) -> tuple[str, ...]:
        return (self.settings.index, self.settings.data)

    async def captures(self, query: Query, visit: Visit) -> AsyncIterator[Capture]:
        if not visit.collection:
            listed = await list_crawls(f"{self.index}/collinfo.json", visit)
            crawls, in_window = choose_crawls(listed, query, self.settings.crawls)
        elif re.fullmatch(CRAWL_ID, visit.collection.upper()):
            crawls, in_window = [Crawl(visit.collection.upper())], 1
        else:
            raise NeedsSetup("its collection is a crawl, such as CC-MAIN-2025-33")
        search = _CrawlSearch(self, query, visit, in_window)
        async for capture in (search.by_time if query.target.scope == "exact" else search.by_key)(crawls):
            yield capture

    async def read(self, capture: Capture, visit: Visit) -> Document:
        if not (place := re.fullmatch(_LOCATOR, capture.locator or "", re.ASCII)):
            raise Unavailable("its index does not say where this record is")
        offset, last = int(place[2]), int(place[3])
        document = await self.record(place[1], offset, last - offset + 1, visit)
        found = document.capture
        if not urls.clean(found.url) or (capture.url and urls.surt(capture.url) != found.key):
            raise Unavailable("the record is of another page than its index says")
        if not capture.url or found.time != capture.time:
            capture = dated(capture, found.url, found.time)
        return replace(document, capture=replace(capture, status=found.status, type=found.type))

    async def record(self, file: str, offset: int, length: int, visit: Visit) -> Document:
        """The capture at this place, as the record itself describes it."""
        return await read_range(Range(f"{self.data}/{file}", offset, length), visit)

    def recognise(self, snapshot_url: str) -> Capture | None:
        if host_of(snapshot_url) not in self.hosts:
            return None
        path = re.sub(r"^https?://[^/]*", "", snapshot_url.removeprefix(self.data))
        place = re.fullmatch(f"/{_LOCATOR}", path, re.ASCII)
        if not place or (length := int(place[3]) - int(place[2]) + 1) < 1:
            return None
        return self.capture_at(place[1], int(place[2]), length)

    def throttle_s(self, reply: Reply, pool: Pool) -> float:
        # The index bans those who ask on after a 503. The data host's CDN throttles with a 403.
        return DEFAULT_PAUSE_S if reply.status == (503 if pool == "index" else 403) else 0

    def capture_at(self, file: str, offset: int, length: int) -> Capture:
        """Something to `read`, from the three columns by which any of its indexes locates a record."""
        locator = f"{file}#bytes={offset}-{offset + length - 1}"
        crawl = re.search(f"/({CRAWL_ID})/", f"/{file}")
        return replace(self.unread(f"{self.data}/{locator}", locator), collection=crawl[1] if crawl else None)


class _CrawlSearch:
    """One query, put to each crawl's index only when its rows are wanted."""

    def __init__(self, provider: CommonCrawlProvider, query: Query, visit: Visit, in_window: int) -> None:
        self._provider, self._query, self._visit, self._in_window = provider, query, visit, in_window
        self._asked: list[str] = []
        self._note = ""
        self._outage: ProviderError | None = None

    async def by_time(self, crawls: list[Crawl]) -> AsyncIterator[Capture]:
        """Crawls can overlap, so a row waits until no crawl that is still to be asked could precede it."""
        self._tell()
        waiting: list[Capture] = []
        for number, crawl in enumerate(crawls, 1):
            try:
                waiting = in_order([*waiting, *[row async for row in self._captures(crawl)]], self._query)
            except ProviderError as error:
                if not waiting:
                    raise
                self._visit.shortfall, number = error, len(crawls)
            following = crawls[number : number + 1]
            ready = [row for row in waiting if all(self._precedes(row.time, later) for later in following)]
            waiting = waiting[len(ready) :]
            for capture in ready:
                yield capture
            if not following:
                return

    async def by_key(self, crawls: list[Crawl]) -> AsyncIterator[Capture]:
        self._tell()
        streams = [self._captures(crawl) for crawl in crawls]
        heads: list[tuple[tuple[str, str], int, Capture]] = []

        async def advance(number: int) -> None:
            if capture := await anext(streams[number], None):
                heapq.heappush(heads, (by_key_and_stamp(capture), number, capture))

        for number in range(len(streams)):
            await advance(number)
        while heads:
            _, number, capture = heapq.heappop(heads)
            yield capture
            await advance(number)

    def _precedes(self, time: datetime, crawl: Crawl) -> bool:
        return time > crawl.end if self._query.newest_first else time < crawl.start

    def _tell(self) -> None:
        others = self._in_window - len(self._asked)
        note = f"asked {', '.join(self._asked)}" if self._asked else "no crawl has answered"
        if not self._in_window:
            note = "none of its crawls ran in these dates"
        elif others:
            note += f"; {others} other crawl(s) in these dates were not asked: narrow them, or set collection"
        self._visit.note(note, replacing=self._note)
        self._note = note

    async def _captures(self, crawl: Crawl) -> AsyncIterator[Capture]:
        last = ("", "")
        async for rows in self._pages(crawl):
            self._count(crawl)
            captures = await asyncio.to_thread(to_captures, rows, self._provider.name, self._locate, crawl.id)
            for capture in captures:
                if by_key_and_stamp(capture) >= last:  # the files start again where the server broke off
                    yield capture
            last = max(last, by_key_and_stamp(captures[-1])) if captures else last
        self._count(crawl)

    def _count(self, crawl: Crawl) -> None:
        if crawl.id not in self._asked:
            self._asked.append(crawl.id)
            self._tell()

    async def _pages(self, crawl: Crawl) -> AsyncIterator[list[Row]]:
        visit, provider = self._visit, self._provider
        if not self._outage:
            try:
                async for rows in self._from_server(crawl):
                    yield rows
                return
            except Dropped as error:
                # This is how it blocks an address, and the files are no way round that.
                await visit.network.pacer.pause(visit.lane(provider.index, "index"), _BLOCK_PAUSE_S)
                raise Refused("its index closed the connection, which is how it blocks a client") from error
            except (Unavailable, TimedOut) as error:
                self._outage = error
        try:
            files = ClusterIndex(f"{provider.data}/cc-index/collections/{crawl.id}/indexes/", visit)
            async for rows in files.rows(self._query.target):
                visit.note("its index server failed, so the same index was read from its files")
                yield rows
        except Unavailable as error:
            raise Unavailable(f"{crawl.id}: {self._outage.detail}; and its files: {error.detail}") from error

    async def _from_server(self, crawl: Crawl) -> AsyncIterator[list[Row]]:
        # No dates are sent, so that one cached reply serves every window. Nothing is retried: it
        # blocks clients that press on, and there are the files.
        visit, target = self._visit, self._query.target
        url = urls.host_and_port(target.url)[0] if target.scope == "domain" else target.url
        asked = urlencode({"url": url, "matchType": target.scope, "output": "json"})
        address = f"{self._provider.index}/{crawl.id}-index?{asked}"
        page, pages = 0, None
        while pages is None or page < pages:
            # One URL fills a page only with thousands of captures, so its pages are seldom worth counting.
            if pages is None and (page or target.scope != "exact"):
                pages = await visit.listing(
                    f"{address}&showNumPages=true", _page_count, crawl.period, retry=False
                )
                continue
            table = await visit.listing(
                f"{address}&page={page}",
                _table,
                crawl.period,
                is_final=lambda rows: not rows.is_cut,
                retry=False,
            )
            if table.is_cut:
                visit.shortfall = Unavailable(f"the listing of {crawl.id} was cut short")
            yield table.rows
            if pages is None and len(table.rows) < _ROWS_IN_A_BLOCK:
                return
            page += 1

    def _locate(self, row: Row, url: str) -> tuple[str, str | None]:
        fields = row.fields or {}
        try:
            record = self._provider.capture_at(
                fields["filename"], int(fields["offset"]), int(fields["length"])
            )
        except (KeyError, TypeError, ValueError) as error:
            raise Unavailable("its index sent a row that does not say where its record is") from error
        return record.snapshot, record.locator


def _table(reply: Reply) -> Table[Row]:
    is_past_the_end = reply.status == 400 and b"invalid: First Page" in reply.body[:200]
    return Table() if is_past_the_end or replies.says_none(reply, "no captures") else read_table(reply)


def _page_count(reply: Reply) -> int:
    if replies.says_none(reply, "no captures"):
        return 0
    if reply.status != 200 or not (count := re.match(rb'\s*\{[^}]*"pages": *([0-9]{1,9})', reply.body)):
        raise replies.unexpected(reply, "a count of pages")
    return int(count[1])
