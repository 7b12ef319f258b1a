"""What a question is about: one page, everything under a path, or a whole domain."""

import fnmatch
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Literal
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import InvalidArgument
from pastweb.model import urls

Scope = Literal["exact", "prefix", "domain"]


class Target(Struct, frozen=True):
    url: str
    scope: Scope = "exact"
    pattern: str = ""
    """What must follow `url`, where `*` is any text and case does not count: `*privacy*`."""

    def key_ranges(self, key_of: Callable[[str], str] = urls.surt) -> list[tuple[str, str]]:
        """The SURT keys that it covers, as ascending half-open ranges."""
        key = key_of(self.url)
        if self.scope == "exact":
            return [(key, key + "!")]
        if self.scope == "domain":
            host = key.partition(")")[0]
            return [(host + ")", host + "*"), (host + ",", host + "-"), (host + ":", host + ";")]
        if self.url.endswith("/") and not key.endswith("/"):
            # Keys drop a final slash, so `/docs/` itself is filed apart from what lies under it.
            return [(key, key + "!"), (key + "/", key + "0"), (key + "?", key + "@")]
        return [(key, key[:-1] + chr(ord(key[-1]) + 1))]

    def key_pattern(self) -> re.Pattern[str]:
        """Matches the keys that lie in those ranges."""
        return _key_pattern(self, urls.surt)

    def covers(self, key: str) -> bool:
        """Whether archives file this key under it, as they do other pages that differ only in spelling."""
        return self.key_pattern().match(key) is not None

    def holds(self, url: str) -> bool:
        """Whether this very page is meant: `/Docs/*` does not hold `/docs/a`."""
        key = urls.page_key(url)
        if self.pattern:
            start = "" if self.scope == "domain" else urls.page_key(self.url).partition(")")[2]
            if not _glob(self.pattern).fullmatch(unquote(key.partition(")")[2][len(start) :])):
                return False
        return _key_pattern(self, urls.page_key).match(key) is not None


@lru_cache(maxsize=16)
def _glob(pattern: str) -> re.Pattern[str]:
    """With or without a query. What `fnmatch` makes does not backtrack without end."""
    literal = re.sub(r"[?\[]", r"[\g<0>]", unquote(pattern).removesuffix("/"))
    return re.compile(f"{fnmatch.translate(literal)}|{fnmatch.translate(literal + '[?]*')}", re.IGNORECASE)


@lru_cache(maxsize=16)  # asked of every record in the archive
def _key_pattern(target: Target, key_of: Callable[[str], str]) -> re.Pattern[str]:
    ranges = target.key_ranges(key_of)
    return re.compile(
        "|".join(re.escape(start) + ("$" if end == start + "!" else "") for start, end in ranges)
    )


def parse_target(text: str, argument: str = "target") -> Target:
    """A URL, a bare domain (its home page), `example.com/docs/*`, `example.com/*.pdf` or `*.example.com`."""
    inner = re.fullmatch(r"((?:https?://)?[^/?]+/[^*?]*)(\*.+)", text)
    # A `*` after a letter or digit, as in Medium's `/1*abc.png`, is part of the address.
    if inner and (text.endswith("*") or not inner[1][-1].isalnum()):
        return replace(parse_target(inner[1] + "*", argument), pattern=inner[2])
    if domain := re.fullmatch(r"(?:https?://)?\*\.([^/*]+)(?:/\*?)?", text):
        return Target(urls.parse_url(domain[1], argument), "domain")
    is_prefix = text.endswith("*") and "?" not in text
    url = urls.parse_url(text.removesuffix("*") if is_prefix else text, argument)
    if "*" in urls.origin(url):
        raise InvalidArgument.expected(argument, "a wildcard like example.com/docs/* or *.example.com", text)
    return Target(url, "prefix") if is_prefix else Target(url + urls.route(text))


def parse_site(text: str) -> Target:
    """A filter on kept pages. With no wildcard, a domain includes its subdomains and a path is a folder."""
    target = parse_target(text, "site")
    if target.scope != "exact" or "?" in target.url or urls.route(target.url):
        return target
    if target.url == f"{urls.origin(target.url)}/":
        return Target(target.url, "domain")
    return Target(f"{target.url.rstrip('/')}/", "prefix")


def is_bare_domain(text: str) -> bool:
    return re.fullmatch(r"[^/*?#]+", text) is not None
