"""Read a Memento TimeMap, and the further pages that it links to."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from operator import attrgetter
from typing import NamedTuple
from urllib.parse import unquote

from msgspec import Struct

from pastweb.errors import ProviderError, Unavailable, Unsupported
from pastweb.formats.link_format import Link, parse_links
from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.model.query import Query
from pastweb.model.times import Period
from pastweb.net.http import Reply
from pastweb.providers import replies
from pastweb.providers.visit import Visit

LINK_FORMAT = "application/link-format"
_MAX_PAGES = 100
_CLOCK_SLACK = timedelta(days=1)


class Memento(NamedTuple):
    address: str
    url: str
    """The page that the TimeMap is of."""
    time: datetime


class _Page(Struct):
    mementos: list[Memento] = []
    further: list[str] = []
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
        visit, addresses = self._visit, [address]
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
            further = {_without_scheme(link): link for link in map(visit.provider.relocate, page.further)}
            addresses += [link for key, link in further.items() if key not in known]
        if left_out:
            visit.note(f"{left_out} memento(s) with a false date or address were left out")
        mementos.sort(key=attrgetter("time"), reverse=self._query.newest_first)
        # A popular page has very many, and few are taken: only those are made into captures.
        return (self._to_capture(one) for one in mementos if self._query.window.holds(one.time))

    async def _page(self, address: str, *, is_first: bool) -> _Page:
        # No dates are sent, so the reply is for all time however closed the window is.
        return await self._visit.listing(
            address,
            lambda reply: _Page() if is_first and self._is_none(reply) else self._parse(reply),
            is_final=lambda page: not page.is_cut,
            headers={"Accept": LINK_FORMAT},
        )

    def _parse(self, reply: Reply) -> _Page:
        is_data = reply.status == 200 and not replies.is_html(reply)
        text = reply.body.decode(errors="replace") if is_data else ""
        if not (links := [link for link in parse_links(text) if link.relations]):
            raise replies.unexpected(reply, "a TimeMap")
        page = _Page(is_cut=reply.is_cut or reply.is_capped or _ends_mid_link(text))
        original = next((urls.clean(link.target) for link in links if "original" in link.relations), None)
        latest, window = times.now() + _CLOCK_SLACK, self._query.window
        listed = [link for link in links if "memento" in link.relations]
        for link in listed:
            time = times.parse_http_date(link.attributes.get("datetime", ""))
            if time and time <= latest and (address := urls.clean(link.target, reply.url)):
                page.mementos.append(Memento(address, original or self._url, time))
            else:
                page.left_out += 1
        if self._is_paged:
            further = (link for link in links if _is_further_page(link, window, reply.url, bool(listed)))
            page.further = [address for link in further if (address := urls.clean(link.target, reply.url))]
        return page


def one_url(query: Query) -> str:
    if query.target.scope != "exact":
        raise Unsupported("it lists one URL at a time, not wildcards")
    return query.target.url


def in_order(captures: Iterable[Capture], query: Query) -> list[Capture]:
    order = attrgetter("stamp") if query.target.scope == "exact" else attrgetter("key", "stamp")
    return sorted(captures, key=order, reverse=query.newest_first)


def is_timemap(link: Link) -> bool:
    return "timemap" in link.relations and link.attributes.get("type", LINK_FORMAT).startswith(LINK_FORMAT)


def _is_further_page(link: Link, window: Period, address: str, has_mementos: bool) -> bool:
    if not is_timemap(link) or "self" in link.relations:
        return False
    start, end = (times.parse_http_date(link.attributes.get(name, "")) for name in ("from", "until"))
    # Some servers name the TimeMap itself in this way, and under another host name than they were asked by.
    if has_mementos and not start and _path(link.target) == _path(address):
        return False
    return (start or times.EARLIEST) <= window.end and (end or times.LATEST) >= window.start


def _ends_mid_link(text: str) -> bool:
    last = text[text.rfind("<") :]
    return ">" not in last or last.partition(">")[2].count('"') % 2 == 1


def _without_scheme(address: str) -> str:
    return unquote(address.partition("//")[2]).rstrip("/")


def _path(address: str) -> str:
    return _without_scheme(address).partition("/")[2]
