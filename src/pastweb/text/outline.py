"""The sections of a rendering: what stands under each heading, on each page, or in a named element."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from pastweb.model.document import Document
from pastweb.text import fold, present
from pastweb.text.find import Passage, in_units
from pastweb.text.render import Format, Rendering, remembered, render, source_of

MAIN_TEXT = "main text"
_PAGES = re.compile(r"#?(?:pages?|p\.?)?[ =]*(\d{1,6})(?:-(\d{1,6}))?(?:&.*)?", re.IGNORECASE)

_MAX_NAME_CHARS = 120
_BOLD_LEVEL = 7
_PROSE_CHARS = 80
_MIN_MAIN_CHARS = 200
_MAX_BYLINE_CHARS = 4_000
_LINE_COST = 25
_PAGE_LINE = re.compile(r"\n\[(page \d+)\](?=\n)")
_HEADING_LINE = re.compile(
    r"\n(?:(```++).*?(?:\n\1|\Z)"
    r"|[ >]*+(?:(?:-|\d++\.) )?(#{1,6}) ([^\n]++)|\*\*([^*\n]{3,120}+)\*\*(?![^\n]))",
    re.DOTALL,
)
_MARKS = re.compile(r"\\(?=\W)|(?<!\\)[*`\[]")
_LINK = re.compile(r"\[[^\[\]]*+\]\([^)]*+\)")
_SENTENCE_END = re.compile(r"[.!?…。！？।](?![a-zA-Z0-9])")


class Section(Struct, frozen=True):
    name: str
    """Others' text."""
    level: int
    start: int
    end: int
    """With its subsections. Positions are indexes of the text, not UTF-16 units."""


def sections_of(document: Document, format: Format, rendering: Rendering) -> list[Section]:
    """Blocking. In order. Links and source have none."""
    text = rendering.text
    if format in ("links", "raw"):
        return []
    if rendering.pages:
        headings = [(page[1], 1, page.start()) for page in _PAGE_LINE.finditer(f"\n{text}")]
    elif format != "text":
        headings = list(_markdown_headings(text))
    elif (source := source_of(document)) and source.is_html:
        from pastweb.text.html.page import heading_lines

        lines, starts = text.split("\n"), _line_starts(text)
        found = remembered(
            document, "headings", lambda: heading_lines(source.text, document.capture.url, _BOLD_LEVEL)
        )
        headings = [(lines[n], level, starts[n]) for n, level in found.items() if n < len(lines)]
    else:
        headings = list(_same_headings(render(document, "markdown").text, text))
    sections, ends = [], [len(text)] * (_BOLD_LEVEL + 1)
    for name, level, start in reversed(headings):
        sections.append(Section(present.shorten(name.strip(), _MAX_NAME_CHARS), level, start, ends[level]))
        ends[level:] = [start] * (len(ends) - level)
    return sections[::-1]


def _markdown_headings(markdown: str) -> Iterator[tuple[str, int, int]]:
    for line in _HEADING_LINE.finditer(f"\n{markdown}"):
        if name := _MARKS.sub("", fold.LINK_TARGET.sub("", line[3] or line[4] or "")).strip():
            yield name, len(line[2] or "") or _BOLD_LEVEL, line.start()


def _same_headings(markdown: str, text: str) -> Iterator[tuple[str, int, int]]:
    """Where the plain text has the headings of the Markdown."""
    starts: dict[str, list[int]] = {}
    for line, start in zip(text.split("\n"), _line_starts(text), strict=False):
        starts.setdefault(_words(line), []).append(start)
    reached = -1
    for name, level, _ in _markdown_headings(markdown):
        places = starts.get(_words(name), [])
        if (number := bisect_right(places, reached)) < len(places):
            reached = places[number]
            yield name, level, reached


def _line_starts(text: str) -> list[int]:
    return list(accumulate((len(line) + 1 for line in text.split("\n")), initial=0))


def _words(text: str) -> str:
    return " ".join(fold.fold(text).split())


def main_text(rendering: Rendering, sections: list[Section]) -> Section | None:
    """From where the page's story starts, past the menus: its headline, or else its longest run of prose."""
    best = best_start = total = start = position = 0
    for line in rendering.text.split("\n"):
        if len(line) > _PROSE_CHARS // 2 and (size := _prose_size(line)):
            start, total = (start, total + size) if total > 0 else (position, size)
            if total > best:
                best, best_start = total, start
        elif line:
            total -= _LINE_COST
        position += len(line) + 1
    if best < _MIN_MAIN_CHARS or rendering.pages:
        return None
    title = _words(rendering.title)
    headlines = [
        section
        for section in sections
        if 3 * len(words := _words(section.name)) > len(title) and words in title and section.level < 3
    ]
    before = [section.start for section in sections if section.level == 1 and section.start <= best_start]
    near = [start for start in before if best_start - start < _MAX_BYLINE_CHARS]
    starts = [section.start for section in headlines if section.start <= best_start] or near or [best_start]
    return Section(MAIN_TEXT, 1, starts[-1], len(rendering.text))


def _prose_size(line: str) -> int:
    """Outside links, and in bytes, as a Chinese character says more than a letter."""
    if line[-1] == ")" and "[" in line[:8]:  # most lines are one link
        return 0
    if line[-1] != "." and not _SENTENCE_END.search(line):
        return 0
    size = len((_LINK.sub("", line) if "](" in line else line).encode())
    return size if size >= _PROSE_CHARS else 0


def section_named(
    name: str, document: Document, format: Format, rendering: Rendering, sections: list[Section]
) -> list[Section]:
    """Blocking. Those that fit the name best, longest first. With `#` before it, it must fit whole."""
    if rendering.pages and (pages := _PAGES.fullmatch(name.strip())):
        first, last = int(pages[1]), int(pages[2] or pages[1])
        held = [page for page in sections if first <= int(page.name.split()[1]) <= last]
        label = " to ".join(dict.fromkeys(page.name for page in held[:1] + held[-1:]))
        return [Section(label, 1, held[0].start, held[-1].end)] if held else []
    is_fragment, wanted = name.startswith("#") and " " not in name, _words(unquote(name))
    names = [(_words(section.name), section) for section in sections]
    fits = [section for words, section in names if words.replace(" ", "") == wanted.replace(" ", "")]
    if is_fragment or not fits:
        fits = _element(unquote(name.removeprefix("#")), document, format, rendering.text, sections) or fits
    if not fits and wanted == MAIN_TEXT:
        return [main_text(rendering, sections) or Section(MAIN_TEXT, 1, 0, len(rendering.text))]
    if not fits and wanted and not is_fragment:
        fits = [section for words, section in names if f" {wanted} " in f" {words} "]
        fits = fits or [section for words, section in names if f" {wanted}" in f" {words}"]
    return sorted(fits, key=lambda section: section.start - section.end)


def _element(
    id: str, document: Document, format: Format, text: str, sections: list[Section]
) -> list[Section]:
    """A heading's id names its section, and an empty anchor what follows it up to the next heading."""
    from pastweb.text.html.page import element_lines

    source = source_of(document)
    lines = source and source.is_html and element_lines(source.text, document.capture.url, format, id)
    if not lines:
        return []
    starts = _line_starts(text)
    start, end = (min(starts[min(n, len(starts) - 1)], len(text)) for n in (lines[0], lines[1] + 1))
    following = next((section for section in sections if section.start >= start), None)
    if following and following.start == start and lines[0] == lines[1]:
        return [following]
    if lines[0] == lines[1]:
        end = following.start if following else len(text)
    return [Section(f"#{id}", 1, start, end)] if start < end else []


def largest(sections: list[Section], count: int) -> list[Section]:
    """In the page's order. A deeper one must be the longer, and is never kept without those above it."""
    kept = sorted(sections, key=lambda section: (section.start - section.end) / 4**section.level)[:count]
    return sorted(kept, key=lambda section: section.start)


def labelled(passages: tuple[Passage, ...], text: str, sections: list[Section]) -> tuple[Passage, ...]:
    """Each with the heading or page of its first match."""
    starts = [start for start, _ in in_units(text, ((section.start, section.start) for section in sections))]
    names = ["", *(section.name for section in sections)]
    return tuple(
        replace(one, section=names[bisect_right(starts, one.offset + min(one.highlights, default=(0,))[0])])
        for one in passages
    )
