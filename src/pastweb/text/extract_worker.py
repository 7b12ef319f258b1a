"""A program that reads a document from stdin and prints lines of JSON: its facts, then each page's text.

The libraries cannot be interrupted, and a small file can keep them busy for ever, so they get a process.
The arguments are `pdf`, `office` or `picture`, the seconds allowed, and which page of a PDF a picture is of.
It imports nothing of pastweb, to start quickly.
"""

import base64
import ctypes
import faulthandler
import html
import io
import json
import re
import struct
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pypdfium2 import PdfDocument, PdfPage

_MAX_PAGES = 5_000
_MAX_CHARS = 25_000_000
_MAX_MEMORY_BYTES = 1 << 29
_PICTURE_PX = 2_000
_PART_BYTES = 1_000_000
_PASSED_OVER = (
    r"word/(?:header|footer)\d*\.xml|xl/worksheets/[^/]+\.xml|docProps/core\.xml|(?:meta|styles)\.xml|.*\.opf"
)
_EXCEL_CODE = r'&(?:(&)|([LCR])|"[^"]*"|K\w\w[\w+-]\w{3}|\d+|[A-Z])'
_LOCKED, _DAMAGED = "is locked with a password", "is damaged or cut short"


def main(kind: str, timeout_s: float, index: int) -> None:
    # The limit is kept here, so that it holds even if the parent is killed.
    faulthandler.dump_traceback_later(timeout_s, exit=True)
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # a lower limit is set already
            resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    body = sys.stdin.buffer.read()
    for line in _office(body) if kind == "office" else _pdf(body, index if kind == "picture" else None):
        print(json.dumps(line), flush=True)


def _pdf(body: bytes, drawn: int | None) -> Iterator[object]:
    import pypdfium2

    try:
        pdf = pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        yield {"fault": _LOCKED if is_locked else _DAMAGED}
        return
    yield {"title": _title(pdf), "pages": len(pdf)}
    pdf.init_forms()
    if drawn is not None:
        yield base64.b64encode(_png(pdf[drawn])).decode()
        return
    chars = 0
    for number in range(min(len(pdf), _MAX_PAGES)):
        try:
            with closing(pdf[number]) as page, closing(page.get_textpage()) as layer:
                lines = [*layer.get_text_bounded().splitlines(), *_annotations(pdf, page)]
        except pypdfium2.PdfiumError:
            yield None
            continue
        yield (text := "\n".join(line.rstrip() for line in lines).strip())
        if (chars := chars + len(text)) >= _MAX_CHARS:
            return


def _png(page: "PdfPage") -> bytes:
    bitmap = page.render(scale=_PICTURE_PX / max(page.get_size()), rev_byteorder=True)
    width, stride, pixels = bitmap.width, bitmap.stride, bytes(bitmap.buffer)
    rows = b"".join(b"\0" + pixels[at : at + 3 * width] for at in range(0, len(pixels), stride))
    header = struct.pack(">2I5B", width, bitmap.height, 8, 2, 0, 0, 0)  # 8-bit RGB
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (b"IHDR" + header, b"IDAT" + zlib.compress(rows, 3), b"IEND")
    )


def _title(pdf: "PdfDocument") -> str:
    try:
        return str(pdf.get_metadata_value("Title"))
    except UnicodeDecodeError:
        return ""


def _annotations(pdf: "PdfDocument", page: "PdfPage") -> Iterator[str]:
    """What is filled in or written on a page, which its text layer lacks."""
    from pypdfium2 import raw

    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(note)
        if raw.FPDFAnnot_GetFlags(note) & raw.FPDF_ANNOT_FLAG_HIDDEN:
            pass
        elif kind == raw.FPDF_ANNOT_WIDGET:
            form = pdf.formenv
            name = _string(raw.FPDFAnnot_GetFormFieldName, form, note) if form else ""
            value = _string(raw.FPDFAnnot_GetFormFieldValue, form, note) if form else ""
            value = value or _string(raw.FPDFAnnot_GetStringValue, note, b"V")
            state = _string(raw.FPDFAnnot_GetStringValue, note, b"AS")  # of a box, or one button of a group
            if value and "Off" not in (value, state):
                yield f"{name or _string(raw.FPDFAnnot_GetStringValue, note, b'T')}: {value}"
        elif kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            yield from _string(raw.FPDFAnnot_GetStringValue, note, b"Contents").splitlines()
        raw.FPDFPage_CloseAnnot(note)


def _string(read: Callable[..., int], *arguments: object) -> str:
    """PDFium gives a string's size, and then the string."""
    buffer = ctypes.create_string_buffer(read(*arguments, None, 0) or 2)
    read(*arguments, ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort)), len(buffer))
    return buffer.raw[:-2].decode("utf-16-le", "replace")


def _office(body: bytes) -> Iterator[object]:
    import anydoc

    try:
        markdown = anydoc.to_markdown_bytes(body, ocr="reject")
    except anydoc.ConvertError as error:
        faults = {
            anydoc.EncryptedError: _LOCKED,
            anydoc.UnsupportedError: "is of no kind that can be read",
            anydoc.ResourceLimitError: "is past a limit of size",
        }
        yield {"fault": faults.get(type(error), _DAMAGED)}
        return
    if len(markdown) > _MAX_CHARS:
        yield {"fault": "is past a limit of size"}
        return
    parts = dict(_zipped_parts(body))
    title = re.search(r"<dc:title[^>]*>([^<]*)", "".join(parts.values()))
    yield {"title": html.unescape(title[1]) if title else "", "pages": 1}
    yield "\n\n".join([*_margin(parts, "header"), markdown.strip(), *_margin(parts, "footer")])


def _zipped_parts(body: bytes) -> Iterator[tuple[str, str]]:
    """Those that the converter passes over: the document's properties, headers and footers."""
    import zipfile

    with suppress(Exception), zipfile.ZipFile(io.BytesIO(body)) as file:  # the main text is read without them
        for name in sorted(filter(re.compile(_PASSED_OVER).fullmatch, file.namelist())):
            with file.open(name) as part:
                if name.startswith(("xl/", "styles")):  # these end with their headers and footers
                    part.seek(max(file.getinfo(name).file_size - _PART_BYTES, 0))
                yield name, part.read(_PART_BYTES).decode(errors="replace")


def _margin(parts: dict[str, str], side: str) -> list[str]:
    """The distinct lines of every header, or of every footer."""
    text = "\n".join(found for name, xml in parts.items() for found in _margin_texts(name, xml, side))
    lines = (re.sub(r"[\\*\[`]", r"\\\g<0>", line.strip()) for line in text.split("\n"))
    return list(dict.fromkeys(filter(None, lines)))


def _margin_texts(name: str, xml: str, side: str) -> Iterator[str]:
    if name.startswith(f"word/{side}"):
        for paragraph in xml.replace("<w:tab/>", "<w:t> ").split("</w:p>"):
            yield html.unescape("".join(re.findall(r"<w:t(?: [^>]*)?>([^<]*)", paragraph)))
    elif name.startswith("xl/"):
        for codes in re.findall(rf"<(?:\w+:)?(?:odd|even|first){side.title()}\b[^>]*>([^<]*)", xml):
            yield re.sub(_EXCEL_CODE, lambda code: "\n" if code[2] else code[1] or "", html.unescape(codes))
    elif name == "styles.xml":
        for block in re.findall(rf"(?s)<style:{side}(?:-left|-first)?>(.*?)</style:{side}", xml):
            spaced = re.sub(
                r"<text:(?:s|tab)\b[^>]*>", " ", re.sub(r"</text:p>|<text:line-break/>", "\n", block)
            )
            yield html.unescape(re.sub("<[^>]*>", "", spaced))


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), int(sys.argv[3]))
