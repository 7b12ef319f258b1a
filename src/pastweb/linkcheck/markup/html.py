"""Links in HTML: what a reader can follow or is shown. Scripts, styles and `xmlns` names are none."""

import re
from collections.abc import Iterator

import turbohtml

from pastweb.linkcheck.markup.patterns import as_attribute
from pastweb.text.written_links import Link, absolute, line_starts

ANCHOR = ' (<a href="URL">archived</a>)'

_TAGS = (turbohtml.TokenType.START_TAG, turbohtml.TokenType.END_TAG)
_LINKING = {
    **dict.fromkeys(("a", "area"), ("href",)),
    **dict.fromkeys(("img", "audio", "source", "track", "embed", "frame", "iframe"), ("src",)),
    **dict.fromkeys(("blockquote", "q", "del", "ins"), ("cite",)),
    "video": ("src", "poster"),
    "object": ("data",),
}
_ATTRIBUTE = re.compile(
    r"""([^\s/>][^\s/>=]*+)(?:\s*+=\s*+(?:"\s*+([^"]*+)"|'\s*+([^']*+)'|([^\s>]*+)))?|>""", re.ASCII
)


def html_links(text: str, start: int = 0, end: int | None = None) -> Iterator[Link]:
    source = text[start:end]
    lines = line_starts(source)
    links: list[Link] = []
    open_anchor = None
    for token in turbohtml.tokenize(source):
        if token.type not in _TAGS or token.tag not in _LINKING:
            continue
        position = start + lines[token.line - 1] + token.col
        if token.type == turbohtml.TokenType.START_TAG:
            found = list(_in_tag(token, text, position))
            if token.tag == "a":
                open_anchor = len(links) if found else None
            links += found
        elif token.tag == "a" and open_anchor is not None:
            links[open_anchor] = links[open_anchor].followed_by(ANCHOR, text.index(">", position) + 1)
            open_anchor = None
    yield from links


def _in_tag(token: turbohtml.Token, text: str, position: int) -> Iterator[Link]:
    """The tokenizer gives each value decoded, but only the tag's position."""
    unseen = set(_LINKING[token.tag or ""])
    for match in _ATTRIBUTE.finditer(text, position + len(f"<{token.tag}")):
        if not match[1]:
            return
        if (name := match[1].lower()) in unseen:
            unseen.remove(name)
            if url := absolute((token.attr(name) or "").strip()):
                first = match.start(value := match.lastindex or 0)
                yield Link(url, first, first + len(match[value].rstrip()), as_attribute)
