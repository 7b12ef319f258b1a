"""The browser's only way out: a loopback proxy that puts every connection through the address guard."""

import asyncio
import base64
import re
import secrets
import socket
from asyncio import StreamReader, StreamWriter
from collections import defaultdict
from contextlib import closing, suppress
from typing import Self
from urllib.parse import unquote, urlsplit

import aiohappyeyeballs

from pastweb.errors import ProviderError, Unavailable
from pastweb.model import urls
from pastweb.net import guard
from pastweb.net.network import Network
from pastweb.tasks import stop

USER = "pastweb"

_END_OF_HEAD = b"\r\n\r\n"
_CHUNK_BYTES = 1 << 16
_MAX_HEAD_BYTES = 1 << 18
_NEXT_ADDRESS_AFTER_S = 0.25
_ANNOUNCED_WITHIN_S = 2
_HOP_BY_HOP = re.compile(r"(?:proxy-[\w-]+|connection):", re.IGNORECASE)
_WHO_ARE_YOU = (
    b"HTTP/1.1 407 Proxy Authentication Required\r\n"
    b'Proxy-Authenticate: Basic realm="pastweb"\r\nContent-Length: 0\r\nConnection: close\r\n\r\n'
)


class GuardProxy:
    """Use it as `async with`. It serves only those who know its password, which is new each time.

    What fails is hung up on, never answered, so that no page of ours can pass for the site's.
    """

    def __init__(self, network: Network) -> None:
        self.password = secrets.token_urlsafe()
        self.failures: dict[tuple[str, int], ProviderError] = {}
        """By host and port."""
        self._network = network
        self._announced: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._serving: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0, limit=_MAX_HEAD_BYTES)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()
        await stop(*self._serving)

    def announce(self, url: str) -> None:
        """A page wants this URL. No other host is even looked up, which stops Chromium's own errands."""
        with suppress(ValueError):
            self._announced[urls.host_and_port(url)[0]].set()

    def _accept(self, reader: StreamReader, writer: StreamWriter) -> None:
        task = asyncio.create_task(self._serve(reader, writer))
        self._serving.add(task)
        task.add_done_callback(self._serving.discard)
        task.add_done_callback(lambda _: writer.close())

    async def _serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        with suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            start, *fields = (await reader.readuntil(_END_OF_HEAD))[:-4].decode("latin-1").split("\r\n")
            given = _field(fields, "proxy-authorization").encode("latin-1")
            if not secrets.compare_digest(given, _basic(USER, self.password).encode()):
                writer.write(_WHO_ARE_YOU)
                return
            method, target, _ = start.split(" ")
            url = f"https://{target}/" if method == "CONNECT" else target
            await asyncio.wait_for(self._announced[urls.host_and_port(url)[0]].wait(), _ANNOUNCED_WITHIN_S)
            try:
                await self._relay(method, target, url, fields, reader, writer)
            except ProviderError as error:
                self.failures[urls.host_and_port(url)] = error

    async def _relay(
        self,
        method: str,
        target: str,
        url: str,
        fields: list[str],
        reader: StreamReader,
        writer: StreamWriter,
    ) -> None:
        upstream = self._network.http.proxy_for(url)
        far_reader, far_writer = await self._connect(url, upstream)
        with closing(far_writer):
            fields = [field for field in fields if not _HOP_BY_HOP.match(field)] + _credentials(upstream)
            if method == "CONNECT":
                if upstream:
                    far_writer.write(_head(f"CONNECT {target} HTTP/1.1", fields))
                    status = (await far_reader.readuntil(_END_OF_HEAD))[9:12].decode("latin-1")
                    if status != "200":
                        raise Unavailable(f"the proxy answered HTTP {status} for {target}")
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                await _until_either_ends(reader, writer, far_reader, far_writer)
                return
            # One request a connection: the next could be for another host, and would hold the password.
            path = target if upstream else "/" + target.split("/", 3)[-1]
            far_writer.write(_head(f"{method} {path} HTTP/1.1", [*fields, "Connection: close"]))
            await _copy(reader, far_writer, int(_field(fields, "content-length") or 0))
            writer.write(await far_reader.readuntil(b"\n") + b"Proxy-Connection: close\r\n")
            await _until_either_ends(reader, writer, far_reader, None)

    async def _connect(self, url: str, upstream: str | None) -> tuple[StreamReader, StreamWriter]:
        host, port = urls.host_and_port(url)
        is_allowed = guard.is_allowed(url, self._network.config.fetch.allow)
        if not upstream:
            return await asyncio.open_connection(sock=await _dial(host, port, is_guarded=not is_allowed))
        if not is_allowed:
            await guard.check_host(host)
        if not urls.clean(upstream):
            raise Unavailable("the proxy named in the environment is not an http or https one")
        try:
            return await asyncio.open_connection(
                *urls.host_and_port(upstream), ssl=upstream.startswith("https:") or None
            )
        except OSError as error:
            raise Unavailable("the proxy named in the environment could not be reached") from error


async def _dial(host: str, port: int, *, is_guarded: bool) -> socket.socket:
    """The name is resolved once, and the address that is checked is the one connected to."""
    loop = asyncio.get_running_loop()
    try:
        addresses = await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise Unavailable(f"the name {host} could not be resolved") from error
    try:
        return await aiohappyeyeballs.start_connection(
            addresses,
            happy_eyeballs_delay=_NEXT_ADDRESS_AFTER_S,
            socket_factory=guard.guarded_socket if is_guarded else None,
        )
    except OSError as error:
        raise Unavailable(f"cannot connect to {host}") from error


async def _until_either_ends(
    reader: StreamReader, writer: StreamWriter, far_reader: StreamReader, far_writer: StreamWriter | None
) -> None:
    """With no `far_writer`, anything more from the browser ends the connection."""
    outwards = _copy(reader, far_writer) if far_writer else reader.read(1)
    directions = [asyncio.ensure_future(outwards), asyncio.ensure_future(_copy(far_reader, writer))]
    try:
        await asyncio.wait(directions, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await stop(*directions)


async def _copy(reader: StreamReader, writer: StreamWriter, size_bytes: int = 1 << 62) -> None:
    while size_bytes > 0 and (chunk := await reader.read(min(size_bytes, _CHUNK_BYTES))):
        size_bytes -= len(chunk)
        writer.write(chunk)
        await writer.drain()


def _field(fields: list[str], name: str) -> str:
    pairs = (field.partition(":") for field in fields)
    return next((value.strip() for key, _, value in pairs if key.lower() == name), "")


def _head(start: str, fields: list[str]) -> bytes:
    return "\r\n".join([start, *fields]).encode("latin-1") + _END_OF_HEAD


def _basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def _credentials(upstream: str | None) -> list[str]:
    parts = urlsplit(upstream or "")
    if parts.username is None:
        return []
    return [f"Proxy-Authorization: {_basic(unquote(parts.username), unquote(parts.password or ''))}"]
