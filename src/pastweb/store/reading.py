"""One sighting, or the entries of one file, as a text to read."""

from typing import NamedTuple

from msgspec.structs import replace

from pastweb.errors import InvalidArgument, NothingToRead
from pastweb.model import times
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import Document, media_type
from pastweb.model.entry import Summary, is_entry_id
from pastweb.store.entries import SUFFIX
from pastweb.store.store import Store
from pastweb.text import present
from pastweb.text.render import Format, Rendering, render

_TEXT_ALONE = "only its text was kept, which may lack words that the page had"


class EntryText(NamedTuple):
    entries: tuple[Summary, ...]
    document: Document
    rendering: Rendering
    has_bytes: bool = False
    """The document's body is what was received, and not a text that was kept in its place."""


def read_entry(store: Store, id: str, max_entries: int, format: Format, *, is_searched: bool) -> EntryText:
    """`id` is an entry's, or the name of a file."""
    if is_entry_id(id):
        return _read_sighting(store, id, format, is_searched)
    return _read_file(store, id, max_entries, format, is_searched)


def _read_sighting(store: Store, id: str, format: Format, is_searched: bool) -> EntryText:
    """Kept bytes are converted afresh. Text with no bytes behind it cannot show that a phrase is absent."""
    if not (reading := store.reading(id)):
        raise NothingToRead(f"there is no entry {id} in the local archive; list and search give ids")
    summary, document, markdown = reading
    if markdown is None:
        return EntryText((summary,), document, render(document, format), has_bytes=True)
    has_source = media_type(document.content_type) == "text/html"
    if is_searched and not has_source and summary.type != "search":
        document = replace(document, partial=document.partial or _TEXT_ALONE)
    rendering = Rendering(markdown, summary.title) if format == "markdown" else render(document, format)
    return EntryText((summary,), document, rendering)


def _read_file(store: Store, name: str, max_entries: int, format: Format, is_searched: bool) -> EntryText:
    """The file's entries as one text, newest first, each under a line that names it."""
    if "/" in name or "\\" in name:
        raise InvalidArgument.expected("id", "an entry id, or a file name without a folder", name)
    if not (file := store.file(name.removesuffix(SUFFIX) + SUFFIX, max_entries)):
        raise NothingToRead(
            f"{present.quoted(name)} is no entry id or file of the local archive; list gives both"
        )
    summaries, parts, incomplete = [], [], 0
    for id in file.ids:
        (summary,), document, rendering, _ = _read_sighting(store, id, format, is_searched)
        if is_searched:
            rendering = render(document, format)  # another program's Markdown may leave words out
        summaries.append(summary)
        incomplete += bool(document.partial or not rendering.is_readable)
        heading = f"## {summary.id} {times.iso(summary.time)} [{summary.type}] {summary.source}"
        parts.append(f"{present.one_line(heading)}\n\n{rendering.text}")
    older = file.total - len(parts)
    gaps = [
        f"the newest {len(parts)} of {file.total} entries; raise max_entries" if older > 0 else "",
        f"{incomplete} entries are incomplete or have no readable text" if incomplete else "",
        f"{file.skipped} damaged or foreign line(s) skipped" if file.skipped else "",
    ]
    text = "\n\n".join(parts)
    body = text.encode()
    capture, headers = Capture(LOCAL, name, times.EARLIEST, "", "", name), (("Content-Type", "text/plain"),)
    whole = Document(capture, headers, body, body, partial="; ".join(filter(None, gaps)) or None)
    return EntryText(tuple(summaries), whole, Rendering(text, name))
