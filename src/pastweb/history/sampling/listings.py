"""A page's listings, each asked by itself, so that a slow index holds nothing else up."""

import asyncio
from collections import Counter
from collections.abc import Iterable
from contextlib import aclosing
from datetime import timedelta

from pastweb.history.sampling.captures import KnownCaptures
from pastweb.history.sampling.reader import Learned
from pastweb.model.capture import Capture
from pastweb.model.failure import Failure
from pastweb.model.query import Query
from pastweb.model.target import Target
from pastweb.model.times import Period
from pastweb.providers.base import Provider
from pastweb.query.inquiry import Inquiry
from pastweb.query.merge import Merge

_MAX_ROWS = 19_000
"""About one reply of an index. Past it, a page is listed by the month, and fully only around each change."""
_MONTH_DIGITS = 6
_NARROW = timedelta(days=62)


class ListingReply(Learned, frozen=True, kw_only=True):
    """What one listing adds, and how it ended."""

    provider: str
    failures: list[Failure]
    other_spellings: Counter[str]


class Listings:
    def __init__(self, inquiry: Inquiry, target: Target, window: Period) -> None:
        self.under_way: dict[asyncio.Task[Learned], str] = {}
        self._inquiry, self._target, self._window = inquiry, target, window
        self._thinned: set[Provider] = set()

    def start(self, provider: Provider, window: Period, stamp_digits: int = 0) -> None:
        query = Query(self._target, window, stamp_digits=stamp_digits)
        self.under_way[self._inquiry.spawn(self._list(provider, query))] = provider.name

    def fill_in(self, changes: Iterable[Period], known: KnownCaptures, failed: set[str]) -> None:
        """List fully around the changes that lie in a thin listing, one at a time."""
        narrow = [period for period in changes if period.end - period.start <= _NARROW]
        for provider in self._thinned:
            missing = (period for period in narrow if any(known.listed[provider.name].missing(period)))
            is_free = provider.name not in self.under_way.values() and provider.name not in failed
            if is_free and (period := next(missing, None)):
                self.start(provider, period)

    async def _list(self, provider: Provider, query: Query) -> ListingReply:
        captures: list[Capture] = []
        digits, is_cut = query.stamp_digits, False
        with Merge(self._inquiry, [provider], query, room=_MAX_ROWS + 900) as merge:
            async with aclosing(merge.batches()) as batches:
                async for batch in batches:
                    captures += {row.stamp[:digits]: row for row in batch}.values() if digits else batch
                    if is_cut := len(captures) >= _MAX_ROWS:
                        break
        if is_cut and query.window == self._window:
            self._thinned.add(provider)
            self.start(provider, Period(captures[-1].time, query.window.end), _MONTH_DIGITS)
        end = captures[-1].time if captures and (is_cut or merge.failures) else query.window.end
        has_every_row = not digits and (bool(captures) or not merge.failures)
        return ListingReply(
            captures=tuple(captures),
            listed=((provider.name, Period(query.window.start, end)),) if has_every_row else (),
            provider=provider.name,
            failures=merge.failures,
            other_spellings=merge.other_spellings,
        )
