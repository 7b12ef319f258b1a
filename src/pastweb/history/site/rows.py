"""For each page of a site, the captures that can stand for each of two times."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import datetime, timedelta

from msgspec import Struct

from pastweb.errors import InvalidArgument
from pastweb.model import times, urls
from pastweb.model.capture import REVISIT_TYPE, Capture
from pastweb.model.times import Period
from pastweb.query.grouping import GONE, resolve_revisit
from pastweb.query.judge import Flaw
from pastweb.query.merge import Merge

_LEAST_NEAR, _MOST_NEAR = timedelta(days=90), timedelta(days=365)
_ASSETS = ("image/", "font", "video/", "audio/", "/css", "javascript", "ecmascript")

Rank = tuple[bool, int, float]
"""The lowest stands best for a time."""


class Moments:
    """The two times. Without `after`, each page's newest capture stands for the second."""

    def __init__(self, before: str, after: str, near_days: int = 0) -> None:
        if after.lower() == "live":
            raise InvalidArgument.expected("after", "a time, as a whole site is not fetched live", after)
        self.before = times.parse_period(before, "before")
        self.after = times.parse_period(after, "after") if after else None
        end = min(self.after.end, times.now()) if self.after else times.now()
        if end <= self.before.end:
            raise InvalidArgument.expected("before", f"a time that ends before {after or 'now'} does", before)
        self._middle = self.before.end + (end - self.before.end) / 2
        self.near = timedelta(near_days or min(max(end - self.before.end, _LEAST_NEAR), _MOST_NEAR).days)
        self.end = end
        is_open = not self.after or end + self.near > times.now()
        start = max(self.before.start, times.OLDEST.start) - self.near
        self.window = Period(start, times.LATEST if is_open else end + self.near)
        """No capture outside it is near either time."""

    def place(self, capture: Capture) -> list[tuple[int, Rank]]:
        """The sides, 0 and 1, that it could stand for: best the last up to the time, then the next after."""
        time, seconds = capture.time, capture.time.timestamp()
        flaw = Flaw.of_status(capture.status)
        says_nothing = flaw is not None and flaw.may_be_passing
        if time <= self.before.end:
            return [(0, (says_nothing, 0, -seconds))]
        if time > self.end:
            return [(1, (says_nothing, 1, seconds))]
        is_near_end = not self.after or min(self.after.start, self.end) - time <= self.near
        places = [(1, (says_nothing, 0 if time >= self._middle else 2, -seconds))] if is_near_end else []
        if time < self._middle and time - self.before.end <= self.near:
            places.append((0, (says_nothing, 1, seconds)))
        return places

    def is_late(self, before: datetime) -> bool:
        """Whether the page could well have been made, or edited, between the first time and this capture."""
        return before - self.before.end > min((self.end - self.before.end) / 10, _LEAST_NEAR / 3)

    def are_spanned(self, before: datetime, after: datetime, newest: datetime) -> bool:
        """Whether equal captures say enough: they must span half of the time between, at least."""
        start, end = self.before.end, min(self.after.start, self.end) if self.after else newest
        return min(after, end) - max(before, start) >= (end - start) / 2


class Candidates(Struct, frozen=True, array_like=True):
    """Each side has its best capture first. A redirect is followed by what serves if it leads nowhere new."""

    url: str
    """Empty if it was only captured long before."""
    before: list[Capture]
    after: list[Capture]
    is_asset: bool
    is_cut: bool
    """An archive broke off within this page's captures."""
    was_captured: bool
    """At all, by the first time."""
    new_at: datetime | None
    """Its first capture ever, if that lies between the two times and the last that counts is a page."""
    is_unseen: bool
    """Nothing suggests that it was a page at either time."""


async def pages_of(merge: Merge, moments: Moments) -> AsyncGenerator[list[Candidates]]:
    key, pages = "", dict[str, _Page]()

    def whole() -> list[Candidates]:
        return [page.candidates(merge.is_cut_at(key)) for page in pages.values()]

    async with aclosing(merge.batches()) as batches:
        async for batch in batches:
            found = []
            for capture in batch:
                if capture.key != key:
                    found += whole()
                    key, pages = capture.key, {}
                if not capture.estimated:
                    name = urls.page_key(capture.url)
                    (pages.get(name) or pages.setdefault(name, _Page(moments, capture.time))).add(capture)
            yield found
    yield whole()


class _Page:
    def __init__(self, moments: Moments, first: datetime) -> None:
        self._moments, self._first = moments, first
        self._last: Capture | None = None
        self._was_good = False
        self._url, self._is_asset = "", True
        self._has_type = False
        self._originals: dict[str | None, Capture] = {}
        self._best: list[dict[tuple[str, int | None], tuple[Rank, Capture]]] = [{}, {}]

    def add(self, capture: Capture) -> None:
        capture = resolve_revisit(capture, self._originals)
        self._was_good |= capture.is_success
        if capture.status == 200 and capture.type and capture.type != REVISIT_TYPE:
            self._url, self._has_type = capture.url, True
            self._is_asset &= any(word in capture.type for word in _ASSETS)
        self._url = self._url or capture.url
        if not self._moments.window.holds(capture.time):
            return
        if capture.time <= self._moments.end or not self._last:
            self._last = capture
        for side, rank in self._moments.place(capture):
            best = self._best[side].get(kind := (capture.url, capture.status))
            if not best or rank < best[0]:
                self._best[side][kind] = rank, capture

    def candidates(self, is_cut: bool) -> Candidates:
        was_captured = self._first <= self._moments.before.end
        if not self._last:
            return Candidates("", [], [], False, False, was_captured, None, True)
        ranked = [sorted(side.values(), key=lambda one: (one[0], one[1].is_redirect)) for side in self._best]
        before, after = ([capture for _, capture in side] for side in ranked)
        if before and after:
            after = [capture for capture in after if capture.time > before[0].time]
        before, after, moments = _worth_trying(before), _worth_trying(after), self._moments
        is_new = (
            not was_captured and self._first <= moments.end and (after[0] if after else self._last).is_success
        )
        if before:
            is_unseen = not after and before[0].status in GONE and self._last.status in GONE
        else:
            is_unseen = self._first > moments.end
        if not (self._was_good or (before and after)):
            is_unseen |= self._last.is_redirect or self._last.status in GONE
        is_asset = self._is_asset and self._has_type
        new_at = self._first if is_new else None
        return Candidates(self._url, before, after, is_asset, is_cut, was_captured, new_at, is_unseen)


def _worth_trying(ranked: list[Capture]) -> list[Capture]:
    good = next((capture for capture in ranked if capture.status and capture.status < 300), None)
    ranked = [capture for capture in ranked if not (good and capture.is_own_redirect(good))]
    return ranked[: next((n for n, capture in enumerate(ranked, 1) if not capture.is_redirect), None)]
