"""One call's dealings with one archive: paced, retried and cached requests, and what to tell the user."""

import asyncio
import time
from collections.abc import Callable, Mapping
from typing import Literal, TypeVar

from msgspec.structs import replace

from pastweb.errors import ProviderError, RateLimited, TimedOut, Unavailable
from pastweb.formats.codings import decode_body
from pastweb.model import urls
from pastweb.model.document import MAX_REDIRECTS
from pastweb.model.times import ALL_TIME, Period
from pastweb.net import guard
from pastweb.net.http import Dropped, Reply, Request
from pastweb.net.network import Network
from pastweb.net.pace import Lane
from pastweb.providers import replies
from pastweb.providers.base import Provider

T = TypeVar("T")
Pool = Literal["index", "replay"]

REQUEST_TIMEOUT_S = 90
"""Aggregators answer after their slowest archive, which can take over a minute."""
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
        self.is_over = False
        """The call has answered. A request under way may finish, but no other is sent."""
        self._cache = cache
        self._patience_s = patience_s
        self._origins = provider.origins
        self._under_way: list[tuple[Lane, float]] = []

    @property
    def max_bytes(self) -> int:
        return self.network.config.max_bytes

    def note(self, text: str) -> None:
        """Something that the reader must know to judge the answer."""
        if text not in self.notes:
            self.notes.append(text)

    async def listing(
        self,
        url: str,
        parse: Callable[[Reply], T],
        window: Period = ALL_TIME,
        *,
        is_final: Callable[[T], bool] = lambda parsed: True,
        pool: Pool = "index",
        headers: Mapping[str, str] = {},
        max_lines: int | None = None,
    ) -> T:
        """A parsed reply, from the cache while it is fresh for this window.

        `parse` runs in a thread and raises for anything that is not an answer, which is then not cached.
        """
        cache, key = self.network.cache, f"{url} {sorted(headers.items())}"
        async with self.network.flight(key):
            lifetime_s = self.network.lifetime_s(window) if self._cache else 0
            if reply := await asyncio.to_thread(cache.get, key, Reply, lifetime_s):
                self.used_cache = True
                return await asyncio.to_thread(lambda: parse(_with_body(reply)))
            fresh = await self.request(
                url, pool, headers=headers, max_bytes=MAX_LISTING_BYTES, max_lines=max_lines
            )
            parsed = await asyncio.to_thread(parse, fresh)
            if is_final(parsed) and not fresh.is_cut:
                kept_headers = tuple(pair for pair in fresh.headers if pair[0].lower() != "set-cookie")
                await asyncio.to_thread(cache.put, key, replace(fresh, body=b"", headers=kept_headers))
            return parsed

    async def request(
        self,
        url: str,
        pool: Pool,
        *,
        follow: bool = True,
        headers: Mapping[str, str] = {},
        form: Mapping[str, str] | None = None,
        max_bytes: int | None = None,
        max_lines: int | None = None,
    ) -> Reply:
        """A reply that is no exclusion, throttling or outage. With a form it is a POST, sent only once.

        Only the archive's own redirects are followed, never archived ones, and no key follows them elsewhere.
        """
        for _ in range(MAX_REDIRECTS + 1):
            is_trusted = urls.origin(url) in self._origins or guard.is_allowed(
                url, self.network.config.fetch.allow
            )
            method = "POST" if form else "GET"
            limit = max_bytes or self.max_bytes
            request = Request(url, limit, REQUEST_TIMEOUT_S, is_trusted, method, headers, form, max_lines)
            reply = await self._persist(request, self.lane(url, pool))
            if not follow or replies.is_capture(reply) or not (target := reply.redirect_target):
                return reply
            if urls.origin(target) != urls.origin(url):
                headers = {name: value for name, value in headers.items() if name.lower() != "authorization"}
            url, form = target, None
        raise Unavailable(f"more than {MAX_REDIRECTS} redirects, which is the limit")

    def lane(self, url: str, pool: Pool) -> Lane:
        host, port = urls.host_and_port(url)
        settings = self.provider.settings
        per_minute = settings.index_per_minute if pool == "index" else settings.replay_per_minute
        if per_minute is None:
            per_minute = 0 if urls.is_private_host(host) else _DEFAULT_PER_MINUTE[pool]
        return Lane(f"{host}:{port}", pool, per_minute, _BURST[pool])

    async def _persist(self, request: Request, lane: Lane) -> Reply:
        pacer = self.network.pacer
        retries = 0 if request.form else self.network.config.retries
        for attempt in range(retries + 1):
            outcome = await self._attempt(request, lane)
            if isinstance(outcome, Reply) and not (outcome.is_cut and attempt < retries):
                await pacer.record(lane, has_failed=False)
                return outcome
            if attempt < retries and not isinstance(outcome, RateLimited):
                await asyncio.sleep(_FIRST_RETRY_S * 2**attempt)
        assert isinstance(outcome, ProviderError)
        if not isinstance(outcome, RateLimited):
            await pacer.record(lane, has_failed=True)
        raise outcome

    async def _attempt(self, request: Request, lane: Lane) -> Reply | ProviderError:
        """Returns the errors that are worth a retry, and raises the others."""
        pacer = self.network.pacer
        if not self.is_over:
            await pacer.wait_turn(lane, self._patience_s)
        if self.is_over:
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
        if pause_s := replies.requested_pause_s(reply):
            await pacer.pause(lane, pause_s)
            return RateLimited.for_seconds(pause_s)
        return replies.outage(reply) or reply

    async def count_hangs(self, longer_than_s: float) -> None:
        """Hold it against the archive that a request has been under way for so long."""
        now = time.monotonic()
        for lane in {lane for lane, started in self._under_way if now - started >= longer_than_s}:
            await self.network.pacer.record(lane, has_failed=True)


def _with_body(reply: Reply) -> Reply:
    return replace(reply, body=decode_body(reply.received, reply.headers, MAX_LISTING_BYTES).body)
