"""Perma.cc: public links by TimeMap, an account's links by its API, and bodies from each link's WARC."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Iterable, Sequence
from datetime import datetime
from functools import partial
from typing import TypeVar
from urllib.parse import urlencode

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import Excluded, NeedsSetup, NotHeld, Refused, Unavailable, Unsupported
from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.model.query import Query
from pastweb.net.http import Reply
from pastweb.providers import redirects, replies
from pastweb.providers.base import Provider, host_of
from pastweb.providers.replay import A_CAPTURE, dated, original_url, what_was_served
from pastweb.providers.rows import in_order, one_url
from pastweb.providers.timemap import Memento, TimeMap
from pastweb.providers.visit import Visit
from pastweb.warc.responses import documents_in

T = TypeVar("T")
_SITE = "https://perma.cc"
_API = "https://api.perma.cc/v1/archives/"
_KEY_NAMES = ("PERMA_CC_API_KEY", "PERMACC_API_KEY")
_GUID = "[0-9A-Za-z]{4}-[0-9A-Za-z]{4}(?:-[0-9A-Za-z]{4})?|[0-9][0-9A-Za-z]{8,10}"
"""The ids of before 2014 have no hyphen, and their case counts."""
_ORIGINAL_CHARS = 500
"""Where it cuts a page's URL in `rel=original`."""
_WARC_STARTS = (b"\x1f\x8b", b"WARC/")
_PAGE_SIZE = 300
_MAX_PAGES = 20
_PAGES_IN_A_FILE = 4
"""A link's WARC holds the page with its images and a screenshot, so it may pass `max_bytes` so many times."""


class _Recording(Struct):
    role: str = ""
    status: str = ""


class _Link(Struct):
    guid: str
    url: str
    creation_timestamp: datetime
    captures: list[_Recording] = []


class _Paging(Struct):
    limit: int = _PAGE_SIZE


class _Links(Struct):
    objects: list[_Link]
    meta: _Paging = msgspec.field(default_factory=_Paging)


class PermaProvider(Provider):
    addresses = (_SITE, _API)

    @property
    def needs(self) -> str:
        return f"{_KEY_NAMES[0]} only for an account's own links (key {'set' if _key() else 'not set'})"

    async def captures(self, query: Query, visit: Visit) -> AsyncIterator[Iterable[Capture]]:
        if _key():
            links = await self._account_links(one_url(query), visit)
            visit.note("these are the account's own links; with no key it lists everyone's public ones")
            yield in_order(links, query)
        else:
            timemap = TimeMap(query, visit, partial(self._public_link, query.target.url), _is_none)
            yield await timemap.captures(self.rebase(f"{_SITE}/timemap/link/") + query.target.url)

    async def read(self, capture: Capture, visit: Visit) -> Document | Capture:
        if not capture.locator:
            raise NotHeld(f"{capture.snapshot} is not the address of a link")
        if not capture.stamp:
            capture = await self._identify(capture, visit)
        max_bytes = _PAGES_IN_A_FILE * visit.max_bytes
        reply = await self._as_owner(f"{capture.locator}/download?file_format=warc", visit, max_bytes)
        reply = reply or await visit.request(
            f"{capture.snapshot}?type=warc_download", "replay", max_bytes=max_bytes
        )
        _raise_if_deleted(reply)
        served_guid = re.search(f"/({_GUID})(?:[/?]|$)", reply.url)
        if served_guid and served_guid[1] != capture.locator and host_of(reply.url) in self.hosts:
            return self._link(served_guid[1])
        if reply.status != 200 or not reply.body.startswith(_WARC_STARTS):
            raise replies.unexpected(reply, "the link's WARC")
        if len(capture.url) >= _ORIGINAL_CHARS:
            whole_url = await asyncio.to_thread(_whole_url, reply, capture.url, visit.max_bytes)
            capture = dated(capture, whole_url, capture.time)
        page = await _page_in(reply, capture.url, visit.max_bytes)
        if page.is_rendering:
            visit.note("this file was uploaded by whoever made the link, and not captured from the site")
        elif urls.surt(page.capture.url) != capture.key:
            visit.note(f"{capture.url} redirected to {page.capture.url}, which is the page shown")
        return replace(page, capture=replace(capture, status=page.capture.status, type=page.capture.type))

    def recognise(self, snapshot_url: str) -> Capture | None:
        if host_of(snapshot_url) not in self.hosts:
            return None
        match = re.fullmatch(f"(?:https?://)?[^/]+/({_GUID})/?(?:[?#].*)?", snapshot_url, re.IGNORECASE)
        return self._link(match[1].upper() if "-" in match[1] else match[1]) if match else None

    def _link(self, guid: str) -> Capture:
        return self.unread(self.rebase(f"{_SITE}/{guid}"), guid)

    def _public_link(self, asked_url: str, memento: Memento) -> Capture:
        url = asked_url if len(asked_url) > _ORIGINAL_CHARS else memento.url
        return dated(self.recognise(memento.address) or self.unread(memento.address), url, memento.time)

    def _own_link(self, link: _Link) -> Capture:
        if not re.fullmatch(r"[\w-]+", link.guid, re.ASCII):
            raise Unavailable("it sent a link whose id cannot be read")
        time = times.as_utc(link.creation_timestamp).replace(microsecond=0)
        return dated(self._link(link.guid), original_url(link.url) or "", time)

    async def _account_links(self, url: str, visit: Visit) -> list[Capture]:
        links: list[_Link] = []
        for _ in range(_MAX_PAGES):
            asked = urlencode({"url": url, "limit": _PAGE_SIZE, "offset": len(links)})
            parse = partial(_decode, kind=_Links)
            page = await visit.listing(f"{self.rebase(_API)}?{asked}", parse, headers=_authorization())
            links += page.objects
            # There is always a `next`, so only a short page tells the end.
            if not page.objects or len(page.objects) < page.meta.limit:
                break
        else:
            visit.shortfall = Unsupported(f"it stopped at the limit of {len(links):,} links")
        # The filter is ignored where the server cannot parse the URL.
        captures = [self._own_link(link) for link in links if _has_page(link)]
        return [capture for capture in captures if capture.key == urls.surt(url)]

    async def _identify(self, capture: Capture, visit: Visit) -> Capture:
        if reply := await self._as_owner(f"{capture.locator}/", visit):
            if (link := self._own_link(_decode(reply, _Link))).url:
                return link
            raise Unavailable("the link does not say which page it is of")
        reply = await visit.request(capture.snapshot, "replay", stay=True)
        _raise_if_deleted(reply)
        if reply.status == 404:
            raise NotHeld("it has no such public link")
        if not replies.is_capture(reply):
            raise replies.unexpected(reply, A_CAPTURE)
        return dated(self.recognise(reply.url) or capture, *what_was_served(reply, capture.url))

    async def _as_owner(self, path: str, visit: Visit, max_bytes: int | None = None) -> Reply | None:
        """None where there is no key, or the link is not the account's."""
        if not _key():
            return None
        address = self.rebase(_API + path)
        reply = await visit.request(address, "replay", headers=_authorization(), max_bytes=max_bytes)
        _raise_if_deleted(reply)
        return None if reply.status in (401, 403, 404) else reply


def _key() -> str:
    return next(filter(None, (os.environ.get(name, "").strip() for name in _KEY_NAMES)), "")


def _authorization() -> dict[str, str]:
    return {"Authorization": f"ApiKey {_key()}"}


def _is_none(reply: Reply) -> bool:
    return reply.status == 404 and reply.header("x-memento-count") == "0"


def _raise_if_deleted(reply: Reply) -> None:
    if reply.status == 410:
        raise Excluded("the link has been deleted")


def _has_page(link: _Link) -> bool:
    return all(part.status == "success" for part in link.captures if part.role == "primary")


def _decode(reply: Reply, kind: type[T]) -> T:
    if reply.status == 401:
        raise NeedsSetup(f"it did not accept the key in {_KEY_NAMES[0]}")
    return replies.decode_json(reply, kind, "links")


def _whole_url(warc: Reply, url: str, max_bytes: int) -> str:
    """The URL of the first record that begins so, unless one is the very page."""
    found = [
        page.capture.url for page in documents_in(warc.body, max_bytes, lambda target: target.startswith(url))
    ]
    return url if url in found or not found else found[0]


async def _page_in(warc: Reply, url: str, max_bytes: int) -> Document:
    """The record of the link's URL, or of where that redirected to while the link was being made."""

    async def step(passed: Sequence[Document]) -> Document | None:
        target = passed[-1].redirect_target
        return await asyncio.to_thread(_first_record, warc, target, passed, max_bytes) if target else None

    if first := await asyncio.to_thread(_first_record, warc, url, [], max_bytes):
        page: Document | None = (await redirects.follow(first, step)).hops[-1]
    else:
        page = await asyncio.to_thread(_upload_in, warc, max_bytes)
    # In a file that ends early, the page that a redirect led to may be in the part that is missing.
    is_short = page and page.redirect_target and (warc.is_cut or warc.is_capped)
    if page and not is_short and not (page.partial and warc.is_cut):
        return page
    if warc.is_capped:
        raise Refused(f"its WARC passes the limit of {len(warc.received):,} bytes; raise max_bytes")
    if warc.is_cut:
        raise Unavailable("its WARC was cut short")
    raise NotHeld("the link's WARC does not hold the page; it may be a screenshot only")


def _upload_in(warc: Reply, max_bytes: int) -> Document | None:
    uploads = documents_in(warc.body, max_bytes, lambda url: bool(re.match(r"file:///[^/]+/upload\b", url)))
    return next((replace(upload, is_rendering=True) for upload in uploads), None)


def _first_record(warc: Reply, url: str, passed: Sequence[Document], max_bytes: int) -> Document | None:
    key = urls.surt(url)
    records = documents_in(warc.body, max_bytes, wanted=lambda target: urls.surt(target) == key)
    unpassed = [record for record in records if record not in passed]
    return min(unpassed, key=lambda record: urls.clean(record.capture.url) != urls.clean(url), default=None)
