"""All that is known so far of a page's captures, whether an index listed them or replay came upon them."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from pastweb.history.observe import OWN_REDIRECT, UNKNOWN, Observation
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.times import Period
from pastweb.query.judge import Flaw, Profile, is_about_missing_pages, replaced
from pastweb.query.merge import is_same_capture

_SECOND = timedelta(seconds=1)


class KnownCapture(Struct, eq=False):
    """One capture."""

    copies: list[Capture]
    """As each provider that holds it names it. The first is the one to cite."""
    seen: Observation | None = None
    """What its own bytes showed."""
    observation: Observation | None = None
    """That, or what its status or another's equal digest tells, judged against the captures around it."""

    @property
    def capture(self) -> Capture:
        return self.copies[0]

    @property
    def time(self) -> datetime:
        return self.copies[0].time

    @property
    def payload(self) -> Hashable:
        """Shared by rows that are listed with the same bytes."""
        capture = self.copies[0]
        return (
            (capture.digest, capture.presumed_status)
            if capture.content_digest and not capture.is_redirect
            else self
        )

    @property
    def is_read(self) -> bool:
        return self.seen not in (None, UNKNOWN)

    @property
    def value(self) -> Hashable | None:
        return self.observation.value if self.observation and not self.observation.flaw else None

    @property
    def flaw(self) -> Flaw | None:
        return self.observation.flaw if self.observation else None


class Listed:
    """The stretches of time in which every capture of one provider is known."""

    def __init__(self) -> None:
        self._periods: list[Period] = []

    def add(self, period: Period) -> None:
        joined: list[Period] = []
        for one in sorted([*self._periods, period]):
            if joined and one.start - joined[-1].end <= _SECOND:
                one = Period(joined[-1].start, max(one.end, joined.pop().end))
            joined.append(one)
        self._periods = joined

    def missing(self, period: Period) -> Iterator[Period]:
        """The parts of this period that may hold other captures."""
        start = period.start
        for one in self._periods[bisect_left(self._periods, start, key=lambda one: one.end) :]:
            if one.start >= period.end:
                break
            if one.start - start > _SECOND:
                yield Period(start, one.start)
            start = one.end
        if period.end - start > _SECOND:
            yield Period(start, period.end)


class KnownCaptures:
    def __init__(self, providers: Iterable[str]) -> None:
        """The providers in the order in which their captures are cited."""
        self.listed = {name: Listed() for name in providers}
        self._rank = {name: (name == LOCAL, rank) for rank, name in enumerate(self.listed)}
        self._by_time: defaultdict[datetime, list[KnownCapture]] = defaultdict(list)

    def add(self, capture: Capture) -> KnownCapture:
        rows = self._by_time[capture.time]
        row = next((row for row in rows if any(is_same_capture(capture, copy) for copy in row.copies)), None)
        if row is None:
            rows.append(row := KnownCapture([capture]))
            return row
        # A link to a capture says less of it than the index does.
        copies = sorted(
            [*row.copies, capture], key=lambda copy: (copy.digest is not None, copy.status is not None)
        )
        by_provider = {copy.provider: copy for copy in copies}
        row.copies = sorted(by_provider.values(), key=lambda copy: self._rank.get(copy.provider, (True, 0)))
        return row

    def rows(self) -> list[KnownCapture]:
        return [row for time in sorted(self._by_time) for row in self._by_time[time]]


def judge_rows(rows: list[KnownCapture]) -> list[KnownCapture]:
    """Sets each row's observation, and leaves out redirects between forms of the page's address."""
    by_payload = {row.payload: row.seen for row in rows if row.is_read}
    verdicts = _by_neighbours([row.seen for row in rows if row.seen and row.seen.profile])
    by_status = {status: Flaw.of_status(status) for status in {row.capture.status for row in rows}}
    own = {row.capture.url for row in rows if row.seen is OWN_REDIRECT}
    kept: list[KnownCapture] = []
    next_good = None
    for row in reversed(rows):
        capture, seen = row.capture, row.seen
        if not row.is_read:
            flaw = by_status[capture.status]
            seen = by_payload.get(row.payload) or (Observation(flaw=flaw) if flaw else seen)
        row.observation = verdicts.get(seen, seen) if seen else None
        next_good = next_good if row.flaw else capture
        is_unread_redirect = capture.is_redirect and not row.is_read
        is_presumed_own = is_unread_redirect and (
            capture.url in own or (next_good and capture.is_own_redirect(next_good))
        )
        if not (is_presumed_own or row.seen is OWN_REDIRECT):
            kept.append(row)
    return kept[::-1]


def _by_neighbours(seen: list[Observation]) -> dict[Observation, Observation]:
    """The observations that the other captures overturn."""
    profiles = [one.profile for one in seen if one.profile]
    full = [n for n, one in enumerate(seen) if not one.flaw and not profiles[n].is_thin]
    verdicts: dict[Observation, Observation] = {}
    last_good: list[Profile] = []
    for n, one in enumerate(seen):
        flaw = one.flaw
        if flaw and is_about_missing_pages(flaw, profiles[n], profiles[:n] + profiles[n + 1 :]):
            flaw = None
        elif not flaw and one.value is not True:
            after = bisect_right(full, n)
            flaw = replaced(
                profiles[n], [*last_good, *(profiles[other] for other in full[after : after + 1])]
            )
        if flaw is not one.flaw:
            verdicts[one] = replace(one, flaw=flaw)
        last_good = last_good if flaw else [profiles[n]]
    return verdicts


def start_of_loss(rows: Sequence[KnownCapture]) -> int | None:
    """Where the closing stretch of captures that are not the page begins."""
    if not rows or not rows[-1].flaw or (rows[-1].capture.is_redirect and not rows[-1].seen):
        return None  # until it is read, a redirect may lead to the page itself
    start = len(rows) - 1
    for index in reversed(range(start)):
        row = rows[index]
        if row.value is not None:
            break
        # An unread capture may be the page, so only the same flaw, once read, is trusted across one.
        if row.flaw and (index + 1 == start or (row.seen and has_same_flaw(row, rows[start]))):
            start = index
    return start


def has_same_flaw(one: KnownCapture, other: KnownCapture) -> bool:
    kinds = {(row.flaw and row.flaw.kind, row.capture.status) for row in (one, other)}
    return bool(one.flaw) and len(kinds) == 1
