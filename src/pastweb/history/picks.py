"""Which captures are most worth reading next: the two ends, an even sample, and those around each change."""

import math
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice, pairwise, zip_longest

from msgspec import Struct

from pastweb.history.known import Listed, Row, start_of_loss
from pastweb.model.times import EARLIEST, Period

Pick = Row | datetime
"""A capture, or a time at which to ask replay for the nearest one."""

_TIME_WEIGHT = 0.4
"""A gap is as wide as its share of the captures, or this much of its share of the time."""
_MAX_PROBES = 7


class _Gap(Struct):
    """What has not been looked at between two captures that have."""

    period: Period
    unread: list[Row]
    unlisted: list[Period]
    has_change: bool

    @property
    def captures(self) -> float:
        """Where they are not listed, a guess from how closely the known ones follow the gap's ends."""
        if not self.unlisted:
            return len(self.unread)
        start, end = self.period
        spacing = min(self.unlisted[0].start - start, end - self.unlisted[-1].end)
        return (end - start) / spacing if spacing else 1_000

    def points(self, count: int) -> list[Pick]:
        """Evenly spaced, and in an order in which any first few are well spread."""
        found = (self._at(number / (count + 1), count) for number in _middles_first(count))
        return list(dict.fromkeys(found))

    def _at(self, share: float, count: int) -> Pick:
        if not self.unlisted:
            return self.unread[
                min(int(share * (len(self.unread) + 1) - 0.5), len(self.unread) - 1)
                if share * (len(self.unread) + 1) > 0.5
                else 0
            ]
        length = self.period.end - self.period.start
        time = self.period.start + share * length
        place = bisect_left(self.unread, time, key=lambda row: row.time)
        row = min(
            self.unread[max(place - 1, 0) : place + 1], key=lambda row: abs(row.time - time), default=None
        )
        if row and abs(row.time - time) < length / (count + 1) / 4:  # one request, where a time takes two
            return row
        part = min(self.unlisted, key=lambda part: max(part.start - time, time - part.end))
        if not part.holds(time):
            time = part.start + (part.end - part.start) / 2
        return time.replace(microsecond=0)


def _middles_first(count: int) -> Iterator[int]:
    spans = [(0, count + 1)]
    for low, high in spans:
        if high - low > 1:
            yield (middle := (low + high) // 2)
            spans += (low, middle), (middle, high)


class Picker:
    """One look at what is known. Blocking, as it may compare captures."""

    def __init__(
        self,
        rows: list[Row],
        window: Period,
        listed: Listed | None,
        under_way: Sequence[Pick],
        differ: Callable[[Hashable, Hashable], bool],
        can_read: Callable[[Row], bool],
    ) -> None:
        """`listed` is that of the provider whose replay can be asked for a time."""
        self._rows, self._listed, self._can_read = rows, listed, can_read
        self._taken = {pick.payload if isinstance(pick, Row) else pick for pick in under_way}
        self._ends = self._outermost(window)
        self._taken |= {pick.payload if isinstance(pick, Row) else pick for pick in self._ends}
        valued = [row for row in rows if row.value is not None]
        self._changes = [(one, other) for one, other in pairwise(valued) if differ(one.value, other.value)]
        self.has_change = bool(self._changes)
        lost = next((row for row in reversed(rows) if row.seen or row.value is not None), None)
        if valued and lost and lost.flaw:  # a page that ends up lost has one more: where that began
            self._changes.append(
                (
                    valued[-1],
                    next(row for row in rows if row.time >= valued[-1].time and row.seen and row.flaw),
                )
            )
        self._cited = [*(row for pair in self._dated() for row in pair), *valued[:1], *valued[-1:]]
        if (start := start_of_loss(rows)) is not None:
            self._cited += rows[start], rows[-1]
        self._gaps = list(self._find_gaps())

    @property
    def dated(self) -> list[tuple[Row, Row]]:
        """The changes of which nothing more can be learned."""
        return [(one, other) for one, other in self._dated() if one.seen and other.seen and not other.flaw]

    @property
    def changing(self) -> list[Period]:
        return [Period(one.time, other.time) for one, other in self._changes]

    @property
    def fits(self) -> float:
        """How many reads would leave nothing unread."""
        unread = {row.payload for gap in self._gaps for row in gap.unread}
        return math.inf if any(gap.unlisted for gap in self._gaps) else len(unread)

    def picks(self, step: float, reads: int, *, is_slow: bool) -> Iterator[Pick]:
        """The best first. `step` is the widest gap that the sample may leave, and `reads` how many remain."""
        samples = [(gap, min(int(self._width(gap) / step), reads)) for gap in self._gaps]
        samples.sort(key=lambda pair: (not pair[0].has_change, -self._width(pair[0])))
        to_narrow = [gap for gap, count in samples if gap.has_change and not count]
        spare = reads - sum(count for _, count in samples)
        narrowing = [gap.points(_probes(gap, spare / len(to_narrow)) if is_slow else 1) for gap in to_narrow]
        cited = [
            row
            for row in self._cited
            if not row.seen and self._can_read(row) and row.payload not in self._taken
        ]
        taken = set()
        for pick in (
            *self._ends,
            *cited,
            *islice(_in_turns(narrowing), max(spare, 0)),
            *_in_turns([gap.points(count) for gap, count in samples if gap.has_change]),
            *_in_turns([gap.points(count) for gap, count in samples if not gap.has_change]),
        ):
            if (key := pick.payload if isinstance(pick, Row) and pick not in cited else pick) not in taken:
                taken.add(key)
                yield pick

    def _is_unread(self, row: Row) -> bool:
        return row.observation is None and row.payload not in self._taken and self._can_read(row)

    def _unlisted(self, period: Period) -> list[Period]:
        return list(self._listed.missing(period)) if self._listed else []

    def _outermost(self, window: Period) -> list[Pick]:
        rows = [
            row
            for row in self._rows
            if row.seen or row.value is not None or (not row.flaw and self._can_read(row))
        ]
        ends: list[Pick] = []
        for time, row in zip(window, (rows[0], rows[-1]) if rows else (None, None), strict=True):
            beyond = self._unlisted(Period(*sorted((time, row.time))) if row else window)
            if beyond:
                ends.append(beyond[0].start if time == window.start else beyond[-1].end)
            elif row and self._is_unread(row):
                ends.append(row)
        return [pick for pick in dict.fromkeys(ends) if pick not in self._taken]

    def _dated(self) -> Iterator[tuple[Row, Row]]:
        for one, other in self._changes:
            start = bisect_left(self._rows, one.time, key=lambda row: row.time)
            end = bisect_left(self._rows, other.time, key=lambda row: row.time)
            is_open = any(row.observation is None and self._can_read(row) for row in self._rows[start:end])
            if not is_open and not self._unlisted(Period(one.time, other.time)):
                yield one, other

    def _find_gaps(self) -> Iterator[_Gap]:
        marks: list[tuple[datetime, Row | None]] = [(row.time, row) for row in self._rows]
        marks += [
            (time, None)
            for time in self._taken
            if isinstance(time, datetime) and marks and marks[0][0] < time < self._rows[-1].time
        ]
        marks.sort(key=lambda mark: mark[0])
        changes = self.changing
        start, was_pending, unread = marks[0][0] if marks else EARLIEST, False, list[Row]()
        for number, (time, row) in enumerate(marks, 1):
            is_pending = row is None or (row.observation is None and row.payload in self._taken)
            if row and self._is_unread(row):
                unread.append(row)
            if is_pending or (row and (row.seen or row.value is not None)) or number == len(marks):
                period = Period(start, time)
                if (unlisted := self._unlisted(period)) or unread:
                    place = bisect_left(changes, time, key=lambda change: change.end)
                    is_within = place < len(changes) and changes[place].start <= start
                    yield _Gap(period, unread, unlisted, is_within and not (is_pending or was_pending))
                start, was_pending, unread = time, is_pending, []

    def _width(self, gap: _Gap) -> float:
        whole = self._rows[-1].time - self._rows[0].time
        time_share = (gap.period.end - gap.period.start) / (whole or timedelta(seconds=1))
        if gap.unlisted or self._unlisted(Period(self._rows[0].time, self._rows[-1].time)):
            return time_share
        return max(len(gap.unread) / len(self._rows), _TIME_WEIGHT * time_share)


def _probes(gap: _Gap, reads: float) -> int:
    """As many a round as the reads allow: with n at once, each round leaves one part in n + 1."""
    rounds = [(count, math.log(gap.captures + 1, count + 1)) for count in range(_MAX_PROBES, 0, -1)]
    affordable = [
        (math.ceil(needed), count) for count, needed in rounds if count * math.ceil(needed) <= reads
    ]
    return min(affordable, default=(0, 1))[1]


def _in_turns(lists: list[list[Pick]]) -> Iterator[Pick]:
    return (pick for picks in zip_longest(*lists) for pick in picks if pick is not None)
