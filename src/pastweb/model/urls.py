"""URLs, parsed as browsers parse them, and the keys under which archives file them."""

import ipaddress
import re
from functools import cache, lru_cache
from typing import Any
from urllib.parse import quote, unquote_to_bytes

import ada_url

from pastweb.errors import InvalidArgument

MAX_URL_CHARS = 2_048

_remembering = lru_cache(maxsize=64)  # one request parses its URL a score of times

# `example.com:8080/a` has a port where `mailto:a` has a scheme.
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_WWW = re.compile(r"^www\d*\.(?=.*\.)")
_CREDENTIALS = re.compile(r"(^(?://)?|://|https?:/)[^/?#]*@", re.IGNORECASE)
# Unescaped, these would part a path or a query in another place.
_PATH_DELIMITERS, _QUERY_DELIMITERS = "(?i)(%2F|%3F|%3B)", "(?i)(%26|%3D|%2B|%3B)"
_PRIVATE_SUFFIXES = (
    ".local",
    ".internal",
    ".localhost",
    ".home.arpa",
    ".lan",
    ".corp",
    ".intranet",
    ".home",
    ".private",
    ".localdomain",
    ".onion",
    ".i2p",
)
_IPV4_CARRIERS = (ipaddress.ip_network("64:ff9b::/96"), ipaddress.ip_network("::/96"))
_UNESCAPED_IN_KEYS = "!\"$&'()*+,-./:;<=>?@[\\]^_`{|}~"


def parse_url(text: str, argument: str, default_scheme: str = "http") -> str:
    """What someone typed as an http(s) URL, without its credentials and fragment."""
    if len(text) > MAX_URL_CHARS:
        raise InvalidArgument.of(argument, f"{len(text):,} characters is past the limit of {MAX_URL_CHARS:,}")
    url = clean(text if has_scheme(text) else f"{default_scheme}://{text.removeprefix('//')}")
    if url is None or text.startswith("/") != text.startswith("//"):
        raise InvalidArgument.expected(
            argument, "an http or https URL, or a domain", without_credentials(text)
        )
    return url


def has_scheme(text: str) -> bool:
    return _SCHEME.match(text) is not None


def has_userinfo(url: str) -> bool:
    return "@" in url and "@" in re.split(r"[/?#]", url.partition("://")[2], maxsplit=1)[0]


def without_credentials(address: str) -> str:
    """An address as written, less any `user:password@`: its own, or that of the page in a snapshot URL."""
    if "@" not in address:
        return address
    start, *rest = re.split("([?#])", address, maxsplit=1)
    return _CREDENTIALS.sub(r"\1", start) + "".join(rest)


@_remembering
def clean(url: str, base: str | None = None) -> str | None:
    """The absolute URL without credentials and fragment, or None if it is not a valid http(s) one."""
    try:
        parsed = ada_url.URL(ada_url.join_url(base, url) if base else url)
    except ValueError:
        return None
    if parsed.protocol not in ("http:", "https:"):
        return None
    href = parsed.href.partition("#")[0]
    return f"{parsed.origin}{href[href.index('/', len(parsed.protocol) + 2) :]}"


def origin(url: str) -> str:
    """`https://example.com:8443`"""
    return str(ada_url.URL(url).origin)


@_remembering
def host_and_port(url: str) -> tuple[str, int]:
    parsed = ada_url.URL(url)
    host = parsed.hostname.strip("[]").removesuffix(".")
    return host, int(parsed.port or (443 if parsed.protocol == "https:" else 80))


def endpoint(url: str) -> str:
    """`example.com:443`, under which the pace and pauses of a host are kept."""
    host, port = host_and_port(url)
    return f"{host}:{port}"


def is_public_address(address: str) -> bool:
    """Whether an IP address is on the open internet. Raises ValueError for anything but an address."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if any(ip in network for network in _IPV4_CARRIERS):
            ip = ipaddress.IPv4Address(int(ip) & 0xFFFF_FFFF)
        elif ip.is_site_local:
            return False
        else:
            ip = ip.ipv4_mapped or ip.sixtofour or ip
    return ip.is_global and not ip.is_multicast


def is_private_host(host: str) -> bool:
    """Whether a host is plainly not public, judged without DNS."""
    try:
        return not is_public_address(host)
    except ValueError:
        return "." not in host or host.endswith(_PRIVATE_SUFFIXES)


def is_same_site(host: str, other: str) -> bool:
    """Whether one owner has both. `alice.github.io` and `bob.github.io` have two."""
    if host.removeprefix("www.") == other.removeprefix("www."):
        return True
    is_address = ":" in host or host.rpartition(".")[2].isdigit()
    site = None if is_address else _public_suffixes().privatesuffix(host)
    return site is not None and site == _public_suffixes().privatesuffix(other)


@cache
def _public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


@_remembering
def surt(url: str) -> str:
    """The key that archives sort by: `https://www.Example.com/A/?b&a` is `com,example)/a?a&b`.

    Different pages can share it, so it orders rows, and `page_key` tells pages apart.
    """
    try:
        parsed = ada_url.URL(url)
    except ValueError:
        return url
    path, query = _escaped_once(parsed.pathname).lower(), _escaped_once(parsed.search[1:]).lower()
    pairs = sorted(query.split("&"), key=lambda pair: pair.split("=", 1))
    return _key(_WWW.sub("", parsed.hostname), parsed.port, path, pairs)


@_remembering
def page_key(url: str) -> str:
    """Equal for the forms of one page's address: either scheme, with `www.` or a final slash or without.

    Unlike `surt`, it keeps `/A` from `/a`, `?q=c%2B%2B` from `?q=c++`, and `www2.` from `www.`.
    """
    try:
        parsed = ada_url.URL(url)
    except ValueError:
        return url
    path = _escaped_alike(parsed.pathname, _PATH_DELIMITERS)
    query = _escaped_alike(parsed.search[1:].replace("+", "%20"), _QUERY_DELIMITERS)
    pairs = sorted(query.split("&"), key=lambda pair: pair.partition("=")[0])
    pairs += filter(None, [route(url).rstrip("/")])
    host = parsed.hostname
    return _key(host.removeprefix("www.") if _WWW.match(host) else host, parsed.port, path, pairs)


def route(url: str) -> str:
    """`#/terms` or `#!terms`: a fragment that names a page of an app, and not a place in a page."""
    fragment = url.partition("#")[2]
    return f"#{fragment}" if fragment.startswith(("/", "!")) and fragment.strip("!/") else ""


def is_same_page(url: str, other: str) -> bool:
    return url == other or page_key(url) == page_key(other)


def _key(host: str, port: str, path: str, pairs: list[str]) -> str:
    host, query = ",".join(reversed(host.removesuffix(".").split("."))), "&".join(pairs)
    path = re.sub("//+", "/", path).rstrip("/") or "/"
    return f"{host}{':' + port if port else ''}){path}{'?' + query if query else ''}"


def _escaped_once(part: str) -> str:
    return quote(unquote_to_bytes(part), safe=_UNESCAPED_IN_KEYS) if "%" in part else part


def _escaped_alike(part: str, delimiters: str) -> str:
    if "%" not in part:
        return part
    pieces = re.split(delimiters, part)
    return "".join(piece.upper() if index % 2 else _escaped_once(piece) for index, piece in enumerate(pieces))
