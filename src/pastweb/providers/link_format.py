"""Link format (RFC 6690 and RFC 7089), as in TimeMaps and `Link` headers."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

# Dates and URLs hold commas and semicolons, so only those outside <> and quotes separate anything.
_LINK = re.compile(r'<([^<>]*+)>((?:"[^"<\n]*+"|[^,<])*+)')
_ATTRIBUTE = re.compile(r';\s*+([\w-]++)\s*+=\s*+(?:"([^"]*+)"|([^;\s]*+))')


class WebLink(NamedTuple):
    target: str
    """As written: it may be relative, and is not to be trusted."""
    relations: frozenset[str]
    attributes: dict[str, str]


def parse_links(text: str) -> Iterator[WebLink]:
    for match in _LINK.finditer(text):
        attributes = {name.lower(): quoted or bare for name, quoted, bare in _ATTRIBUTE.findall(match[2])}
        yield WebLink(match[1].strip(), _relations(attributes.get("rel", "")), attributes)


@lru_cache(maxsize=16)
def _relations(words: str) -> frozenset[str]:
    return frozenset(words.lower().split())
