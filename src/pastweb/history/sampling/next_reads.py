"""Which captures are most worth reading next: the two ends, an even sample, and those around each change."""

import math
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice, pairwise, zip_longest

from msgspec import Struct

from pastweb.history.sampling.captures import KnownCapture, Listed, start_of_loss
from pastweb.model.times import Period

Pick = KnownCapture | datetime
"""A capture, or a time at which to ask replay for the nearest one."""

_TIME_WEIGHT = 0.4
"""A gap is as wide as its share of the captures, or this much of its share of the time."""
_MAX_PROBES = 7
_CAPTURES_OF_A_BLIND_GAP = 1_000
_EVEN_SPACING = 2
"""Captures are evenly spread if no two are more than so many times as far apart as any others."""


class _Gap(Struct):
    """What has not been looked at between two captures that have."""

    period: Period
    unread: list[KnownCapture]
    unlisted: list[Period]
    has_change: bool

    @property
    def captures(self) -> float:
        """Where they are not listed, a guess from how closely the known ones follow the gap's ends."""
        if not self.unlisted:
            return len(self.unread)
        start, end = self.period
        spacing = min(self.unlisted[0].start - start, end - self.unlisted[-1].end)
        return (end - start) / spacing if spacing else _CAPTURES_OF_A_BLIND_GAP

    def points(self, count: int) -> list[Pick]:
        """Evenly spaced, and in an order in which any first few are well spread."""
        found = (self._at(number / (count + 1), count) for number in _middles_first(count))
        return list(dict.fromkeys(found))

    def _at(self, share: float, count: int) -> Pick:
        if not self.unlisted:
            return self.unread[int(share * len(self.unread))]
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
        rows: list[KnownCapture],
        window: Period,
        listed: Listed | None,
        under_way: Sequence[Pick],
        differ: Callable[[Hashable, Hashable], bool],
        can_read: Callable[[KnownCapture], bool],
    ) -> None:
        """`listed` is that of the provider whose replay can be asked for a time."""
        self._rows, self._listed, self._can_read = rows, listed, can_read
        self._taken = set(map(_bytes_of, under_way))
        self._ends = self._outermost(window)
        self._taken.update(map(_bytes_of, self._ends))
        valued = [row for row in rows if row.value is not None]
        self._changes = [(one, other) for one, other in pairwise(valued) if differ(one.value, other.value)]
        self.has_change = bool(self._changes)
        self._cited = [*valued[:1], *valued[-1:], *(row for row in rows[-1:] if row.flaw)]
        if (start := start_of_loss(rows)) is not None:
            self._cited.append(rows[start])
            self._changes += [(last_good, rows[start]) for last_good in valued[-1:]]
        self._closed = list(filter(self._is_closed, self._changes))
        self._cited[:0] = (row for pair in self._closed for row in pair)
        self._gaps = list(self._find_gaps()) if rows else []

    @property
    def dated(self) -> list[tuple[KnownCapture, KnownCapture]]:
        """The changes of which nothing more can be learned."""
        return [(one, other) for one, other in self._closed if one.seen and other.seen and not other.flaw]

    @property
    def may_hide_a_bunch(self) -> bool:
        """Whether an even sample of the time may be a poor one of the captures, which are not all listed."""
        if not any(gap.unlisted for gap in self._gaps):
            return False
        between = (Period(one.time, other.time) for one, other in pairwise(self._rows))
        spacings = [period.end - period.start for period in between if not self._unlisted(period)]
        return not spacings or max(spacings) > _EVEN_SPACING * min(spacings)

    @property
    def changing(self) -> list[Period]:
        return [Period(one.time, other.time) for one, other in self._changes]

    @property
    def reads_to_finish(self) -> float:
        unread = {row.payload for gap in self._gaps for row in gap.unread}
        return math.inf if any(gap.unlisted for gap in self._gaps) else len(unread)

    def picks(self, step: float, reads: int, *, is_slow: bool) -> list[Pick]:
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
        picks = (
            *self._ends,
            *cited,
            *islice(_in_turns(narrowing), max(spare, 0)),
            *_in_turns([gap.points(count) for gap, count in samples if gap.has_change]),
            *_in_turns([gap.points(count) for gap, count in samples if not gap.has_change]),
        )
        distinct: dict[Hashable, Pick] = {}
        for pick in picks:  # a capture that is cited is read even if another has its bytes
            distinct.setdefault(pick if pick in cited else _bytes_of(pick), pick)
        return list(distinct.values())

    def _is_unread(self, row: KnownCapture) -> bool:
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

    def _is_closed(self, change: tuple[KnownCapture, KnownCapture]) -> bool:
        start, end = (bisect_left(self._rows, side.time, key=lambda row: row.time) for side in change)
        is_open = any(row.observation is None and self._can_read(row) for row in self._rows[start:end])
        return not is_open and not self._unlisted(Period(change[0].time, change[1].time))

    def _find_gaps(self) -> Iterator[_Gap]:
        """What is being read ends a gap too, but whether the change lies in that gap is not yet known."""
        first, last = self._rows[0], self._rows[-1]
        asked = [time for time in self._taken if isinstance(time, datetime) and first.time < time < last.time]
        changes = self.changing
        start, was_pending, unread = first.time, False, list[KnownCapture]()
        marks: list[Pick] = [*self._rows, *asked]
        for mark in sorted(marks, key=_time_of):
            if isinstance(mark, datetime):
                is_pending = ends_gap = True
            else:
                is_pending = mark.observation is None and mark.payload in self._taken
                ends_gap = is_pending or bool(mark.seen) or mark.value is not None or mark is last
                unread += [mark] if self._is_unread(mark) else []
            if ends_gap:
                period = Period(start, _time_of(mark))
                if (unlisted := self._unlisted(period)) or unread:
                    place = bisect_left(changes, period.end, key=lambda change: change.end)
                    is_within = place < len(changes) and changes[place].start <= start
                    yield _Gap(period, unread, unlisted, is_within and not (is_pending or was_pending))
                start, was_pending, unread = period.end, is_pending, []

    def _width(self, gap: _Gap) -> float:
        whole = self._rows[-1].time - self._rows[0].time
        time_share = (gap.period.end - gap.period.start) / (whole or timedelta(seconds=1))
        if gap.unlisted or self._unlisted(Period(self._rows[0].time, self._rows[-1].time)):
            return time_share
        return max(len(gap.unread) / len(self._rows), _TIME_WEIGHT * time_share)


def _time_of(pick: Pick) -> datetime:
    return pick.time if isinstance(pick, KnownCapture) else pick


def _bytes_of(pick: Pick) -> Hashable:
    """Equal for picks that would bring the same."""
    return pick.payload if isinstance(pick, KnownCapture) else pick


def _probes(gap: _Gap, reads: float) -> int:
    """As many a round as the reads allow: with n at once, each round leaves one part in n + 1."""
    rounds = [(count, math.log(gap.captures + 1, count + 1)) for count in range(_MAX_PROBES, 0, -1)]
    affordable = [
        (math.ceil(needed), count) for count, needed in rounds if count * math.ceil(needed) <= reads
    ]
    return min(affordable, default=(0, 1))[1]


def _in_turns(lists: list[list[Pick]]) -> Iterator[Pick]:
    return (pick for picks in zip_longest(*lists) for pick in picks if pick is not None)
