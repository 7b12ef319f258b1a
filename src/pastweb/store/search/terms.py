"""What a query asks for."""

import re
from typing import NamedTuple

from pastweb.text.fold import prose, search_words

Phrase = tuple[str, ...]

_QUERY_PART = re.compile(r'(-?)(?:["“„«]([^"“”»]*)["“”»]?|([^\s"“„«]+))')
_HYPHEN = re.compile(r"(?<=[^\W\d_])[-‐‑](?=[^\W\d_])")


class Term(NamedTuple):
    """A word or a phrase, or several joined by `OR`. A page needs any one of its forms."""

    typed: str
    phrases: tuple[Phrase, ...]
    words: tuple[str, ...] = ()
    """Those that were not quoted, and so also stand for their inflections."""
    is_quoted: bool = False
    inflections: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()
    """The entries whose source has it as a tracking id."""


class Terms(NamedTuple):
    wanted: list[Term]
    unwanted: list[Term]


def parse_query(query: str) -> Terms:
    """Anything is a query. `"a b"` is a phrase, as is `a.b`; a minus excludes; other marks part words."""
    terms, parts = Terms([], []), _QUERY_PART.findall(prose(query))
    joins = False
    for number, (minus, quoted, bare) in enumerate(parts, 1):
        if (minus, bare) == ("", "OR") and terms.wanted and number < len(parts):
            joins = True
        elif (minus, bare) == ("", "AND") and terms.wanted and number < len(parts):
            joins = False
        elif term := _term(quoted, bare):
            if minus and not bare.startswith("-"):  # `--force` is an option that someone is looking for
                terms.unwanted.append(term._replace(words=()))
            else:
                terms.wanted.append(_either(terms.wanted.pop(), term) if joins else term)
            joins = False
    return Terms(*(list(dict.fromkeys(some)) for some in terms))


def _term(quoted: str, bare: str) -> Term | None:
    typed = quoted or bare
    if not (phrase := tuple(search_words(typed).split())):
        return None
    # A PDF's word is joined where a line broke at its hyphen.
    phrases = tuple(dict.fromkeys((phrase, tuple(search_words(_HYPHEN.sub("", typed)).split()))))
    return Term(typed, phrases, phrase if bare and len(phrase) == 1 else (), bool(quoted))


def _either(one: Term, other: Term) -> Term:
    typed, is_quoted = f"{one.typed} OR {other.typed}", one.is_quoted and other.is_quoted
    return Term(typed, one.phrases + other.phrases, one.words + other.words, is_quoted)
