"""The `cdx` dialect: archives with a CDX index and a replay address, such as Wayback and any pywb."""

import re
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated

from msgspec import Meta

from pastweb.config import Address
from pastweb.errors import NeedsSetup, Unsupported
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.model.query import Query
from pastweb.net.http import Reply
from pastweb.providers import replies
from pastweb.providers.base import Pool, Provider
from pastweb.providers.cdx_index import CdxIndex
from pastweb.providers.cdx_request import IndexRequests, IndexSettings
from pastweb.providers.replay import Replay
from pastweb.providers.rows import one_url
from pastweb.providers.visit import Visit


class CdxSettings(IndexSettings, frozen=True, kw_only=True):
    replay: Address
    """Serves stored bytes: `https://archive.example/{timestamp}id_/{url}`."""
    page: Address | None = None
    """For people. Unset, it is `replay` without its modifier."""
    aliases: tuple[Address, ...] = ()
    """Other forms that its snapshot URLs take."""
    reads: bool = True
    replay_is_complete: bool = False
    html_pause_s: Annotated[float, Meta(ge=0)] = 0
    """If set, a web page in place of rows means throttling, and the host is left alone this long."""
    collection_pattern: str = r"[\w-]+"
    needs: str = ""

    def __post_init__(self) -> None:
        for template in filter(None, (self.replay, self.page, *self.aliases)):
            if template.count("{timestamp}") != 1 or template.count("{url}") != 1:
                raise ValueError(f"expected an address with {{timestamp}} and {{url}}, got {template!r}")
        try:
            re.compile(f"(?:{self.collection_pattern})")
        except re.error as error:
            raise ValueError(f"collection_pattern is not a regular expression: {error}") from error


class CdxProvider(Provider):
    settings_type = CdxSettings
    settings: CdxSettings

    def __init__(self, name: str, settings: CdxSettings) -> None:
        super().__init__(name, settings)
        page = settings.page or re.sub(r"(?<=\{timestamp\})[a-z]{2}_", "", settings.replay)
        declared = (settings.replay, page, *settings.aliases)
        raw, page = self.rebase(settings.replay), self.rebase(page)
        self.replay = Replay(name, raw, page, declared, settings.collection_pattern)
        self.reads_bodies = settings.reads
        self.takes_collection = "{collection}" in settings.index
        self.is_replay_complete = settings.replay_is_complete

    @property
    def addresses(self) -> tuple[str, ...]:
        return (self.settings.index, self.settings.replay)

    @property
    def aliases(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.settings.page, *self.settings.aliases)))

    @property
    def needs(self) -> str:
        return self.settings.needs

    async def captures(self, query: Query, visit: Visit) -> AsyncIterator[list[Capture]]:
        if self.settings.exact_only:
            one_url(query)
        index = CdxIndex(IndexRequests(self.settings, query, visit, self.replay, self._collection(visit)))
        async for page in index.pages():
            yield page

    async def read(self, capture: Capture, visit: Visit) -> Document | Capture:
        if not self.reads_bodies:
            raise Unsupported(f"it serves bodies only to a browser: {capture.snapshot}")
        reply = await visit.request(self.raw_url(capture), "replay", follow=False)
        return self.replay.served(capture, reply, visit.max_bytes)

    def pointer(self, url: str, time: datetime, visit: Visit) -> Capture | None:
        return self.replay.capture(url, time, self._collection(visit)) if self.reads_bodies else None

    def recognise(self, snapshot_url: str) -> Capture | None:
        return self.replay.recognise(snapshot_url)

    def raw_url(self, capture: Capture) -> str:
        return self.replay.raw_url(capture)

    def throttle_s(self, reply: Reply, pool: Pool) -> float:
        is_page = pool == "index" and reply.status == 200 and replies.is_html(reply)
        return self.settings.html_pause_s if is_page else 0

    def _collection(self, visit: Visit) -> str | None:
        if not self.takes_collection:
            return None
        if not re.fullmatch(self.settings.collection_pattern, visit.collection, re.ASCII):
            raise NeedsSetup(f"{self.name} needs {self.needs or 'a collection'}")
        return visit.collection
