"""What a sampled history shows: edges, versions, matches, a loss, and how much was covered."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import datetime
from itertools import groupby, pairwise
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import asdict, replace

from pastweb.model.capture import Capture
from pastweb.model.failure import Failure
from pastweb.model.times import Period
from pastweb.text.diff.wording import Folded, WordingChange

if TYPE_CHECKING:
    from pastweb.history.observe import WhichWording
    from pastweb.history.sampling.captures import KnownCapture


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


class Findings(Struct, frozen=True, kw_only=True):
    versions: list[Version]
    """Without `find`, as is the next."""
    folded: Folded
    edges: list[Edge]
    """With a phrase, as are the next four."""
    first_seen: Capture | None
    last_seen: Capture | None
    passage: str | None
    highlights: tuple[tuple[int, int], ...]
    matches: list[Match]
    """With a pattern."""
    loss: Loss | None
    examined: int
    """Captures for which the question has an answer."""
    coverage: Coverage
    left_out: int
    """Captures that are listed, but of no use to a history. The notes say why."""
    can_go_further: bool
    failures: list[Failure]
    notes: list[str]


def drop_unconfirmed(rows: Sequence["KnownCapture"], differ: Callable[[Hashable, Hashable], bool]) -> None:
    """Only what was read is cited: an equal digest counts between two reads that agree, and nowhere else."""
    inferred: list[KnownCapture] = []
    last_read = None
    for row in [*(row for row in rows if row.value is not None), None]:
        if row and not row.is_read:
            inferred.append(row)
            continue
        for between in inferred:
            if (
                not (row and last_read)
                or differ(last_read.value, between.value)
                or differ(between.value, row.value)
            ):
                between.observation = None
        inferred, last_read = [], row


def find_edges(rows: Sequence["KnownCapture"], unlisted: Sequence[Period]) -> Iterator[Edge]:
    for low, high in pairwise(index for index, row in enumerate(rows) if row.value is not None):
        before, after, between = rows[low], rows[high], rows[low + 1 : high]
        if before.value != after.value:
            unread = sum(row.observation is None for row in between)
            seen = (after if after.value else before).observation
            assert seen and seen.passage
            yield Edge(
                bool(after.value),
                before.capture,
                after.capture,
                unread,
                len(between) - unread,
                seen.passage.text,
                seen.passage.highlights,
                not any(part.start < after.time and part.end > before.time for part in unlisted),
            )


def find_versions(rows: Sequence["KnownCapture"], wording: "WhichWording") -> list[Version]:
    groups: list[list[tuple[int, KnownCapture]]] = []
    for index, row in enumerate(rows):
        if row.flaw or row.value is not None:
            if not (groups and _is_one_version(groups[-1][-1][1], row, wording)):
                groups.append([])
            groups[-1].append((index, row))
    versions: list[Version] = []
    numbers: dict[int, tuple[int, Hashable]] = {}
    last_good, end = None, -1
    for number, group in enumerate(groups, 1):
        (start, first), (last_index, last) = group[0], group[-1]
        version = Version(first.capture, last.capture, count=len(group), unread_before=start - end - 1)
        end = last_index
        if last.flaw:
            versions.append(replace(version, flaw=str(last.flaw), flaw_kind=last.flaw.kind))
            continue
        earlier, value = numbers.setdefault(wording.key(first.value), (number, first.value))
        if last_good:
            step = wording.compare(last_good.value, first.value)
            same_as = earlier if earlier != number and not wording.differ(value, first.value) else None
            version = replace(version, previous=last_good.capture, same_as=same_as, **asdict(step))
        versions.append(version)
        last_good = last
    return versions


def _is_one_version(one: "KnownCapture", other: "KnownCapture", wording: "WhichWording") -> bool:
    from pastweb.history.sampling.captures import has_same_flaw

    return has_same_flaw(one, other) if one.flaw or other.flaw else not wording.differ(one.value, other.value)


def count_folded(rows: Sequence["KnownCapture"], wording: "WhichWording") -> Folded:
    values = (value for value, _ in groupby(row.value for row in rows if row.value is not None))
    return sum((wording.compare(*pair).folded for pair in pairwise(values)), Folded())


def find_matches(rows: Sequence["KnownCapture"]) -> list[Match]:
    valued = [row for row in rows if row.value is not None]
    places: dict[str, list[int]] = {}
    for place, row in enumerate(valued):
        assert isinstance(row.value, frozenset)
        for text in sorted(row.value):
            places.setdefault(text, []).append(place)
    return [
        Match(text, valued[at[0]].capture, valued[at[-1]].capture, at[-1] - at[0] + 1 == len(at))
        for text, at in places.items()
    ]


def find_loss(rows: Sequence["KnownCapture"]) -> Loss | None:
    from pastweb.history.sampling.captures import start_of_loss

    if (start := start_of_loss(rows)) is None or not (flaw := rows[-1].flaw):
        return None
    last_good = next((row.capture for row in reversed(rows) if row.value is not None), None)
    return Loss(str(flaw), flaw.kind, flaw.may_be_passing, rows[start].capture, rows[-1].capture, last_good)


def find_coverage(rows: Sequence["KnownCapture"], unlisted: Sequence[Period]) -> Coverage:
    unread = sum(row.observation is None for row in rows)
    read = sum(row.is_read and bool(row.flaw or row.value is not None) for row in rows)
    inferred = sum(row.value is not None and not row.is_read for row in rows)
    stretches = groupby((row for row in rows if not row.flaw), key=lambda row: row.value is None)
    widest = max((list(stretch) for is_blank, stretch in stretches if is_blank), key=len, default=[])
    gap = (widest[0].time, widest[-1].time) if widest else (None, None)
    if unlisted:
        gap = max(unlisted, key=lambda part: part.end - part.start)
    valued = [row.capture for row in rows if row.value is not None]
    return Coverage(
        known=len(rows),
        read=read,
        same_digest=inferred,
        unknown=len(rows) - read - inferred - unread,
        unread=unread,
        widest_gap=len(widest),
        gap_start=gap[0],
        gap_end=gap[1],
        is_listed=not unlisted,
        first=valued[0] if valued else None,
        last=valued[-1] if valued else None,
    )
