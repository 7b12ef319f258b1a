"""Read from the local archive: one sighting by its id, or the entries of one file."""

import asyncio
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from pastweb.model import times
from pastweb.model.capture import Capture
from pastweb.model.entry import Summary, is_entry_id
from pastweb.operations.arguments import DEFAULT_MAX_CHARS, Format, MaxChars, Offset
from pastweb.operations.declare import Result, operation
from pastweb.operations.excerpt import Excerpt, Find, IsPattern, SectionName, take_excerpt
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context

_DEFAULT_MAX_ENTRIES = 50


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
            entry.bytes_from and f"not requested; these are the bytes of {entry.bytes_from}",
        ]


@operation(tool="archive_read", read_only=True, open_world=False)
async def read(
    ctx: "Context",
    id: Annotated[str, Meta(max_length=300, description="Entry id or file name")],
    *,
    max_entries: Annotated[int, Meta(ge=1, le=1_000, description="Of a file")] = _DEFAULT_MAX_ENTRIES,
    format: Format = "markdown",
    find: Find = "",
    regex: IsPattern = False,
    section: SectionName = "",
    max_chars: MaxChars = DEFAULT_MAX_CHARS,
    offset: Offset = 0,
) -> Read:
    """Read a local archive entry."""

    def take() -> tuple[tuple[Summary, ...], Capture, Excerpt]:
        from pastweb.store.reading import read_entry

        kept = read_entry(ctx.store, id, max_entries, format, is_searched=bool(find))
        excerpt = take_excerpt(
            kept.document,
            kept.rendering,
            format,
            find=find,
            offset=offset,
            max_chars=max_chars,
            regex=regex,
            section=section,
        )
        return kept.entries, kept.document.capture, excerpt

    entries, capture, excerpt = await asyncio.to_thread(take)
    following = {
        "id": id,
        "max_entries": max_entries != _DEFAULT_MAX_ENTRIES and max_entries,
        **excerpt.following(),
        "maxChars": max_chars != DEFAULT_MAX_CHARS and max_chars,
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
