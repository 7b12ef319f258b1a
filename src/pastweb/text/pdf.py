"""The text layer of a PDF, page by page."""

import threading
from contextlib import closing

import pypdfium2

from pastweb.text.links import written_links
from pastweb.text.present import shorten
from pastweb.text.rendering import Format, Rendering, as_title, unreadable

_MAX_PAGES = 5_000
_MAX_CHARS = 25_000_000

# PDFium is not thread-safe, even across documents. Everything is closed under the lock, not by the collector.
_pdfium_lock = threading.Lock()


def render_pdf(body: bytes, format: Format) -> Rendering:
    if format == "raw":
        return unreadable(f"the body is a PDF of {len(body):,} bytes; format=text gives its text")
    with _pdfium_lock:
        try:
            with closing(pypdfium2.PdfDocument(body)) as pdf:
                title, page_count, pages = _title(pdf), len(pdf), _page_texts(pdf)
        except pypdfium2.PdfiumError as error:
            if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
                return unreadable("this PDF is locked with a password, so its text cannot be read")
            return unreadable("this PDF is damaged or cut short, so its text cannot be read")
    text = "\n\n".join(f"[page {number}]\n{page}" for number, page in enumerate(pages, 1) if page)
    notes = []
    if not text:
        notes.append(f"this PDF of {page_count} page(s) has no text layer; it is probably a scan")
    elif blank := [str(number) for number, page in enumerate(pages, 1) if page == ""]:
        notes.append(f"no text layer on page(s) {shorten(', '.join(blank), 80)}: blank or scanned")
    if unread := page_count - len(pages) + pages.count(None):
        notes.append(f"{unread:,} of {page_count:,} pages were not read: damaged, or past the size limit")
    return Rendering(
        written_links(text) if format == "links" else text,
        title=title,
        notes=tuple(notes),
        is_readable=bool(text) and not unread,
    )


def _title(pdf: pypdfium2.PdfDocument) -> str:
    try:
        return as_title(pdf.get_metadata_value("Title"))
    except UnicodeDecodeError:
        return ""


def _page_texts(pdf: pypdfium2.PdfDocument) -> list[str | None]:
    """None stands for a page that is damaged."""
    pages: list[str | None] = []
    chars = 0
    while len(pages) < min(len(pdf), _MAX_PAGES) and chars < _MAX_CHARS:
        try:
            with closing(pdf[len(pages)]) as page, closing(page.get_textpage()) as layer:
                text = layer.get_text_bounded()
        except pypdfium2.PdfiumError:
            pages.append(None)
            continue
        # PDFium puts U+0002 where a word was hyphenated at the end of a line.
        pages.append("\n".join(line.rstrip() for line in text.replace("\x02", "").splitlines()).strip())
        chars += len(text)
    return pages
