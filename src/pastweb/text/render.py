"""A document as text, in each format."""

import sys
import threading
from collections import OrderedDict

from msgspec.structs import replace

from pastweb.model.document import Document, media_type
from pastweb.text import sniff
from pastweb.text.links import written_links
from pastweb.text.rendering import Format, Rendering, unreadable

__all__ = ["Format", "Rendering", "render"]

_MAX_REMEMBERED = 256

_Key = tuple[int, str | None, str, Format]


class _Memo:
    """The latest renderings, so that a continuation, or judging a page and then showing it, converts once.

    It keeps each body, since comparing bytes is far quicker than hashing them.
    """

    def __init__(self, max_bytes: int) -> None:
        self._free_bytes = max_bytes
        self._kept: OrderedDict[_Key, tuple[bytes, Rendering, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: _Key, body: bytes) -> Rendering | None:
        with self._lock:
            if key not in self._kept or self._kept[key][0] != body:
                return None
            self._kept.move_to_end(key)
            return self._kept[key][1]

    def put(self, key: _Key, body: bytes, rendering: Rendering) -> None:
        size_bytes = 1_000 + sum(map(sys.getsizeof, (body, rendering.text, *key)))
        with self._lock:
            if key in self._kept:
                self._free_bytes += self._kept.pop(key)[2]
            self._kept[key] = body, rendering, size_bytes
            self._free_bytes -= size_bytes
            while self._free_bytes < 0 or len(self._kept) > _MAX_REMEMBERED:
                self._free_bytes += self._kept.popitem(last=False)[1][2]


_memo = _Memo(max_bytes=48_000_000)


def render(document: Document, format: Format) -> Rendering:
    """Never raises for what a body holds. Equal documents give equal renderings."""
    body, content_type, url = document.body, document.content_type, document.capture.url
    if format in ("markdown", "article") and sniff.is_pdf(body):
        format = "text"  # they are one text, which is costly to extract
    key = (len(body), content_type, url, format)
    if (rendering := _memo.get(key, body)) is None:
        rendering = _convert(body, content_type, url, format)
        _memo.put(key, body, rendering)
    return rendering


def _convert(body: bytes, content_type: str | None, url: str, format: Format) -> Rendering:
    from w3lib.encoding import html_to_unicode

    if not body:
        return Rendering("", notes=("the body is empty",))
    if sniff.is_pdf(body):
        from pastweb.text.pdf import render_pdf

        return render_pdf(body, format)
    if description := sniff.describe_binary(body, content_type):
        return unreadable(f"the body is {description} of {len(body):,} bytes, with no text to show")
    encoding, source = html_to_unicode(content_type, body, url=url)
    rendering = Rendering(source) if format == "raw" else _from_source(source, content_type, url, format)
    return replace(rendering, encoding=encoding)


def _from_source(source: str, content_type: str | None, url: str, format: Format) -> Rendering:
    from pastweb.text.html import render_html
    from pastweb.text.structured import indent_json, render_xml

    syntax = sniff.syntax_of(source, media_type(content_type))
    if syntax == "html":
        return render_html(source, url, format)
    if syntax == "xml":
        return render_xml(source, url, format)
    text = indent_json(source) if syntax == "json" else source.replace("\r\n", "\n").replace("\r", "\n")
    return Rendering(written_links(text) if format == "links" else text)
