"""Replay addresses such as `…/{timestamp}id_/{url}`, and the captures that they serve."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import lru_cache
from urllib.parse import unquote

from msgspec.structs import replace

from pastweb.errors import NotHeld, Refused, Unavailable
from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.model.document import (
    CUT_IN_TRANSIT,
    REDIRECT_STATUSES,
    Document,
    Neighbours,
    cut_at_limit,
    media_type,
)
from pastweb.net.http import ONLY_A_RANGE, Reply
from pastweb.providers import replies
from pastweb.providers.base import host_of
from pastweb.providers.link_format import WebLink, parse_links
from pastweb.warc.responses import CRAWLERS_LIMITS, TRUNCATED

A_CAPTURE = "a capture (no Memento-Datetime)"
_ORIGINAL = "x-archive-orig-"
_OF_THE_BODY_SERVED = ("content-type", "content-encoding", "content-disposition", "content-language")
_OF_ANOTHER_TRANSFER = ("content-length", "content-encoding", "transfer-encoding", "location")


class Replay:
    """One archive's addresses. `raw` serves stored bytes, and `page` is for people."""

    def __init__(
        self, provider: str, raw: str, page: str, aliases: Iterable[str] = (), collection_pattern: str = ""
    ) -> None:
        self._provider = provider
        self._raw = raw
        self._page = page
        self._forms = [(host_of(template), template) for template in dict.fromkeys((raw, page, *aliases))]
        self._collection_pattern = collection_pattern

    def raw_url(self, capture: Capture) -> str:
        return _filler(self._raw, capture.collection)(capture.stamp, capture.url)

    def page_urls(self, collection: str | None) -> Callable[[str, str], str]:
        """Gives the address for people of a stamp and a URL."""
        return _filler(self._page, collection)

    def capture(self, url: str, time: datetime, collection: str | None, stamp: str = "") -> Capture:
        stamp = stamp or times.stamp(time)
        snapshot = self.page_urls(collection)(stamp, url)
        return Capture(self._provider, url, time, stamp, urls.surt(url), snapshot, collection=collection)

    def recognise(self, address: str) -> Capture | None:
        """The capture that an address names, whatever its scheme and modifier. Its stamp may be partial."""
        host = host_of(address)
        patterns = (_pattern(form, self._collection_pattern) for at, form in self._forms if at == host)
        match = next(filter(None, (pattern.match(address) for pattern in patterns)), None)
        if not match or not (url := original_url(match["url"])):
            return None
        collection = match.groupdict().get("collection")
        if not (when := times.parse_stamp(match["stamp"])):
            return replace(self.capture(url, times.EARLIEST, collection), stamp="")
        return replace(self.capture(url, when[0], collection, match["stamp"]), estimated=when[1])

    def served(self, asked: Capture, reply: Reply, max_bytes: int) -> Document | Capture:
        """What a reply from a replay address holds. No redirect ever leads out of the archive."""
        if replies.is_capture(reply):
            return self._document(asked, reply, max_bytes)
        if reply.status in REDIRECT_STATUSES:
            if (nearest := self.recognise(reply.redirect_target or "")) and nearest.stamp:
                return replace(nearest, holder=asked.holder)
            raise Refused("the archive redirected away from its replay; the capture may be restricted")
        if reply.status == 404:
            raise NotHeld("the archive lists this capture but does not replay it")
        raise replies.unexpected(reply, A_CAPTURE)

    def _document(self, asked: Capture, reply: Reply, max_bytes: int) -> Document:
        url, time = what_was_served(reply, asked.url)
        if urls.clean(url) == urls.clean(asked.url) and (time == asked.time or asked.estimated):
            capture = asked
        else:
            capture = replace(self.capture(url, time, asked.collection), holder=asked.holder)
        rewritten = self.recognise(reply.redirect_target or "")
        document = to_document(capture, reply, max_bytes, rewritten.url if rewritten else None)
        return replace(document, neighbours=self._neighbours(links_in(reply), time, reply.url))

    def _neighbours(self, links: list[WebLink], time: datetime, base: str) -> Neighbours:
        def related(relation: str) -> Capture | None:
            targets = (link.target for link in links if {relation, "memento"} <= link.relations)
            if not (target := next(targets, "").replace("&amp;", "&")):
                return None
            capture = self.recognise(urls.clean(target, base) or "")
            return capture if capture and capture.stamp else None

        first = related("first")
        return Neighbours(related("prev"), related("next"), is_first=first is not None and first.time == time)


def dated(capture: Capture, url: str, time: datetime) -> Capture:
    """A capture that was known by its address alone, now that its URL and time are known too."""
    return replace(capture, url=url, time=time, stamp=times.stamp(time), key=urls.surt(url))


def links_in(reply: Reply) -> list[WebLink]:
    return list(parse_links(",".join(value for name, value in reply.headers if name.lower() == "link")))


def what_was_served(reply: Reply, asked_url: str) -> tuple[str, datetime]:
    """The URL and time that a capture's own headers give it."""
    dates = [value for name, value in reply.headers if name.lower() == "memento-datetime" and value]
    if not (time := times.parse_http_date(dates[-1])):
        raise Unavailable("the capture came with a date that cannot be read")
    original = next((link.target for link in links_in(reply) if "original" in link.relations), "")
    if not (url := original_url(original.replace("&amp;", "&")) or asked_url):
        raise Unavailable("the capture does not say which page it is of")
    return url, time


def to_document(capture: Capture, reply: Reply, max_bytes: int, location: str | None = None) -> Document:
    """`location` is where the site redirected to, if the archive has rewritten that header."""
    headers = [(name.lower(), value) for name, value in reply.headers if value]
    kept = [(name, value) for name, value in headers if name in _OF_THE_BODY_SERVED]
    kept += [
        (bare, value)
        for name, value in headers
        if (bare := name.removeprefix(_ORIGINAL)) != name and bare not in _OF_ANOTHER_TRANSFER
    ]
    if location := location or reply.header("location"):
        kept.append(("location", location))
    capture = replace(capture, status=reply.status, type=media_type(reply.header("content-type")))
    return Document(capture, tuple(kept), reply.received, reply.body, partial=why_partial(reply, max_bytes))


def why_partial(reply: Reply, max_bytes: int) -> str | None:
    if reply.is_capped:
        return cut_at_limit(max_bytes)
    if reply.is_cut:
        return CUT_IN_TRANSIT
    if reply.is_part:
        return ONLY_A_RANGE
    # Wayback replays a cut record as a whole 200, with `Warning: 299 wayback content truncated by "length"`.
    warnings = " ".join(value for name, value in reply.headers if name.lower() == "warning")
    return TRUNCATED if "content truncated" in warnings or len(reply.body) in CRAWLERS_LIMITS else None


def _filler(template: str, collection: str | None) -> Callable[[str, str], str]:
    """Takes a stamp and a URL."""
    address = template.replace("{collection}", collection or "")
    start, first, middle, _, end = re.split(r"\{(timestamp|url)\}", address)
    if first == "timestamp":
        return lambda stamp, url: f"{start}{stamp}{middle}{url}{end}"
    return lambda stamp, url: f"{start}{url}{middle}{stamp}{end}"


@lru_cache(maxsize=256)
def _pattern(template: str, collection_pattern: str) -> re.Pattern[str]:
    pattern = re.escape(re.sub(r"(?<=\{timestamp\})[a-z]{2}_", "", template.partition("://")[2]))
    for field, meaning in (
        ("{collection}", f"(?P<collection>{collection_pattern})"),
        ("{timestamp}", r"(?P<stamp>[0-9]{0,17})\*?(?:[a-z]{2}_)?"),
        ("{url}", r"(?P<url>.+)"),
    ):
        pattern = pattern.replace(re.escape(field), meaning)
    return re.compile(f"(?:https?://)?{pattern}", re.IGNORECASE | re.ASCII)


def original_url(text: str) -> str | None:
    """The URL at the end of a replay address, which may have been escaped or lost a slash on its way."""
    if re.match(r"https?%3A", text, re.IGNORECASE):
        text = unquote(text)
    text = re.sub(r"(?i)^(https?):/+", r"\1://", text.partition("#")[0])
    url = text if urls.has_scheme(text) else f"http://{text}"
    cleaned = urls.clean(url) if text else None
    return cleaned if urls.has_userinfo(url) else cleaned and url
