"""A document as text, in each format."""

from typing import Literal

from msgspec import Struct

from pastweb.model.document import Document

Format = Literal["text", "markdown", "article", "links", "raw"]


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


def render(document: Document, format: Format) -> Rendering:
    """Never raises for what a body holds. Equal documents give equal renderings."""
    return Rendering(document.body.decode(errors="replace"))
