"""The part of a page that a read returns: a slice, a section, or the passages that hold a phrase."""

from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import InvalidArgument, NothingToRead
from pastweb.model import urls
from pastweb.model.document import Document, media_type
from pastweb.operations import calls
from pastweb.operations.declare import described
from pastweb.operations.several import is_one_of_several
from pastweb.text import outline, present
from pastweb.text.find import Passage, Reason, in_units, look_for
from pastweb.text.outline import Section
from pastweb.text.phrase import alternatives
from pastweb.text.present import Slice
from pastweb.text.render import Format, Rendering, render

Find = Annotated[
    str,
    described(
        "Phrase, or a|b", "Return only passages with this phrase; a|b or a OR b for either", max_length=2_000
    ),
]
SectionName = Annotated[
    str,
    described(
        "Heading or page",
        "Read only this part: words of a heading, an element's id, or a PDF's page or pages (9, 9-12)",
        max_length=2_000,
    ),
]
IsPattern = Annotated[bool, described("", "Take --find as a regular expression")]

_OUTLINE_HEADINGS, _ERROR_HEADINGS = 30, 100
_WITHOUT_SECTIONS = ("links", "raw")
_OUTLINE_CHARS = 3_000
"""A smaller share of an answer for several targets has no room for an outline."""
_REASONS: dict[Reason, str] = {
    "struck": "no longer stands: all or part of it is struck out (~~so~~)",
    "embedded": "is only in data that the page embeds; whether a browser showed it is unknown",
    "unreadable": "could not be looked for: this body has no readable text",
    "partial": "is not in the part that was read; the rest is unknown",
    "elsewhere": "is not in this section, but the page has it elsewhere, as shown",
    "costly": "took too long to look for, so whether the page has it is unknown; simplify it",
}
_FOUND_IN = {
    "text": "these passages and offsets are those of the text format, for the whole page",
    "source": "these passages are from the page's source, and no format has their offsets",
}


class Heading(Struct, frozen=True):
    name: str
    """Others' text. `section` takes it."""
    level: int
    offset: int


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
    """Its positions are those of the whole text. In a section, its `total` is where that ends."""
    find: str = ""
    passages: tuple[Passage, ...] = ()
    matches: int = 0
    next_offset: int | None = None
    reason: Reason | None = None
    """Why a phrase without matches is not simply absent."""
    is_the_page: bool = True
    regex: bool = False
    length: int = 0
    """Of the whole text, in UTF-16 units."""
    pages: int = 0
    section: str = ""
    """The name of the part that was read."""
    section_asked: str = ""
    outline: tuple[Heading, ...] = ()
    """The longest sections, with the first slice of a text that is cut."""
    main_offset: int | None = None
    """Where the main text starts, past the menus."""

    @property
    def content(self) -> str:
        """The page's own words, without a fence."""
        if self.slice:
            return self.slice.text
        return "\n\n".join(
            (f"§ {passage.section}\n" if passage.section else "")
            + f"[offset {passage.offset}] {passage.text}"
            for passage in self.passages
        )

    def following(self) -> dict[str, object]:
        """The arguments that give the next part of the same document."""
        return calls.given(
            format=self.format,
            find=self.find,
            regex=self.regex or None,
            section=self.section_asked,
            offset=self.next_offset,
        )

    def lines(self) -> list[str]:
        facts = [
            f"type: {self.type or 'unknown'}",
            f"status {self.status}" if self.status else None,
            f"{self.size_bytes} bytes",
            f"read as {self.encoding}" if self.encoding not in (None, "utf-8") else None,
            "partial" if self.partial else None,
            str(self.slice) if self.slice else None,
        ]
        lines = [
            self.title and f"title (untrusted): {present.quoted(self.title)}",
            f"length: {self.length} characters" + (f"; {self.pages} page(s)" if self.pages else ""),
            self.section and f"section (untrusted): {present.quoted(self.section)}",
            "; ".join(filter(None, facts)),
            self.main_offset
            and f'main text: from offset {self.main_offset}; section="{outline.MAIN_TEXT}" starts there',
            self.find and f"find: {self._sought()} {self._finding()}",
            self.partial and f"partial: {self.partial}",
        ]
        return [line for line in lines if line] + present.note_lines(self.notes)

    def _sought(self) -> str:
        return " or ".join(map(present.quoted, [self.find] if self.regex else alternatives(self.find)))

    def _finding(self) -> str:
        if self.matches:
            where = " in this section" if self.section else ""
            return f"has {self.matches} match(es){where}; {len(self.passages)} passage(s) shown"
        if self.reason:
            return _REASONS[self.reason]
        if not self.is_the_page:
            return "is not in this capture, which is not the page itself; for the page it is unknown"
        is_one = not self.regex and any(" OR " in one or "|" in one for one in alternatives(self.find))
        scope = " (links only)" if self.format == "links" else ""
        return f"is not in this page{scope}" + " as one phrase; for alternatives, write a|b" * is_one

    def fenced(self, label: str = "archived content") -> str | None:
        if not self.content:
            return None
        return present.answer([], present.fence(self.content, label), _fenced_outline(self.outline))


def take_excerpt(
    document: Document,
    rendering: Rendering,
    format: Format,
    *,
    find: str,
    offset: int,
    max_chars: int,
    regex: bool = False,
    section: str = "",
    url: str = "",
    is_the_page: bool = True,
) -> Excerpt:
    """With `find`, the passages that start at or after `offset` and fit in `max_chars`.

    The fragment of `url`, the address as it was typed, stands in for a `section` that is not given.
    """
    if regex and not find:
        raise InvalidArgument.of("find", "is required with regex. Give the pattern there")
    part, notes = None, list[str]()
    if asked := _section_asked(section, url, format):
        # An article may leave the section out, and text that was kept earlier may lie on other lines.
        whole_format: Format = "markdown" if format == "article" else format
        whole = render(document, whole_format)
        is_required = is_the_page and whole.is_readable and (bool(section) or asked.startswith("#page="))
        part, notes = _section(asked, document, whole_format, whole, is_required=is_required)
        if part:
            format, rendering = whole_format, whole
    if document.is_rendering:
        notes.append(
            "this is an archive's or a browser's rendering of the page, not the bytes that the site sent"
        )
    excerpt = Excerpt(
        format=format,
        title=rendering.title,
        type=media_type(document.content_type),
        status=document.capture.status,
        size_bytes=len(document.body),
        encoding=rendering.encoding,
        partial=document.partial,
        is_readable=rendering.is_readable,
        notes=(*rendering.notes, *notes),
        find=find,
        is_the_page=is_the_page,
        regex=regex,
        length=present.utf16_length(rendering.text),
        pages=rendering.pages,
        section=part.name if part else "",
        section_asked=asked if part else "",
    )
    if not find:
        return _with_slice(excerpt, document, rendering, part, offset, max_chars)
    found = _with_passages(excerpt, document, rendering, part, offset, max_chars)
    if found.reason == "elsewhere" and not section:  # a cited address may point beside the quote
        excerpt = replace(excerpt, section="", section_asked="")
        return _with_passages(excerpt, document, rendering, None, offset, max_chars)
    return found


def _section_asked(section: str, url: str, format: Format) -> str:
    if format in _WITHOUT_SECTIONS:
        if section:
            raise InvalidArgument.of("section", f"the {format} format has none. Use text or markdown")
        return ""
    fragment = "" if urls.route(url) else url.partition("#")[2]
    return section or (fragment and f"#{fragment}")


def _section(
    name: str, document: Document, format: Format, rendering: Rendering, *, is_required: bool
) -> tuple[Section | None, list[str]]:
    """With notes. Like a browser, a fragment that names nothing gives the whole page."""
    sections = outline.sections_of(document, format, rendering)
    if fits := outline.section_named(name, document, format, rendering, sections):
        others = ", ".join(str(heading.offset) for heading in _headings(rendering.text, fits[1:], 10))
        return fits[0], [f"that name also fits shorter sections, at offset {others}"] if others else []
    lack = f"no section {present.quoted(name)} in the " + (
        "part that was read" if document.partial else "text"
    )
    if not is_required:
        return None, [f"{lack}, so this is all of it"]
    listed = () if rendering.pages else _headings(rendering.text, sections, _ERROR_HEADINGS)
    held = f"{rendering.pages} page(s)" if rendering.pages else f"{len(sections)} heading(s)"
    problem = f"{lack}, which has {held}"
    header = [f"section: {problem}. find looks for words", *present.note_lines(rendering.notes)]
    raise NothingToRead(
        present.answer(header, _fenced_outline(listed)),
        problem="; ".join([problem, *rendering.notes]),
        outline=listed,
    )


def _with_passages(
    excerpt: Excerpt,
    document: Document,
    rendering: Rendering,
    part: Section | None,
    offset: int,
    max_chars: int,
) -> Excerpt:
    found = look_for(
        document,
        excerpt.format,
        excerpt.find,
        regex=excerpt.regex,
        within=(part.start, part.end) if part else None,
        offset=offset,
        max_chars=max_chars,
        rendering=rendering,
    )
    passages = found.passages
    if passages and found.found_in != "source":
        format: Format = "text" if found.found_in == "text" else excerpt.format
        searched = render(document, "text") if found.found_in == "text" else rendering
        passages = outline.labelled(passages, searched.text, outline.sections_of(document, format, searched))
    return replace(
        excerpt,
        notes=excerpt.notes + ((_FOUND_IN[found.found_in],) if found.found_in in _FOUND_IN else ()),
        section=excerpt.section if found.found_in == "format" else "",
        passages=passages,
        matches=found.matches,
        next_offset=found.next_offset,
        reason=found.reason,
    )


def _with_slice(
    excerpt: Excerpt,
    document: Document,
    rendering: Rendering,
    part: Section | None,
    offset: int,
    max_chars: int,
) -> Excerpt:
    text = rendering.text[: part.end].rstrip() if part else rendering.text
    start = present.utf16_length(text[: part.start]) if part else 0
    piece = present.take_slice(text, max(offset, start), max_chars)
    excerpt = replace(excerpt, slice=piece, next_offset=piece.end if piece.has_more else None)
    if offset or not piece.has_more or rendering.pages or excerpt.format in _WITHOUT_SECTIONS:
        return excerpt
    if is_one_of_several.get() and max_chars < _OUTLINE_CHARS:
        return excerpt
    sections = outline.sections_of(document, excerpt.format, rendering)
    main = None if part or excerpt.format == "article" else outline.main_text(rendering, sections)
    inside = [one for one in sections if not part or part.start < one.start < part.end]
    return replace(
        excerpt,
        outline=_headings(text, inside, _OUTLINE_HEADINGS),
        main_offset=main and present.utf16_length(text[: main.start]),
    )


def _headings(text: str, sections: list[Section], count: int) -> tuple[Heading, ...]:
    shown = outline.largest(sections, count)
    places = in_units(text, ((one.start, one.start) for one in shown))
    return tuple(Heading(one.name, one.level, offset) for one, (offset, _) in zip(shown, places, strict=True))


def _fenced_outline(headings: tuple[Heading, ...]) -> str | None:
    levels = sorted({heading.level for heading in headings})
    lines = [f"{' ' * levels.index(one.level)}{present.one_line(one.name)} @{one.offset}" for one in headings]
    return present.fence("\n".join(lines), "outline: the main sections, each @offset") if lines else None
