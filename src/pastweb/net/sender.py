"""The one request loop: guard, pace, retry, redirects and pauses."""

import asyncio
import re
from collections import Counter

from msgspec.structs import replace

from pastweb.errors import ProviderError, RateLimited, Unavailable
from pastweb.model import urls
from pastweb.model.document import MAX_REDIRECTS
from pastweb.net import guard
from pastweb.net.http import Cookies, Dropped, Reply, Request
from pastweb.net.network import Network
from pastweb.net.pace import Lane

_FIRST_RETRY_S = 0.5
_IS_PUBLIC = re.compile("accept|range$|user-agent$", re.IGNORECASE).match
"""The headers that follow a redirect to another origin. Any other may be a key."""


def lane_for(url: str, pool: str, per_minute: float, burst: int) -> Lane:
    """A host on the user's own network is not paced."""
    is_paced = per_minute and not urls.is_private_host(urls.host_and_port(url)[0])
    return Lane(urls.endpoint(url), pool, per_minute if is_paced else 0, burst)


class Sender:
    """As it stands it asks live sites. A subclass replaces the steps in which its kind of host differs."""

    def __init__(self, network: Network, *, patience_s: float = 0, retries: int = 0) -> None:
        """`patience_s` is the longest pause that is waited out."""
        self.network, self.patience_s, self.retries = network, patience_s, retries

    async def send(self, request: Request) -> list[Reply]:
        """The replies of one chain of redirects, in order. Raises ProviderError."""
        chain: list[Reply] = []
        cookies = Cookies()
        asked: Counter[tuple[str, str | None]] = Counter()
        while len(chain) <= MAX_REDIRECTS:
            hop = cookies.added_to(self.prepare(request))
            asked[state := (hop.url, hop.headers.get("Cookie"))] += 1
            if asked[state] > 2:  # a server may send a newcomer round once
                break
            chain.append(reply := await self.hop(hop))
            if not (following := self.redirected(request, reply)):
                return chain
            cookies.take_from(reply)
            if urls.origin(following.url) != urls.origin(request.url):
                public = {name: value for name, value in following.headers.items() if _IS_PUBLIC(name)}
                following = replace(following, headers=public)
            request = following
        raise Unavailable(f"its redirects loop, or pass the limit of {MAX_REDIRECTS}")

    async def hop(self, request: Request) -> Reply:
        """One address, in its turn, and again after trouble that may pass."""
        lane, retries = self.lane(request.url), 0 if request.form else self.retries
        for attempt in range(retries + 1):
            await self.network.pacer.wait_turn(lane, self.patience_s)
            try:
                reply = await self.exchange(request, lane)
                trouble = await self.trouble(reply, lane)
            except Dropped as error:
                trouble = error
            if not trouble and not (reply.is_cut and attempt < retries):
                return reply
            if trouble and (trouble.retry_in_s or 0) > self.patience_s:
                break
            if attempt < retries and not isinstance(trouble, RateLimited):
                await asyncio.sleep(_FIRST_RETRY_S * 2**attempt)
        assert trouble
        raise trouble

    def prepare(self, request: Request) -> Request:
        """What to send to one address. What is added here does not follow a redirect."""
        return replace(request, is_trusted=guard.is_allowed(request.url, self.network.config.fetch.allow))

    def lane(self, url: str) -> Lane:
        return lane_for(url, "site", 0, 1)

    async def exchange(self, request: Request, lane: Lane) -> Reply:
        return await self.network.http.send(request)

    async def trouble(self, reply: Reply, lane: Lane) -> ProviderError | None:
        """Returns what is worth a retry, and raises what is not."""
        if not (pause_s := self.pause_s(reply)):
            return None
        await self.network.pacer.pause(lane, pause_s)
        return RateLimited.for_seconds(pause_s)

    def pause_s(self, reply: Reply) -> float:
        return reply.pause_s

    def redirected(self, request: Request, reply: Reply) -> Request | None:
        """The request that follows this reply, if one does."""
        target = reply.redirect_target
        return replace(request, url=target, form=None) if target else None
