"""Entries of the local archive as answers show them, and the ids that name their sightings."""

import hashlib
import re
from datetime import datetime
from typing import Literal

from msgspec import Struct

from pastweb.model.target import Target
from pastweb.model.times import Period

PageType = Literal["fetch", "capture", "request"]
EntryType = Literal["fetch", "search", "capture", "request"]

_ENTRY_ID = re.compile(r"e-[0-9a-f]{16}")


def is_entry_id(text: str) -> bool:
    return _ENTRY_ID.fullmatch(text) is not None


def entry_id(*facts: object) -> str:
    """Made from the sighting's own facts, so that it is the same in every archive that holds it."""
    return "e-" + hashlib.sha256("\0".join(map(str, facts)).encode(errors="replace")).hexdigest()[:16]


class Summary(Struct, frozen=True, kw_only=True):
    """One sighting of an entry."""

    id: str
    type: str
    source: str
    """The URL, or the query of a web search."""
    title: str
    time: datetime
    status: int | None
    holder: str | None
    """The public archive that it was read from."""
    chars: int
    file: str
    sightings: int
    """How often this text was seen at this source."""
    last_seen: datetime
    partial: str | None = None
    """Why the kept text is incomplete, if it is."""
    bytes_from: str | None = None
    """The snapshot that was requested in place of this capture, if one was."""


class Hit(Summary, frozen=True, kw_only=True):
    """The newest matching version of one page."""

    passage: str
    highlights: tuple[tuple[int, int], ...]
    """Where the query's words are in the passage, as half-open ranges of UTF-16 units."""
    versions: int
    """How many versions of the page match."""
    missing: tuple[str, ...] = ()
    """The query's words that it lacks, where no page has them all."""


class KeptText(Summary, frozen=True, kw_only=True):
    """An entry with its text."""

    markdown: str


class ForgottenEntry(Struct, frozen=True):
    """A sighting that is to be forgotten."""

    id: str
    time: datetime
    type: str
    source: str


class Skipped(Struct, frozen=True):
    """A line or record that could not be used."""

    file: str
    offset: int
    reason: str

    def __str__(self) -> str:
        return f"{self.file}, byte {self.offset}: {self.reason}"


class Damage(Struct, frozen=True):
    """What an answer could not look at."""

    count: int = 0
    first: tuple[Skipped, ...] = ()

    def notes(self) -> list[str]:
        if not self.count:
            return []
        return [f"{self.count} damaged or foreign line(s) or record(s) skipped; the first is {self.first[0]}"]


class Search(Struct, frozen=True):
    query: str
    site: Target | None = None
    type: str = ""
    window: Period = Period()
    limit: int = 10
    skip: int = 0


class SearchHits(Struct, frozen=True):
    hits: tuple[Hit, ...] = ()
    total: int = 0
    searched: int = 0
    """How many distinct texts were looked through."""
    has_words: bool = True
    """False for a query of nothing but punctuation, which is not indexed."""
    is_loose: bool = False
    """No page has every word, so these are the pages that have some."""
    unfinished: int = 0
    """How many kept pages could not be searched whole, since their text is lost or was cut short."""
    damage: Damage = Damage()


class EntryList(Struct, frozen=True):
    entries: tuple[Summary, ...] = ()
    has_more: bool = False
    total: int = 0
    damage: Damage = Damage()


class ArchiveTotals(Struct, frozen=True):
    entries: int = 0
    sightings: int = 0
    files: int = 0
    damage: Damage = Damage()
