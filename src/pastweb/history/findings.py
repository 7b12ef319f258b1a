"""What a surveyed history shows: edges, versions, matches, a loss, and how much was covered."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby, pairwise

from msgspec import Struct

from pastweb.history.runs import Run, start_of_loss
from pastweb.model.capture import Capture
from pastweb.text.compare import count_changes


class Edge(Struct, frozen=True):
    """A phrase appeared or vanished between two captures."""

    appeared: bool
    before: Capture
    after: Capture
    unread: int
    unknown: int
    """Captures between the two that are errors, cut or unreadable, and so show nothing either way."""
    passage: str


class Version(Struct, frozen=True):
    first: Capture
    last: Capture
    count: int
    """Captures that are known to be this version."""
    flaw: str | None
    added: int | None
    removed: int | None
    """Lines, against the last good version before it."""
    same_as: int | None
    """The number of an earlier version that has come back."""
    unread_before: int
    """Captures between this version and the one before that were not read, or could not be."""


class Match(Struct, frozen=True):
    text: str
    first: Capture
    last: Capture
    is_continuous: bool
    """No capture that was read between the two lacks it."""


class Loss(Struct, frozen=True):
    """The newest captures are not the page."""

    flaw: str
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
    """The most unread captures in a row."""
    gap_start: datetime | None
    gap_end: datetime | None


def _size(runs: Sequence[Run]) -> int:
    return sum(len(run.captures) for run in runs)


def find_edges(runs: Sequence[Run]) -> Iterator[Edge]:
    for low, high in pairwise(index for index, run in enumerate(runs) if run.value is not None):
        before, after, between = runs[low], runs[high], runs[low + 1 : high]
        if before.value != after.value:
            unread = _size([run for run in between if run.observation is None])
            seen = (after if after.value else before).observation
            passage = (seen and seen.passage) or ""
            yield Edge(
                bool(after.value),
                before.captures[-1],
                after.captures[0],
                unread,
                _size(between) - unread,
                passage,
            )


def find_versions(runs: Sequence[Run], *, detailed: int) -> list[Version]:
    """Only the newest `detailed` versions are compared with those before them."""
    shown = [(index, run) for index, run in enumerate(runs) if run.flaw or run.value is not None]
    groups = [list(group) for _, group in groupby(shown, key=lambda pair: pair[1].value or _kind(pair[1]))]
    versions: list[Version] = []
    numbers: dict[object, int] = {}
    last_good, end = None, -1
    for number, group in enumerate(groups, 1):
        (start, first), (last_index, last) = group[0], group[-1]
        added = removed = same_as = None
        if first.observation and not first.flaw:
            has_text = bool(last_good and last_good.packed_text and first.observation.packed_text)
            if last_good and has_text and number > len(groups) - detailed:
                added, removed = count_changes(last_good.text, first.observation.text)
            last_good, same_as = first.observation, numbers.setdefault(first.value, number)
        count, unread = _size([run for _, run in group]), _size(runs[end + 1 : start])
        same_as = same_as if same_as != number else None
        versions.append(
            Version(first.captures[0], last.captures[-1], count, last.flaw, added, removed, same_as, unread)
        )
        end = last_index
    return versions


def _kind(run: Run) -> tuple[str, int | None]:
    return (run.flaw or "").partition(" (")[0], run.captures[0].status


def find_matches(runs: Sequence[Run]) -> list[Match]:
    valued = [run for run in runs if run.value is not None]
    places: dict[str, list[int]] = {}
    for place, run in enumerate(valued):
        assert isinstance(run.value, frozenset)
        for text in sorted(run.value):
            places.setdefault(text, []).append(place)
    return [
        Match(text, valued[at[0]].captures[0], valued[at[-1]].captures[-1], at[-1] - at[0] + 1 == len(at))
        for text, at in places.items()
    ]


def find_loss(runs: Sequence[Run]) -> Loss | None:
    start = start_of_loss(runs)
    if start is None:
        return None
    last_good = next((run.captures[-1] for run in reversed(runs) if run.value is not None), None)
    return Loss(runs[-1].flaw or "", runs[start].captures[0], runs[-1].captures[-1], last_good)


def find_coverage(runs: Sequence[Run], read: int) -> Coverage:
    unread = _size([run for run in runs if run.observation is None])
    answered = _size([run for run in runs if run.is_read and (run.flaw or run.value is not None)])
    stretches = groupby((run for run in runs if not run.flaw), key=lambda run: run.value is None)
    widest = max((list(stretch) for is_blank, stretch in stretches if is_blank), key=_size, default=[])
    start, end = (widest[0].captures[0].time, widest[-1].captures[-1].time) if widest else (None, None)
    known, read = _size(runs), min(read, answered)
    return Coverage(
        known, read, answered - read, known - answered - unread, unread, _size(widest), start, end
    )
