"""Whether a page's main content is elsewhere: left to scripts, or in a frame."""

import re

from turbohtml import Document, Element, Node, Text

from pastweb.text.html.markup import attribute

_MOUNT_POINTS = "#root, #app, #__next, #__nuxt, #___gatsby, #react-root, app-root, [ng-app], [data-reactroot]"
_SURROUNDINGS = "iframe, nav, header, footer, aside, dialog, button, select, [role=navigation], [role=dialog]"
_NOT_PROSE = f"{_SURROUNDINGS}, a"
_TITLES_AND_SURROUNDINGS = f"{_SURROUNDINGS}, h1, h2, noscript"
_WAITING = re.compile(
    r"\W*(?:loading\W*)?$|.*\b(?:enable|requires?|turn on) javascript", re.IGNORECASE | re.DOTALL
)
_DOCUMENT = re.compile(
    r"\.(?:pdf|docx?|xlsx?|pptx?)\b|/(?:document|viewer|gview)\b"
    r"|^(?:[^/?#]*//[^/]*)?+[^?#]*?\b(?:terms|privacy|policy|legal)\b",
    re.IGNORECASE,
)
_HIDDEN = re.compile(r"display:\s*none|visibility:\s*hidden|(?:width|height):\s*[01](?:px)?\s*(?:;|$)")
_MIN_PARAGRAPH_CHARS = 40
_MAX_SHELL_CHARS = 200
_MAX_NOTICES_CHARS = 2_500
"""Room for a cookie notice and a footer that no markup names as such."""


def has_prose(page: Document) -> bool:
    """Enough to be the page's own. That is quick to see in most pages, which then need no closer look."""
    main = page.select_one("main") or page.select_one("[role=main]")
    has_document = any(_DOCUMENT.search(frame_source(frame)) for frame in _frames(page))
    room = _MAX_NOTICES_CHARS if has_document else _MAX_SHELL_CHARS
    for paragraph in (main or page).select("p"):
        if len(text := paragraph.text.strip()) > _MIN_PARAGRAPH_CHARS and not paragraph.closest(_NOT_PROSE):
            room -= len(text)
            if room < 0:
                return True
    return _words(page, _NOT_PROSE, _MAX_NOTICES_CHARS if has_document or main else _MAX_SHELL_CHARS) is None


def _frames(page: Document) -> list[Element]:
    return [frame for tag in ("iframe", "embed", "object") for frame in page.select(tag)]


def is_script_shell(page: Document) -> bool:
    """Of a page without prose that had scripts, once they are removed."""
    mounts = page.select(_MOUNT_POINTS)
    if main := page.select("main, [role=main]"):
        # An application can put its menu there, as a plain page puts a list of links.
        ignored = f"{_TITLES_AND_SURROUNDINGS}, a" if mounts else _TITLES_AND_SURROUNDINGS
        if all(_is_waiting(part, ignored) for part in main) and _has_more_than_a_title(page):
            return True
    if _words(page, _NOT_PROSE, _MAX_SHELL_CHARS) is None:
        return False
    mounts += page.select("div#content, div#main")
    return _is_waiting(page, f"{_SURROUNDINGS}, noscript") or any(not mount.text.strip() for mount in mounts)


def _has_more_than_a_title(page: Document) -> bool:
    """A heading alone can be all that a page has to say. Under a menu, it waits for the rest."""
    return page.select_one("main h1, main h2") is None or page.select_one("nav, a[href]") is not None


def content_frames(page: Document) -> list[Element]:
    """The frames and embedded files of a page that says little besides."""
    frames = [frame for frame in _frames(page) if _is_shown(frame)]
    if not frames or _words(page, f"{_NOT_PROSE}, object", _MAX_SHELL_CHARS) is not None:
        return frames
    main = page.select_one("main, [role=main]")
    if main and _words(main, _SURROUNDINGS, _MAX_SHELL_CHARS) is not None:
        return [frame for frame in frames if frame.closest("main, [role=main]")]
    return [frame for frame in frames if _DOCUMENT.search(frame_source(frame))]


def frame_source(frame: Element) -> str:
    return attribute(frame, "src") or attribute(frame, "data")


def _is_shown(frame: Element) -> bool:
    return not (
        frame_source(frame).strip().lower().startswith(("about:", "javascript:", "data:"))
        or not frame_source(frame).strip()
        or {attribute(frame, "width"), attribute(frame, "height")} & {"0", "1"}
        or _HIDDEN.search(attribute(frame, "style"))
        or (frame.parent or frame).closest(f"{_SURROUNDINGS}, noscript, [hidden]")
    )


def _is_waiting(part: Node, ignored: str) -> bool:
    words = _words(part, ignored, _MAX_SHELL_CHARS)
    return words is not None and _WAITING.match(words) is not None


def _words(part: Node, ignored: str, max_chars: int) -> str | None:
    """The text outside the elements that `ignored` selects, or None once it is longer."""
    words, pending = "", [iter(part.children)]
    skipped = set(part.select(ignored))
    while pending:
        if (node := next(pending[-1], None)) is None:
            pending.pop()
        elif isinstance(node, Text):
            if len(words := f"{words} {node.data.strip()}".rstrip()) > max_chars:
                return None
        elif node not in skipped:
            pending.append(iter(node.children))
    return words
