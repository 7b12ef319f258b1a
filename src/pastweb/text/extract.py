"""The text of PDFs and office documents, read by a process with limits on its time and memory."""

import hashlib
import os
import re
import subprocess
import sys
import threading
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pastweb.net.cache import ListingCache
from pastweb.text import fold
from pastweb.text.converted import Format, Rendering, as_title, cache_dir, unreadable, written_links
from pastweb.text.html.markup import without_invisible
from pastweb.text.present import shorten

TIMEOUT_S = 20

_WORKER = Path(__file__).with_name("extract_worker.py")
_MIN_KEPT_CHARS = 20_000  # less is one slice, and quick to extract
_KEPT_FOR_S = 7 * 86_400

_workers = threading.Semaphore(min(os.cpu_count() or 1, 4))
_FILE_NAME = re.compile(r"Microsoft \w+ - .*|\S+\.(?:docx?|xlsx?|pptx?|pdf|rtf|odt|dvi|tex|indd|exe)")
_BREAK = "\x02"  # PDFium's mark for a hyphen at the end of a line
_BROKEN_WORD = re.compile(rf"\b(\w++){_BREAK}(?=(\w++))")
_MARKS = re.compile(
    r"""\\(?P<escaped>[!-/:-@\[-`{-~])
    | ^[ >]*+ (?: \#{1,6}[ ] | -[ ] | ```.* | \|(?:[ :]*+-{3,}+[ :]*+\|)++$ | \| ) | \|$ | \\$
    | \*++ | !?\[(?!\^) | ` | <a[ ]id="[^"]*+"></a>""",
    re.VERBOSE | re.MULTILINE,
)


def render_pdf(body: bytes, format: Format) -> Rendering:
    if format == "raw":
        return unreadable(f"the body is a PDF of {len(body):,} bytes; the text format gives its words")
    facts = _extract("pdf", body)
    if facts.fault:
        note = f"this PDF {facts.fault}, so its text cannot be read"
        return unreadable(note, is_interrupted=facts.is_interrupted)
    pages = facts.texts
    text = "\n\n".join(f"[page {number}]\n{page}" for number, page in enumerate(pages, 1) if page)
    broken_words = tuple(dict.fromkeys(_BROKEN_WORD.findall(text))) if _BREAK in text else ()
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
        title="" if _FILE_NAME.fullmatch(facts.title) else as_title(facts.title),
        notes=tuple(notes),
        is_readable=bool(text) and not unread,
        is_interrupted=facts.is_interrupted,
        pages=facts.pages,
        broken_words=broken_words,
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


def render_office(body: bytes, format: Format) -> Rendering:
    if format == "raw":
        return unreadable(
            f"the body is a binary file of {len(body):,} bytes; the text format gives any words in it"
        )
    extraction = _extract("office", body)
    if extraction.fault or extraction.is_interrupted:
        fault = extraction.fault or "could not be read within the limits of time and memory"
        note = (
            f"this ZIP archive or office document of {len(body):,} bytes {fault}, so it has no text to show"
        )
        return unreadable(note, is_interrupted=extraction.is_interrupted)
    text = without_invisible("\n\n".join(filter(None, extraction.texts))).strip()
    if not text:
        return unreadable("this office document has no text; it may hold only pictures")
    text = written_links(text) if format == "links" else _plain(text) if format == "text" else text
    return Rendering(text, title=as_title(extraction.title))


def _plain(markdown: str) -> str:
    """One block a line, as format=text gives for HTML."""
    text = fold.LINK_TARGET.sub("", markdown.replace("<br>", " "))
    lines = _MARKS.sub(lambda mark: mark["escaped"] or "", text).split("\n")
    return "\n".join(" ".join(line.split()) for line in lines if line.strip("| "))


class Extraction(Struct, frozen=True):
    title: str = ""
    pages: int = 0
    fault: str = ""
    """Why nothing could be read."""
    texts: list[str | None] = []
    """Of the pages that were read before the worker ended, for whatever reason. None is a damaged one."""
    is_interrupted: bool = False


def _extract(kind: Literal["pdf", "office"], body: bytes) -> Extraction:
    """A long text is kept in the cache folder, which `forget` empties, for its next slice."""
    if (folder := cache_dir.get()) is None:
        return _run(kind, body)
    cache = ListingCache(folder, _KEPT_FOR_S)
    key = f"{hashlib.sha256(body).hexdigest()} {hashlib.sha256(_WORKER.read_bytes()).hexdigest()}"
    if (extraction := cache.get(key, Extraction, _KEPT_FOR_S)) is None:
        extraction = _run(kind, body)
        if not extraction.is_interrupted and sum(map(len, filter(None, extraction.texts))) > _MIN_KEPT_CHARS:
            cache.put(key, extraction)
    return extraction


def draw_pdf_page(body: bytes, index: int) -> Extraction:
    """Its one text is the page as a PNG, in base64."""
    return _run("picture", body, index)


def _run(kind: str, body: bytes, index: int = 0) -> Extraction:
    # Without -P the modules beside the worker, such as `html`, would hide the standard library's.
    command = [sys.executable, "-P", str(_WORKER), kind, str(TIMEOUT_S), str(index)]
    try:
        with _workers:
            worker = subprocess.run(command, input=body, capture_output=True, check=False)
    except OSError as error:
        fault = f"needs a process that could not be started ({error.strerror})"
        return Extraction(fault=fault, is_interrupted=True)
    if not (lines := worker.stdout.split(b"\n")[:-1]):
        return Extraction(
            fault="could not be opened within the limits of time and memory", is_interrupted=True
        )
    facts, texts = msgspec.json.decode(lines[0], type=Extraction), list(map(msgspec.json.decode, lines[1:]))
    return replace(facts, texts=texts, is_interrupted=worker.returncode != 0)
