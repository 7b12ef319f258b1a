"""The address guard: only public addresses, and the hosts that the user allows, are ever connected to."""

import asyncio
import socket
from collections.abc import Iterable
from typing import Any

from pastweb.errors import Refused
from pastweb.model import urls


class NotPublic(Refused):
    def __init__(self, address: str) -> None:
        super().__init__(
            f"{address} is not a public address. To reach it, add its host to `allow` under [fetch]"
        )


def names_host(entry: str, url: str) -> bool:
    """Whether a `host` or `host:port` from the config is the host of this URL."""
    host, port = urls.host_and_port(url)
    named_host, named_port = urls.host_and_port(f"http://{entry}")
    has_port = entry.rpartition(":")[2].isdigit() and ":" in entry
    return host == named_host and (port == named_port or not has_port)


def is_allowed(url: str, allow: Iterable[str]) -> bool:
    return any(names_host(entry, url) for entry in allow)


def check_address(address: str) -> None:
    if not urls.is_public_address(address.partition("%")[0]):
        raise NotPublic(address)


def guarded_socket(address_info: tuple[Any, ...]) -> socket.socket:
    """Runs at connect time on the resolved address, so no DNS answer can change between check and use."""
    family, kind, protocol, _, address = address_info
    check_address(address[0])
    return socket.socket(family, kind, protocol)


async def check_host(host: str) -> None:
    """For requests through a proxy, where the socket only ever sees the proxy's address."""
    if urls.is_private_host(host):
        raise NotPublic(host)
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return  # Behind many proxies only the proxy can resolve outside names.
    for *_, address in found:
        check_address(str(address[0]))
