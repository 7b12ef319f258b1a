"""Read from the local archive: one sighting by its id, or the entries of one file."""

import asyncio
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from pastweb.errors import InvalidArgument, NothingToRead
from pastweb.model import times
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import Document
from pastweb.model.entry import Summary, is_entry_id
from pastweb.operations.arguments import DEFAULT_MAX_CHARS, Find, Format, MaxChars, Offset
from pastweb.operations.declare import Result, operation
from pastweb.operations.excerpt import Excerpt, take_excerpt
from pastweb.text import present
from pastweb.text.render import Format as FormatName
from pastweb.text.render import Rendering, render

if TYPE_CHECKING:
    from pastweb.context import Context
    from pastweb.store.store import Store

_DEFAULT_MAX_ENTRIES = 50

_Source = tuple[tuple[Summary, ...], Document, Rendering]


class Read(Result, frozen=True, kw_only=True):
    id: str
    entries: tuple[Summary, ...]
    capture: Capture | None
    """None for a file."""
    excerpt: Excerpt
    continuation: dict[str, Any] | None

    def text(self) -> str:
        count = len(self.entries)
        header = [
            f"[local] read {count} {'entry' if count == 1 else 'entries'} for {present.quoted(self.id)}",
            *self._origin(),
            *self.excerpt.lines(),
            present.continuation(self.continuation),
        ]
        return present.answer(header, self.excerpt.fenced())

    def _origin(self) -> list[str | None]:
        if not self.capture:
            return []
        entry, capture = self.entries[0], self.capture
        return [
            f"query: {present.quoted(entry.source)}" if entry.type == "search" else f"url: {capture.url}",
            f"redirected from: {entry.source}" if entry.source != capture.url else None,
            f"captured: {times.iso(entry.time)}{' (estimated)' if capture.estimated else ''} [{entry.type}]",
            f"snapshot: {capture.snapshot}" if capture.holder else None,
        ]


@operation(tool="archive_read", read_only=True, open_world=False)
async def read(
    ctx: "Context",
    id: Annotated[str, Meta(max_length=300, description="Entry id or file name")],
    *,
    max_entries: Annotated[int, Meta(ge=1, le=1_000, description="Of a file")] = _DEFAULT_MAX_ENTRIES,
    format: Format = "markdown",
    find: Find = "",
    max_chars: MaxChars = DEFAULT_MAX_CHARS,
    offset: Offset = 0,
) -> Read:
    """Read a local archive entry."""

    def take() -> tuple[tuple[Summary, ...], Capture, Excerpt]:
        entries, document, rendering = (
            _sighting(ctx.store, id, format) if is_entry_id(id) else _file(ctx.store, id, max_entries, format)
        )
        excerpt = take_excerpt(document, rendering, format, find=find, offset=offset, max_chars=max_chars)
        return entries, document.capture, excerpt

    entries, capture, excerpt = await asyncio.to_thread(take)
    following = {
        "id": id,
        "max_entries": max_entries != _DEFAULT_MAX_ENTRIES and max_entries,
        "format": format,
        "find": find,
        "maxChars": max_chars != DEFAULT_MAX_CHARS and max_chars,
        "offset": excerpt.next_offset,
    }
    return Read(
        id=id,
        entries=entries,
        capture=capture if is_entry_id(id) else None,
        excerpt=excerpt,
        continuation={name: value for name, value in following.items() if value}
        if excerpt.next_offset
        else None,
    )


def _sighting(store: "Store", id: str, format: FormatName) -> _Source:
    if not (reading := store.reading(id)):
        raise NothingToRead(f"there is no entry {id} in the local archive; list and search give ids")
    summary, document, markdown = reading
    if format == "markdown" and markdown is not None:
        return (summary,), document, Rendering(markdown, summary.title)
    return (summary,), document, render(document, format)


def _file(store: "Store", name: str, max_entries: int, format: FormatName) -> _Source:
    """The file's entries as one text, each under a line that names it."""
    if "/" in name or "\\" in name:
        raise InvalidArgument.expected("id", "an entry id, or a file name without a folder", name)
    if not (file := store.file(name if name.endswith(".jsonl") else f"{name}.jsonl", max_entries)):
        raise NothingToRead(
            f"{present.quoted(name)} is no entry id or file of the local archive; list gives both"
        )
    summaries, parts, incomplete = [], [], 0
    for id in file.ids:
        (summary,), document, rendering = _sighting(store, id, format)
        summaries.append(summary)
        incomplete += bool(document.partial or not rendering.is_readable)
        heading = f"## {summary.id} {times.iso(summary.time)} [{summary.type}] {summary.source}"
        parts.append(f"{present.one_line(heading)}\n\n{rendering.text}")
    gaps = [
        f"the first {len(parts)} of {file.total} entries; raise max_entries"
        if file.total > len(parts)
        else "",
        f"{incomplete} entries are cut short or have no readable text" if incomplete else "",
        f"{file.skipped} damaged or foreign line(s) skipped" if file.skipped else "",
    ]
    text = "\n\n".join(parts)
    body = text.encode()
    capture, headers = Capture(LOCAL, name, times.EARLIEST, "", "", name), (("Content-Type", "text/plain"),)
    whole = Document(capture, headers, body, body, partial="; ".join(filter(None, gaps)) or None)
    return tuple(summaries), whole, Rendering(text, name)
