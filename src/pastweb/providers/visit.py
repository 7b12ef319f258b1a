"""One call's dealings with one archive: paced, retried and cached requests, and what to tell the user."""

import asyncio
import copy
import re
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from typing import TypeVar

from msgspec.structs import replace

from pastweb.errors import (
    Blocked,
    Excluded,
    NotHeld,
    ProviderError,
    StoreError,
    TimedOut,
    Unavailable,
    Unsupported,
)
from pastweb.model import times, urls
from pastweb.model.failure import PastFailure
from pastweb.model.times import ALL_TIME, Period
from pastweb.net.codings import decode_body
from pastweb.net.http import USER_AGENT, BeforeConnecting, Reply, Request
from pastweb.net.network import Network
from pastweb.net.pace import Lane
from pastweb.net.sender import Sender, lane_for
from pastweb.providers import replies
from pastweb.providers.base import Pool, Provider, host_of

T = TypeVar("T")

MAX_LISTING_BYTES = 64_000_000
_DEFAULT_PER_MINUTE = {"index": 30, "replay": 60}
_BURST = {"index": 2, "replay": 8}
_BLOCK_S = 1_800


class Visit:
    def __init__(
        self,
        provider: Provider,
        network: Network,
        *,
        collection: str = "",
        cache: bool = True,
        patience_s: float = 0,
    ) -> None:
        self.provider = provider
        self.network = network
        self.collection = collection if provider.takes_collection else ""
        self.notes: list[str] = []
        self.bookmark: str | None = None
        """Set it before yielding a page's rows, and a later listing can start there: `Query.bookmark`."""
        self.shortfall: ProviderError | None = None
        """Set it when rows are missing from among those that are about to be yielded."""
        self.used_cache = False
        self.replied_at = 0.0
        """When the archive last replied, by `time.monotonic`."""
        self._cache = cache
        self._over = asyncio.Event()  # not a bool, so that the copies made by `at` share it
        self._patience_s = patience_s
        self._working: set[str] = set()
        """The providers whose success the ledger has been told of."""
        self._under_way: list[tuple[Lane, float]] = []

    @property
    def max_bytes(self) -> int:
        return self.network.config.max_bytes

    def end(self) -> None:
        """The call has answered. A request under way may finish, but no other is sent."""
        self._over.set()

    def note(self, text: str, *, replacing: str = "") -> None:
        """Something that the reader must know to judge the answer."""
        if replacing in self.notes:
            self.notes.remove(replacing)
        if text not in self.notes:
            self.notes.append(text)

    def at(self, holder: Provider) -> "Visit":
        """The same call's dealings with another archive, at that archive's pace and addresses."""
        visit = copy.copy(self)
        visit.provider = holder
        return visit

    async def listing(
        self,
        url: str,
        parse: Callable[[Reply], T],
        window: Period = ALL_TIME,
        *,
        is_final: Callable[[T], bool] = lambda parsed: True,
        pool: Pool = "index",
        headers: Mapping[str, str] = {},
        max_bytes: int = MAX_LISTING_BYTES,
        max_lines: int | None = None,
        retry: bool = True,
        cache_as: type[T] | None = None,
    ) -> T:
        """A parsed reply, from the cache while it is fresh for this window.

        `parse` runs in a thread and raises for anything that is not an answer, which is then not cached.
        Where parsing is slow, `cache_as` names the type of its result, which is cached in the reply's place.
        """
        # The cache keeps only a hash of this, so a key among the headers is not written anywhere.
        cache, key = self.network.cache, f"{self.provider.relocate(url)} {sorted(headers.items())}"
        async with self.network.flight(key):
            lifetime_s = self.network.lifetime_s(window) if self._cache else 0

            def recall() -> T | None:
                if cache_as:
                    return cache.get(key, cache_as, lifetime_s)
                reply = cache.get(key, Reply, lifetime_s)
                return parse(_with_body(reply)) if reply else None

            if (known := await asyncio.to_thread(recall)) is not None:
                self.used_cache = True
                return known
            fresh = await self.request(
                url, pool, headers=headers, max_bytes=max_bytes, max_lines=max_lines, retry=retry
            )
            try:
                parsed = await asyncio.to_thread(parse, fresh)
            except ProviderError as error:
                await self._record(error)
                raise
            await self._record(None)
            if is_final(parsed) and not fresh.is_cut:
                await asyncio.to_thread(cache.put, key, parsed if cache_as else _for_cache(fresh))
            return parsed

    async def request(
        self,
        url: str,
        pool: Pool,
        *,
        follow: bool = True,
        stay: bool = False,
        headers: Mapping[str, str] = {},
        form: Mapping[str, str] | None = None,
        max_bytes: int | None = None,
        max_lines: int | None = None,
        retry: bool = True,
    ) -> Reply:
        """A reply that is no exclusion, throttling or outage. With a form it is a POST, sent only once.

        Only the archive's own redirects are followed, never archived ones, and no key follows them elsewhere.
        With `stay`, a redirect out of the archive is returned and not followed.
        """
        config = self.network.config
        if config.contact:
            headers = {**headers, "User-Agent": f"{USER_AGENT} ({config.contact})"}
        limits = max_bytes or self.max_bytes, self.provider.settings.timeout_s
        request = Request(
            self.provider.relocate(url), *limits, headers=headers, form=form, max_lines=max_lines
        )
        sender = _ArchiveSender(self, pool, follow=follow, stay=stay, retries=config.retries if retry else 0)
        try:
            *_, reply = await sender.send(request)
        except ProviderError as error:
            await self._record(error)
            raise
        if replies.is_refusal(reply):
            await self._record(replies.unexpected(reply, "an answer"))
        elif replies.is_capture(reply) or reply.status < 400:
            await self._record(None)
        return reply

    def lane(self, url: str, pool: Pool) -> Lane:
        url = self.provider.relocate(url)
        settings = self.provider.settings
        pool = "index" if settings.one_pool else pool
        per_minute = settings.index_per_minute if pool == "index" else settings.replay_per_minute
        burst = 1 if settings.one_at_a_time else _BURST[pool]
        if per_minute is None:
            return lane_for(url, pool, _DEFAULT_PER_MINUTE[pool], burst)
        return Lane(urls.endpoint(url), pool, per_minute, burst)

    async def count_hangs(self, longer_than_s: float) -> None:
        """Hold it against the archive that a request has been under way for so long."""
        now = time.monotonic()
        for lane in {lane for lane, started in self._under_way if now - started >= longer_than_s}:
            await self.network.pacer.record(lane, has_failed=True)
            await self._record(TimedOut(f"its {lane.pool} gave no reply in {longer_than_s:g} s"))

    async def _record(self, error: ProviderError | None) -> None:
        """Keep why the provider failed, for `providers` to show until it next succeeds."""
        name = self.provider.name
        failure = None
        if error is None and name not in self._working:
            self._working.add(name)
        elif error is None or error.is_unsent or isinstance(error, Excluded | NotHeld | Unsupported):
            return
        else:
            self._working.discard(name)
            # Addresses are cut to their hosts: the ledger does not tell which pages were asked about.
            failure = PastFailure(times.now(), error.reason, re.sub(r"(://[^/\s]+)\S*", r"\1", error.detail))
        with suppress(StoreError):
            await asyncio.to_thread(self.network.ledger.set_last_failure, name, failure)


class _ArchiveSender(Sender):
    def __init__(self, visit: Visit, pool: Pool, *, follow: bool, stay: bool, retries: int) -> None:
        super().__init__(visit.network, patience_s=visit._patience_s, retries=retries)
        self._visit, self._provider, self._pool = visit, visit.provider, pool
        self._follows, self._stays = follow, stay

    def prepare(self, request: Request) -> Request:
        is_own = urls.origin(request.url) in self._provider.origins
        return replace(request, is_trusted=True) if is_own else super().prepare(request)

    def lane(self, url: str) -> Lane:
        return self._visit.lane(url, self._pool)

    async def hop(self, request: Request) -> Reply:
        pacer, lane = self.network.pacer, self.lane(request.url)
        is_serial = self._provider.settings.one_at_a_time and lane.per_minute
        async with self.network.flight(f"host {lane.host}") if is_serial else nullcontext():
            self._stop_if_over()
            try:
                reply = await super().hop(request)
            except (Unavailable, TimedOut) as error:
                if not error.is_unsent:
                    await pacer.record(lane, has_failed=True)
                raise
        self._visit.replied_at = time.monotonic()
        await pacer.record(lane, has_failed=False)
        return reply

    async def exchange(self, request: Request, lane: Lane) -> Reply:
        async def send(before_connecting: BeforeConnecting | None) -> Reply:
            self._stop_if_over()
            self._visit._under_way.append(mark := (lane, time.monotonic()))
            try:
                return await self.network.http.send(request, before_connecting)
            finally:
                self._visit._under_way.remove(mark)

        if not (lane.per_minute and (allowed := self._provider.settings.connections_per_minute)):
            return await send(None)
        connections = self.network.connections[lane.host]
        return await connections.use(send, self.network.pacer, lane, allowed, self.patience_s)

    async def trouble(self, reply: Reply, lane: Lane) -> ProviderError | None:
        if replies.is_capture(reply):
            return None
        if excluded := replies.exclusion(reply):
            raise excluded
        if replies.is_block(reply):
            wait_s = max(reply.pause_s, _BLOCK_S)
            await asyncio.to_thread(self.network.pacer.ledger.block, lane, wait_s)
            raise Blocked.of(lane.pool, wait_s)
        return await super().trouble(reply, lane) or replies.outage(reply)

    def pause_s(self, reply: Reply) -> float:
        return reply.pause_s or self._provider.throttle_s(reply, self._pool)

    def redirected(self, request: Request, reply: Reply) -> Request | None:
        if not self._follows or replies.is_capture(reply) or not (target := reply.redirect_target):
            return None
        if self._stays and host_of(target) not in self._provider.hosts:
            return None
        return replace(request, url=self._provider.relocate(target), form=None)

    def _stop_if_over(self) -> None:
        if self._visit._over.is_set():
            raise TimedOut("the call is over").unsent()


def _for_cache(reply: Reply) -> Reply:
    headers = tuple(pair for pair in reply.headers if pair[0].lower() != "set-cookie")
    return replace(reply, body=b"", headers=headers)


def _with_body(reply: Reply) -> Reply:
    return replace(reply, body=decode_body(reply.received, reply.headers, MAX_LISTING_BYTES).body)
