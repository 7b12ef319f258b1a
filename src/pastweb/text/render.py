"""A document as text, in each format."""

import sys
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import TypeVar, cast

from cachetools import LRUCache
from msgspec import Struct
from msgspec.structs import replace

from pastweb.model.document import Document, media_type
from pastweb.text import sniff
from pastweb.text.converted import Format, Rendering, unreadable, written_links

__all__ = ["Format", "Rendering", "Source", "remembered", "render", "source_of"]

T = TypeVar("T")


class Source(Struct, frozen=True):
    text: str
    syntax: sniff.Syntax
    encoding: str

    @property
    def is_html(self) -> bool:
        return self.syntax == "html"


def source_of(document: Document) -> Source | None:
    """The decoded body, or None for one that is not text, such as a PDF."""
    body, content_type = document.body, document.content_type
    if sniff.is_pdf(body) or sniff.may_be_office(body) or sniff.describe_binary(body, content_type):
        return None
    return _decode(body, content_type, document.capture.url)


def render(document: Document, format: Format) -> Rendering:
    """Never raises for what a body holds. Equal documents give equal renderings."""
    body, content_type, url = document.body, document.content_type, document.capture.url
    if format in ("markdown", "article") and sniff.is_pdf(body):
        format = "text"  # they are one text, which is costly to extract
    return remembered(document, format, lambda: _convert(body, content_type, url, format))


def remembered(document: Document, name: Hashable, make: Callable[[], T]) -> T:
    """A rendering, or something small, that follows from the name and the document's body, type and URL."""
    from isal.isal_zlib import crc32

    # The body is kept and compared, which is far quicker than a hash that could be trusted.
    key = (crc32(body := document.body), document.content_type, document.capture.url)

    def known() -> dict[Hashable, object]:
        known_body, made = _recent.get(key, (None, {}))
        return made if known_body == body else {}

    with _lock:
        if name in (made := known()):
            return cast(T, made[name])
    value = make()
    if not (isinstance(value, Rendering) and value.is_interrupted):
        with _lock, suppress(ValueError):  # too large to keep
            _recent[key] = body, known() | {name: value}
    return value


def _size_bytes(kept: tuple[bytes, dict[Hashable, object]]) -> int:
    texts = (one.text for one in kept[1].values() if isinstance(one, Rendering))
    return 50_000 + len(kept[0]) + sum(map(sys.getsizeof, texts))


# So that a continuation, or judging a page and then showing it, converts once.
_recent: LRUCache[object, tuple[bytes, dict[Hashable, object]]] = LRUCache(48_000_000, _size_bytes)
_lock = threading.Lock()


def _decode(body: bytes, content_type: str | None, url: str) -> Source:
    from w3lib.encoding import html_to_unicode

    if body.startswith((b"MIME-Version:", b"From: <Saved by")):  # a page saved as one file
        import email.policy

        if page := email.message_from_bytes(body, policy=email.policy.default).get_body(("html",)):
            body, content_type = cast(bytes, page.get_payload(decode=True)), str(page["content-type"])
    encoding, text = html_to_unicode(content_type, body, url=url)
    return Source(text, sniff.syntax_of(text, media_type(content_type)), encoding)


def _convert(body: bytes, content_type: str | None, url: str, format: Format) -> Rendering:
    if not body:
        return Rendering("", notes=("the body is empty",))
    if (is_office := sniff.may_be_office(body)) or sniff.is_pdf(body):
        from pastweb.text.extract import render_office, render_pdf

        return (render_office if is_office else render_pdf)(body, format)
    if description := sniff.describe_binary(body, content_type):
        return unreadable(f"the body is {description} of {len(body):,} bytes, with no text to show")
    source = _decode(body, content_type, url)
    rendering = Rendering(source.text) if format == "raw" else _from_source(source, url, format)
    return replace(rendering, encoding=source.encoding)


def _from_source(source: Source, url: str, format: Format) -> Rendering:
    from pastweb.text.html.markup import without_invisible
    from pastweb.text.html.page import render_html
    from pastweb.text.structured import indent_json, render_xml

    text = source.text
    if source.is_html:
        return render_html(text, url, format)
    if source.syntax == "xml":
        return render_xml(text, url, format)
    text = indent_json(text) if source.syntax == "json" else text.replace("\r\n", "\n").replace("\r", "\n")
    text = without_invisible(text)
    return Rendering(written_links(text) if format == "links" else text)
