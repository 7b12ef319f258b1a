"""Make any document safe to open: nothing in it runs, and it points only where the caller says."""

import base64
from collections.abc import Callable
from urllib.parse import quote, unquote_to_bytes

from msgspec import Struct
from msgspec.structs import replace

from pastweb.model import urls
from pastweb.model.document import Document
from pastweb.replay.css import rewrite_css
from pastweb.replay.html import rewrite_html, rewrite_svg
from pastweb.replay.media_types import CSS, HTML, SVG, TEXT, can_play, decoded, type_of
from pastweb.replay.references import NOTHING, Addresses, Reference, Role

_MAX_NESTING = 4


class Inert(Struct, frozen=True):
    body: bytes
    type: str
    """The media type to serve it with, whatever the site said. HTML, CSS and SVG are in UTF-8."""

    @property
    def content_type(self) -> str:
        return f"{self.type};charset=utf-8" if self.type in (HTML, CSS) else self.type

    def as_data_url(self) -> str:
        if self.type in (HTML, CSS):  # what they hold is in base64 already
            return f"data:{self.content_type},{quote(self.body, safe='/+=:;,{}')}"
        return f"data:{self.content_type};base64,{base64.b64encode(self.body).decode()}"


def make_inert(document: Document, addresses: Addresses, role: Role | None = None, depth: int = 0) -> Inert:
    """Blocking, and makes no request. `role` is what a page wants it for, if it is a part."""

    def locate(written: Reference, base: str) -> str:
        first = written.urls[0].strip() if written.urls else ""
        if first.startswith("#") and written.role == "image":
            return first
        if first.lower().startswith("data:"):
            inner = _held_in(first, document, base)
            if not inner or depth >= _MAX_NESTING or not can_play(type_of(inner, written.role), written.role):
                return NOTHING
            return make_inert(inner, addresses, written.role, depth + 1).as_data_url()
        absolute = (urls.clean(url, base) for url in written.urls if url.strip())
        found = tuple(dict.fromkeys(url for url in absolute if url and len(url) <= urls.MAX_URL_CHARS))
        address = addresses.part(replace(written, urls=found)) if found else None
        fragment = "".join(first.partition("#")[1:]) if written.role == "image" else ""
        return address + quote(fragment, safe="#()=,") if address else NOTHING

    kind, url = type_of(document, role), document.capture.url
    if kind == HTML:
        text = rewrite_html(decoded(document), url, locate, addresses)
    elif kind == SVG:
        text = rewrite_svg(decoded(document), url, locate, addresses)
    elif kind == CSS:
        sheet = rewrite_css(decoded(document), lambda reference: locate(reference, url))
        text = f'@charset "utf-8";{sheet}'
    elif kind.startswith("font/woff"):  # browsers refuse one that a crawler left stray bytes after
        return Inert(document.body[: int.from_bytes(document.body[8:12])], kind)
    else:
        return Inert(document.body, kind)
    return Inert(text.encode(errors="replace"), kind)


def references_in(
    document: Document, role: Role | None = None, link: Callable[[str], None] = lambda url: None
) -> list[Reference]:
    """Blocking. The parts that it calls for, in order. `link` is told where each of its links leads."""
    found: list[Reference] = []
    make_inert(document, Addresses(found.append, link, found.append), role)
    return list(dict.fromkeys(found))


def _held_in(data_url: str, outer: Document, base: str) -> Document | None:
    declared, _, data = data_url[len("data:") :].partition(",")
    body = unquote_to_bytes(data)
    if declared.lower().endswith("base64"):
        try:
            body = base64.b64decode(body + b"==")
        except ValueError:
            return None
    return Document(replace(outer.capture, url=base), (("content-type", declared or TEXT),), body, body)
