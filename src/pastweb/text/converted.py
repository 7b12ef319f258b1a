"""What every converter returns, and the parts of it that they all write alike."""

import re
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from pathlib import Path
from typing import Literal

from msgspec import Struct

from pastweb.text.present import one_line, shorten
from pastweb.text.written_links import bare_links

Format = Literal["text", "markdown", "article", "links", "raw"]

cache_dir: ContextVar[Path | None] = ContextVar("cache_dir", default=None)
"""Where the running operation may keep text that is costly to extract."""

_MAX_TITLE_CHARS = 300
_WORD = re.compile(r"\w++(?:-\w++)*+")


class Rendering(Struct, frozen=True):
    text: str
    """Valid Unicode. Empty when there is no text to show; `notes` then says what the body is."""
    title: str = ""
    encoding: str | None = None
    """The character encoding that the bytes were read in."""
    notes: tuple[str, ...] = ()
    """What the reader must know, in our own words: a frameset, a scan, no main text found."""
    is_readable: bool = True
    """False when the body's words could not be got at, so that nothing may be called absent from it."""
    is_interrupted: bool = False
    """Extraction stopped for a passing cause, such as the time limit, so another try may read more."""
    is_script_shell: bool = False
    """The page looks like an empty shell that scripts would fill."""
    forwards_to: str | None = None
    """Where a `<meta>` refresh soon sends the reader."""
    pages: int = 0
    """Of a PDF, whose text has a line `[page N]` above each."""
    broken_words: tuple[tuple[str, str], ...] = ()
    """Of a PDF, the halves of each word that a line end broke. Whether it has a hyphen is a guess."""


def unreadable(note: str, *, is_interrupted: bool = False) -> Rendering:
    return Rendering("", notes=(note,), is_readable=False, is_interrupted=is_interrupted)


def speller(rendering: Rendering, other: Rendering) -> Callable[[str], str]:
    """Respells the words that line ends broke as another version has them, which beats a guess."""
    if not rendering.broken_words:
        return str
    theirs, spellings = set(_WORD.findall(other.text)), {}
    for start, end in set(rendering.broken_words):
        joined, compound = start + end, f"{start}-{end}"
        if compound in theirs and joined not in theirs:
            spellings[joined] = compound
        elif joined in theirs and compound not in theirs and (start, end) not in other.broken_words:
            spellings[compound] = joined
    return lambda text: _WORD.sub(lambda word: spellings.get(word[0], word[0]), text)


def as_title(text: str) -> str:
    return shorten(one_line(" ".join(text.split())), _MAX_TITLE_CHARS)


def link_lines(links: Iterable[tuple[str, str]]) -> str:
    """The `links` format: each distinct link once, in order, with the first text that it was given."""
    labels: dict[str, str] = {}
    for url, label in links:
        labels[url] = labels.get(url) or " ".join(label.split())
    return "\n".join(f"{url} {label}".rstrip() for url, label in labels.items())


def written_urls(text: str) -> list[tuple[str, str]]:
    return [(link.url, "") for link in bare_links(text)]


def written_links(text: str) -> str:
    """The URLs that are spelled out in a text without markup."""
    return link_lines(written_urls(text))
