"""URLs, parsed as browsers parse them, and the keys under which archives file them."""

import ipaddress
import re
from urllib.parse import quote, unquote_to_bytes

import ada_url

from pastweb.errors import InvalidArgument

MAX_URL_CHARS = 2_048

# `example.com:8080/a` has a port where `mailto:a` has a scheme.
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_WWW = re.compile(r"^www\d*\.(?=.*\.)")
_PRIVATE_SUFFIXES = (".local", ".internal", ".localhost", ".home.arpa", ".lan")
_IPV4_CARRIERS = (ipaddress.ip_network("64:ff9b::/96"), ipaddress.ip_network("::/96"))
_UNESCAPED_IN_KEYS = "!\"$&'()*+,-./:;<=>?@[\\]^_`{|}~"


def parse_url(text: str, argument: str, default_scheme: str = "http") -> str:
    """What someone typed as an http(s) URL, without its credentials and fragment."""
    if len(text) > MAX_URL_CHARS:
        raise InvalidArgument(f"{argument}: {len(text):,} characters is past the limit of {MAX_URL_CHARS:,}")
    url = clean(text if has_scheme(text) else f"{default_scheme}://{text.removeprefix('//')}")
    if url is None or text.startswith("/") != text.startswith("//"):
        shown = re.sub(r"[^/@]*@", "", text)
        raise InvalidArgument.expected(argument, "an http or https URL, or a domain", shown)
    return url


def has_scheme(text: str) -> bool:
    return _SCHEME.match(text) is not None


def has_userinfo(url: str) -> bool:
    return "@" in url and "@" in re.split(r"[/?#]", url.partition("://")[2], maxsplit=1)[0]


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


def surt(url: str) -> str:
    """The key that archives sort by: `https://www.Example.com/A/?b&a` is `com,example)/a?a&b`."""
    return _key(url, fold_case=True)


def page_key(url: str) -> str:
    """Like `surt`, but `/A` and `/a` stay two pages."""
    return _key(url, fold_case=False)


def _key(url: str, *, fold_case: bool) -> str:
    try:
        parsed = ada_url.URL(url)
    except ValueError:
        return url
    host = ",".join(reversed(_WWW.sub("", parsed.hostname.removesuffix(".")).split(".")))
    path = re.sub("//+", "/", _escaped_once(parsed.pathname)).rstrip("/") or "/"
    query = _escaped_once(parsed.search[1:])
    if fold_case:
        path, query = path.lower(), query.lower()
    query = "&".join(sorted(query.split("&"), key=lambda pair: pair.split("=", 1)))
    return f"{host}{':' + parsed.port if parsed.port else ''}){path}{'?' + query if query else ''}"


def _escaped_once(part: str) -> str:
    return quote(unquote_to_bytes(part), safe=_UNESCAPED_IN_KEYS) if "%" in part else part
