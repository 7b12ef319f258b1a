"""What a sampled history shows: edges, versions, matches, a loss, and how much was covered."""

from datetime import datetime

from msgspec import Struct

from pastweb.model.capture import Capture
from pastweb.text.diff.wording import Folded, WordingChange


class Edge(Struct, frozen=True):
    """A phrase appeared or vanished between two captures."""

    appeared: bool
    before: Capture
    after: Capture
    unread: int
    unknown: int
    """Captures between the two that are errors, cut or unreadable, and so show nothing either way."""
    passage: str
    highlights: tuple[tuple[int, int], ...] = ()
    is_listed: bool = True
    """False where an archive may hold captures between the two that are not known."""


class Version(Struct, frozen=True):
    first: Capture
    last: Capture
    count: int
    """Captures that are known to be this version."""
    unread_before: int
    """Captures between this version and the one before that were not read, or could not be."""
    flaw: str | None = None
    flaw_kind: str | None = None
    previous: Capture | None = None
    """The last capture of the last good version before it, against which the rest is told."""
    added: int | None = None
    removed: int | None = None
    """Both count lines."""
    same_as: int | None = None
    """The number of an earlier version that has come back."""
    changes: list[WordingChange] = []
    folded: Folded = Folded()


class Match(Struct, frozen=True):
    text: str
    first: Capture
    last: Capture
    is_continuous: bool
    """No capture that was read between the two lacks it."""


class Loss(Struct, frozen=True):
    """The newest captures are not the page."""

    flaw: str
    flaw_kind: str
    may_be_passing: bool
    first: Capture
    last: Capture
    last_good: Capture | None


class Coverage(Struct, frozen=True):
    known: int
    read: int
    same_digest: int
    """Captures with the same bytes as one that was read."""
    unknown: int
    unread: int
    widest_gap: int
    """The most unread captures in a row, of those that are known."""
    gap_start: datetime | None
    gap_end: datetime | None
    is_listed: bool = True
    """False where an archive holds more captures than are known, or may."""
    first: Capture | None = None
    last: Capture | None = None
    """The earliest and the latest capture for which the question has an answer."""
