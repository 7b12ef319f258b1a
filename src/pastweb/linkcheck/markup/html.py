"""Links in HTML: what a reader can follow or is shown. Scripts, styles and `xmlns` names are none."""

import re
from collections.abc import Iterator

import turbohtml

from pastweb.linkcheck.markup.patterns import as_attribute
from pastweb.text.written_links import Link, absolute, line_starts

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
    for token in turbohtml.tokenize(source):
        if token.type != turbohtml.TokenType.START_TAG or token.tag not in _LINKING:
            continue
        # The tokenizer gives each value decoded, but only the tag's position.
        unseen = set(_LINKING[token.tag])
        after_name = lines[token.line - 1] + token.col + len(f"<{token.tag}")
        for match in _ATTRIBUTE.finditer(source, after_name):
            if not match[1]:
                break
            if (name := match[1].lower()) in unseen:
                unseen.remove(name)
                if url := absolute((token.attr(name) or "").strip()):
                    value = match.lastindex or 0
                    first = start + match.start(value)
                    yield Link(url, first, first + len(match[value].rstrip()), as_attribute)
