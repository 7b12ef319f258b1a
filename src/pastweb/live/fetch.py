"""Fetch a page as it is now."""

import asyncio
import os

from pastweb.errors import NeedsSetup, Refused, TimedOut, Unavailable
from pastweb.model import times, urls
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import CUT_IN_TRANSIT, MAX_REDIRECTS, REDIRECT_STATUSES, Document, media_type
from pastweb.net import guard
from pastweb.net.http import Reply, Request
from pastweb.net.network import Network

_ACCEPT = "text/html,application/xhtml+xml,*/*;q=0.8"


async def fetch_page(network: Network, url: str, timeout_s: float) -> Document:
    """The page where the redirects end, whatever its status. Raises ProviderError if there is none."""
    hops: list[Capture] = []
    try:
        async with asyncio.timeout(timeout_s):
            while (reply := await _get(network, url, timeout_s)).redirect_target:
                if len(hops) == MAX_REDIRECTS:
                    raise Unavailable(f"its redirects loop, or pass the limit of {MAX_REDIRECTS}")
                hops.append(_capture(reply))
                url = reply.redirect_target
    except TimeoutError as error:
        raise TimedOut(f"no whole reply within the timeout of {timeout_s:g} s") from error
    if reply.status in REDIRECT_STATUSES and reply.header("location"):
        raise Refused("it redirects to an address that is not http or https")
    if reply.is_capped:
        raise Refused(f"the page is past the limit of {network.config.max_bytes:,} bytes (max_bytes)")
    partial = CUT_IN_TRANSIT if reply.is_cut else None
    return Document(
        _capture(reply), reply.headers, reply.received, reply.body, partial, redirects=tuple(hops)
    )


async def _get(network: Network, url: str, timeout_s: float) -> Reply:
    settings = network.config.fetch
    headers = {"Accept": _ACCEPT}
    # Looked up afresh for each hop, so that it never follows a redirect to another host.
    for host, variable in settings.authorization.items():
        if guard.names_host(host, url) and _is_own_port(host, url):
            if not os.environ.get(variable, "").strip():
                raise NeedsSetup(f"the environment variable {variable}, named for {host}, is not set")
            headers["Authorization"] = os.environ[variable].strip()
    is_allowed = guard.is_allowed(url, settings.allow)
    request = Request(url, network.config.max_bytes, timeout_s + 1, is_allowed, headers=headers)
    return await network.http.send(request)


def _is_own_port(host: str, url: str) -> bool:
    """A bare host's credential is not for its other ports, nor for plain http across the internet."""
    name, port = urls.host_and_port(url)
    return host.endswith(f":{port}") or port == 443 or (port == 80 and urls.is_private_host(name))


def _capture(reply: Reply) -> Capture:
    return capture_now(reply.url, reply.status, media_type(reply.header("content-type")))


def capture_now(url: str, status: int | None, kind: str | None) -> Capture:
    time = times.now()
    return Capture(LOCAL, url, time, times.stamp(time), urls.surt(url), url, status, kind)
