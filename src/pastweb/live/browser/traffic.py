"""A browser's HTTP replies, each held until it has been read within the limits.

This uses the DevTools protocol on the whole browser. Playwright's own events would give bodies that are
re-encoded, unbounded, or gone once the page has moved on.
"""

import asyncio
import base64
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from pastweb.live.browser.proxy import USER, GuardProxy
from pastweb.live.fetch import capture_now
from pastweb.model import urls
from pastweb.model.document import CUT_IN_TRANSIT, REDIRECT_STATUSES, Document, Headers, header, media_type
from pastweb.text.tokens import tokens_in_headers

if TYPE_CHECKING:
    from playwright.async_api import CDPSession

Event = dict[str, Any]

PAGES_PER_VISIT = 4
"""All the replies of one visit may come to this many times `max_bytes`."""

_CHUNK_BYTES = 1 << 20
_QUIET_S = 0.5
_CANCELLED = -3
_API_KINDS = ("XHR", "Fetch")
_OF_THE_CONNECTION = ("connection", "proxy-connection", "keep-alive")


class Exchange(Struct):
    url: str
    kind: str
    """Chromium's word for what was asked for: Document, Script, XHR, Image and so on."""
    is_of_main_frame: bool
    follows_typing: bool
    network_id: str | None
    document: Document | None = None
    is_over: bool = False
    has_failed: bool = False
    is_too_big: bool = False

    @property
    def is_navigation(self) -> bool:
        return self.is_of_main_frame and self.kind == "Document"

    @property
    def is_awaited(self) -> bool:
        """What other sites' frames go on to load, adverts above all, would keep us waiting for ever."""
        return self.kind == "Document" or (self.is_of_main_frame and self.kind not in ("Media", "Ping"))

    @property
    def is_content(self) -> bool:
        """An API reply or a frame, which may hold words that are worth finding again."""
        return self.kind in (*_API_KINDS, "Document") and not self.is_navigation

    @property
    def may_add_text(self) -> bool:
        return self.is_of_main_frame and self.kind in (*_API_KINDS, "Script", "Document")

    @property
    def is_file(self) -> bool:
        """Not a page, so there is nothing to render."""
        if not self.document or self.document.capture.status in REDIRECT_STATUSES:
            return False
        is_attachment = (header(self.document.headers, "content-disposition") or "").startswith("attachment")
        return is_attachment or self.document.capture.type not in (None, "text/html", "application/xhtml+xml")


class Traffic:
    def __init__(self, session: "CDPSession", main_frame: str, proxy: GuardProxy, max_bytes: int) -> None:
        self.exchanges: list[Exchange] = []
        self.has_typed = False
        self.sent_tokens: set[str] = set()
        self._session = session
        self._log = _NetLog(session)
        self._main_frame = main_frame
        self._proxy = proxy
        self._max_bytes = max_bytes
        self._free_bytes = PAGES_PER_VISIT * max_bytes
        self._open: dict[str, Exchange] = {}
        self._challenged: set[str] = set()
        self._last_heard = time.monotonic()

    async def start(self) -> None:
        await self._log.start()
        self._session.on("Fetch.requestPaused", self._on_paused)
        self._session.on("Fetch.authRequired", self._on_challenge)
        patterns = [{"urlPattern": "http*", "requestStage": stage} for stage in ("Request", "Response")]
        await self._session.send("Fetch.enable", {"patterns": patterns, "handleAuthRequests": True})

    async def finish(self) -> list[Exchange]:
        """All exchanges so far, with the replies that broke off marked as such."""
        exchanges = [exchange for exchange in self.exchanges if exchange.is_over]
        broken = await self._log.broken_urls()
        for exchange in exchanges:
            if exchange.document and exchange.url in broken:
                exchange.document = replace(exchange.document, partial=CUT_IN_TRANSIT)
                exchange.has_failed = True
        return exchanges

    @property
    def navigations(self) -> list[Exchange]:
        """Without those answered 204, which leave the browser where it was."""
        every = [exchange for exchange in self.exchanges if exchange.is_navigation]
        return every[:1] + [
            one for one in every[1:] if not one.document or one.document.capture.status != 204
        ]

    @property
    def is_waiting(self) -> bool:
        """For something that may add text. A style sheet counts, as it holds up the scripts after it."""
        awaited = (exchange for exchange in self._open.values() if exchange.is_awaited)
        return any(exchange.may_add_text or exchange.kind == "Stylesheet" for exchange in awaited)

    def give_up(self, network_id: str) -> None:
        """The page has cancelled this request, so no reply will come."""
        for key, exchange in list(self._open.items()):
            if exchange.network_id == network_id:
                self._end(key, exchange)

    def _end(self, key: str, exchange: Exchange) -> None:
        exchange.is_over = True
        if self._open.get(key) is exchange:  # a redirect's next hop may have taken its key
            del self._open[key]
        if exchange.is_awaited:
            self._last_heard = time.monotonic()

    async def settle(self, longest_s: float) -> None:
        """Wait until no request that is awaited is under way, and none has been for a moment."""
        started = self._last_heard = time.monotonic()
        while (now := time.monotonic()) - started < longest_s:
            is_busy = any(exchange.is_awaited for exchange in self._open.values())
            if not is_busy and now - self._last_heard >= _QUIET_S:
                return
            await asyncio.sleep(0.02)

    async def _on_challenge(self, event: Event) -> None:
        """Playwright would offer the proxy's password to any site that asks for one."""
        answer = {"response": "CancelAuth"}
        if event["authChallenge"].get("source") == "Proxy" and event["requestId"] not in self._challenged:
            self._challenged.add(event["requestId"])
            answer = {"response": "ProvideCredentials", "username": USER, "password": self._proxy.password}
        await self._tell("continueWithAuth", event, authChallengeResponse=answer)

    async def _on_paused(self, event: Event) -> None:
        key = event["requestId"]
        if "responseStatusCode" not in event and "responseErrorReason" not in event:
            url, is_main = urls.clean(event["request"]["url"]) or "", event["frameId"] == self._main_frame
            asked = Exchange(url, event["resourceType"], is_main, self.has_typed, event.get("networkId"))
            if asked.is_navigation:
                self._open.clear()  # the page that is left takes its requests with it, unannounced
            self._proxy.announce(url)
            self.sent_tokens.update(tokens_in_headers(event["request"]["headers"].items()))
            self._open[key] = asked
            self.exchanges.append(asked)
            await self._tell("continueRequest", event)
        elif exchange := self._open.get(key):
            try:
                await self._on_reply(event, exchange)
            finally:
                self._end(key, exchange)
        else:
            await self._tell("continueRequest", event)

    async def _on_reply(self, event: Event, exchange: Exchange) -> None:
        status, given = event.get("responseStatusCode"), event.get("responseHeaders", [])
        headers = tuple(
            (pair["name"], pair["value"]) for pair in given if pair["name"].lower() not in _OF_THE_CONNECTION
        )
        kind = media_type(header(headers, "content-type"))
        if not status or exchange.kind == "Media" or kind == "text/event-stream":
            exchange.has_failed = not status
            await self._tell("continueRequest", event)
            return
        is_redirect = status in REDIRECT_STATUSES and header(headers, "location")
        body, partial = (b"", None) if is_redirect else await self._read(event, exchange, headers)
        if not exchange.is_too_big:
            exchange.document = Document(
                capture_now(exchange.url, status, kind), headers, body, body, partial
            )
        exchange.has_failed = exchange.is_too_big or bool(partial) or status == 429 or status >= 500
        if is_redirect:
            await self._tell("continueRequest", event)
        elif exchange.is_too_big or (exchange.is_file if exchange.is_navigation else partial):
            await self._tell("failRequest", event, errorReason="Aborted")
        else:
            encoded = base64.b64encode(body).decode()
            reply = {"responseCode": status, "responsePhrase": "-", "responseHeaders": given, "body": encoded}
            await self._tell("fulfillRequest", event, **reply)

    async def _read(self, event: Event, exchange: Exchange, headers: Headers) -> tuple[bytes, str | None]:
        """The body with its Content-Encoding undone, and why it is incomplete."""
        body = bytearray()
        stream = (await self._tell("takeResponseBodyAsStream", event)).get("stream")
        while stream and (part := await self._send("IO.read", handle=stream, size=_CHUNK_BYTES)):
            chunk = base64.b64decode(part["data"]) if part.get("base64Encoded") else part["data"].encode()
            body += chunk
            self._free_bytes -= len(chunk)
            exchange.is_too_big = len(body) > self._max_bytes or self._free_bytes < 0
            if part["eof"] or exchange.is_too_big:
                await self._send("IO.close", handle=stream)
                # The stream ends alike if the connection broke. Without a length, only `finish` can tell.
                is_cut = len(body) < _promised_bytes(event, headers)
                return bytes(body), CUT_IN_TRANSIT if is_cut else None
        return bytes(body), CUT_IN_TRANSIT

    async def _tell(self, command: str, event: Event, **parameters: object) -> Event:
        return await self._send(f"Fetch.{command}", requestId=event["requestId"], **parameters)

    async def _send(self, command: str, **parameters: object) -> Event:
        """Empty if the request, or the browser, has gone meanwhile."""
        from playwright.async_api import Error

        with suppress(Error):
            return await self._session.send(command, parameters)
        return {}


class _NetLog:
    """Only here does Chromium tell that an intercepted reply broke off. It is read once, at the end."""

    def __init__(self, session: "CDPSession") -> None:
        self._session = session
        self._urls: dict[str, str] = {}
        self._broken: set[str] = set()

    async def start(self) -> None:
        categories = {"includedCategories": ["netlog"], "excludedCategories": ["*"]}
        await self._session.send("Tracing.start", {"traceConfig": categories})

    async def broken_urls(self) -> set[str]:
        """Those whose body could not be read to its end."""
        complete = asyncio.Event()
        self._session.on("Tracing.dataCollected", self._take)
        self._session.on("Tracing.tracingComplete", lambda _: complete.set())
        await self._session.send("Tracing.end")
        await complete.wait()
        return self._broken

    def _take(self, batch: dict[str, Any]) -> None:
        # Events come in order of time, and a track holds one request at a time.
        for event in batch["value"]:
            track, facts = str(event.get("id2")), event.get("args", {}).get("params") or {}
            has_failed = facts.get("net_error", 0) not in (0, _CANCELLED)
            if event["name"] == "URL_REQUEST_START_JOB" and "url" in facts:
                self._urls[track] = urls.clean(facts["url"]) or ""
            elif event["name"] == "HTTP_TRANSACTION_READ_BODY" and has_failed and track in self._urls:
                self._broken.add(self._urls[track])


def _promised_bytes(event: Event, headers: Headers) -> int:
    length = header(headers, "content-length") or ""
    has_body = event["request"]["method"] != "HEAD" and event["responseStatusCode"] not in (204, 304)
    return int(length) if has_body and length.isdecimal() and not header(headers, "content-encoding") else 0
