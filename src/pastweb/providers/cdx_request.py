"""One request to a CDX index, and the rows of its reply."""

import asyncio
import base64
import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal
from urllib.parse import urlencode

from msgspec import Struct

from pastweb.config import Address
from pastweb.errors import NeedsSetup, Refused, TimedOut, Unavailable
from pastweb.model import times, urls
from pastweb.model.capture import REVISIT_TYPE, Capture
from pastweb.model.query import Query
from pastweb.net.http import Reply
from pastweb.providers import replies
from pastweb.providers.base import ProviderSettings
from pastweb.providers.replay import Replay
from pastweb.providers.rows import by_key_and_stamp, capture_maker, read_table, tidy
from pastweb.providers.visit import Visit

SLOW_S = 35
_SLOW_LIFETIME_S = 3_600

Extra = Mapping[str, str | list[str]]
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


class IndexPage(Struct, frozen=True):
    captures: list[Capture] = []
    """By key and stamp."""
    stamps: list[str] = []
    """Of all its rows, junk too, in the server's order."""
    resume_key: str | None = None
    is_cut: bool = False
    is_full: bool = False
    """There may be more rows, though no resume key says so."""
    strays: int = 0

    @property
    def is_last(self) -> bool:
        return not (self.is_full or self.resume_key or self.is_cut)


class IndexRequests:
    """The requests of one query."""

    def __init__(
        self, settings: IndexSettings, query: Query, visit: Visit, replay: Replay, collection: str | None
    ) -> None:
        self.settings, self.query, self.visit = settings, query, visit
        self._replay, self._collection = replay, collection
        self._is_exact = query.target.scope == "exact"
        self._is_wayback = settings.server == "wayback"
        self._narrows_there = self._is_wayback and not self._is_exact

    def beside(self, query: Query) -> "IndexRequests":
        """Those of another query to the same index, which has a bookmark and a shortfall of its own."""
        visit = self.visit.at(self.visit.provider)
        return IndexRequests(self.settings, query, visit, self._replay, self._collection)

    async def page(self, limit: int, extra: Extra) -> IndexPage:
        is_narrowed = "filter" in extra or self._filters() or self.query.window.end != times.LATEST
        if self._narrows_there and is_narrowed:
            if page := await self._unless_too_slow(limit, extra):
                return page
            self._narrows_there = False
        is_bare = self._is_wayback and not (self._is_exact or self._narrows_there)
        return await self._request(limit, {**extra, "filter": []} if is_bare else extra)

    async def leap(self, page: IndexPage, stamp: str, limit: int) -> IndexPage | None:
        """The rows after that stamp of the URL with which `page` ends, without a scan of those between.

        Wayback's resume key packs a URL's key and a stamp. That is not promised, so another is made only
        like one that it gave, and a reply is believed only if it has rows, all beyond that place.
        """
        key = page.captures[-1].key
        with suppress(ValueError, zlib.error, Unavailable, TimedOut):
            packed = base64.urlsafe_b64decode(f"{page.resume_key}===")
            if zlib.decompressobj().decompress(packed, len(key) + 1) == f"{key} ".encode():
                made = base64.urlsafe_b64encode(zlib.compress(f"{key} {stamp}".encode())).rstrip(b"=")
                beyond = await self.page(limit, {"resumeKey": made.decode()})
                if beyond.captures and by_key_and_stamp(beyond.captures[0]) >= (key, stamp):
                    return beyond
        return None

    async def _unless_too_slow(self, limit: int, extra: Extra) -> IndexPage | None:
        """A wildcard that passes over many rows runs out of time, where a bare one passes over none.

        That is written down for the next call, and so is a long wait, as the 504 may come after the deadline.
        """
        cache, key = self.visit.network.cache, f"slow {self._address(limit, extra)}"
        if await asyncio.to_thread(cache.get, key, bool, _SLOW_LIFETIME_S):
            return None
        loop = asyncio.get_running_loop()
        timer = loop.call_later(SLOW_S, cache.put, key, True)
        try:
            page = await self._request(limit, extra)
        except (Unavailable, TimedOut) as error:
            if not error.is_unsent:
                await asyncio.to_thread(cache.put, key, True)
            return None
        finally:
            timer.cancel()
        if loop.time() >= timer.when():
            await asyncio.to_thread(cache.put, key, False)
        return page

    def _address(self, limit: int, extra: Extra) -> str:
        index = self.visit.provider.rebase(self.settings.index).replace(
            "{collection}", self._collection or ""
        )
        parameters = [
            *{**self._parameters(), "limit": str(limit), **extra}.items(),
            ("filter", self._filters()),
        ]
        sent = urlencode([(name, value) for name, value in parameters if value], doseq=True)
        return f"{index}{'&' if '?' in index else '?'}{sent}"

    async def _request(self, limit: int, extra: Extra) -> IndexPage:
        settings, visit = self.settings, self.visit
        try:
            page = await visit.listing(
                self._address(limit, extra),
                lambda reply: self._parse(reply, limit, extra),
                self.query.window,
                is_final=lambda page: not page.is_cut,
                max_lines=limit if settings.ignores_limit else None,
            )
        except Refused as error:
            if self._collection == "all":
                raise NeedsSetup("it does not search all collections at once; name a collection") from error
            raise
        if page.strays and not page.is_cut:
            visit.note(f"{page.strays} line(s) of its index were not rows, and were left out")
        return page

    def _parameters(self) -> dict[str, str]:
        settings, target, window = self.settings, self.query.target, self.query.window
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
        status, kind = self.query.status, self.query.type.replace(".", "[.]").replace("+", "[+]")
        word = max(
            re.findall(r"%..|([a-z0-9]+)", self.query.target.pattern.lower()),
            key=len,
            default="",
        )
        filters = [
            status and f"statuscode:({status}|-)",
            kind and f"mimetype:(.*{kind}.*|{REVISIT_TYPE})",
            word and f"urlkey:.*{word}.*",
        ]
        return list(filter(None, filters))

    def _parse(self, reply: Reply, limit: int, extra: Extra) -> IndexPage:
        is_resumed, is_thinned = "resumeKey" in extra, "collapse" in extra
        if replies.says_none(reply, self.settings.none_says):
            return IndexPage()
        name, page_url = self.visit.provider.name, self._replay.page_urls(self._collection)
        # After thinning, a row with junk in its URL stands for its whole period.
        table = read_table(reply, capture_maker(name, self._collection, page_url, mend_urls=is_thinned))
        captures = tidy(table.rows)
        if self._narrows_there and (self.query.status or self.query.type) and captures:
            begun_earlier = captures[0].key if is_resumed else None
            captures = [row for row in captures if row.type != REVISIT_TYPE or row.key == begun_earlier]
        # Operators cap replies without saying so, and do it at a round number.
        count = len(table.rows)
        is_round = count > 0 and count % 100 == 0 and not self._is_wayback
        is_full = count >= limit or is_round or reply.is_capped
        return IndexPage(captures, table.stamps, table.resume_key, table.is_cut, is_full, len(table.strays))
