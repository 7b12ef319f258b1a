"""What a body is. Its bytes decide; the declared type only settles what they leave open."""

import re
from typing import Literal

import msgspec

Syntax = Literal["html", "xml", "json", "plain"]

_SIGNATURES = {
    "a PNG image": rb"\x89PNG\r\n",
    "a JPEG image": rb"\xff\xd8\xff",
    "a GIF image": rb"GIF8[79]a",
    "a WebP image": rb"RIFF....WEBP",
    "a TIFF image": rb"II\*\x00|MM\x00\*",
    "a ZIP archive or office document": rb"PK\x03\x04",
    "an office document": rb"\xd0\xcf\x11\xe0",
    "a gzip file": rb"\x1f\x8b\x08",
    "an audio or video file": rb"ID3[\x02-\x04]|OggS\x00|\x00...ftyp|\x1aE\xdf\xa3|RIFF....(?:WAVE|AVI )",
    "a font": rb"wOF[F2](?:\x00\x01|OTTO)",
}
_CONTROLS = bytes([*range(0x09), *range(0x10, 0x1A), *range(0x1C, 0x20)])
_HEAD_SIZE = 4_096

_PROLOGUE = re.compile(r"(?:[\s\x00\ufeff]+|<\?[^>]*>|<!--.*?-->)*+", re.DOTALL)
_HTML_DOCUMENT = re.compile(r"<(?:!doctype\s+html|html|head|body|frameset)[\s>]", re.IGNORECASE)
_HTML_TAG = re.compile(
    r"<(?:a|b|br|center|div|font|h[1-6]|iframe|link|meta|p|pre|script|style|table|title|ul)[\s>/]",
    re.IGNORECASE,
)
_FEED = re.compile(r"<(?:rss|feed|rdf:RDF|urlset|sitemapindex)[\s>]")
_VAGUE_TYPES = (None, "application/octet-stream", "application/pdf", "unk", "unknown", "warc/revisit")


def is_pdf(body: bytes) -> bool:
    """Readers allow stray bytes before the signature, but a page that quotes it is no PDF."""
    start = body.find(b"%PDF-", 0, 1_024)
    return start >= 0 and (not body[:start].strip() or b"startxref" in body[-1_024:]) and body[:1] != b"<"


def may_be_office(body: bytes) -> bool:
    """ZIP, the older compound file or RTF. Only the converter can tell what such a container holds."""
    return body.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf"))


def describe_binary(body: bytes, content_type: str | None) -> str | None:
    """`a PNG image`, or None for a body that is text."""
    for description, signature in _SIGNATURES.items():
        if re.match(signature, body, re.DOTALL):
            return description
    if body.startswith((b"\xff\xfe", b"\xfe\xff")) or "utf-16" in (content_type or "").lower():
        return None
    head = body[:_HEAD_SIZE]
    controls = len(head) - len(head.translate(None, _CONTROLS))
    # Old pages hold stray control bytes, and some are padded with them.
    if controls * 50 <= len(head) or _HTML_DOCUMENT.search(head[:256].decode("latin-1")):
        return None
    return "binary data"


def syntax_of(source: str, declared: str | None) -> Syntax:
    prologue = _PROLOGUE.match(source)
    start = prologue.end() if prologue else 0
    head = source[start : start + _HEAD_SIZE]
    is_declared_html = declared in ("text/html", "application/xhtml+xml")
    if _HTML_DOCUMENT.match(head):
        return "html"
    if _FEED.match(head):
        return "xml"
    if head.startswith(("{", "[")) and _is_json(source):
        return "json"
    if is_declared_html or (declared in _VAGUE_TYPES and _HTML_TAG.match(head)):
        return "html"
    if head.startswith("<") and ("<?xml" in source[:start] or (declared or "").endswith("xml")):
        return "xml"
    return "html" if declared in _VAGUE_TYPES and _HTML_DOCUMENT.search(head) else "plain"


def _is_json(source: str) -> bool:
    try:
        msgspec.json.decode(source, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True
