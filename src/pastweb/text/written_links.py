"""A link in a text, and the forms that a URL takes there."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

_CLOSING_PUNCTUATION = ".,;:!?'*"
_ENDS_A_URL = r"\s\x00-\x1f<>\"`|\u200b\ufeff«»‘’“”„…—、。，；：！？（）「」『』【】《》"
_PLAIN = rf"(?:[^{_ENDS_A_URL}()\[\]{{}}\\,;]|[,;](?!https?://)|\\[_*~&#])"
_IN_PAIRS = (
    rf"\((?:{_PLAIN}|\({_PLAIN}{{0,200}}+\)){{0,200}}+\)|\[(?!/){_PLAIN}{{0,200}}+\](?!\()"
    rf"|\{{\{{?{_PLAIN}{{0,200}}+\}}\}}?"
)
BARE_URL = rf"(?i:https?://(?:{_PLAIN}|{_IN_PAIRS})++)"
"""Brackets belong to a URL only in pairs. Closing punctuation is matched too, and `bare_link` drops it."""

_EXTENSION = (
    r"\.(?:pdf|s?html?|php|aspx?|jsp|cfm|docx?|xlsx?|pptx?|od[tsp]|rtf|txt|csv|xml|zip|jpe?g|png|gif|mp[34])"
)
_ENDS_A_NAME = "".join(f"(?<!{end})" for end in ("[/.,;:]", r"\.pdf", r"\.htm", r"\.html"))
REST_OF_A_FILE_NAME = (
    rf"(?i:{_ENDS_A_NAME}(?: (?!\S*://)[^\s\"<>]++){{0,12}}? (?!\S*://)[^\s\"<>]*{_EXTENSION}\b(?:[?#]\S*)?)"
)
"""What follows `/Annual` in `/Annual Report.pdf`."""
_GOES_ON = rf"(?<=[^\W\d])[.!]|[ \t]*\r?\n[ \t]*(?!\S*://)(?:\w[\w%~-]*[/_=&?-]|[\w%-]+{_EXTENSION})\S*"
"""What may be the rest of a URL in plain text: the full stop of `/Apple_Inc.`, or its next line."""
_BREAKS_OFF = r"[{\\(…]|\[(?!/)|\.\.\."
_STANDS_FREE = re.compile(r"(?<![^\s(\ufeff])(?<!\]\()(?<!\]:\s)")
"""Not so the target of a Markdown link, which plain text often holds."""


class Addition(NamedTuple):
    start: int
    end: int
    words: str
    """`URL` and `DATE` in them stand for the capture's."""


class Link(Struct, frozen=True, gc=False):
    url: str
    """With the format's escapes undone."""
    start: int
    end: int
    escape: Callable[[str], str] | None
    """Writes a URL for this place. None where text of another length would break the layout."""
    longer: str = ""
    """Another reading, which takes in what follows. The link is dead only if that is too."""
    is_doubtful: bool = False
    """It may be only part of a URL, or an identifier, so a 404 proves nothing."""
    is_archived: bool = False
    """A capture of it stands beside it."""
    cited: str = ""
    """The day, month or year when its author read it."""
    beside: Addition | None = None
    """How a capture can follow it. None where the markup has no room for a second link."""
    fields: tuple[Addition, ...] = ()
    """Where its markup has fields for a capture, they are filled and the link stays."""

    def followed_by(self, words: str, position: int) -> "Link":
        return replace(self, beside=Addition(position, position, words))


def absolute(address: str) -> str | None:
    """The address as a web URL, or None if it is relative or of another scheme."""
    if re.match(r"//[^/\s]", address):
        return f"https:{address}"
    return address if re.match(r"(?i)https?://[^/\s]", address) else None


def percent_encoded(url: str, also: str = "") -> str:
    """In ASCII, which every encoding holds, and without spaces, double quotes or angle brackets."""
    url = quote(url, safe="%/:?#[]@!$&'()*+,;=")
    return url.translate({ord(char): f"%{ord(char):02X}" for char in also})


def as_bare(url: str) -> str:
    """So that a reader of running text takes all of it, and no more."""
    url = percent_encoded(url)
    if not re.fullmatch(BARE_URL, url):
        url = percent_encoded(url, "()[],;")
    return url[:-1] + percent_encoded(url[-1], f"{_CLOSING_PUNCTUATION}_~")


def bare_link(written: str, start: int, also_closing: str = "") -> Link:
    url = written.rstrip(_CLOSING_PUNCTUATION + also_closing)
    return Link(re.sub(r"\\(.)", r"\1", url), start, start + len(url), as_bare)


def bare_links(text: str, start: int = 0, end: int | None = None) -> Iterator[Link]:
    """The URLs that are spelled out in running text."""
    end = len(text) if end is None else end
    for match in re.compile(BARE_URL).finditer(text, start, end):
        link = bare_link(match[0], match.start())
        if re.compile(_BREAKS_OFF).match(text, link.end, end):
            yield replace(link, is_doubtful=True)
        elif rest := re.compile(_GOES_ON).match(text, link.end, end):
            more = rest[0].strip().rstrip(_CLOSING_PUNCTUATION) if "\n" in rest[0] else rest[0]
            yield replace(link, longer=link.url + more)
        else:
            yield link


def in_prose(text: str, link: Link) -> Link:
    """A capture can follow a URL that stands free or in angle brackets."""
    if text.endswith("<", 0, link.start) and text.startswith(">", link.end):
        return link.followed_by(" (archived: <URL>)", link.end + 1)
    return link.followed_by(" (archived: URL)", link.end) if _STANDS_FREE.match(text, link.start) else link


def line_starts(text: str) -> list[int]:
    """Where each line starts, and lastly where the text ends."""
    return [0, *(match.end() for match in re.finditer(r"\r\n?|\n", text)), len(text)]
