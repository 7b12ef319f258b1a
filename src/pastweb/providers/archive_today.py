"""Archive.today: a TimeMap, and pages that are the service's own renderings."""

import re
from collections.abc import AsyncIterator, Iterable

from msgspec.structs import replace

from pastweb.model import times
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.model.query import Query
from pastweb.providers import replies
from pastweb.providers.base import Provider, ProviderSettings, host_of
from pastweb.providers.replay import Replay
from pastweb.providers.timemap import Memento, TimeMap
from pastweb.providers.visit import Visit

_HOME = "https://archive.is"
_ALIASES = tuple(f"https://archive.{ending}" for ending in ("today", "ph", "md", "li", "fo", "vn"))
_CAPTURE = "/{timestamp}/{url}"


class ArchiveTodayProvider(Provider):
    addresses = (_HOME,)
    aliases = _ALIASES
    serves_renderings = True

    def __init__(self, name: str, settings: ProviderSettings) -> None:
        super().__init__(name, settings)
        self._home = self.rebase(_HOME)
        page = self._home + _CAPTURE
        self._replay = Replay(name, page, page, (home + _CAPTURE for home in (_HOME, *_ALIASES)))

    async def captures(self, query: Query, visit: Visit) -> AsyncIterator[Iterable[Capture]]:
        timemap = TimeMap(
            query, visit, self._capture, lambda reply: replies.says_none(reply, "TimeMap does not exist")
        )
        yield await timemap.captures(f"{self._home}/timemap/{query.target.url}")

    async def read(self, capture: Capture, visit: Visit) -> Document | Capture:
        reply = await visit.request(capture.snapshot, "replay", stay=True)
        if reply.status == 200 and not replies.is_capture(reply):
            raise replies.bot_check(capture.snapshot)
        served = self._replay.served(capture, reply, visit.max_bytes)
        return replace(served, is_rendering=True) if isinstance(served, Document) else served

    def recognise(self, snapshot_url: str) -> Capture | None:
        if host_of(snapshot_url) not in self.hosts:
            return None
        if short := re.fullmatch(r"(?:https?://)?[^/]+/([A-Za-z0-9]{4,5})/?(?:#.*)?", snapshot_url):
            return self.unread(f"{self._home}/{short[1]}")
        # Its share links punctuate the stamp: 2020.01.02-030405.
        plain = re.sub(r"/(\d{4})\.(\d\d)\.(\d\d)-(\d{6})/", r"/\1\2\3\4/", snapshot_url, count=1)
        return self._replay.recognise(plain)

    def _capture(self, memento: Memento) -> Capture:
        # One TimeMap mixes http, https and www, so the page's URL is the one in the memento's own address.
        named = self.recognise(memento.address)
        if not named or not named.url:
            listed = self._replay.capture(memento.url, memento.time, None)
            return replace(listed, snapshot=named.snapshot) if named else listed
        return replace(named, time=memento.time, stamp=times.stamp(memento.time))
