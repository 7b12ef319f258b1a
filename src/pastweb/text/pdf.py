"""The text layer of a PDF, page by page."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pastweb.text.links import written_links
from pastweb.text.present import shorten
from pastweb.text.rendering import Format, Rendering, as_title, unreadable

TIMEOUT_S = 20

_workers = threading.Semaphore(min(os.cpu_count() or 1, 4))


class _Facts(Struct):
    title: str = ""
    pages: int = 0
    fault: str = ""
    is_interrupted: bool = False


def render_pdf(body: bytes, format: Format) -> Rendering:
    if format == "raw":
        return unreadable(f"the body is a PDF of {len(body):,} bytes; format=text gives its text")
    facts, pages = _extract(body)
    if facts.fault:
        rendering = unreadable(f"this PDF {facts.fault}, so its text cannot be read")
        return replace(rendering, is_interrupted=facts.is_interrupted)
    text = "\n\n".join(f"[page {number}]\n{page}" for number, page in enumerate(pages, 1) if page)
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
    )


def _extract(body: bytes) -> tuple[_Facts, list[str | None]]:
    """The pages that were read before the worker ended, for whatever reason. None is a damaged one."""
    # Without -P the modules beside the worker, such as `html`, would hide the standard library's.
    command = [sys.executable, "-P", str(Path(__file__).with_name("pdf_worker.py")), str(TIMEOUT_S)]
    try:
        with _workers:
            worker = subprocess.run(command, input=body, capture_output=True, check=False)
    except OSError as error:
        fault = f"needs a process that could not be started ({error.strerror})"
        return _Facts(fault=fault, is_interrupted=True), []
    if not (lines := worker.stdout.split(b"\n")[:-1]):
        return _Facts(
            fault="could not be opened within the limits of time and memory", is_interrupted=True
        ), []
    pages: list[str | None] = [msgspec.json.decode(line) for line in lines[1:]]
    return replace(msgspec.json.decode(lines[0], type=_Facts), is_interrupted=worker.returncode != 0), pages
