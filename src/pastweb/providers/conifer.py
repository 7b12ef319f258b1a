"""Conifer: the pages of one public collection. The service has been wound down, and its API may be gone."""

import re
from collections.abc import AsyncIterator
from datetime import datetime
from urllib.parse import urlencode

from msgspec import Struct

from pastweb.errors import NeedsSetup, Unavailable, Unsupported
from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.model.query import Query
from pastweb.net.http import Reply
from pastweb.providers import replies
from pastweb.providers.base import Provider, ProviderSettings
from pastweb.providers.replay import Replay
from pastweb.providers.rows import in_order
from pastweb.providers.visit import Visit

_SEARCH = "https://conifer.rhizome.org/api/v1/url_search"
_PAGE = "https://conifer.rhizome.org/{collection}/{timestamp}/{url}"
_COLLECTION = r"[\w-]+/[\w-]+"


class _Found(Struct):
    url: str = ""
    timestamp: str | int | None = None


class _Results(Struct):
    results: list[_Found]


class ConiferProvider(Provider):
    addresses = (_SEARCH,)
    needs = "a collection, as user/slug"
    reads_bodies = False
    takes_collection = True

    def __init__(self, name: str, settings: ProviderSettings) -> None:
        super().__init__(name, settings)
        self._replay = Replay(name, self.rebase(_PAGE), self.rebase(_PAGE), [_PAGE], _COLLECTION)

    async def captures(self, query: Query, visit: Visit) -> AsyncIterator[list[Capture]]:
        if not re.fullmatch(_COLLECTION, visit.collection, re.ASCII):
            raise NeedsSetup(f"{self.name} needs {self.needs}")
        user, slug = visit.collection.split("/")
        # It searches for a substring, so it is given the part that every spelling of the URL shares.
        shared = re.sub(r"^https?://(www\.)?", "", query.target.url).partition("?")[0].rstrip("/")
        address = f"{self.rebase(_SEARCH)}?{urlencode({'user': user, 'coll': slug, 'url': shared})}"
        pages = await visit.listing(address, _parse)
        captures = [self._replay.capture(url, time, visit.collection, stamp) for url, time, stamp in pages]
        yield in_order((capture for capture in captures if query.target.covers(capture.key)), query)

    async def read(self, capture: Capture, visit: Visit) -> Document:
        raise Unsupported(f"it serves bodies only to a browser: {capture.snapshot}")

    def recognise(self, snapshot_url: str) -> Capture | None:
        return self._replay.recognise(snapshot_url)


def _parse(reply: Reply) -> list[tuple[str, datetime, str]]:
    """Each page's URL, time and stamp."""
    if replies.says_none(reply, "no_such_collection"):
        raise NeedsSetup("it has no such public collection; check user/slug")
    if reply.status in (404, 410) or (reply.status == 200 and replies.is_html(reply)):
        raise Unavailable("the service is retired: its API is gone. Collections may still open in a browser")
    results = replies.decode_json(reply, _Results, "results").results
    stamped = ((found.url, str(found.timestamp)[:14]) for found in results if urls.clean(found.url))
    pages = [(url, when[0], stamp) for url, stamp in stamped if (when := times.parse_stamp(stamp))]
    if results and not pages:
        raise Unavailable("none of its results has a URL and a time that can be read")
    return pages
