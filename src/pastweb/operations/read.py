"""Read from the local archive: one sighting by its id, or the entries of one file."""

import asyncio
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.model.entry import Summary, is_entry_id
from pastweb.operations.arguments import DEFAULT_MAX_CHARS, Format, MaxChars, Offset
from pastweb.operations.declare import operation
from pastweb.operations.excerpt import Excerpt, Find, IsPattern, SectionName, take_excerpt
from pastweb.operations.result import Result
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context
    from pastweb.store.reading import EntryText

_DEFAULT_MAX_ENTRIES = 50


class Read(Result, frozen=True, kw_only=True):
    id: str
    entries: tuple[Summary, ...]
    capture: Capture | None
    """None for a file."""
    flaw: str | None
    excerpt: Excerpt
    continuation: dict[str, Any] | None

    def text(self) -> str:
        count = len(self.entries)
        header = [
            f"[local] read {count} {'entry' if count == 1 else 'entries'} for {present.quoted(self.id)}",
            *self._origin(),
            self.flaw and f"warning: this is not the page itself: {self.flaw}",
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


def flaw_of(ctx: "Context", id: str, kept: "EntryText") -> str | None:
    """Blocking. Why an entry is not the page itself, as `fetch` said when it kept it."""
    from pastweb.query.choose import judge_sighting

    is_page = is_entry_id(id) and urls.clean(kept.document.entrance.url) and kept.entries[0].type != "search"
    flaw = judge_sighting(ctx.store, kept.document, id) if is_page else None
    return str(flaw) if flaw else None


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

    def take() -> tuple[tuple[Summary, ...], Capture, str | None, Excerpt]:
        from pastweb.store.reading import read_entry

        kept = read_entry(ctx.store, id, max_entries, format, is_searched=bool(find))
        flaw = flaw_of(ctx, id, kept)
        excerpt = take_excerpt(
            kept.document,
            kept.rendering,
            format,
            find=find,
            offset=offset,
            max_chars=max_chars,
            regex=regex,
            section=section,
            is_the_page=not flaw,
        )
        return kept.entries, kept.document.capture, flaw, excerpt

    entries, capture, flaw, excerpt = await asyncio.to_thread(take)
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
        flaw=flaw,
        excerpt=excerpt,
        continuation={name: value for name, value in following.items() if value}
        if excerpt.next_offset
        else None,
    )
