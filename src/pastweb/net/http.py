"""The one HTTP client. It sends a single request; redirects, retries and pace are the sender's business."""

import asyncio
import os
import re
import ssl
import sys
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import ProviderError, Refused, TimedOut, Unavailable
from pastweb.model import times, urls
from pastweb.model.document import REDIRECT_STATUSES, Headers, header
from pastweb.net import guard
from pastweb.net.codings import decode_body
from pastweb.version import VERSION

if TYPE_CHECKING:
    import aiohttp

USER_AGENT = f"pastweb/{VERSION} (web archive reader)"
_DECODE_IN_THREAD_BYTES = 32_000
_MAX_HEADER_BYTES = 65_536  # a replay's Link header repeats a long URL eight times
_MAX_HEADERS = 1_000
DEFAULT_PAUSE_S = 60
_LONGEST_PAUSE_S = 86_400
_KEEP_ALIVE_S = 60
ONLY_A_RANGE = "only a range of it was sent"

BeforeConnecting = Callable[[], Awaitable[None]]
"""Awaited if no connection is idle. What it raises stops the request unsent."""


class Unreachable(Unavailable):
    """No connection was made."""


class NoSuchHost(Unreachable):
    pass


class Dropped(Unavailable):
    """The connection was made, and then broke."""


class Malformed(Unavailable):
    """The reply breaks HTTP's rules, though a browser may forgive that."""


class Request(Struct, frozen=True):
    url: str
    max_bytes: int
    timeout_s: float
    """Wall-clock, for the whole exchange."""
    is_trusted: bool = False
    """The user's config names this host, so it need not be public."""
    method: str = "GET"
    """With a form it is POST."""
    headers: Mapping[str, str] = {}
    form: Mapping[str, str] | bytes | None = None
    """Its fields, or a body of another type."""
    max_lines: int | None = None
    """Stop reading after about this many lines, for servers that ignore the limit they are given."""


class Reply(Struct, frozen=True):
    url: str
    status: int
    headers: Headers
    received: bytes
    """The body as it arrived, still under its Content-Encoding."""
    body: bytes
    is_cut: bool = False
    """The body ended before it should have."""
    is_capped: bool = False
    """We stopped reading, at the limit of bytes or lines."""

    def header(self, name: str) -> str | None:
        return header(self.headers, name)

    @property
    def redirect_target(self) -> str | None:
        location = self.header("location")
        return urls.clean(location, self.url) if location and self.status in REDIRECT_STATUSES else None

    @property
    def is_part(self) -> bool:
        """It is a range of a file, and not all of it."""
        size = len(self.received)
        ranges = (value for name, value in self.headers if name.lower().endswith("content-range"))
        return self.status == 206 and f"bytes 0-{size - 1}/{size}" not in ranges

    @property
    def pause_s(self) -> float:
        """How long the host asks to be left alone. 0 if it does not."""
        if self.status != 429 and not (self.status == 503 and self.header("retry-after")):
            return 0
        asked = (self.header("retry-after") or "").strip()
        if re.fullmatch(r"[0-9]{1,9}", asked):
            seconds = float(asked)
        elif until := times.parse_http_date(asked):
            # By the server's clock, since ours may be wrong.
            now = times.parse_http_date(self.header("date") or "") or times.now()
            seconds = (until - now).total_seconds()
        else:
            seconds = DEFAULT_PAUSE_S
        return min(max(seconds, 1), _LONGEST_PAUSE_S)


class Cookies:
    """Those of one chain of redirects, in memory."""

    _jar: "aiohttp.CookieJar | None" = None

    def take_from(self, reply: Reply) -> None:
        import aiohttp
        from yarl import URL

        if lines := [value for name, value in reply.headers if name.lower() == "set-cookie"]:
            self._jar = self._jar or aiohttp.CookieJar(unsafe=True, quote_cookie=False)
            self._jar.update_cookies_from_headers(lines, URL(reply.url, encoded=True))

    def added_to(self, request: Request) -> Request:
        from yarl import URL

        if not (self._jar and (cookies := self._jar.filter_cookies(URL(request.url, encoded=True)))):
            return request
        line = "; ".join(f"{name}={cookie.coded_value}" for name, cookie in cookies.items())
        return replace(request, headers={**request.headers, "Cookie": line})


class Http:
    """Connections are kept alive. Cookies are never kept, and `.netrc` is never read."""

    def __init__(self) -> None:
        self._sessions: dict[tuple[bool, bool], aiohttp.ClientSession] = {}
        self._proxies: dict[str, str | None] = {}

    async def send(self, request: Request, before_connecting: BeforeConnecting | None = None) -> Reply:
        """Raises ProviderError."""
        import aiohttp

        host, _ = urls.host_and_port(request.url)
        try:
            async with asyncio.timeout(request.timeout_s):
                return await self._exchange(request, host, before_connecting)
        except TimeoutError as error:
            raise TimedOut(
                f"{host} gave no whole reply within the timeout of {request.timeout_s:g} s"
            ) from error
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise _our_error(error, host) from error

    async def _exchange(
        self, request: Request, host: str, before_connecting: BeforeConnecting | None
    ) -> Reply:
        from yarl import URL

        proxy = self.proxy_for(request.url)
        if proxy and not request.is_trusted:
            await guard.check_host(host)
        session = self._session(
            is_guarded=not (proxy or request.is_trusted), is_traced=bool(before_connecting)
        )
        async with session.request(
            "POST" if request.form else request.method,
            URL(urls.clean(request.url) or "", encoded=True),
            headers={**({"Accept-Encoding": "identity"} if request.max_lines else {}), **request.headers},
            data=request.form,
            proxy=proxy,
            ssl=self._tls if request.url.startswith("https:") else True,
            allow_redirects=False,
            trace_request_ctx=before_connecting,
        ) as response:
            received, is_cut, is_capped = await _receive(response, request)
        headers = tuple(_decoded(name, value) for name, value in response.raw_headers)
        if len(received) > _DECODE_IN_THREAD_BYTES and header(headers, "content-encoding"):
            body, is_whole = await asyncio.to_thread(decode_body, received, headers, request.max_bytes)
        else:
            body, is_whole = decode_body(received, headers, request.max_bytes)
        is_capped = is_capped or (not is_whole and len(body) >= request.max_bytes)
        is_cut = is_cut or not (is_whole or is_capped)
        return Reply(request.url, response.status, headers, received, body, is_cut, is_capped)

    def proxy_for(self, url: str) -> str | None:
        """What `http_proxy`, `https_proxy` and `no_proxy` say about this URL."""
        origin = urls.origin(url)
        if origin not in self._proxies:
            from urllib.request import getproxies, proxy_bypass

            scheme, _, authority = origin.partition("://")
            proxies = getproxies()
            proxy = proxies.get(scheme) or proxies.get("all")
            if proxy and "://" not in proxy:
                proxy = f"http://{proxy}"
            if len(self._proxies) > 1_000:
                self._proxies.clear()
            self._proxies[origin] = proxy if proxy and not proxy_bypass(authority) else None
        if (proxy := self._proxies[origin]) and not proxy.lower().startswith(("http://", "https://")):
            raise Refused("SOCKS proxies are not supported; name an HTTP proxy in http_proxy and https_proxy")
        return proxy

    @cached_property
    def _tls(self) -> ssl.SSLContext | bool:
        """Trusts what the system trusts."""
        if sys.platform == "linux" and ssl.get_default_verify_paths().cafile:
            return True  # aiohttp has loaded this file; truststore would parse it for each connection
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.set_alpn_protocols(["http/1.1"])
        return context

    def _session(self, *, is_guarded: bool, is_traced: bool) -> "aiohttp.ClientSession":
        # Separate pools, so that a connection opened on trust is never reused for an address that has none.
        import aiohttp

        if (kind := (is_guarded, is_traced)) not in self._sessions:
            trace = aiohttp.TraceConfig()
            trace.on_connection_create_start.append(_before_connecting)
            self._sessions[kind] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(
                    limit=256,
                    keepalive_timeout=_KEEP_ALIVE_S if is_traced else 15,
                    socket_factory=guard.guarded_socket if is_guarded else None,
                ),
                headers={"User-Agent": USER_AGENT},
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(total=None),
                trace_configs=[trace] if is_traced else None,
                auto_decompress=False,
                max_line_size=_MAX_HEADER_BYTES,
                max_field_size=_MAX_HEADER_BYTES,
                max_headers=_MAX_HEADERS,
            )
        return self._sessions[kind]

    async def close(self) -> None:
        while self._sessions:
            await self._sessions.popitem()[1].close()


async def _before_connecting(session: object, context: Any, details: object) -> None:
    await context.trace_request_ctx()


def _decoded(name: bytes, value: bytes) -> tuple[str, str]:
    """In an address, bytes that are not UTF-8 are escaped, as browsers send them back."""
    if not name.lower().endswith((b"location", b"link", b"refresh")):
        return name.decode("latin-1"), value.decode(errors="replace")
    text = value.decode(errors="surrogateescape")
    return name.decode("latin-1"), re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) & 0xFF:X}", text)


async def _receive(response: "aiohttp.ClientResponse", request: Request) -> tuple[bytes, bool, bool]:
    """The body, whether it was cut, and whether it was capped."""
    import aiohttp

    chunks: list[bytes] = []
    size = lines = 0
    try:
        async for chunk in response.content.iter_any():
            chunks.append(chunk)
            size += len(chunk)
            if size > request.max_bytes:
                return b"".join(chunks)[: request.max_bytes], False, True
            if request.max_lines and (lines := lines + chunk.count(b"\n")) > request.max_lines:
                return b"".join(chunks), False, True
    except (aiohttp.ClientError, ConnectionError):
        return b"".join(chunks), True, False
    return b"".join(chunks), False, False


def _our_error(error: Exception, host: str) -> ProviderError:
    # aiohttp's own messages are left out where they may quote a proxy's password.
    import aiohttp

    match error:
        case aiohttp.ClientProxyConnectionError():
            return Unreachable("the proxy named in the environment could not be reached")
        case aiohttp.ClientHttpProxyError():
            return Unavailable(f"the proxy answered HTTP {error.status} for {host}")
        case aiohttp.ClientConnectorDNSError():
            return NoSuchHost(f"the name {host} could not be resolved")
        case aiohttp.ClientSSLError():
            return Unavailable(f"no secure connection to {host}: {error.__cause__ or type(error).__name__}")
        case aiohttp.ClientConnectorError():
            cause = os.strerror(error.errno) if error.errno else "the connection failed"
            return Unreachable(f"cannot connect to {host}: {cause.lower()}")
        case aiohttp.ClientResponseError():
            return Malformed(f"{host} sent a reply that is not valid HTTP")
        case ValueError():
            return Unavailable(
                f"the request to {host} could not be formed: check its address, headers and proxy"
            )
    return Dropped(f"{host} dropped the connection")
