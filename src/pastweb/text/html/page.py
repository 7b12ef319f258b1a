"""HTML as text, Markdown, main text or links."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import dropwhile
from typing import Literal

import ada_url
import turbohtml
from turbohtml import Document, Element, Markdown, Node, Text

from pastweb.model.urls import MAX_URL_CHARS
from pastweb.text.converted import Format, Rendering, as_title, link_lines
from pastweb.text.html import markup, shell
from pastweb.text.html.article import NO_MAIN_TEXT, main_text
from pastweb.text.html.markup import attribute
from pastweb.text.html.tables import AS_LINES, flatten_layout_tables, rows_as_lines, square_data_tables

_UNSEEN = "script, style, template, desc, noembed, noframes, rp, annotation, annotation-xml, datalist"
# Browsers set these apart from their neighbours; the converter would run their words together.
_BLOCKS = "center, dialog, dir, fieldset, form, hgroup, legend, marquee, noscript, option, search, textarea"
_BOXES = ("button", "select", "text", "object", "video", "audio")
_CODE = ("xmp", "listing", "plaintext")
_RETAGGED = ("caption", *_BLOCKS.split(", "), *_BOXES, *_CODE)
_INLINE = """:not(div, p, li, br, td, tr, ul, ol, th, h1, h2, h3, h4, h5, h6, table, thead, tbody, tfoot,
    dl, dt, dd, blockquote, hr, section, article, aside, header, footer, main, nav, menu, figure, figcaption,
    address, details, summary, html, head, body)"""
# Most links need no URL parser, which would be the slowest part of converting a page.
_PLAIN_LINK = re.compile(r"(https?://[a-z0-9.-]++)?(?:/(?![/.]|%2[eE])[\w.?=&#~+,:;@%-]*+)++", re.ASCII)
_PLAIN_FRAGMENT = re.compile(r"#[\w.-]*+", re.ASCII)
_HARD_SPACE = re.compile(r"\xa0(?<=\S\xa0)(?=\S)")
MAX_LINK_CHARS = 25_000_000
"""Of relative links made absolute. Each repeats the base URL, so a small page could give gigabytes."""
_FORMATTING = re.compile(
    r"<(/?+)(?=[bcefinstu])(b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)(?=[\s/>])", re.IGNORECASE
)
_LARGE_CHARS, _MANY_TAGS, _MAX_LEFT_OPEN = 300_000, 20_000, 12
_MAX_FRAMES = 1_000  # no browser loads more
_MAX_INLINE_FRAME_DEPTH = 3
_MAX_FALLBACK_CHARS = 500
_MAX_REFRESH_DELAY_S = 10
_MAX_LABEL_CHARS = 200
_MAX_BOLD_CHARS = 120
_LINE_MARK = "\ufdd2"  # Unicode sets it aside for a program's own use
_CODE_MARK = "\x00"  # the parser never leaves one in a page's text

_Elsewhere = Literal["frameset", "frames", "scripts"]
_ELSEWHERE: dict[_Elsewhere, str] = {
    "frameset": "this page is a frameset: its content is in the frames listed, each a page of its own",
    "frames": "this page says little itself: its content may be in the frames listed, each a page of its own",
    "scripts": "this page looks like an empty shell that scripts fill; they are not run here",
}

_IMAGES = Markdown.Images(mode="alt")
_TABLES = Markdown.Tables(cell_blocks="text")
_MARKDOWN = Markdown(images=_IMAGES, tables=_TABLES)
_UNLINKED_MARKDOWN = Markdown(images=_IMAGES, tables=_TABLES, links=Markdown.Links(ignore=True))


def render_html(source: str, url: str, format: Format) -> Rendering:
    page = _parse(source)
    base = _base(page, url)
    title = next((title for title in page.select("title") if not title.closest("svg")), None)
    forwards_to = _refresh_target(page, base)
    page, elsewhere = _reveal(page, base, format)
    notes = [_ELSEWHERE[elsewhere]] if elsewhere else []
    text, unlinked = None, 0
    if format == "article":
        text, note = (None, NO_MAIN_TEXT) if elsewhere else main_text(page)
        notes += [note] if note else []
    if text is None:
        text, unlinked = _whole_page(page, base, format)
    if unlinked:
        notes.append(
            f"{unlinked:,} links lack their targets, past the limit of {MAX_LINK_CHARS:,} characters"
        )
    return Rendering(
        text,
        title=as_title(markup.without_invisible(title.text)) if title else "",
        notes=tuple(notes),
        is_readable=not (elsewhere or unlinked),
        is_script_shell=elsewhere == "scripts",
        forwards_to=forwards_to,
    )


def visible_page(source: str, url: str = "") -> Document:
    """The tree whose `plain_text` is format=text. Selectors work on it as on the page."""
    page = _parse(source)
    page, _ = _reveal(page, _base(page, url), "text")
    _set_out_blocks(page)
    return page


def heading_lines(source: str, url: str, bold_level: int) -> dict[int, int]:
    """The level of each line of format=text that is a heading, or a short paragraph all in bold."""
    page = visible_page(source, url)
    if not (headings := page.select("h1, h2, h3, h4, h5, h6, :is(p, div) > :is(b, strong):only-child")):
        return {}
    for heading in headings:
        if heading.tag[0] == "h":
            _mark(heading.descendants, heading.tag[1])
        elif heading.parent and heading.parent.text.strip() == heading.text.strip()[:_MAX_BOLD_CHARS]:
            _mark(heading.descendants, str(bold_level))
    return {number: int(level) for number, level in _marked_lines(plain_text(page))}


def element_lines(source: str, url: str, format: Format, id: str) -> tuple[int, int] | None:
    """The first and last line of the element that a fragment names. An empty one has the line after it."""
    page = _parse(source)
    page, _ = _reveal(page, base := _base(page, url), format)
    ids = (id, f"user-content-{id}")  # as code hosts write the ids of their users' pages
    named = (
        one for one in page.select("[id], a[name]") if (one.attr("id") or "") in ids or one.attr("name") == id
    )
    if not id or (element := next(named, None)) is None:
        return None
    _mark(dropwhile(lambda node: node != element, page.descendants), "0")
    _mark(reversed(list(element.descendants)), "0")
    lines = _marked_lines(_whole_page(page, base, format)[0])
    return (lines[0][0], lines[-1][0]) if lines else None


def _mark(nodes: Iterable[Node], digit: str) -> None:
    """After the first letter among them, where it changes no line of the text."""
    for node in nodes:
        if isinstance(node, Text) and (letter := re.search(r"[^\W_]", node.data)):
            node.data = f"{node.data[: letter.end()]}{_LINE_MARK}{digit}{node.data[letter.end() :]}"
            return


def _marked_lines(text: str) -> list[tuple[int, str]]:
    return [
        (number, mark[1])
        for number, line in enumerate(text.split("\n"))
        if _LINE_MARK in line and (mark := re.search(f"{_LINE_MARK}([0-7])", line))
    ]


def _parse(source: str) -> Document:
    # The parser repeats every formatting element that is left open in each block that follows.
    if len(source) > _LARGE_CHARS and source.count("<") > _MANY_TAGS and _leaves_many_open(source):
        source = _FORMATTING.sub(
            lambda tag: f"<{tag[1]}{'del' if tag[2].lower() in ('s', 'strike') else 'span'}", source
        )
    page = turbohtml.parse(source, positions=False, allow_declarative_shadow_roots=False)
    frames = page.select("iframe")
    # `<iframe/>` does not close itself, so it takes the rest of the page for its fallback text.
    if any(len(frame.text) > _MAX_FALLBACK_CHARS for frame in frames):
        return _parse(re.sub(r"(?i)<(/?)iframe", r"<\1span", source))
    for _ in range(_MAX_INLINE_FRAME_DEPTH if frames else 0):
        for frame in page.select("iframe[srcdoc]")[:_MAX_FRAMES]:
            frame.tag = "div"
            frame.set_inner_html(attribute(frame, "srcdoc"))
    return page


def _leaves_many_open(source: str) -> bool:
    left_open: Counter[str] = Counter()
    for closes, name in map(re.Match.groups, _FORMATTING.finditer(source)):
        left_open[name.lower()] = max(left_open[name.lower()] + (-1 if closes else 1), 0)
        if not closes and left_open.total() > _MAX_LEFT_OPEN:
            return True
    return False


def _reveal(page: Document, base: str, format: Format) -> tuple[Document, _Elsewhere | None]:
    """The page as a person sees it, and where its main content is if it is not there."""
    elsewhere: _Elsewhere | None = None
    has_scripts = bool(page.select("script"))
    if page.select("frameset"):
        fallback = "".join(element.text for element in page.select("noframes"))
        page, elsewhere = _parse(_frame_list(page.select("frame[src]"), base) + fallback), "frameset"
    if page.select("template"):
        page.strip_tags("template[shadowrootmode]")
    page.remove(_UNSEEN)
    frames = page.select("iframe")
    for title in page.select("title"):
        if isinstance(icon := title.parent, Element) and icon.tag == "svg":
            icon.attrs["aria-label"] = title.text
        title.extract()
    if not elsewhere and not shell.has_prose(page):
        if framed := shell.content_frames(page):
            framed[0].insert_adjacent_html("beforebegin", _frame_list(framed, base))
            elsewhere = "frames"
        elif has_scripts and shell.is_script_shell(page):
            elsewhere = "scripts"
    markup.write_out(page, format)
    for frame in frames:
        frame.extract()
    return page, elsewhere


def _base(page: Document, url: str) -> str:
    declared = next((base for base in page.select("base") if "href" in base.attrs), None)
    base = _absolute(url, attribute(declared, "href")) if declared else url
    return base if base.startswith(("http:", "https:")) and len(base) <= MAX_URL_CHARS else url


def _refresh_target(page: Document, base: str) -> str | None:
    try:
        refresh = page.meta_refresh(base)
    except ValueError:
        return None
    return refresh[1] if refresh and refresh[0] <= _MAX_REFRESH_DELAY_S and refresh[1] != base else None


def _whole_page(page: Document, base: str, format: Format) -> tuple[str, int]:
    """The text, and how many links are missing from it."""
    _set_out_blocks(page)
    if format == "text":
        return plain_text(page), 0
    links, unlinked = _resolve_links(page, base)
    if format == "links":
        return link_lines(
            (url, markup.without_invisible(_label(element))) for url, element in links
        ), unlinked
    square_data_tables(page)
    if format == "article":
        unlinked = 0
    options = _UNLINKED_MARKDOWN if format == "article" else _MARKDOWN
    markdown = page.to_markdown(options)
    # A block or an emphasis that holds only invisible characters must leave no trace.
    if markup.may_have_invisible(markdown):
        markup.remove_invisible(page, markdown)
        markdown = markup.without_invisible(page.to_markdown(options))
    return _HARD_SPACE.sub(" ", markdown.replace(r"\~\~", "~~")), unlinked


def _frame_list(frames: list[Element], base: str) -> str:
    sources = map(shell.frame_source, frames[:_MAX_FRAMES])
    urls = filter(None, (_absolute(base, source) for source in sources))
    return "".join(f'<p>frame: <a href="{url}">{url}</a></p>' for url in map(turbohtml.escape, urls))


def _set_out_blocks(page: Document) -> None:
    # One name is looked up in an index, while a list of names walks the tree.
    for element in [element for tag in _RETAGGED for element in page.select(tag)]:
        if element.tag in _BOXES:
            element.insert_before(Text(" "))
            element.insert_after(Text(" "))
            continue
        if element.tag == "caption" and (table := element.parent):
            table.insert_before(element)
        element.tag = "pre" if element.tag in _CODE else "div"
    flatten_layout_tables(page)


def plain_text(page: Document) -> str:
    """One block a line with single spaces, so that markup alone changes nothing. Code keeps its layout."""
    code = []
    for block in page.select("pre"):
        if block.parent is None or block.parent.closest("pre"):
            continue
        for line_break in block.select("br"):
            line_break.replace_with(Text("\n"))
        if text := block.text.strip("\n").rstrip():
            code.append(markup.without_invisible(text))
            block.replace_with(Element("p", children=[Text(_CODE_MARK)]))
    for numbered in page.select("ol"):
        for item in numbered.children:
            _open_on_one_line(item)
    # Inside an inline element, the converter runs a block together with the text after it.
    page.strip_tags(_INLINE)
    rows_as_lines(page)
    lines = map(" ".join, map(str.split, markup.without_invisible(page.to_text(AS_LINES)).split("\n")))
    prose = "\n".join([line for line in filter(None, lines) if line[0] != "|" or line.strip("| ")]).split(
        _CODE_MARK
    )
    return "".join(part for pair in zip(prose, [*code, ""], strict=False) for part in pair)


def _open_on_one_line(item: Node) -> None:
    """The converter would leave an item's number on a line of its own, above the block that it opens with."""
    while isinstance(first := next((node for node in item.children if node.text.strip()), None), Element):
        if first.tag in ("p", "div", "section", "h1", "h2", "h3", "h4", "h5", "h6"):
            first.tag = "span"
            first.insert_after(Element("br"))
        elif first.tag in ("ol", "ul", "table"):
            return
        item = first


def _resolve_links(page: Document, base: str) -> tuple[list[tuple[str, Element]], int]:
    """Makes every link absolute, and turns those that lead nowhere (scripts, inline data) into text.

    Those past the limit become text too, and are counted.
    """
    root = _absolute(base, "/").removesuffix("/")
    links: list[tuple[str, Element]] = []
    room = MAX_LINK_CHARS
    here = _absolute(base, "#")
    elements = iter(page.select("a, area" if page.select("area") else "a"))
    for element in elements:
        if (reference := element.attr("href")) is None:
            continue
        if markup.MASKED_LINK in reference and (address := markup.unmasked(reference.partition("#")[2])):
            url = f"mailto:{address}"
        elif plain := _PLAIN_LINK.fullmatch(reference):
            url = reference if plain[1] else root + reference
        elif here and _PLAIN_FRAGMENT.fullmatch(reference):
            url = here + reference[1:]
        elif not (url := _absolute(base, reference)):
            element.tag = "span"
            continue
        links.append((url, element))
        if url is not reference:
            element.attrs["href"] = url
            if (room := room - len(url)) < 0:
                break
    rest = [element for element in elements if "href" in element.attrs]
    for element in rest:
        element.tag = "span"
    return links, len(rest)


def _absolute(base: str, reference: str) -> str:
    """Empty for a link that leads nowhere."""
    try:
        url: str = ada_url.join_url(base, reference)
    except ValueError:
        return ""
    return "" if url.startswith(("javascript:", "vbscript:", "data:")) else url


def _label(link: Element) -> str:
    label = " ".join(link.strings if link.select_one("div, p, br, h2, h3") else [link.text]).strip()
    label = label or attribute(link.select_one("img[alt]") or link, "alt")
    return label[:_MAX_LABEL_CHARS]
