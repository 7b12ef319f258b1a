"""Ask providers at once, and merge their rows in order, without duplicates."""

import heapq
import math
import time
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from itertools import groupby, pairwise

from msgspec.structs import replace

from pastweb.errors import TimedOut, Unsupported
from pastweb.model import urls
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.failure import Failure
from pastweb.model.query import Query
from pastweb.providers.base import Provider
from pastweb.providers.rows import place_in
from pastweb.query.inquiry import Inquiry
from pastweb.query.provider_rows import ProviderRows, rank_in_second

_RESERVE_S = 1.0
"""Kept back from a provider that hangs, for the rows that the others already hold."""
_GLANCE_S = 0.1


class Awaited(TimedOut):
    """The others' rows were not kept waiting for it."""


class Merge:
    """Use it as `with`, and take `batches()`."""

    def __init__(
        self,
        inquiry: Inquiry,
        providers: Sequence[Provider],
        query: Query,
        *,
        room: int = 0,
        grace_s: float = math.inf,
        bookmarks: Mapping[str, str] = {},
        prefers: Callable[[Capture], bool] = lambda capture: False,
    ) -> None:
        """`room` is how many rows a provider may run ahead.

        Once an archive has given rows, the others get `grace_s` more.
        Of duplicates, one that `prefers` takes is kept, else that of the provider named first.
        """
        self._inquiry, self._query, self._place = inquiry, query, place_in(query)
        self._grace_s, self._prefers = grace_s, prefers
        self._grace_ends = math.inf
        self._reserve_s = min(_RESERVE_S, inquiry.seconds_left / 5)
        room = room or (query.wanted or 1_000) + 2
        self.sources = [
            ProviderRows(inquiry, provider, replace(query, bookmark=bookmarks.get(provider.name)), room)
            for provider in providers
        ]
        self._public = [source for source in self.sources if source.provider.name != LOCAL]
        self._preference = {
            provider.name: (provider.name == LOCAL, n) for n, provider in enumerate(providers)
        }

    def __enter__(self) -> "Merge":
        return self

    def __exit__(self, *_: object) -> None:
        for source in self.sources:
            source.stop()

    @property
    def failures(self) -> list[Failure]:
        return [Failure.of(source.provider.name, source.error) for source in self.sources if source.error]

    @property
    def awaited(self) -> list[str]:
        """They are among the failures too."""
        return [source.provider.name for source in self.sources if isinstance(source.error, Awaited)]

    @property
    def broke_off(self) -> bool:
        """Whether a provider failed after giving some of its rows."""
        return any(source.error and source.has_yielded for source in self.sources)

    @property
    def is_final(self) -> bool:
        """Whether no repeat can have more rows. An archive that does not take the query never gives any."""
        return not self.broke_off and all(failure.reason == Unsupported.reason for failure in self.failures)

    def is_cut_at(self, key: str) -> bool:
        """Whether a provider broke off within the rows of this key."""
        is_one_url = self._query.target.scope == "exact"
        stops = (source.last_place for source in self.sources if source.has_stopped_short)
        return any(place and (is_one_url or place[0] == key) for place in stops)

    @property
    def is_unanswered(self) -> bool:
        """Whether all failed. An empty local archive is no answer about the public ones."""
        return all(source.error for source in self._public or self.sources)

    @property
    def used_cache(self) -> bool:
        return any(source.visit.used_cache and not source.error for source in self.sources)

    @property
    def other_spellings(self) -> Counter[str]:
        """Rows left out, by URL, that archives file with the target though they are of other pages."""
        return sum((source.filter.other_spellings for source in self.sources), Counter())

    async def batches(self) -> AsyncGenerator[list[Capture]]:
        place, backwards = self._place, self._query.newest_first
        tied: list[Capture] = []
        while ready := await self._ready_sources():
            # After its last row at hand, a provider may yet give some that come before the others'.
            ends = [place(source.rows[-1]) for source in ready if not source.is_done]
            last = (max if backwards else min)(ends, default=None)
            runs = [source.take(last) for source in ready]
            rows = [*tied, *heapq.merge(*runs, key=place, reverse=backwards)]
            # The next batch may bring duplicates of the rows at the last place.
            tied = [rows.pop()]
            while rows and place(rows[-1]) == place(tied[0]):
                tied.append(rows.pop())
            tied.reverse()
            yield self._without_duplicates(rows)
        yield self._without_duplicates(tied)

    async def _ready_sources(self) -> list[ProviderRows]:
        for source in self.sources:
            await self._wait_for(source)
        return [source for source in self.sources if source.rows]

    async def _wait_for(self, source: ProviderRows) -> None:
        left_s = self._inquiry.seconds_left
        ends = time.monotonic() + max(left_s - self._reserve_s, min(left_s, self._reserve_s / 10))
        glance_s = _GLANCE_S if self._grace_s < math.inf else math.inf
        while not await source.fill(min(ends - time.monotonic(), glance_s)) and time.monotonic() < ends:
            if self._is_late(source):
                repeat = "ask again shortly, or " if self._inquiry.cache else ""
                source.stop(Awaited(f"still awaited; for its rows {repeat}name it alone"))
        if left_s <= 0 or not (source.rows or source.is_done):
            source.stop(self._timed_out(source))

    def _timed_out(self, source: ProviderRows) -> TimedOut:
        """A busy site takes many replies, which may all come before the first row that is shown."""
        error = self._inquiry.timed_out
        if source.last_place and self._inquiry.cache:
            return TimedOut(
                f"{error.detail}; its replies so far are kept, so a repeat or a longer timeout goes further"
            )
        return error

    def _is_late(self, source: ProviderRows) -> bool:
        """The first named of the archives with rows is never late, or a long listing could not end."""
        leader = next((each for each in self._public if each.has_yielded), None)
        if leader:
            self._grace_ends = min(self._grace_ends, time.monotonic() + self._grace_s)
        is_spared = source is leader or source.provider.name == LOCAL
        return not is_spared and time.monotonic() >= self._grace_ends

    def _without_duplicates(self, rows: list[Capture]) -> list[Capture]:
        is_one_url = self._query.target.scope == "exact"
        if not any(
            one.stamp == other.stamp and (is_one_url or one.key == other.key) for one, other in pairwise(rows)
        ):
            return rows
        return [row for _, tied in groupby(rows, self._place) for row in self._settle(list(tied))]

    def _settle(self, tied: list[Capture]) -> list[Capture]:
        """Rows of one place without duplicates, in order."""
        if len(tied) == 1:
            return tied
        rows: list[Capture] = []
        tied.sort(key=lambda row: (not self._prefers(row), self._preference[row.provider], row.status != 200))
        for capture in tied:
            if not any(is_same_capture(capture, other) for other in rows):
                rows.append(capture)
        return sorted(rows, key=rank_in_second, reverse=self._query.newest_first)


def is_same_capture(one: Capture, other: Capture) -> bool:
    if one.snapshot == other.snapshot:
        return True
    if one.time != other.time or (one.url != other.url and urls.clean(one.url) != urls.clean(other.url)):
        return False
    is_one_archive = (one.holder or one.provider) == (other.holder or other.provider) != LOCAL
    return is_one_archive or not (one.digest and other.digest and one.digest != other.digest)
