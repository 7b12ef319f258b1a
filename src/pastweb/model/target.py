"""What a question is about: one page, everything under a path, or a whole domain."""

import re
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from pastweb.errors import InvalidArgument
from pastweb.model import urls

Scope = Literal["exact", "prefix", "domain"]


class Target(Struct, frozen=True):
    url: str
    scope: Scope = "exact"

    def key_ranges(self) -> list[tuple[str, str]]:
        """The SURT keys that it covers, as ascending half-open ranges."""
        key = urls.surt(self.url)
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
        return _key_pattern(self)

    def covers(self, key: str) -> bool:
        return self.key_pattern().match(key) is not None


@lru_cache(maxsize=16)  # `covers` is asked of every record in the archive
def _key_pattern(target: Target) -> re.Pattern[str]:
    starts = (re.escape(start) + ("$" if end == start + "!" else "") for start, end in target.key_ranges())
    return re.compile("|".join(starts))


def parse_target(text: str, argument: str = "target") -> Target:
    """A URL, a bare domain (its home page), `example.com/docs/*` or `*.example.com`."""
    if domain := re.fullmatch(r"(?:https?://)?\*\.([^/*]+)(?:/\*?)?", text):
        return Target(urls.parse_url(domain[1], argument), "domain")
    is_prefix = text.endswith("*") and "?" not in text
    url = urls.parse_url(text.removesuffix("*") if is_prefix else text, argument)
    if "*" in urls.origin(url):
        raise InvalidArgument.expected(argument, "a wildcard like example.com/docs/* or *.example.com", text)
    return Target(url, "prefix" if is_prefix else "exact")


def is_bare_domain(text: str) -> bool:
    return re.fullmatch(r"[^/*?#]+", text) is not None
