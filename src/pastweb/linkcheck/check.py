"""Whether links still lead to their pages. Dead means proven dead; a site that will not say is unknown."""

import asyncio
import re
import secrets
import socket
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from pastweb.errors import NoAnswer, ProviderError, Unavailable
from pastweb.live.fetch import capture_now
from pastweb.model import urls
from pastweb.model.document import CUT_IN_TRANSIT, Document, media_type
from pastweb.net import guard
from pastweb.net.http import NoSuchHost, Reply, Request
from pastweb.net.network import Network
from pastweb.net.pace import Lane
from pastweb.net.sender import Sender, lane_for
from pastweb.query.judge import elsewhere, judge
from pastweb.tasks import together
from pastweb.text import sniff
from pastweb.text.render import render

State = Literal["alive", "dead", "unknown", "not checked", "archived"]
Claim = Literal["soft 404", "parked", "error page"]
"""How a reply that is no error says that the page is gone."""

_REQUESTS_AT_ONCE = 32
_AT_ONCE_PER_HOST = 2
_PER_MINUTE = 120
_BURST = 4
_SETBACKS_PER_HOST = 3
"""After so many failures or pauses running, a host's other links get the same answer unasked."""
_MAX_BYTES = 1_000_000
"""No notice is longer, and a large download is not needed to see that it is there."""
_HEADERS = {"Accept": "text/html,*/*;q=0.8"}
_SHOWN_ON_DEMAND = (
    "[hidden], .hidden, .d-none, [style*='display:none'], [style*='display: none'], "
    "[v-if], [v-else], [v-show], [ng-if], [ng-show], [x-show]"
)


class LinkVerdict(Struct, frozen=True):
    state: State
    reason: str = ""


_NO_SUCH_NAME = LinkVerdict("dead", "its host name does not exist")
_NOT_PUBLIC = LinkVerdict("not checked", "not a public address; `allow` under [fetch] lets it be checked")


class _Settled(Exception):
    """A request cannot or may not be made, and that decides the link."""

    def __init__(self, verdict: LinkVerdict) -> None:
        self.verdict = verdict


class _Host:
    def __init__(self) -> None:
        self.slots = asyncio.Semaphore(_AT_ONCE_PER_HOST)
        self.setbacks: list[LinkVerdict] = []


class Checker(Sender):
    def __init__(self, network: Network, timeout_s: float) -> None:
        super().__init__(network, patience_s=timeout_s, retries=1)
        self._slots = asyncio.Semaphore(_REQUESTS_AT_ONCE)
        self._hosts: defaultdict[str, _Host] = defaultdict(_Host)
        self._answered: set[str] = set()
        self._silent: set[str] = set()
        self._made_up_name = f"0{secrets.token_hex(8)}"

    async def check_all(
        self, links: Sequence[str], controls: Sequence[str], on_each: Callable[[], None]
    ) -> dict[str, LinkVerdict]:
        """`controls` are addresses known to exist, tried only if no link shows that the network works."""

        async def check(url: str) -> LinkVerdict:
            verdict = await self._check(url)
            on_each()
            return verdict

        verdicts = dict(zip(links, await together(map(check, links)), strict=True))
        if self._silent and not self._names_resolve:
            await together(map(self._try_control, controls))
        if self._silent and not self._answered:
            raise NoAnswer(
                "the network seems to be down: no site and no archive could be reached. "
                "No link was judged and no file was changed."
            )
        if self._names_resolve:
            return verdicts
        in_doubt = LinkVerdict("unknown", "its host name was not found, but neither was any other")
        return {url: in_doubt if verdict == _NO_SUCH_NAME else verdict for url, verdict in verdicts.items()}

    @property
    def _names_resolve(self) -> bool:
        return any(not urls.is_private_host(host) and re.search(r"\.[a-z]", host) for host in self._answered)

    async def _try_control(self, url: str) -> None:
        with suppress(ProviderError):
            await self.network.pacer.wait_turn(self.lane(url), 0)
            await self.network.http.send(Request(url, _MAX_BYTES, self.patience_s, True, "HEAD"))
            self._answered.add(urls.host_and_port(url)[0])

    async def _check(self, url: str) -> LinkVerdict:
        try:
            reply = await self._follow(url)
        except _Settled as settled:
            return settled.verdict
        verdict, claim = await asyncio.to_thread(_verdict, url, reply)
        with suppress(_Settled):
            if claim and await self._is_said_of_any_address(url, reply, claim):
                return LinkVerdict("dead", f"{verdict.reason}; a made-up address beside it gets the same")
        return verdict

    async def _is_said_of_any_address(self, url: str, reply: Reply, claim: Claim) -> bool:
        """Wording proves nothing alone: a manual or an issue may be about "Page not found"."""
        made_up = _beside(url, self._made_up_name)
        other = await self._follow(made_up)
        if claim == "error page":
            return other.url.partition("?")[0] == reply.url.partition("?")[0]
        is_sent_back = other.url == url and reply.url == url
        if is_sent_back or not await asyncio.to_thread(_say_the_same, reply, other, (url, made_up)):
            return False
        if claim == "parked" or b"<script" not in reply.body.lower():
            return True
        # An app sends one shell for every address, often its home page too; its scripts choose what to show.
        if not await asyncio.to_thread(_shows_its_notice, reply):
            return False
        home = await self._follow(f"{urls.origin(url)}/")
        return not await asyncio.to_thread(_say_the_same, reply, home, (url,))

    async def read(self, url: str) -> Document | None:
        """All of a page that was found alive, if it still is."""
        with suppress(_Settled):
            reply = await self._follow(url, self.network.config.max_bytes)
            if reply.status < 300:
                partial = CUT_IN_TRANSIT if reply.is_cut or reply.is_capped else None
                capture = capture_now(reply.url, reply.status, media_type(reply.header("content-type")))
                return Document(capture, reply.headers, reply.received, reply.body, partial)
        return None

    async def _follow(self, url: str, max_bytes: int = _MAX_BYTES) -> Reply:
        try:
            return (await self.send(Request(url, max_bytes, self.patience_s, headers=_HEADERS)))[-1]
        except ProviderError as error:
            raise _Settled(_failure(error, is_own_host=False)) from error

    def prepare(self, request: Request) -> Request:
        if guard.is_allowed(request.url, self.network.config.fetch.authorization):
            # Without them a private page often answers 404; with them any file could act in your name.
            raise _Settled(LinkVerdict("not checked", "its host needs your credentials"))
        request = super().prepare(request)
        if urls.is_private_host(urls.host_and_port(request.url)[0]) and not request.is_trusted:
            raise _Settled(_NOT_PUBLIC)
        return request

    def lane(self, url: str) -> Lane:
        return lane_for(url, "links", _PER_MINUTE, _BURST)

    async def hop(self, request: Request) -> Reply:
        host = self._hosts[urls.endpoint(request.url)]
        async with host.slots:
            if len(host.setbacks) < _SETBACKS_PER_HOST:
                try:
                    reply = await super().hop(request)
                    host.setbacks.clear()
                    return reply
                except ProviderError as error:
                    host.setbacks.append(_failure(error, request.is_trusted))
        raise _Settled(host.setbacks[-1])

    async def exchange(self, request: Request, lane: Lane) -> Reply:
        name, _ = urls.host_and_port(request.url)
        try:
            async with self._slots:
                reply = await super().exchange(request, lane)
        except ProviderError as error:
            if not isinstance(error, guard.NotPublic):
                self._silent.add(name)
            raise
        self._answered.add(name)
        return reply


def _failure(error: ProviderError, is_own_host: bool) -> LinkVerdict:
    if isinstance(error, guard.NotPublic):
        return _NOT_PUBLIC
    # A resolver that could not answer proves nothing, and nor does a name that may only exist on a VPN.
    is_denied = getattr(error.__cause__, "errno", None) == socket.EAI_NONAME
    if isinstance(error, NoSuchHost) and is_denied and not is_own_host:
        return _NO_SUCH_NAME
    return LinkVerdict("unknown", error.detail if isinstance(error, Unavailable) else str(error))


def _page(reply: Reply) -> Document:
    body = b"" if reply.is_capped or reply.is_cut or sniff.is_pdf(reply.body) else reply.body
    return Document(capture_now(reply.url, reply.status, None), reply.headers, body, body)


def _verdict(asked_url: str, reply: Reply) -> tuple[LinkVerdict, Claim | None]:
    """Blocking."""
    flaw = judge(_page(reply))
    if flaw and flaw.kind == "error":
        return LinkVerdict("dead" if reply.status in (404, 410) else "unknown", flaw.detail), None
    if flaw and (flaw.kind == "soft 404" or flaw.kind == "parked"):
        return LinkVerdict("unknown", str(flaw)), flaw.kind
    if flaw and (flaw.kind != "redirect" or reply.status >= 300):
        return LinkVerdict("unknown", str(flaw)), None
    # Leading to another site is what DOIs and short links are for.
    where = elsewhere(asked_url, reply.url)
    if where is None or where == "another site":
        return LinkVerdict("alive"), None
    # A site that is down sends every address to `/error` too.
    is_gone = where == "an error page" and not re.search(r"(?i)/errors?\b(?!.*404)", reply.url)
    return LinkVerdict("unknown", f"redirect (led to {where})"), "error page" if is_gone else None


def _shows_its_notice(reply: Reply) -> bool:
    """Blocking. Not so a page that keeps one ready, out of sight, or that leaves its content to scripts."""
    from html import escape

    from pastweb.text.html.page import visible_page

    page = _page(reply)
    rendering, tree = render(page, "text"), visible_page(render(page, "raw").text)
    tree.remove(_SHOWN_ON_DEMAND)
    shown = f"<title>{escape(rendering.title)}</title>{tree.html}".encode()
    headers = (("Content-Type", "text/html; charset=utf-8"),)
    return not rendering.is_script_shell and judge(Document(page.capture, headers, shown, shown)) is not None


def _beside(url: str, name: str) -> str:
    """Numbers go too, since `/questions/12/any-words` is question 12 on many sites."""
    *folders, last = urlsplit(url).path.rstrip("/").split("/")
    folders = [name if re.search(r"\d", folder) else folder for folder in folders or [""]]
    return f"{urls.origin(url)}{'/'.join(folders)}/{name}{''.join(re.findall(r'[.][a-z]{2,5}$', last))}"


def _say_the_same(one: Reply, other: Reply, addresses: Sequence[str]) -> bool:
    """Blocking. But for numbers and the address asked for, which a notice often repeats."""

    def words(text: str) -> set[str]:
        return {word for word in re.findall(r"[^\W_]+", text.lower()) if word.isalpha()}

    first, second = (render(_page(reply), "text") for reply in (one, other))
    differing = words(f"{first.title} {first.text}") ^ words(f"{second.title} {second.text}")
    return one.status == other.status and differing <= words(unquote(" ".join(addresses)))
