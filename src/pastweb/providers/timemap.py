"""Read a Memento TimeMap, and the further pages that it links to."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from operator import attrgetter
from urllib.parse import unquote

from msgspec import Struct

from pastweb.errors import ProviderError, Unavailable, Unsupported
from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.model.query import Query
from pastweb.net.http import Reply
from pastweb.providers import replies
from pastweb.providers.link_format import WebLink, parse_links
from pastweb.providers.rows import one_url
from pastweb.providers.visit import Visit

LINK_FORMAT = "application/link-format"
_MAX_PAGES = 100
_OF_A_MEMENTO = frozenset({"memento", "first", "last", "prev", "next"})
_CLOCK_SLACK = timedelta(days=1)


class Memento(Struct, frozen=True, array_like=True, gc=False):
    address: str
    url: str
    """The page that the TimeMap is of."""
    time: datetime


class _Further(Struct):
    """A link to another page of the TimeMap."""

    address: str
    start: datetime
    end: datetime


class _MapPage(Struct, forbid_unknown_fields=True):
    mementos: list[Memento] = []
    further: list[_Further] = []
    left_out: int = 0
    is_cut: bool = False


class TimeMap:
    """One query. `is_none` knows the reply by which this archive says that it holds nothing."""

    def __init__(
        self,
        query: Query,
        visit: Visit,
        to_capture: Callable[[Memento], Capture],
        is_none: Callable[[Reply], bool],
        *,
        is_paged: bool = False,
    ) -> None:
        self._url = one_url(query)
        self._query, self._visit = query, visit
        self._to_capture, self._is_none, self._is_paged = to_capture, is_none, is_paged

    async def captures(self, address: str) -> Iterator[Capture]:
        """In the query's order. Pages come in any order, so all are read first."""
        visit, window, addresses = self._visit, self._query.window, [address]
        mementos: list[Memento] = []
        left_out = 0
        for number, address in enumerate(addresses):
            try:
                if number == _MAX_PAGES:
                    raise Unsupported(f"its TimeMap passes the limit of {_MAX_PAGES} pages; narrow the dates")
                page = await self._page(address, is_first=not number)
                mementos += page.mementos
                left_out += page.left_out
                if page.is_cut:
                    raise Unavailable("the TimeMap was cut short")
            except ProviderError as error:
                if not mementos:
                    raise
                visit.shortfall = error
                break
            known = {_without_scheme(visit.provider.relocate(seen)) for seen in addresses}
            needed = (
                link.address for link in page.further if link.start <= window.end and link.end >= window.start
            )
            further = {_without_scheme(link): link for link in map(visit.provider.relocate, needed)}
            addresses += [link for key, link in further.items() if key not in known]
        if left_out and not mementos:
            raise Unavailable(f"each of the {left_out} memento(s) in its TimeMap has a false date or address")
        if left_out:
            visit.note(f"{left_out} memento(s) with a false date or address were left out")
        mementos.sort(key=attrgetter("time"), reverse=self._query.newest_first)
        # A popular page has very many, and few are taken: only those are made into captures.
        return (self._to_capture(one) for one in mementos if window.holds(one.time))

    async def _page(self, address: str, *, is_first: bool) -> _MapPage:
        # No dates are sent, so the reply is for all time however closed the window is.
        return await self._visit.listing(
            address,
            lambda reply: (
                _MapPage() if is_first and (self._is_none(reply) or is_empty(reply)) else self._parse(reply)
            ),
            is_final=lambda page: not page.is_cut,
            headers={"Accept": LINK_FORMAT},
            cache_as=_MapPage,
        )

    def _parse(self, reply: Reply) -> _MapPage:
        is_data = reply.status == 200 and not replies.is_html(reply)
        text = reply.body.decode(errors="replace") if is_data else ""
        page = _MapPage(is_cut=reply.is_cut or reply.is_capped or _ends_mid_link(text))
        latest = times.now() + _CLOCK_SLACK
        dated: list[tuple[str, datetime]] = []
        others: list[WebLink] = []
        for link in parse_links(text):
            if "memento" in link.relations:
                time = times.parse_http_date(link.attributes.get("datetime", ""))
                if time and time <= latest and (address := urls.clean(link.target, reply.url)):
                    dated.append((address, time))
                else:
                    page.left_out += 1
            if link.relations - _OF_A_MEMENTO:
                others.append(link)
        if not (dated or others or page.left_out):
            raise replies.unexpected(reply, "a TimeMap")
        original = next((urls.clean(link.target) for link in others if "original" in link.relations), None)
        page.mementos = [Memento(address, original or self._url, time) for address, time in dated]
        if self._is_paged:
            has_mementos = bool(dated or page.left_out)
            page.further = [found for link in others if (found := _further(link, reply.url, has_mementos))]
        return page


def is_empty(reply: Reply) -> bool:
    return reply.status in (200, 204) and not (reply.body.strip() or reply.is_cut)


def is_timemap(link: WebLink) -> bool:
    return "timemap" in link.relations and link.attributes.get("type", LINK_FORMAT).startswith(LINK_FORMAT)


def _further(link: WebLink, base: str, has_mementos: bool) -> _Further | None:
    if not is_timemap(link) or "self" in link.relations or not (address := urls.clean(link.target, base)):
        return None
    start, end = (times.parse_http_date(link.attributes.get(name, "")) for name in ("from", "until"))
    # Some servers name the TimeMap itself in this way, and under another host name than they were asked by.
    if has_mementos and not start and _path(link.target) == _path(base):
        return None
    return _Further(address, start or times.EARLIEST, end or times.LATEST)


def _ends_mid_link(text: str) -> bool:
    last = text[text.rfind("<") :]
    return ">" not in last or last.partition(">")[2].count('"') % 2 == 1


def _without_scheme(address: str) -> str:
    return unquote(address.partition("//")[2]).rstrip("/")


def _path(address: str) -> str:
    return _without_scheme(address).partition("/")[2]
