"""One call's dealings with one archive: paced, retried and cached requests, and what to tell the user."""

import asyncio
import copy
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import TypeVar

from msgspec.structs import replace

from pastweb.errors import ProviderError, RateLimited, TimedOut, Unavailable
from pastweb.model import urls
from pastweb.model.document import MAX_REDIRECTS
from pastweb.model.times import ALL_TIME, Period
from pastweb.net import guard
from pastweb.net.codings import decode_body
from pastweb.net.http import USER_AGENT, Dropped, Reply, Request
from pastweb.net.network import Network
from pastweb.net.pace import Lane
from pastweb.providers import replies
from pastweb.providers.base import Pool, Provider, host_of

T = TypeVar("T")

MAX_LISTING_BYTES = 64_000_000
_DEFAULT_PER_MINUTE = {"index": 30, "replay": 60}
_BURST = {"index": 2, "replay": 8}
_FIRST_RETRY_S = 0.5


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
        self._cache = cache
        self._over = asyncio.Event()  # not a bool, so that the copies made by `at` share it
        self._patience_s = patience_s
        self._origins = provider.origins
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
        visit.provider, visit._origins = holder, holder.origins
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
            parsed = await asyncio.to_thread(parse, fresh)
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
        provider = self.provider
        url, visited = provider.relocate(url), set[str]()
        if contact := self.network.config.contact:
            headers = {**headers, "User-Agent": f"{USER_AGENT} ({contact})"}
        while url not in visited and len(visited) <= MAX_REDIRECTS:
            visited |= set() if form else {url}
            is_trusted = urls.origin(url) in self._origins or guard.is_allowed(
                url, self.network.config.fetch.allow
            )
            method = "POST" if form else "GET"
            limit = max_bytes or self.max_bytes
            timeout_s = provider.settings.timeout_s
            request = Request(url, limit, timeout_s, is_trusted, method, headers, form, max_lines)
            reply = await self._persist(
                request, pool, self.network.config.retries if retry and not form else 0
            )
            if not follow or replies.is_capture(reply) or not (target := reply.redirect_target):
                return reply
            if stay and host_of(target) not in provider.hosts:
                return reply
            if urls.origin(target := provider.relocate(target)) != urls.origin(url):
                headers = {name: value for name, value in headers.items() if name.lower() != "authorization"}
            url, form = target, None
        raise Unavailable(f"its redirects loop, or pass the limit of {MAX_REDIRECTS}")

    def lane(self, url: str, pool: Pool) -> Lane:
        url = self.provider.relocate(url)
        settings = self.provider.settings
        pool = "index" if settings.one_pool else pool
        per_minute = settings.index_per_minute if pool == "index" else settings.replay_per_minute
        if per_minute is None:
            per_minute = 0 if urls.is_private_host(urls.host_and_port(url)[0]) else _DEFAULT_PER_MINUTE[pool]
        return Lane(urls.endpoint(url), pool, per_minute, 1 if settings.one_at_a_time else _BURST[pool])

    async def _persist(self, request: Request, pool: Pool, retries: int) -> Reply:
        pacer, lane = self.network.pacer, self.lane(request.url, pool)
        is_serial = self.provider.settings.one_at_a_time and lane.per_minute
        for attempt in range(retries + 1):
            async with self.network.flight(f"host {lane.host}") if is_serial else nullcontext():
                outcome = await self._attempt(request, lane, pool)
            if isinstance(outcome, Reply) and not (outcome.is_cut and attempt < retries):
                await pacer.record(lane, has_failed=False)
                return outcome
            if attempt < retries and not isinstance(outcome, RateLimited):
                await asyncio.sleep(_FIRST_RETRY_S * 2**attempt)
        assert isinstance(outcome, ProviderError)
        if not isinstance(outcome, RateLimited):
            await pacer.record(lane, has_failed=True)
        raise outcome

    async def _attempt(self, request: Request, lane: Lane, pool: Pool) -> Reply | ProviderError:
        """Returns the errors that are worth a retry, and raises the others."""
        pacer = self.network.pacer
        if not self._over.is_set():
            await pacer.wait_turn(lane, self._patience_s)
        if self._over.is_set():
            raise TimedOut("the call is over")
        self._under_way.append(mark := (lane, time.monotonic()))
        try:
            reply = await self.network.http.send(request)
        except Dropped as error:
            return error
        except (Unavailable, TimedOut):
            # A refused connection is often a firewall's block, which quick retries prolong.
            await pacer.record(lane, has_failed=True)
            raise
        finally:
            self._under_way.remove(mark)
        if replies.is_capture(reply):
            return reply
        if excluded := replies.exclusion(reply):
            raise excluded
        if pause_s := replies.requested_pause_s(reply) or self.provider.throttle_s(reply, pool):
            await pacer.pause(lane, pause_s)
            return RateLimited.for_seconds(pause_s)
        return replies.outage(reply) or reply

    async def count_hangs(self, longer_than_s: float) -> None:
        """Hold it against the archive that a request has been under way for so long."""
        now = time.monotonic()
        for lane in {lane for lane, started in self._under_way if now - started >= longer_than_s}:
            await self.network.pacer.record(lane, has_failed=True)


def _for_cache(reply: Reply) -> Reply:
    headers = tuple(pair for pair in reply.headers if pair[0].lower() != "set-cookie")
    return replace(reply, body=b"", headers=headers)


def _with_body(reply: Reply) -> Reply:
    return replace(reply, body=decode_body(reply.received, reply.headers, MAX_LISTING_BYTES).body)
