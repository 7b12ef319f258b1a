"""Ask providers at once, and merge their rows in order, without duplicates."""

import math
from collections.abc import AsyncGenerator, Sequence
from operator import itemgetter

from msgspec.structs import replace

from pastweb.model import urls
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.failure import Failure
from pastweb.model.query import Query
from pastweb.providers.base import Provider
from pastweb.query.cursor import AFTER_ANY_RANK, BEFORE_ANY_RANK, Cursor, Mark, Place, rank_in_second
from pastweb.query.inquiry import Inquiry
from pastweb.query.provider_rows import ProviderRows

_RESERVE_S = 1.0
"""Kept back from a provider that hangs, for the rows that the others already hold."""


class Merge:
    """Use it as `with`, and take `batches()`."""

    def __init__(
        self,
        inquiry: Inquiry,
        providers: Sequence[Provider],
        query: Query,
        cursor: Cursor | None = None,
        *,
        room: float = 0,
        spare_s: float = 0,
    ) -> None:
        """`room` is how many rows a provider may run ahead. `spare_s` of the call's time is left unused."""
        self._inquiry, self._query, self._cursor, self._spare_s = inquiry, query, cursor, spare_s
        self.catching_up: set[str] = set()
        """Providers that are giving rows which belong to an earlier page, on which they failed."""
        self._reserve_s = min(_RESERVE_S, inquiry.seconds_left / 5)
        self._bookmarks = cursor.bookmarks if cursor else {}
        room = room or (query.wanted or 1_000) + 2
        self._feeds = [
            ProviderRows(inquiry, provider, replace(query, bookmark=self._bookmarks.get(provider.name)), room)
            for provider in providers
        ]
        self._preference = {
            provider.name: (provider.name == LOCAL, n) for n, provider in enumerate(providers)
        }

    def __enter__(self) -> "Merge":
        return self

    def __exit__(self, *_: object) -> None:
        for feed in self._feeds:
            feed.stop()

    @property
    def failures(self) -> list[Failure]:
        return [Failure.of(feed.provider.name, feed.error) for feed in self._feeds if feed.error]

    @property
    def broke_off(self) -> bool:
        """Whether a provider failed after giving some of its rows."""
        return any(feed.error and feed.has_yielded for feed in self._feeds)

    @property
    def is_unanswered(self) -> bool:
        """Whether all failed. An empty local archive is no answer about the public ones."""
        public = [feed for feed in self._feeds if feed.provider.name != LOCAL]
        return all(feed.error for feed in public or self._feeds)

    @property
    def used_cache(self) -> bool:
        return any(feed.visit.used_cache and not feed.error for feed in self._feeds)

    @property
    def unjudged(self) -> set[str]:
        return {name for feed in self._feeds for name in feed.unjudged}

    async def batches(self) -> AsyncGenerator[list[Capture]]:
        first = max if self._query.newest_first else min
        place: Place = ("", "")
        tied: list[Capture] = []
        while ready := await self._ready_feeds():
            batch: list[Capture] = []
            while ready:
                feed = ready[0] if len(ready) == 1 else first(ready, key=lambda feed: feed.rows[0][0])
                next_place, capture = feed.rows.popleft()
                if next_place != place:
                    batch += tied if len(tied) == 1 and not self._cursor else self._settle(place, tied)
                    place, tied = next_place, [capture]
                else:
                    tied.append(capture)
                if not feed.rows:
                    if not feed.is_done:
                        break  # its next row may come before any that the others hold
                    ready.remove(feed)
            yield batch
        yield self._settle(place, tied)

    def cursor_after(self, capture: Capture, listing: int) -> Cursor:
        """A provider that failed before it came so far is taken up again where it stopped."""
        place = ("" if self._query.target.scope == "exact" else capture.key, capture.stamp)
        mark, earlier = (place, rank_in_second(capture)), self._cursor
        passed = earlier.passed if earlier and self._precedes(mark, earlier.passed) else mark
        bookmarks, behind = dict(self._bookmarks), {}
        for feed in self._feeds:
            name = feed.provider.name
            for start, bookmark in feed.bookmarks:
                if bookmark and self._precedes(start, place):
                    bookmarks[name] = bookmark
            reached = self._reached(feed, mark)
            if earlier and (reached is None or self._was_listed(reached, name)):
                reached = earlier.passed_in(name)
            if reached != passed:
                behind[name] = reached
        return Cursor(listing, passed, bookmarks, behind)

    def _reached(self, feed: ProviderRows, mark: Mark) -> Mark | None:
        """How far towards the mark this provider's rows came."""
        if not feed.has_stopped_short:
            return mark
        if feed.last_place is None:
            return None
        end = (feed.last_place, BEFORE_ANY_RANK if self._query.newest_first else AFTER_ANY_RANK)
        return end if self._precedes(end, mark) else mark

    def _was_listed(self, mark: Mark, provider: str) -> bool:
        passed = self._cursor.passed_in(provider) if self._cursor else None
        return passed is not None and not self._precedes(passed, mark)

    async def _ready_feeds(self) -> list[ProviderRows]:
        for feed in self._feeds:
            left_s = self._inquiry.seconds_left - self._spare_s
            wait_s = max(left_s - self._reserve_s, min(left_s, self._reserve_s / 10))
            if not await feed.fill(wait_s if left_s < math.inf else math.inf) or left_s <= 0:
                feed.stop(self._inquiry.timed_out)
        return [feed for feed in self._feeds if feed.rows]

    def _settle(self, place: Place, tied: list[Capture]) -> list[Capture]:
        """Rows of one place without duplicates, in order, and without those that the cursor has passed."""
        listers: dict[Capture, set[str]] = {}
        for capture in sorted(tied, key=lambda row: (self._preference[row.provider], row.status != 200)):
            same = next((other for other in listers if _is_same(capture, other)), capture)
            listers.setdefault(same, set()).add(capture.provider)
        marks = {capture: (place, rank_in_second(capture)) for capture in listers}
        rows = []
        for capture, mark in sorted(marks.items(), key=itemgetter(1), reverse=self._query.newest_first):
            if not any(self._was_listed(mark, provider) for provider in listers[capture]):
                rows.append(capture)
                if self._cursor and not self._precedes(self._cursor.passed, mark):
                    self.catching_up.add(capture.provider)
        return rows

    def _precedes(self, one: tuple[object, ...], other: tuple[object, ...]) -> bool:
        return one > other if self._query.newest_first else one < other


def _is_same(one: Capture, other: Capture) -> bool:
    if one.snapshot == other.snapshot:
        return True
    if one.time != other.time or (one.url != other.url and urls.clean(one.url) != urls.clean(other.url)):
        return False
    is_one_archive = (one.holder or one.provider) == (other.holder or other.provider) != LOCAL
    return is_one_archive or not (one.digest and other.digest and one.digest != other.digest)
