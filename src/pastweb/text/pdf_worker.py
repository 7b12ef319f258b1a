"""A program that reads a PDF from stdin and prints lines of JSON: its facts, then each page's text.

PDFium cannot be interrupted, and a small file can keep it busy for ever, so it gets a process of its own.
The argument is the seconds that it may take. It imports nothing of pastweb, to start quickly.
"""

import faulthandler
import json
import sys
from contextlib import closing, suppress

import pypdfium2

_MAX_PAGES = 5_000
_MAX_CHARS = 25_000_000
_MAX_MEMORY_BYTES = 1 << 29


def main(timeout_s: float) -> None:
    # The limit is kept here, so that it holds even if the parent is killed.
    faulthandler.dump_traceback_later(timeout_s, exit=True)
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # a lower limit is set already
            resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        pdf = pypdfium2.PdfDocument(sys.stdin.buffer.read())
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        _print({"fault": "is locked with a password" if is_locked else "is damaged or cut short"})
        return
    _print({"title": _title(pdf), "pages": len(pdf)})
    chars = 0
    for number in range(min(len(pdf), _MAX_PAGES)):
        _print(text := _page_text(pdf, number))
        if (chars := chars + len(text or "")) >= _MAX_CHARS:
            return


def _print(value: object) -> None:
    print(json.dumps(value), flush=True)


def _title(pdf: pypdfium2.PdfDocument) -> str:
    try:
        return str(pdf.get_metadata_value("Title"))
    except UnicodeDecodeError:
        return ""


def _page_text(pdf: pypdfium2.PdfDocument, number: int) -> str | None:
    """None for a page that is damaged."""
    try:
        with closing(pdf[number]) as page, closing(page.get_textpage()) as layer:
            text = layer.get_text_bounded()
    except pypdfium2.PdfiumError:
        return None
    # PDFium puts U+0002 where a word was hyphenated at the end of a line.
    return "\n".join(line.rstrip() for line in text.replace("\x02", "").splitlines()).strip()


if __name__ == "__main__":
    main(float(sys.argv[1]))
