"""What a page points to, what became of each such thing, and where a caller has it point instead."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from pastweb.model.capture import Capture
from pastweb.model.document import Document

Role = Literal["style", "frame", "image", "media", "symbols", "font"]
"""`symbols` is an SVG file from which `<use>` draws."""
Reason = Literal["not found", "not usable", "no answer", "past the limit"]
NOTHING = "data:,"
"""The address of a part that is missing. A picture keeps its box and shows its `alt`."""


class Reference(Struct, frozen=True):
    """One part that a page or a stylesheet calls for."""

    role: Role
    urls: tuple[str, ...]
    """Any of them will do, and the first is best: the sizes of a picture, the formats of a font."""
    selector: str = ""
    """Of the style rule that it stands in."""
    font_face: str = ""
    """The declarations of the `@font-face` that it stands in."""


class Asset(Struct, frozen=True):
    url: str
    role: Role
    capture: Capture
    offset_s: int
    """How long after the page it was captured; negative if before."""


class Missing(Struct, frozen=True):
    url: str
    role: str
    reason: Reason
    """Only `not found` says that those asked have none."""
    detail: str = ""


class Addresses(Struct, frozen=True):
    """The defaults give the page's text alone."""

    part: Callable[[Reference], str | None] = lambda reference: None
    """Where the browser is to load a part from. None if it is missing."""
    link: Callable[[str], str | None] = lambda url: None
    """Where a link is to lead. It gets no fragment, which is added to its answer. None is nowhere."""
    symbols: Callable[[Reference], Document | None] = lambda reference: None
    """Browsers draw on symbols of the page's own origin only, so these are copied into it."""
    link_target: str = ""
    """The `target` of every link that leads somewhere, in place of its own."""


Locate = Callable[[Reference], str]
"""From a reference as it is written, with relative addresses, to what is written in its place."""
