"""Whether links still lead to their pages. Dead means proven dead; a site that will not say is unknown."""

import asyncio
import re
import socket
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from pastweb.errors import NoAnswer, ProviderError, RateLimited, Unavailable
from pastweb.live.fetch import capture_now
from pastweb.model import urls
from pastweb.model.document import MAX_REDIRECTS, Document
from pastweb.net import guard
from pastweb.net.http import Dropped, NoSuchHost, Reply, Request
from pastweb.net.network import Network
from pastweb.net.pace import Lane
from pastweb.providers import replies
from pastweb.query.judge import elsewhere, judge
from pastweb.text import sniff

State = Literal["alive", "dead", "unknown", "not checked"]

_REQUESTS_AT_ONCE = 32
_AT_ONCE_PER_HOST = 2
_PER_MINUTE = 120
_BURST = 4
_SETBACKS_PER_HOST = 3
"""After so many failures or pauses running, a host's other links get the same answer unasked."""
_MAX_BYTES = 1_000_000
"""No notice is longer, and a large download is not needed to see that it is there."""
_HEADERS = {"Accept": "text/html,*/*;q=0.8"}


class Verdict(Struct, frozen=True):
    state: State
    reason: str = ""


_NO_SUCH_NAME = Verdict("dead", "its host name does not exist")
_NOT_PUBLIC = Verdict("not checked", "not a public address; `allow` under [fetch] lets it be checked")


class _Settled(Exception):
    """A request cannot or may not be made, and that decides the link."""

    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict


class _Host:
    def __init__(self) -> None:
        self.slots = asyncio.Semaphore(_AT_ONCE_PER_HOST)
        self.setbacks: list[Verdict] = []


class Checker:
    def __init__(self, network: Network, timeout_s: float) -> None:
        self._network, self._timeout_s = network, timeout_s
        self._slots = asyncio.Semaphore(_REQUESTS_AT_ONCE)
        self._hosts: defaultdict[str, _Host] = defaultdict(_Host)
        self._answered: set[str] = set()
        self._silent: set[str] = set()

    async def check_all(
        self, links: Sequence[str], controls: Sequence[str], on_each: Callable[[], None]
    ) -> dict[str, Verdict]:
        """`controls` are addresses known to exist, tried only if no link shows that the network works."""

        async def check(url: str) -> Verdict:
            verdict = await self._check(url)
            on_each()
            return verdict

        verdicts = dict(zip(links, await asyncio.gather(*map(check, links)), strict=True))
        if self._silent and not self._names_resolve:
            await asyncio.gather(*map(self._try_control, controls))
        if self._silent and not self._answered:
            raise NoAnswer(
                "the network seems to be down: no site and no archive could be reached. "
                "No link was judged and no file was changed."
            )
        if self._names_resolve:
            return verdicts
        in_doubt = Verdict("unknown", "its host name was not found, but neither was any other")
        return {url: in_doubt if verdict == _NO_SUCH_NAME else verdict for url, verdict in verdicts.items()}

    @property
    def _names_resolve(self) -> bool:
        return any(not urls.is_private_host(host) and re.search(r"\.[a-z]", host) for host in self._answered)

    async def _try_control(self, url: str) -> None:
        with suppress(ProviderError):
            await self._network.pacer.wait_turn(_lane(url), 0)
            await self._network.http.send(Request(url, _MAX_BYTES, self._timeout_s, True, "HEAD"))
            self._answered.add(urls.host_and_port(url)[0])

    async def _check(self, url: str) -> Verdict:
        asked = url
        try:
            for _ in range(MAX_REDIRECTS + 1):
                reply = await self._get(url)
                if not reply.redirect_target:
                    return await asyncio.to_thread(_verdict, asked, reply)
                url = reply.redirect_target
        except _Settled as settled:
            return settled.verdict
        return Verdict("unknown", f"its redirects loop, or pass the limit of {MAX_REDIRECTS}")

    async def _get(self, url: str) -> Reply:
        settings = self._network.config.fetch
        is_allowed = guard.is_allowed(url, settings.allow)
        if guard.is_allowed(url, settings.authorization):
            # Without them a private page often answers 404; with them any file could act in your name.
            raise _Settled(Verdict("not checked", "its host needs your credentials"))
        if urls.is_private_host(urls.host_and_port(url)[0]) and not is_allowed:
            raise _Settled(_NOT_PUBLIC)
        request = Request(url, _MAX_BYTES, self._timeout_s, is_allowed, headers=_HEADERS)
        host = self._hosts[_lane(url).host]
        async with host.slots:
            for is_retry in (False, True):
                if len(host.setbacks) >= _SETBACKS_PER_HOST:
                    break
                try:
                    reply = await self._send(request)
                except ProviderError as error:
                    verdict = _failure(error, is_allowed)
                    if is_retry or not isinstance(error, Dropped):
                        host.setbacks.append(verdict)
                    if is_retry or not isinstance(error, RateLimited | Dropped):
                        raise _Settled(verdict) from error
                else:
                    host.setbacks.clear()
                    return reply
        raise _Settled(host.setbacks[-1])

    async def _send(self, request: Request) -> Reply:
        pacer, lane = self._network.pacer, _lane(request.url)
        name, _ = urls.host_and_port(request.url)
        await pacer.wait_turn(lane, self._timeout_s)
        try:
            async with self._slots:
                reply = await self._network.http.send(request)
        except ProviderError as error:
            if not isinstance(error, guard.NotPublic):
                self._silent.add(name)
            raise
        self._answered.add(name)
        if pause_s := replies.requested_pause_s(reply):
            await pacer.pause(lane, pause_s)
            raise RateLimited.for_seconds(pause_s)
        return reply


def _lane(url: str) -> Lane:
    host, _ = urls.host_and_port(url)
    return Lane(urls.endpoint(url), "links", 0 if urls.is_private_host(host) else _PER_MINUTE, _BURST)


def _failure(error: ProviderError, is_own_host: bool) -> Verdict:
    if isinstance(error, guard.NotPublic):
        return _NOT_PUBLIC
    # A resolver that could not answer proves nothing, and nor does a name that may only exist on a VPN.
    is_denied = getattr(error.__cause__, "errno", None) == socket.EAI_NONAME
    if isinstance(error, NoSuchHost) and is_denied and not is_own_host:
        return _NO_SUCH_NAME
    return Verdict("unknown", error.detail if isinstance(error, Unavailable) else str(error))


def _verdict(asked_url: str, reply: Reply) -> Verdict:
    """Blocking."""
    capture = capture_now(reply.url, reply.status, None)
    body = b"" if reply.is_capped or reply.is_cut or sniff.is_pdf(reply.body) else reply.body
    page = Document(capture, reply.headers, body, body)
    flaw = judge(page)
    if flaw and flaw.kind == "error":
        return Verdict("dead" if reply.status in (404, 410) else "unknown", flaw.detail)
    if flaw and (flaw.kind != "redirect" or reply.status >= 300):
        return Verdict("dead" if flaw.kind in ("soft 404", "parked") else "unknown", str(flaw))
    # Leading to another site is what DOIs and short links are for.
    where = elsewhere(asked_url, reply.url)
    if where is None or where == "another site":
        return Verdict("alive")
    is_gone = where == "an error page" and not re.search(r"(?i)/errors?\b(?!.*404)", reply.url)
    return Verdict("dead" if is_gone else "unknown", f"redirect (led to {where})")
