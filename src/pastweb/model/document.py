"""A document: the capture that was really served, with its headers and bytes."""

import re
from collections.abc import Iterable

from msgspec import Struct

from pastweb.model import urls
from pastweb.model.capture import Capture

Headers = tuple[tuple[str, str], ...]

REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})
MAX_REDIRECTS = 20
URL_HEADERS = frozenset({"location", "content-location", "link", "refresh"})
BYTES_FROM = "x-pastweb-bytes-from"
"""The header of a capture that was never requested, since an index gave it the digest of the one named."""
CUT_IN_TRANSIT = "the reply ended early"
"""A reason for being partial that another try may cure, so such a body is not kept."""


def cut_at_limit(max_bytes: int) -> str:
    """The reason for being partial that a larger `max_bytes` would cure."""
    return f"cut at the limit of {max_bytes:,} bytes (max_bytes)"


def header(headers: Iterable[tuple[str, str]], name: str) -> str | None:
    """The first value under a lower-case name that is not blank."""
    return next((value for key, value in headers if value and key.lower() == name), None)


def media_type(content_type: str | None) -> str | None:
    """`text/html` from `Text/HTML; charset=utf-8`. One word, as answers show it outside any fence."""
    word = re.match(r"\s*([^\s;,]{1,100})", content_type or "")
    return word[1].lower() if word else None


class Neighbours(Struct, frozen=True, omit_defaults=True):
    """What an archive said, while serving a capture, about the captures around it."""

    previous: Capture | None = None
    next: Capture | None = None
    is_first: bool = False


class Document(Struct, frozen=True):
    """Live, archived and local pages all take this form."""

    capture: Capture
    headers: Headers
    """The site's own headers, without what an archive added."""
    received: bytes
    """The body as it arrived, still under its Content-Encoding."""
    body: bytes
    """The body with that encoding undone."""
    partial: str | None = None
    """Why the body is incomplete, if it is."""
    is_rendering: bool = False
    """The body is an archive's own rendering of the page, not the bytes that the site sent."""
    redirects: tuple[Capture, ...] = ()
    """The redirects that were followed to get here, starting at the URL asked for."""
    neighbours: Neighbours = Neighbours()

    @property
    def entrance(self) -> Capture:
        """The capture of the URL that was asked for."""
        return self.redirects[0] if self.redirects else self.capture

    @property
    def content_type(self) -> str | None:
        return header(self.headers, "content-type")

    @property
    def bytes_from(self) -> str | None:
        """The snapshot that was requested in place of this capture, if one was."""
        return header(self.headers, BYTES_FROM)

    def is_cut_below(self, max_bytes: int) -> bool:
        """Whether a lower limit cut it, so that asking again would give more."""
        sizes = (len(self.received), len(self.body))
        return any(size < max_bytes and self.partial == cut_at_limit(size) for size in sizes)

    @property
    def redirect_target(self) -> str | None:
        location = header(self.headers, "location")
        if self.capture.status not in REDIRECT_STATUSES or not location:
            return None
        return urls.clean(location, self.capture.url)

    @property
    def is_own_redirect(self) -> bool:
        """It leads to another form of its own address, as from http to https."""
        target = self.redirect_target
        return target is not None and urls.is_same_page(target, self.capture.url)
