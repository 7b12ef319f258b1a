"""A search query as phrases of words."""

import re
from typing import NamedTuple

from pastweb.text.fold import fold, prose

__all__ = ["Phrase", "Terms", "fold", "parse_query", "prose"]

Phrase = tuple[str, ...]

_QUERY_PART = re.compile(r'(-?)(?:["“„«]([^"“”»]*)["“”»]?|([^\s"“„«]+))')


class Terms(NamedTuple):
    wanted: list[Phrase]
    unwanted: list[Phrase]


def parse_query(query: str) -> Terms:
    """Anything is a query. `"a b"` is a phrase, as is `a.b`; a minus excludes; other marks part words."""
    terms = Terms([], [])
    for minus, quoted, bare in _QUERY_PART.findall(prose(query)):
        # `--force` is an option that someone is looking for.
        phrases = terms.unwanted if minus and not bare.startswith("-") else terms.wanted
        if (phrase := tuple(fold(quoted or bare).split())) and phrase not in phrases:
            phrases.append(phrase)
    return terms
