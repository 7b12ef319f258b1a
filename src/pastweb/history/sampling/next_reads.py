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
_MAX_PROBES = 5
_READS_A_HALVING = 2.4
"""What so many probes at once take to halve a gap, if one capture in five is an error or a redirect."""
_CAPTURES_OF_A_BLIND_GAP = 1_000


class _Gap(Struct):
    """What has not been looked at between two captures that have been, or are being."""

    period: Period
    unread: list[KnownCapture]
    unlisted: list[Period]
    change: Period | None
    """The two captures around it that differ, if they do."""
    is_pending: bool
    """One of its ends is still being read."""

    @property
    def captures(self) -> float:
        """Where they are not listed, a guess from how closely the known ones follow the gap's ends."""
        if not self.unlisted:
            return len(self.unread)
        start, end = self.period
        spacing = min(self.unlisted[0].start - start, end - self.unlisted[-1].end)
        return (end - start) / spacing if spacing else _CAPTURES_OF_A_BLIND_GAP

    def probes(self, reads: float) -> int:
        """Its share of those that narrow its change at once, so that no slow reply holds the others up."""
        whole = _length(self.change or self.period)
        share = _length(self.period) / whole if whole else 1
        parts = (_at_once(self.captures / share, reads) + 1) * share if share else 0
        return max(round(parts) - 1, not self.is_pending)

    def points(self, count: int, *, by_time: bool = False) -> list[Pick]:
        """Evenly spaced among its captures or in its time, in an order in which any first few are spread."""
        shares = (number / (count + 1) for number in _middles_first(count))
        if by_time or self.unlisted:
            return list(dict.fromkeys(self._near(share, count) for share in shares))
        return list(dict.fromkeys(self.unread[int(share * len(self.unread))] for share in shares))

    def _near(self, share: float, count: int) -> Pick:
        """A capture takes one request and a time two, so a capture is taken if none can be much nearer."""
        time = self.period.start + share * _length(self.period)
        place = bisect_left(self.unread, time, key=lambda row: row.time)
        row = min(
            self.unread[max(place - 1, 0) : place + 1], key=lambda row: abs(row.time - time), default=None
        )
        is_unlisted = any(part.holds(time) for part in self.unlisted)
        if row and (not is_unlisted or abs(row.time - time) < _length(self.period) / (count + 1) / 4):
            return row
        if not is_unlisted:
            part = min(self.unlisted, key=lambda part: max(part.start - time, time - part.end))
            time = part.start + _length(part) / 2
        return time.replace(microsecond=0)


def _length(period: Period) -> timedelta:
    return period.end - period.start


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
    def has_unlisted(self) -> bool:
        return any(gap.unlisted for gap in self._gaps)

    @property
    def changing(self) -> list[Period]:
        return [Period(one.time, other.time) for one, other in self._changes]

    @property
    def reads_to_finish(self) -> float:
        unread = {row.payload for gap in self._gaps for row in gap.unread}
        return math.inf if self.has_unlisted else len(unread)

    @property
    def reads_to_date(self) -> int:
        """An estimate, where there is one change and its captures are not listed. Otherwise 0."""
        if len(self._changes) != 1 or not (unlisted := self._unlisted(change := self.changing[0])):
            return 0
        captures = _Gap(change, [], unlisted, change, is_pending=False).captures
        under_way = sum(gap.is_pending for gap in self._gaps if gap.change) // 2
        return max(math.ceil(_READS_A_HALVING * math.log2(captures + 1)) - under_way, 1)

    def picks(self, step: float, reads: int, held: int, *, is_slow: bool) -> list[Pick]:
        """The best first. `step` is the widest gap that the sample may leave.

        Of the `reads` that remain, those `held` for an index go to nothing but dating a lone change.
        """
        gaps = sorted(self._gaps, key=lambda gap: (not gap.change, -self._width(gap)))
        counts = [min(int(self._width(gap) / step), reads) for gap in gaps]
        # The sample has first call on the reads, but never leaves every change undated.
        reserved = min(self.reads_to_date, reads)
        spare = max(reads - sum(counts), reserved, 0 if self._closed else 1)
        changes = len({gap.change for gap in gaps if gap.change})
        narrowing, of_changes, of_the_rest = [], list[list[Pick]](), list[list[Pick]]()
        for gap, count in zip(gaps, counts, strict=True):
            if gap.change and (probes := gap.probes(spare / changes if is_slow else 0)) > count:
                narrowing.append(gap.points(probes))
            is_long = self._width(gap) > len(gap.unread) / len(self._rows)
            (of_changes if gap.change else of_the_rest).append(gap.points(count, by_time=is_long))
        cited = [
            row
            for row in self._cited
            if not row.seen and self._can_read(row) and row.payload not in self._taken
        ]
        picks = (
            *self._ends,
            *cited,
            *islice(_in_turns(narrowing), spare),
            *_in_turns(of_changes),
            *islice(_in_turns(of_the_rest), max(reads - max(reserved, held), 0)),
        )
        distinct: dict[Hashable, Pick] = {}
        for pick in picks:  # a capture that is cited is read even if another has its bytes
            distinct.setdefault(pick if pick in cited else _bytes_of(pick), pick)
        return list(distinct.values())[: reads if reserved else max(reads - held, 0)]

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
                    change = changes[place] if is_within else None
                    yield _Gap(period, unread, unlisted, change, is_pending or was_pending)
                start, was_pending, unread = period.end, is_pending, []

    def _width(self, gap: _Gap) -> float:
        whole = self._rows[-1].time - self._rows[0].time
        time_share = _length(gap.period) / (whole or timedelta(seconds=1))
        if gap.unlisted or self._unlisted(Period(self._rows[0].time, self._rows[-1].time)):
            return time_share
        return max(len(gap.unread) / len(self._rows), _TIME_WEIGHT * time_share)


def _time_of(pick: Pick) -> datetime:
    return pick.time if isinstance(pick, KnownCapture) else pick


def _bytes_of(pick: Pick) -> Hashable:
    """Equal for picks that would bring the same."""
    return pick.payload if isinstance(pick, KnownCapture) else pick


def _at_once(captures: float, reads: float) -> int:
    """As many a round as the reads allow: with n at once, each round leaves one part in n + 1."""
    rounds = [(count, math.log(captures + 1, count + 1)) for count in range(_MAX_PROBES, 0, -1)]
    affordable = [
        (math.ceil(needed), count) for count, needed in rounds if count * math.ceil(needed) <= reads
    ]
    return min(affordable, default=(0, 1))[1]


def _in_turns(lists: list[list[Pick]]) -> Iterator[Pick]:
    return (pick for picks in zip_longest(*lists) for pick in picks if pick is not None)
