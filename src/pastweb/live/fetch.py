"""Fetch a page as it is now."""

import asyncio
import os
from contextlib import nullcontext

from msgspec.structs import replace

from pastweb.errors import NeedsSetup, ProviderError, Refused, TimedOut
from pastweb.model import times, urls
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import CUT_IN_TRANSIT, REDIRECT_STATUSES, Document, media_type
from pastweb.net import guard
from pastweb.net.http import ONLY_A_RANGE, Malformed, Reply, Request
from pastweb.net.network import Network
from pastweb.net.pace import Lane
from pastweb.net.sender import Sender, lane_for

_ACCEPT = "text/html,application/xhtml+xml,*/*;q=0.8"
_PER_MINUTE = 60
_BURST = 4


async def fetch_page(network: Network, url: str, timeout_s: float, *, paced: bool = False) -> Document:
    """The page where the redirects end, whatever its status. Raises ProviderError if there is none.

    `paced` is for batches: a site's pages go one at a time, at a polite pace, each with the whole timeout.
    """
    request = Request(url, network.config.max_bytes, timeout_s + 1, headers={"Accept": _ACCEPT})
    async with network.flight(f"site {urls.endpoint(url)}") if paced else nullcontext():
        try:
            async with asyncio.timeout(timeout_s):
                *redirects, reply = await _PageSender(network, timeout_s, paced).send(request)
        except TimeoutError as error:
            raise TimedOut(f"no whole reply within the timeout of {timeout_s:g} s") from error
        except Malformed as error:
            raise Malformed(f"{error.detail}; browse (web_browse) may read it") from error
    if reply.status in REDIRECT_STATUSES and reply.header("location"):
        raise Refused("it redirects to an address that is not http or https")
    if reply.is_capped:
        raise Refused(f"the page is past the limit of {network.config.max_bytes:,} bytes (max_bytes)")
    partial = CUT_IN_TRANSIT if reply.is_cut else ONLY_A_RANGE if reply.is_part else None
    hops = tuple(map(_capture, redirects))
    return Document(_capture(reply), reply.headers, reply.received, reply.body, partial, redirects=hops)


class _PageSender(Sender):
    def __init__(self, network: Network, timeout_s: float, paced: bool) -> None:
        super().__init__(network, patience_s=timeout_s / (2 if paced else 10))
        self._per_minute = _PER_MINUTE if paced else 0

    def lane(self, url: str) -> Lane:
        return lane_for(url, "site", self._per_minute, _BURST)

    def prepare(self, request: Request) -> Request:
        for host, variable in self.network.config.fetch.authorization.items():
            if guard.names_host(host, request.url) and _is_own_port(host, request.url):
                if not (value := os.environ.get(variable, "").strip()):
                    raise NeedsSetup(f"the environment variable {variable}, named for {host}, is not set")
                request = replace(request, headers={**request.headers, "Authorization": value})
        return super().prepare(request)

    async def trouble(self, reply: Reply, lane: Lane) -> ProviderError | None:
        """A pause holds for the requests to come. The reply that asks for it is an error page like any."""
        await super().trouble(reply, lane)
        return None


def _is_own_port(host: str, url: str) -> bool:
    """A bare host's credential is not for its other ports, nor for plain http across the internet."""
    name, port = urls.host_and_port(url)
    return host.endswith(f":{port}") or port == 443 or (port == 80 and urls.is_private_host(name))


def _capture(reply: Reply) -> Capture:
    return capture_now(reply.url, reply.status, media_type(reply.header("content-type")))


def capture_now(url: str, status: int | None, kind: str | None) -> Capture:
    time = times.now()
    return Capture(LOCAL, url, time, times.stamp(time), urls.surt(url), url, status, kind)
