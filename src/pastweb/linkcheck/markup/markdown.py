"""Links in Markdown. markdown-it finds the blocks, but keeps no positions within them."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.common.utils import unescapeAll
from msgspec.structs import replace

from pastweb.linkcheck.markup.html import ANCHOR, html_links
from pastweb.text.written_links import (
    BARE_URL,
    Link,
    absolute,
    as_bare,
    bare_link,
    in_prose,
    line_starts,
    percent_encoded,
)

_IN_DESTINATION = r"(?:[^\s()\\]|\\\S)"
_PAIR = rf"\((?:{_IN_DESTINATION}|\({_IN_DESTINATION}{{0,200}}+\)){{0,200}}+\)"
_DESTINATION = re.compile(
    rf"[ \t]*+(?:[\r\n]++[ \t>]*+)?(?:<([^<>\r\n]*+)>|((?:{_IN_DESTINATION}|{_PAIR})++))"
)
_LINK_END = re.compile(r"""(?:\s++(?:"[^"]*+"|'[^']*+'))?\s*+\)(?:\{[^{}\r\n]*+\})?""")
"""A title, the bracket, and the attributes that Pandoc and kramdown allow after it."""
_FRONT_MATTER = re.compile(
    r"(?s)\A\ufeff?(?:---|\+\+\+)[ \t]*(?=[\r\n]\s*(?:#|[\w\"'. -]+[:=]\s|\[))"
    r".*?[\r\n](?:---|\+\+\+|\.\.\.)[ \t]*(?![^\r\n])"
)
_INDENTS_PROSE = re.compile(r'(?m)^( *+)(?:!!! .|\?\?\?[ +].|=== "|:   .|(?=\[\^[^\s\]]++\]:).{5})')
"""An admonition, tab, definition or footnote. What is indented under it is no code, as under a list item."""
_MARKUP = re.compile(
    rf"""
      (?P<escaped>\\.)
    | (?P<ticks>`++)
    | (?P<opening>\[)
    | (?P<closing>\](?:[(:]|(?=(?P<reference>\[)))?)
    | <(?P<autolink>(?i:https?)://[^\s<>]++)>
    | (?P<literal><!--|<(?i:code|kbd|samp|tt)(?=[\s>]))
    | (?P<tag><[a-zA-Z][a-zA-Z0-9-]*+\s(?:[^<>"']|"[^<"]*+"|'[^<']*+')*+>)
    | (?P<anchor_end></[aA]>)
    | (?P<bare>{BARE_URL})
    """,
    re.VERBOSE,
)


def markdown_links(text: str) -> Iterator[Link]:
    # Definitions are left as paragraphs, so that they are scanned with the rest.
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable(["reference", "inline"])
    lines = line_starts(text)
    body = _FRONT_MATTER.sub(lambda settings: re.sub(r"[^\r\n]", " ", settings[0]), text)
    body = _INDENTS_PROSE.sub(r"\1-   x", body)
    for block in parser.parse(body.removeprefix("\ufeff")):
        if block.map:
            start, end = (lines[line] for line in block.map)
            if block.type == "html_block":
                yield from html_links(text, start, end)
            elif block.type in ("paragraph_open", "heading_open", "tr_open") and "//" in text[start:end]:
                yield from _Inline(text, start, end).links()


class _Inline:
    """One pass over one block."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self._text, self._position, self._end = text, start, end
        self._links: list[Link] = []
        self._bare: list[Link] = []
        self._open_labels: list[int] = []
        self._anchor_start = end
        self._anchor_link: int | None = None
        self._closers: defaultdict[str, list[int]] = defaultdict(list)
        for match in re.compile(r"`+|-->|</\w+>").finditer(text, start, end):
            self._closers[match[0].lower()].append(match.end())

    def links(self) -> list[Link]:
        while match := _MARKUP.search(self._text, self._position, self._end):
            self._position = match.end()
            if match["ticks"]:
                self._skip_past(match[0])
            elif match["literal"]:
                self._skip_past("-->" if match[0] == "<!--" else f"</{match[0][1:].lower()}>")
            elif match["opening"]:
                self._open_labels.append(match.start())
            elif match["closing"] and self._open_labels:
                self._close_label(self._open_labels.pop(), match)
            elif match["autolink"]:
                link = Link(match["autolink"], *match.span("autolink"), percent_encoded)
                self._links.append(in_prose(self._text, link))
            elif match["tag"]:
                self._take_tag(match)
            elif match["anchor_end"]:
                self._close_anchor()
            elif match["bare"]:
                link = in_prose(self._text, bare_link(match[0], match.start(), "_~"))
                breaks_off = self._text.startswith(("{", "...", "…"), link.end)
                self._bare.append(
                    replace(link, url=unescapeAll(link.url), escape=_as_bare, is_doubtful=breaks_off)
                )
        return sorted([*self._links, *self._bare], key=lambda link: link.start)

    def _skip_past(self, closer: str) -> None:
        ends = self._closers[closer]
        if (index := bisect_right(ends, self._position)) < len(ends):
            self._position = ends[index]

    def _take_tag(self, tag: re.Match[str]) -> None:
        found = list(html_links(self._text, *tag.span()))
        if re.match(r"(?i)<a\s", tag[0]):
            self._anchor_start, self._anchor_link = tag.end(), len(self._links) if found else None
        self._links += found

    def _close_anchor(self) -> None:
        self._drop_bare_since(self._anchor_start)
        if (index := self._anchor_link) is not None:
            self._links[index] = self._links[index].followed_by(ANCHOR, self._position)
        self._anchor_start, self._anchor_link = self._end, None

    def _close_label(self, label_start: int, closing: re.Match[str]) -> None:
        is_definition = closing[0] == "]:"
        if is_definition and (
            self._text[label_start + 1] == "^" or not _opens_a_line(self._text, label_start)
        ):
            return
        if closing[0] != "]" and (destination := _DESTINATION.match(self._text, self._position, self._end)):
            self._position, part = destination.end(), destination.lastindex or 0
            if url := absolute(unescapeAll(destination[part])):
                link = Link(url, *destination.span(part), _as_destination)
                has_room = not (is_definition or self._text.endswith("!", 0, label_start))
                if has_room and (end := _LINK_END.match(self._text, self._position, self._end)):
                    link = link.followed_by(" ([archived](URL))", end.end())
                self._links.append(link)
        elif not closing["reference"]:
            return
        self._drop_bare_since(label_start)

    def _drop_bare_since(self, position: int) -> None:
        """A URL that is a link's wording is no link itself."""
        while self._bare and self._bare[-1].start >= position:
            self._bare.pop()


def _opens_a_line(text: str, position: int) -> bool:
    before = f"\n{text[:position]}" if position < 40 else text[position - 40 : position]
    return re.search(r"[\r\n][\ufeff \t>*+-]*\Z", before) is not None


def _without_entities(url: str) -> str:
    return re.sub(r"&(?=#?\w+;)", "&amp;", url)


def _as_destination(url: str) -> str:
    is_balanced = _DESTINATION.fullmatch(percent_encoded(url))
    return _without_entities(percent_encoded(url, "" if is_balanced else "()"))


def _as_bare(url: str) -> str:
    return _without_entities(as_bare(url))
