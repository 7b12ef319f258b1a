"""The `memento` dialect: any TimeMap or TimeGate, be it one archive's or an aggregator's."""

import re
from collections.abc import AsyncIterator, Iterable, Sequence
from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from pastweb.config import Address
from pastweb.errors import NotHeld, ProviderError, Unavailable, Unsupported
from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.model.document import Document, Neighbours
from pastweb.model.query import Query
from pastweb.net.http import Reply
from pastweb.providers import replies
from pastweb.providers.base import Provider, ProviderSettings, host_of
from pastweb.providers.replay import (
    A_CAPTURE,
    Replay,
    dated,
    links_in,
    original_url,
    to_document,
    what_was_served,
)
from pastweb.providers.rows import one_url
from pastweb.providers.timemap import Memento, TimeMap, is_empty, is_timemap
from pastweb.providers.visit import Visit

_STAMPED = r"(https?://[^/?#{]+/(?:[^?#{]*?/)??)([0-9]{14})(?:[a-z]{2}_)?/(https?(?::/|%3A).+)"
"""An address in the manner of Wayback and pywb: what leads up to the stamp, the stamp, and the page.
The first is made into a template, so it may hold no brace."""
_VIA = "#via="
"""Ends an address that does not look like a memento's, so that it is known for one when it comes back.
`@STAMP` may follow the provider's name: the address is then a TimeGate, to be asked for that time."""


class MementoSettings(ProviderSettings, frozen=True, kw_only=True):
    timemap: Address | None = None
    timegate: Address | None = None
    server: Literal["archive", "memgator"] = "archive"

    def __post_init__(self) -> None:
        if not (self.timemap or self.timegate):
            raise ValueError("missing setting `timemap` or `timegate`")
        for template in filter(None, (self.timemap, self.timegate)):
            if template.count("{url}") != 1:
                raise ValueError(f"expected an address with {{url}}, got {template!r}")


class MementoProvider(Provider):
    settings_type = MementoSettings
    settings: MementoSettings

    def __init__(self, name: str, settings: MementoSettings) -> None:
        super().__init__(name, settings)
        self._is_aggregator = settings.server == "memgator"
        self._holders: dict[str, list[Provider]] = {}

    @property
    def addresses(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.settings.timemap, self.settings.timegate)))

    def meet(self, others: Sequence[Provider]) -> None:
        self._holders = {}
        for other in others:
            for host in other.hosts - self.hosts:
                self._holders.setdefault(host, []).append(other)

    async def captures(self, query: Query, visit: Visit) -> AsyncIterator[Iterable[Capture]]:
        timemap = TimeMap(query, visit, self._capture, self._is_none, is_paged=not self._is_aggregator)
        if address := await self._timemap_address(one_url(query), visit):
            captures = await timemap.captures(address)
            if self._is_aggregator:
                visit.note("an archive that failed to answer the aggregator is left out unnamed")
            yield captures

    async def read(self, capture: Capture, visit: Visit) -> Document | Capture:
        address, is_marked, via = capture.snapshot.partition(_VIA)
        holder, held = self._holder(address)
        visit = visit.at(holder) if holder else visit
        try:
            if holder and held and not is_marked:
                if capture.stamp and not held.stamp:
                    held = dated(held, capture.url, capture.time)
                return self._as_ours(await holder.read(held, visit), holder.name)
            if not is_marked and (stamped := re.fullmatch(_STAMPED, address)):
                return await self._read_raw(capture, stamped[1], visit)
            return await self._read_as_given(capture, address, via.partition("@")[2], visit)
        except ProviderError as error:
            if capture.holder:
                error.args = (f"at {capture.holder}, which holds it: {error.detail}",)
            raise

    def pointer(self, url: str, time: datetime, visit: Visit) -> Capture | None:
        if not self.settings.timegate:
            return None
        snapshot = f"{self._fill(self.settings.timegate, url)}{_VIA}{self.name}@{times.stamp(time)}"
        return replace(self.unread(snapshot), url=url, time=time)

    def recognise(self, snapshot_url: str) -> Capture | None:
        """Such a capture is read where it is, since a TimeMap need not list it."""
        address, is_marked, via = snapshot_url.partition(_VIA)
        host = host_of(address)
        if is_marked:
            is_ours = via.partition("@")[0] == self.name
        else:
            is_unclaimed = self._is_aggregator and host not in self._holders
            is_ours = (host in self.hosts or is_unclaimed) and re.fullmatch(_STAMPED, address) is not None
        if not is_ours or not (cleaned := urls.clean(address)):
            return None
        pointer = self._pointer_to(cleaned, "", via.partition("@")[2], is_marked=bool(is_marked))
        return replace(pointer, url="")

    def raw_url(self, capture: Capture) -> str | None:
        holder, held = self._holder(capture.snapshot)
        if holder and held:
            return holder.raw_url(held)
        stamped = re.fullmatch(_STAMPED, capture.snapshot)
        return f"{stamped[1]}{stamped[2]}id_/{stamped[3]}" if stamped else None

    def _fill(self, template: str, url: str) -> str:
        # MemGator undoes one layer of escapes before it passes the URL on.
        return self.rebase(template).replace("{url}", url.replace("%", "%25") if self._is_aggregator else url)

    async def _timemap_address(self, url: str, visit: Visit) -> str | None:
        if self.settings.timemap:
            return self._fill(self.settings.timemap, url)
        reply = await visit.request(self._fill(self.settings.timegate or "", url), "index", follow=False)
        if not replies.is_capture(reply) and self._is_none(reply):
            return None
        targets = (urls.clean(link.target, reply.url) for link in links_in(reply) if is_timemap(link))
        if address := next(filter(None, targets), None):
            return address
        if replies.is_capture(reply) or reply.redirect_target:
            raise Unsupported("its TimeGate names no TimeMap, so it can only be read by date")
        raise replies.unexpected(reply, "a TimeGate's answer")

    def _is_none(self, reply: Reply) -> bool:
        if self._is_aggregator and (reply.header("x-memento-count") == "0" or is_empty(reply)):
            raise _none_or_all_failed()
        if self._is_aggregator and reply.status == 404:
            raise Unavailable("HTTP 404 with no count of mementos; check the aggregator's address")
        return replies.says_none(reply, "")

    def _holder(self, address: str) -> tuple[Provider | None, Capture | None]:
        """The provider whose host this is, and the capture that it knows by this address."""
        holders = self._holders.get(host_of(address), [])
        for holder in holders:
            if not isinstance(holder, MementoProvider) and (held := holder.recognise(address)):
                return holder, held
        return next(iter(holders), None), None

    def _pointer_to(self, address: str, url: str, at: str = "", *, is_marked: bool = False) -> Capture:
        """The memento at an address, with its page's URL if the address tells that, and no time yet."""
        holder, held = self._holder(address)
        host = host_of(address)
        name = holder.name if holder else None if host in self.hosts else host
        if held and not is_marked:
            return replace(self.unread(held.snapshot), url=held.url or url, holder=name)
        address = (holder or self).relocate(address)
        stamped = None if is_marked else re.fullmatch(_STAMPED, address)
        if stamped and (page := original_url(stamped[3])):
            return replace(self.unread(f"{stamped[1]}{stamped[2]}/{page}"), url=page, holder=name)
        return replace(self.unread(f"{address}{_VIA}{self.name}{at and '@' + at}"), url=url, holder=name)

    def _capture(self, memento: Memento) -> Capture:
        pointer = self._pointer_to(memento.address, memento.url)
        return dated(pointer, pointer.url, memento.time)

    def _as_ours(self, served: Document | Capture, holder: str | None) -> Document | Capture:
        """A holder's collections and neighbours are its own, and say nothing of this provider's."""
        if isinstance(served, Capture):
            return replace(served, provider=self.name, holder=holder, collection=None)
        capture = replace(served.capture, provider=self.name, holder=holder, collection=None)
        return replace(served, capture=capture, neighbours=Neighbours())

    async def _read_raw(self, capture: Capture, prefix: str, visit: Visit) -> Document | Capture:
        replay = Replay(self.name, prefix + "{timestamp}id_/{url}", prefix + "{timestamp}/{url}")
        asked = replace(replay.recognise(capture.snapshot) or capture, holder=capture.holder)
        reply = await visit.request(replay.raw_url(asked), "replay", follow=False)
        if not replies.is_capture(reply):
            # TimeMaps still give http:// addresses for archives that have moved to https://.
            if (moved := reply.redirect_target) and re.fullmatch(_STAMPED, moved):
                return self._pointer_to(moved, asked.url)
            if reply.status in (400, 404):
                return await self._read_as_given(asked, capture.snapshot, "", visit)
        return self._as_ours(replay.served(asked, reply, visit.max_bytes), capture.holder)

    async def _read_as_given(self, asked: Capture, address: str, at: str, visit: Visit) -> Document | Capture:
        when = times.parse_stamp(at)
        headers = {"Accept-Datetime": times.http_date(when[0])} if when else {}
        reply = await visit.request(address, "index" if when else "replay", follow=not when, headers=headers)
        if when and (pointer := self._chosen_by_gate(reply, asked.url, at)):
            return pointer
        if not replies.is_capture(reply):
            if reply.status == 404:
                raise _none_or_all_failed() if when and self._is_aggregator else NotHeld("it is not replayed")
            raise replies.unexpected(reply, A_CAPTURE)
        url, time = what_was_served(reply, asked.url)
        if when:
            asked = self._pointer_to(address, url, times.stamp(time), is_marked=True)
        return replace(to_document(dated(asked, url, time), reply, visit.max_bytes), is_rendering=True)

    def _chosen_by_gate(self, reply: Reply, url: str, at: str) -> Capture | None:
        if not replies.is_capture(reply) and (target := reply.redirect_target):
            is_choice = "accept-datetime" in (reply.header("vary") or "").lower()
            return self._pointer_to(target, url, "" if is_choice else at)
        linked = (link.target for link in links_in(reply) if link.relations == {"memento"})
        named = reply.header("content-location") or next(linked, None)
        address = urls.clean(named, reply.url) if named else None
        return self._pointer_to(address, url) if address and address != reply.url else None


def _none_or_all_failed() -> Unavailable:
    return Unavailable("the aggregator found nothing, which it also says when the archives fail to answer it")
