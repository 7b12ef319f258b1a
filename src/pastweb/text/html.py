"""HTML as text, Markdown, main text or links."""

import re

import ada_url
import turbohtml
from turbohtml import Document, Element, Markdown, PlainText, Text

from pastweb.model.urls import MAX_URL_CHARS
from pastweb.text.article import main_text
from pastweb.text.links import link_lines
from pastweb.text.rendering import Format, Rendering, as_title
from pastweb.text.tables import flatten_layout_tables, square_data_tables

_UNSEEN = "script, style, template, title, desc, iframe, noembed, noframes, rt, rp, annotation, datalist"
# Browsers set these apart from their neighbours; the converter would run their words together.
_BLOCKS = "center, dialog, dir, fieldset, form, hgroup, legend, marquee, noscript, option, search, textarea"
_BOXES = ("button", "select", "text", "object", "video", "audio")
_CODE = ("xmp", "listing", "plaintext")
_RETAGGED = ", ".join(("caption", _BLOCKS, *_BOXES, *_CODE))
_INLINE = """:not(div, p, li, br, td, tr, ul, ol, th, h1, h2, h3, h4, h5, h6, table, thead, tbody, tfoot,
    dl, dt, dd, blockquote, hr, section, article, aside, header, footer, main, nav, menu, figure, figcaption,
    address, details, summary, html, head, body)"""
_MOUNT_POINTS = "#root, #app, #__next, #__nuxt, #___gatsby, #react-root, app-root, [ng-app], [data-reactroot]"
_WAITING = re.compile(
    r"\W*(?:loading\W*)?$|.*\b(?:enable|requires?|turn on) javascript", re.IGNORECASE | re.DOTALL
)
# Most links need no URL parser, which would be the slowest part of converting a page.
_PLAIN_LINK = re.compile(r"(https?://[a-z0-9.-]++)?(?:/(?![/.])[\w.?=&#~+,:;@-]*+)++", re.ASCII)
MAX_LINK_CHARS = 25_000_000
"""Of relative links made absolute. Each repeats the base URL, so a small page could give gigabytes."""
_MAX_FRAMES = 1_000  # no browser loads more
_MAX_SHELL_CHARS = 200
_MAX_FALLBACK_CHARS = 500
_MAX_REFRESH_DELAY_S = 10
_MAX_LABEL_CHARS = 200
_CODE_MARK = "\x00"  # the parser never leaves one in a page's text

_TEXT = PlainText(layout="strict", bullet="", table_cell_separator=" | ")
_IMAGES = Markdown.Images(mode="alt")
_TABLES = Markdown.Tables(cell_blocks="text")
_MARKDOWN = Markdown(images=_IMAGES, tables=_TABLES)
_UNLINKED_MARKDOWN = Markdown(images=_IMAGES, tables=_TABLES, links=Markdown.Links(ignore=True))


def render_html(source: str, url: str, format: Format) -> Rendering:
    page = _parse(source)
    base = _base(page, url)
    title = page.select_one("title:not(svg *)")
    forwards_to = _refresh_target(page, base)
    has_scripts = page.select_one("script") is not None
    is_frameset = page.select_one("frameset") is not None
    if is_frameset:
        page = _frames_as_page(page, base)
    page.strip_tags("template[shadowrootmode]").remove(_UNSEEN)
    is_shell = has_scripts and not is_frameset and _is_shell(page)
    notes = []
    if is_frameset:
        notes.append("this page is a frameset: its content is in the frames listed, each a page of its own")
    if is_shell:
        notes.append("this page looks like an empty shell that scripts fill; they are not run here")
    text = main_text(page) if format == "article" and not is_frameset else None
    unlinked = 0
    if text is None:
        if format == "article":
            notes.append("no main text was found, so this is the whole page")
        text, unlinked = _whole_page(page, base, format)
    if unlinked:
        notes.append(
            f"{unlinked:,} links lack their targets, past the limit of {MAX_LINK_CHARS:,} characters"
        )
    return Rendering(
        text,
        title=as_title(title.text) if title else "",
        notes=tuple(notes),
        is_readable=not (is_frameset or is_shell or unlinked),
        is_script_shell=is_shell,
        forwards_to=forwards_to,
    )


def visible_page(source: str) -> Document:
    """The tree whose `plain_text` is format=text. Selectors work on it as on the page."""
    page = _parse(source)
    if page.select_one("frameset") is not None:
        page = _frames_as_page(page, _base(page, ""))
    page.strip_tags("template[shadowrootmode]").remove(_UNSEEN)
    set_out_blocks(page)
    return page


def _parse(source: str) -> Document:
    page = turbohtml.parse(source, positions=False, allow_declarative_shadow_roots=False)
    # `<iframe/>` does not close itself, so it takes the rest of the page for its fallback text.
    if any(len(frame.text) > _MAX_FALLBACK_CHARS for frame in page.select("iframe")):
        return _parse(re.sub(r"(?i)<(/?)iframe", r"<\1span", source))
    return page


def _base(page: Document, url: str) -> str:
    declared = page.select_one("base[href]")
    base = _absolute(url, _attribute(declared, "href")) if declared else url
    return base if base.startswith(("http:", "https:")) and len(base) <= MAX_URL_CHARS else url


def _refresh_target(page: Document, base: str) -> str | None:
    try:
        refresh = page.meta_refresh(base)
    except ValueError:
        return None
    return refresh[1] if refresh and refresh[0] <= _MAX_REFRESH_DELAY_S and refresh[1] != base else None


def _whole_page(page: Document, base: str, format: Format) -> tuple[str, int]:
    """The text, and how many links are missing from it."""
    set_out_blocks(page)
    if format == "text":
        return plain_text(page), 0
    links, unlinked = _resolve_links(page, base)
    if format == "links":
        return link_lines((url, _label(element)) for url, element in links), unlinked
    square_data_tables(page)
    if format == "article":
        return page.to_markdown(_UNLINKED_MARKDOWN), 0
    return page.to_markdown(_MARKDOWN), unlinked


def _frames_as_page(page: Document, base: str) -> Document:
    """A page that links to each frame, followed by what the frameset offers to browsers without frames."""
    sources = (_attribute(frame, "src") for frame in page.select("frame[src]")[:_MAX_FRAMES])
    urls = filter(None, (_absolute(base, source) for source in sources))
    frames = "".join(f'<p>frame: <a href="{url}">{url}</a></p>' for url in map(turbohtml.escape, urls))
    fallback = "".join(element.text for element in page.select("noframes"))
    return _parse(frames + fallback)


def _is_shell(page: Document) -> bool:
    words = ""
    for text in page.stripped_strings:
        if len(words := f"{words} {text}") > _MAX_SHELL_CHARS:
            return False
    for fallback in page.select("noscript"):
        words = words.replace(" ".join(fallback.stripped_strings), "")
    return bool(_WAITING.match(words)) or any(not mount.text.strip() for mount in page.select(_MOUNT_POINTS))


def set_out_blocks(page: Document) -> None:
    for element in page.select(_RETAGGED):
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
    for block in page.select("pre:not(pre *)"):
        for line_break in block.select("br"):
            line_break.replace_with(Text("\n"))
        if text := block.text.strip("\n").rstrip():
            code.append(text)
            block.replace_with(Element("p", children=[Text(_CODE_MARK)]))
    # Inside an inline element, the converter runs a block together with the text after it.
    page.strip_tags(_INLINE)
    lines = (" ".join(line.split()) for line in page.to_text(_TEXT).split("\n"))
    prose = "\n".join(line for line in lines if line.strip("| ")).split(_CODE_MARK)
    return "".join(part for pair in zip(prose, [*code, ""], strict=False) for part in pair)


def _resolve_links(page: Document, base: str) -> tuple[list[tuple[str, Element]], int]:
    """Makes every link absolute, and turns those that lead nowhere (scripts, inline data) into text.

    Those past the limit become text too, and are counted.
    """
    root = _absolute(base, "/").removesuffix("/")
    links: list[tuple[str, Element]] = []
    room = MAX_LINK_CHARS
    elements = iter(page.select("a[href], area[href]"))
    for element in elements:
        attributes = element.attrs
        reference = str(attributes["href"] or "")
        if plain := _PLAIN_LINK.fullmatch(reference):
            url = reference if plain[1] else root + reference
        elif not (url := _absolute(base, reference)):
            element.tag = "span"
            continue
        links.append((url, element))
        if url is not reference:
            attributes["href"] = url
            if (room := room - len(url)) < 0:
                break
    rest = list(elements)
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
    label = label or _attribute(link.select_one("img[alt]") or link, "alt")
    return label[:_MAX_LABEL_CHARS]


def _attribute(element: Element, name: str) -> str:
    return str(element.attrs.get(name) or "")
