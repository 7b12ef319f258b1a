"""The part of a page that a read returns: one slice of it, or the passages that hold a phrase."""

from msgspec import Struct

from pastweb.model.document import Document, media_type
from pastweb.text import present
from pastweb.text.find import Passage, Reason, look_for
from pastweb.text.present import Slice
from pastweb.text.render import Format, Rendering

_REASONS: dict[Reason, str] = {
    "struck": "no longer stands: all or part of it is struck out (~~so~~)",
    "embedded": "is only in data that the page embeds; whether a browser showed it is unknown",
    "unreadable": "could not be looked for: this body has no readable text",
    "partial": "is not in the part that was read; the rest is unknown",
}
_FOUND_IN = {
    "text": "these passages and offsets are those of format=text",
    "source": "these passages are from the page's source, and no format has their offsets",
}


class Excerpt(Struct, frozen=True):
    format: Format
    title: str
    type: str | None
    status: int | None
    size_bytes: int
    encoding: str | None
    partial: str | None
    """Why the body is incomplete, if it is."""
    is_readable: bool
    notes: tuple[str, ...]
    slice: Slice | None = None
    find: str = ""
    passages: tuple[Passage, ...] = ()
    matches: int = 0
    next_offset: int | None = None
    reason: Reason | None = None
    """Why a phrase without matches is not simply absent."""
    is_the_page: bool = True

    @property
    def content(self) -> str:
        """The page's own words, without a fence."""
        if self.slice:
            return self.slice.text
        return "\n\n".join(f"[offset {passage.offset}] {passage.text}" for passage in self.passages)

    def lines(self) -> list[str]:
        facts = [
            f"type: {self.type or 'unknown'}",
            f"status {self.status}" if self.status else None,
            f"{self.size_bytes} bytes",
            f"read as {self.encoding}" if self.encoding not in (None, "utf-8") else None,
            "partial" if self.partial else None,
            str(self.slice) if self.slice else None,
        ]
        lines = ["; ".join(filter(None, facts))]
        if self.find:
            lines.append(f"find: {present.quoted(self.find)} {self._finding()}")
        cut = [f"partial: {self.partial}"] if self.partial else []
        return lines + cut + present.note_lines(self.notes)

    def _finding(self) -> str:
        if self.matches:
            return f"has {self.matches} match(es); {len(self.passages)} passage(s) shown"
        if self.reason:
            return _REASONS[self.reason]
        if not self.is_the_page:
            return "is not in this capture, which is not the page itself; for the page it is unknown"
        return "is not in this page" + (" (links only)" if self.format == "links" else "")

    def fenced(self, label: str = "archived content") -> str | None:
        return present.fence(self.content, label) if self.content else None


def take_excerpt(
    document: Document, rendering: Rendering, format: Format, *, find: str, offset: int, max_chars: int
) -> Excerpt:
    """With `find`, the passages that start at or after `offset` and fit in `max_chars`."""
    notes = rendering.notes
    if document.is_rendering:
        notes = (
            *notes,
            "this is an archive's or a browser's rendering of the page, not the bytes that the site sent",
        )
    piece = found = None
    if find:
        found = look_for(document, format, find, offset=offset, max_chars=max_chars, rendering=rendering)
        notes += (_FOUND_IN[found.found_in],) if found.found_in in _FOUND_IN else ()
    else:
        piece = present.take_slice(rendering.text, offset, max_chars)
    return Excerpt(
        format=format,
        title=rendering.title,
        type=media_type(document.content_type),
        status=document.capture.status,
        size_bytes=len(document.body),
        encoding=rendering.encoding,
        partial=document.partial,
        is_readable=rendering.is_readable,
        notes=notes,
        slice=piece,
        find=find,
        passages=found.passages if found else (),
        matches=found.matches if found else 0,
        next_offset=found.next_offset if found else (piece.end if piece and piece.has_more else None),
        reason=found.reason if found else None,
    )
