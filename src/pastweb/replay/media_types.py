"""What a file is to a browser, and whether it can play the role that a page has for it."""

import re

from pastweb.model.document import Document, media_type
from pastweb.replay.references import Role
from pastweb.text import sniff

HTML, CSS, SVG, XML = "text/html", "text/css", "image/svg+xml", "application/xml"
TEXT, BINARY = "text/plain", "application/octet-stream"

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/avif": rb"....ftypavi[fs]",
    "image/bmp": rb"BM....\x00\x00\x00\x00",
    "image/x-icon": rb"\x00\x00[\x01\x02]\x00[^\x00]\x00",
    "font/woff": rb"wOFF",
    "font/woff2": rb"wOF2",
    "font/otf": rb"OTTO\x00",
    "font/ttf": rb"(?:\x00\x01\x00\x00|true)\x00",
}
_SVG = re.compile(
    r"(?:[\s\ufeff]+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE svg[^>\[]*(?:\[.*?\])?\s*>)*+<svg\b", re.DOTALL
)
_ACTIVE_XML = re.compile(
    r"""<\?xml-stylesheet|<!DOCTYPE|xmlns[^=\s]*\s*=\s*["'][^"']*(?:&|/xhtml|/svg|/MathML)"""
)
_PLAYS: dict[Role, tuple[str, ...]] = {
    "image": ("image/",),
    "style": (CSS,),
    "font": ("font/",),
    "frame": (HTML, TEXT, "image/"),
    "media": ("audio/", "video/", BINARY),
    "symbols": (SVG,),
}


def decoded(document: Document) -> str:
    from w3lib.encoding import html_to_unicode

    return html_to_unicode(document.content_type, document.body, url=document.capture.url)[1]


def type_of(document: Document, role: Role | None = None) -> str:
    """By its bytes where they tell. Of the types that can run or load anything, only HTML, CSS and SVG."""
    body, declared = document.body, media_type(document.content_type) or ""
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, body, re.DOTALL):
            return kind
    if sniff.is_pdf(body):
        return "application/pdf"
    if sniff.describe_binary(body, document.content_type):
        return declared if re.fullmatch(r"(?:audio|video)/[a-z0-9.-]+", declared) else BINARY
    source = decoded(document)
    if _SVG.match(source):
        return SVG
    is_markup = source.lstrip().startswith("<") and not source.lstrip().startswith("<!--")
    if (role == "style" or declared == CSS) and not is_markup:
        return CSS
    syntax = sniff.syntax_of(source, declared or None)
    if syntax == "xml" and not _ACTIVE_XML.search(source):
        return XML
    return HTML if syntax == "html" else TEXT


def can_play(kind: str, role: Role) -> bool:
    return kind.startswith(_PLAYS[role])
