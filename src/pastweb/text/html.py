"""HTML as text, Markdown, main text or links."""

import functools
import re

import ada_url
import turbohtml
from turbohtml import Document, Element, Markdown, PlainText, Text

from pastweb.text.article import main_text
from pastweb.text.links import link_lines
from pastweb.text.rendering import Format, Rendering, as_title
from pastweb.text.tables import flatten_layout_tables, square_data_tables

_UNSEEN = "script, style, template, title, desc, iframe, noembed, noframes, rt, rp, annotation, datalist"
# Browsers set these apart from their neighbours; the converter would run their words together.
_BLOCKS = "center, option, optgroup, legend, dir, dialog, marquee, caption, noscript, textarea"
_BOXES = "button, select, text"
_MOUNT_POINTS = "#root, #app, #__next, #__nuxt, #___gatsby, #react-root, app-root, [ng-app], [data-reactroot]"
_WAITING = re.compile(r"\W*(?:loading\W*)?$|.*\b(?:enable|requires?|turn on) javascript", re.I | re.S)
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
    base = page.base_url(url)
    title = page.select_one("title:not(svg *)")
    refresh = page.meta_refresh(base)
    has_scripts = page.select_one("script") is not None
    is_frameset = page.select_one("frameset") is not None
    if is_frameset:
        page = _frames_as_page(page, base)
    page.remove(_UNSEEN)
    is_shell = has_scripts and not is_frameset and _is_shell(page)
    notes = []
    if is_frameset:
        notes.append("this page is a frameset: its content is in the frames listed, each a page of its own")
    if is_shell:
        notes.append("this page looks like an empty shell that scripts fill; they are not run here")
    text = main_text(page) if format == "article" and not is_frameset else None
    if text is None:
        if format == "article":
            notes.append("no main text was found, so this is the whole page")
        text = _whole_page(page, base, format)
    return Rendering(
        text,
        title=as_title(title.text) if title else "",
        notes=tuple(notes),
        is_readable=not (is_frameset or is_shell),
        is_script_shell=is_shell,
        forwards_to=refresh[1]
        if refresh and refresh[0] <= _MAX_REFRESH_DELAY_S and refresh[1] != base
        else None,
    )


def _parse(source: str) -> Document:
    page = turbohtml.parse(source, positions=False, allow_declarative_shadow_roots=False)
    # `<iframe/>` does not close itself, so it takes the rest of the page for its fallback text.
    if any(len(frame.text) > _MAX_FALLBACK_CHARS for frame in page.select("iframe")):
        return _parse(re.sub(r"(?i)<(/?)iframe", r"<\1span", source))
    return page


def _whole_page(page: Document, base: str, format: Format) -> str:
    _set_out_blocks(page)
    if format == "text":
        return _plain_text(page)
    links = _resolve_links(page, base)
    if format == "links":
        return link_lines((url, _label(element)) for url, element in links)
    square_data_tables(page)
    return page.to_markdown(_UNLINKED_MARKDOWN if format == "article" else _MARKDOWN)


def _frames_as_page(page: Document, base: str) -> Document:
    """A page that links to each frame, followed by what the frameset offers to browsers without frames."""
    urls = filter(None, (_absolute(base, _attribute(frame, "src")) for frame in page.select("frame[src]")))
    frames = "".join(f'<p>frame: <a href="{url}">{url}</a></p>' for url in map(turbohtml.escape, urls))
    fallback = "".join(element.text for element in page.select("noframes"))
    return _parse(frames + fallback)


def _is_shell(page: Document) -> bool:
    words = ""
    for node in page.descendants:
        if isinstance(node, Text) and (text := node.data.strip()):
            if len(words := f"{words} {text}") > _MAX_SHELL_CHARS:
                return False
    for fallback in page.select("noscript"):
        words = words.replace(" ".join(fallback.stripped_strings), "")
    return bool(_WAITING.match(words)) or any(not mount.text.strip() for mount in page.select(_MOUNT_POINTS))


def _set_out_blocks(page: Document) -> None:
    for caption in page.select("table > caption"):
        if table := caption.parent:
            table.insert_before(caption)
    flatten_layout_tables(page)
    for element in page.select(_BLOCKS):
        element.tag = "div"
    for element in page.select("xmp, listing, plaintext"):
        element.tag = "pre"
    for element in page.select(_BOXES):
        element.insert_before(Text(" "))
        element.insert_after(Text(" "))


def _plain_text(page: Document) -> str:
    """One block a line with single spaces, so that markup alone changes nothing. Code keeps its layout."""
    code = []
    for block in page.select("pre:not(pre *)"):
        for line_break in block.select("br"):
            line_break.replace_with(Text("\n"))
        if text := block.text.strip("\n").rstrip():
            code.append(text)
            block.replace_with(Element("p", children=[Text(_CODE_MARK)]))
    lines = (" ".join(line.split()) for line in page.to_text(_TEXT).split("\n"))
    prose = "\n".join(line for line in lines if line.strip("| ")).split(_CODE_MARK)
    return "".join(part for pair in zip(prose, [*code, ""], strict=False) for part in pair)


def _resolve_links(page: Document, base: str) -> list[tuple[str, Element]]:
    """Makes every link absolute, and turns those that lead nowhere (scripts, inline data) into text."""
    absolute = functools.cache(functools.partial(_absolute, base))
    links = []
    for element in page.select("a[href], area[href]"):
        if url := absolute(_attribute(element, "href")):
            element.attrs["href"] = url
            links.append((url, element))
        else:
            element.tag = "span"
    return links


def _absolute(base: str, reference: str) -> str | None:
    try:
        url: str = ada_url.join_url(base, reference)
    except ValueError:
        return None
    return None if url.startswith(("javascript:", "vbscript:", "data:")) else url


def _label(link: Element) -> str:
    label = link.to_text(_TEXT).strip() or _attribute(link.select_one("img[alt]") or link, "alt")
    return label[:_MAX_LABEL_CHARS]


def _attribute(element: Element, name: str) -> str:
    return str(element.attrs.get(name) or "")
