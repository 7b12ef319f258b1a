"""What the comparison of a site finds."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from pastweb.model.capture import Capture
from pastweb.text.diff.wording import Folded, WordingChange

State = Literal["changed", "gone", "moved", "added", "unknown", "unchanged"]
Doubt = Literal[
    "not read yet",
    "could not be read",
    "listing broke off",
    "no capture near before",
    "no capture near after",
    "no capture near either",
    "captures too close",
    "not the page",
    "cannot be compared",
]


class SitePage(Struct, frozen=True):
    url: str
    state: State
    before: Capture | None
    after: Capture | None
    doubt: Doubt | None = None
    """Why it is unknown."""
    detail: str = ""
    """What stood in the page's place, or what hid its words. It may quote the page."""
    moved_to: str | None = None
    changes: list[WordingChange] = []
    folded: Folded = Folded()
    words_added: int = 0
    words_removed: int = 0
    found_before: int | None = None
    found_after: int | None = None
    """With `find`, how often the phrase is in the page: 0 where there was no page, None where unknown."""
    first_captured: datetime | None = None
    """Where no archive has a capture of it up to the first time. It may be older."""
    is_presumed: bool = False
    """Its state is from the index alone, so what is taken for the page may be a shell or a soft 404."""


class Recurring(Struct, frozen=True):
    """A change that so many pages have that it belongs to their surroundings."""

    change: WordingChange
    pages: int
    url: str
    """One of them."""


class WordCount(Struct, frozen=True):
    word: str
    count: int
    pages: int


class Phrase(Struct):
    """How often it is found, in the pages that could be searched at both times."""

    before: int = 0
    after: int = 0
    pages_before: int = 0
    pages_after: int = 0
    searched: int = 0
    unknown: int = 0

    def add(self, page: SitePage) -> None:
        if page.found_before is None or page.found_after is None:
            self.unknown += 1
            return
        self.searched += 1
        self.before += page.found_before
        self.after += page.found_after
        self.pages_before += page.found_before > 0
        self.pages_after += page.found_after > 0
