"""JSON, XML and feeds, set out one value a line so that they read and compare well."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate

import msgspec
import turbohtml
from turbohtml import CData, Element, Text

from pastweb.text.converted import Format, Rendering, as_title, link_lines, written_links, written_urls
from pastweb.text.html.markup import without_invisible
from pastweb.text.html.page import MAX_LINK_CHARS, render_html

_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_JSON_ESCAPE = re.compile(r"\\\\|\\/|(?:\\u[0-9a-fA-F]{4})+")
_MAX_JSON_DEPTH = 40  # indentation multiplies the size by the depth

_FEED_ROOTS = ("rss", "feed", "rdf:RDF")
_FEED_ITEMS = ("item", "entry")
_FEED_PROSE = ("description", "summary", "content", "content:encoded", "subtitle")


def indent_json(source: str) -> str:
    """Numbers and repeated keys stay as written, and so does all of a value that is too deep to indent."""
    brackets = re.sub(r"[^\[\]{}]+", "", _JSON_STRING.sub("", source))
    if max(accumulate(1 if bracket in "[{" else -1 for bracket in brackets), default=0) > _MAX_JSON_DEPTH:
        return source
    return _JSON_ESCAPE.sub(_unescape, msgspec.json.format(source, indent=2))


def _unescape(escape: re.Match[str]) -> str:
    text: str = json.loads(f'"{escape[0]}"')
    return json.dumps(text, ensure_ascii=not text.isprintable())[1:-1]


def render_xml(source: str, url: str, format: Format) -> Rendering:
    try:
        root = turbohtml.parse_xml(source.lstrip()).root
    except turbohtml.HTMLParseError:
        root = None
    if root is None:
        text = written_links(turbohtml.unescape(source)) if format == "links" else source
        return Rendering(text, notes=("this XML is not well-formed, so it is shown as written",))
    title = root.select_one("title")
    text = link_lines(_links(root)) if format == "links" else "\n".join(_lines(root, url, format)).strip()
    return Rendering(without_invisible(text), title=as_title(_text(title)) if title else "")


def _lines(root: Element, url: str, format: Format) -> Iterator[str]:
    """`name attribute=value: text` for each element that says something. No field is left out."""
    is_feed = root.tag in _FEED_ROOTS
    pending, room = [root], MAX_LINK_CHARS
    while pending:
        element = pending.pop()
        children = [child for child in element.children if isinstance(child, Element)]
        if is_feed and element.tag in _FEED_PROSE:
            markup = element.inner_xml if children else _text(element)
            has_links = format == "markdown" and room > 0
            if prose := render_html(markup, url, "markdown" if has_links else "text").text:
                room -= len(prose)
                yield f"{element.tag}: {prose}"
            continue
        if is_feed and element.tag in _FEED_ITEMS:
            yield ""
        is_mixed = any(isinstance(child, Text | CData) and child.data.strip() for child in element.children)
        text = " ".join(_text(element).split()) if is_mixed else ""
        attributes = "".join(f" {name}={value}" for name, value in _attributes(element))
        if text or attributes:
            yield f"{element.tag}{attributes}: {text}" if text else element.tag + attributes
        if not is_mixed:
            pending += reversed(children)


def _text(element: Element) -> str:
    """`Element.text` leaves out CDATA sections, where feeds keep most of their words."""
    return "".join(node.data for node in element.descendants if isinstance(node, Text | CData))


def _attributes(element: Element) -> Iterator[tuple[str, str]]:
    for name, value in element.attrs.items():
        if value and not name.startswith(("xmlns", "xsi:")):
            yield name, value if isinstance(value, str) else " ".join(value)


def _links(root: Element) -> Iterator[tuple[str, str]]:
    for item in root.select(", ".join(_FEED_ITEMS)):
        link, title = item.select_one(":scope > link"), item.select_one(":scope > title")
        if link and title:
            yield from (
                (url, _text(title)) for url, _ in written_urls(f"{link.attrs.get('href')} {_text(link)}")
            )
    for node in root.descendants:
        if isinstance(node, Element):
            yield from written_urls(" ".join(value for _, value in _attributes(node)))
        elif isinstance(node, Text | CData):
            yield from written_urls(node.data.replace("&amp;", "&"))
