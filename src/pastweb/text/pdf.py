"""The text layer of a PDF, page by page."""

import re

from pastweb.text.extract import extract
from pastweb.text.links import written_links
from pastweb.text.markup import without_invisible
from pastweb.text.present import shorten
from pastweb.text.rendering import Format, Rendering, as_title, unreadable

TIMEOUT_S = 20

_BREAK = "\x02"  # PDFium's mark for a hyphen at the end of a line
_BROKEN_WORD = re.compile(rf"\b(\w++){_BREAK}(?=(\w++))")


def render_pdf(body: bytes, format: Format) -> Rendering:
    if format == "raw":
        return unreadable(f"the body is a PDF of {len(body):,} bytes; format=text gives its text")
    facts = extract("pdf", body, TIMEOUT_S)
    if facts.fault:
        note = f"this PDF {facts.fault}, so its text cannot be read"
        return unreadable(note, is_interrupted=facts.is_interrupted)
    pages = facts.texts
    text = "\n\n".join(f"[page {number}]\n{page}" for number, page in enumerate(pages, 1) if page)
    text = without_invisible(_mend_words(text))
    unread = facts.pages - len(pages) + pages.count(None)
    notes = []
    if not text and not unread:
        notes.append(f"this PDF of {facts.pages} page(s) has no text layer; it is probably a scan")
    elif blank := [str(number) for number, page in enumerate(pages, 1) if page == ""]:
        notes.append(f"no text layer on page(s) {shorten(', '.join(blank), 80)}: blank or scanned")
    if unread:
        notes.append(
            f"{unread:,} of {facts.pages:,} pages were not read: damaged, or past a limit of size or time"
        )
    return Rendering(
        written_links(text) if format == "links" else text,
        title=as_title(facts.title),
        notes=tuple(notes),
        is_readable=bool(text) and not unread,
        is_interrupted=facts.is_interrupted,
        pages=facts.pages,
    )


def _mend_words(text: str) -> str:
    """Joins the words that line ends broke. A hyphen stays where the text shows that it belongs."""
    if _BREAK not in text:
        return text
    words = set(re.findall(rf"[\w{_BREAK}-]+", text.lower()))

    def mend(broken: re.Match[str]) -> str:
        start, end = broken[1].lower(), broken[2].lower()
        is_compound = f"{start}-{end}" in words or (start in words and end in words and len(start) > 3)
        is_name_or_number = not end[0].isalpha() or broken[2].istitle()
        return broken[1] + "-" * (start + end not in words and (is_compound or is_name_or_number))

    return _BROKEN_WORD.sub(mend, text).replace(_BREAK, "")
