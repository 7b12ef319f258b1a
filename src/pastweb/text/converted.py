"""What every converter returns, and the parts of it that they all write alike."""

from collections.abc import Iterable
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


def unreadable(note: str, *, is_interrupted: bool = False) -> Rendering:
    return Rendering("", notes=(note,), is_readable=False, is_interrupted=is_interrupted)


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
