"""What a provider is asked to list."""

import re

from msgspec import Struct

from pastweb.errors import InvalidArgument
from pastweb.model.target import Target
from pastweb.model.times import Period


class Query(Struct, frozen=True):
    """A provider must honour the target and the order. The rest only lets it do less work:
    the window, the filters and the thinning are applied again to whatever it yields.
    """

    target: Target
    window: Period = Period()
    newest_first: bool = False
    """Only ever set for one exact URL. Otherwise the order is by key, then stamp."""
    wanted: int | None = None
    """About how many rows will be taken; None for all of them."""
    status: str = ""
    """A regular expression that the whole status must match."""
    type: str = ""
    """Lower-case text that the media type must contain."""
    stamp_digits: int = 0
    """If set, only the first capture is needed among those whose stamps share this many digits."""
    bookmark: str | None = None
    """Where the provider said, during an earlier listing, that it could start again."""
    first_good: bool = False
    """With `stamp_digits`, the first good capture is needed too, which may cost a second query."""
    ends_only: bool = False
    """Of each page only the first capture is needed, and those from its last good one on."""
    focus: Period | None = None
    """The part of the window that matters most, to a provider that cannot afford to list all of it."""


def parse_status(text: str) -> str:
    """`200,3xx` as a regular expression."""
    codes = [code.strip().lower() for code in text.split(",")] if text else []
    if not all(re.fullmatch(r"[1-5]([0-9][0-9x]|xx)", code) for code in codes):
        raise InvalidArgument.expected("status", "HTTP statuses such as 200, 4xx or 301,302", text)
    return "|".join(code.replace("x", ".") for code in codes)


def parse_type(text: str) -> str:
    """`pdf`, `.jpg`, `image/*` or `text/html` as text to look for in a media type."""
    if not re.fullmatch(r"[\w.+/-]*\*?", text, re.ASCII):
        raise InvalidArgument.expected("type", "a media type or part of one, such as text/html or pdf", text)
    kind = text.lower().removesuffix("*")
    if kind.startswith("."):
        import mimetypes

        return mimetypes.types_map.get(kind, kind[1:]).rpartition("/")[2]
    return kind
