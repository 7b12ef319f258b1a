"""A listing of captures: a page of rows at a time, or all of them as a stream."""

from collections import Counter
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from pastweb.model import times
from pastweb.model.capture import Capture
from pastweb.model.failure import Failure
from pastweb.model.query import Query, parse_status, parse_type
from pastweb.model.target import Target
from pastweb.providers.base import Provider
from pastweb.query.cursor import Cursor, Mark, Paging, checksum, parse_cursor
from pastweb.query.grouping import STAMP_DIGITS, Group, Per, group_rows
from pastweb.query.inquiry import Inquiry
from pastweb.query.merge import Merge
from pastweb.query.provider_rows import RowFilter
from pastweb.query.totals import Tally, Totals
from pastweb.query.unfinished import finish_later

GRACE_S = 3.0
"""How long a page of rows waits for the other archives, once one has given rows."""


def listing_query(
    target: Target,
    from_: str,
    to: str,
    per: Per,
    status: str,
    type: str,
    order: str = "oldest",
    limit: int | None = None,
) -> Query:
    window, statuses, kind = times.parse_window(from_, to), parse_status(status), parse_type(type)
    newest_first = order == "newest" and target.scope == "exact" and per != "url"
    wanted = limit if per in ("capture", "change") else None
    query = Query(target, window, newest_first, wanted, statuses, kind, STAMP_DIGITS.get(per, 0))
    return replace(query, first_good=per in STAMP_DIGITS)


class ListingCoverage(Struct, frozen=True):
    """What the rows can be relied on for."""

    failures: list[Failure]
    awaited: list[str]
    broke_off: bool
    is_unanswered: bool
    used_cache: bool
    unjudged: set[str]
    other_spellings: Counter[str]
    totals: Totals | None
    """Of all pages, with `per` url, on the first page of rows."""


class ListedRows(Struct, frozen=True):
    groups: list[Group]
    coverage: ListingCoverage | None = None
    """In a stream only the last part has it, and that has no groups."""
    cursor: Cursor | None = None
    corrections: Sequence[Group] = ()
    """Those of the groups that replace a row of an earlier page."""
    catching_up: Sequence[str] = ()
    """Providers whose rows here belong to an earlier page, on which they failed."""
    is_deferred: bool = False
    """Such rows were held back, for want of a provider that would show whether they are new."""
    thinned_after: datetime | None = None
    """From here on the stream has one capture a day."""


class Lister:
    """With `per` url, the filters and the window's start choose pages, and all captures give their state."""

    def __init__(
        self, inquiry: Inquiry, providers: Sequence[Provider], query: Query, per: Per, state: str = ""
    ) -> None:
        self._inquiry, self._providers, self._per, self._state = inquiry, providers, per, state
        self._id = checksum(replace(query, wanted=None), per, state)
        self._query, self._filter = query, RowFilter(query)
        if per == "url":
            # The captures that choose a page may be any of them, unless only dates choose.
            is_filtered = bool(query.status or query.type)
            self._query = Query(query.target, times.Period(end=query.window.end), ends_only=not is_filtered)

    async def stream(self) -> AsyncGenerator[ListedRows]:
        tally = self._new_tally()
        with Merge(self._inquiry, self._providers, self._query) as merge:
            async with aclosing(self._groups(merge, tally)) as batches:
                async for batch in batches:
                    if groups := list(filter(self._is_wanted, batch)) if self._state else batch:
                        yield ListedRows(groups)
        yield ListedRows([], self._coverage(merge, tally))

    async def page(self, limit: int, cursor: str = "") -> ListedRows:
        paging = Paging(
            parse_cursor(cursor, self._id) if cursor else Cursor(self._id), self._query, self._per
        )
        inquiry, query, bookmarks = self._inquiry, self._query, paging.cursor.bookmarks
        with Merge(
            inquiry, self._providers, query, grace_s=GRACE_S, bookmarks=bookmarks, prefers=paging.has_listed
        ) as merge:
            rows = await self._take(merge, paging, limit, None if cursor else self._new_tally())
        finish_later(inquiry, merge.awaited, query, bookmarks)
        return rows

    async def _take(self, merge: Merge, paging: Paging, limit: int, tally: Tally | None) -> ListedRows:
        groups: list[Group] = []
        corrections: list[Group] = []
        passed = paging.cursor.passed
        deferred_at: Mark | None = None
        async with aclosing(self._groups(merge, tally)) as batches:
            async for batch in batches:
                for group in batch:
                    if len(groups) > limit:
                        break
                    mark = paging.mark(group.opening)
                    shown_from = paging.shown_from(group) if mark <= passed else []
                    is_correction = self._corrects(group, shown_from)
                    if not is_correction and (shown_from or not self._is_wanted(group)):
                        continue
                    if mark <= passed and (deferred_at or paging.may_have_shown(mark, merge.sources)):
                        deferred_at = deferred_at or (mark[0], mark[1], mark[2] - 1)
                        continue
                    groups.append(group)
                    corrections += [group] if is_correction else []
                if len(groups) > limit and not tally:
                    break
        # A page whose captures broke off is better left to the next call.
        count = next((n for n, group in enumerate(groups) if n and group.is_cut), limit)
        has_more, groups = len(groups) > count, groups[:count]
        cursor = None
        if has_more or (groups and (merge.broke_off or deferred_at)):
            last = paging.mark(groups[-1].opening)
            cursor = paging.after(last, deferred_at or last, merge.sources)
        late = {group.capture.provider for group in groups if paging.mark(group.opening) <= passed}
        return ListedRows(
            groups, self._coverage(merge, tally), cursor, corrections, sorted(late), bool(deferred_at)
        )

    async def _groups(self, merge: Merge, tally: Tally | None) -> AsyncGenerator[list[Group]]:
        is_one_url, is_per_url = self._query.target.scope == "exact", self._per == "url"
        chooses = self._filter.admits if is_per_url else None
        batches = group_rows(merge.batches(), self._per, is_one_url=is_one_url, chooses=chooses)
        async with aclosing(batches):
            async for batch in batches:
                for group in batch if is_per_url else ():
                    group.is_cut = merge.is_cut_at(group.opening.key)
                    if tally:
                        tally.add(group.capture.url, group.state)
                yield batch

    def _new_tally(self) -> Tally | None:
        return Tally(self._query.target) if self._per == "url" else None

    def _is_wanted(self, group: Group) -> bool:
        return not self._state or group.state == self._state

    def _corrects(self, group: Group, shown_from: list[Capture]) -> bool:
        """Whether a provider that failed before changes the state of a page listed without it."""
        if self._per != "url" or not shown_from or len(shown_from) == len(group.latest or ()):
            return False
        latest = max(shown_from, key=lambda capture: capture.time)
        was = {group.state_by(latest)}
        if (
            was == {"gone"}
            and group.last_good
            and all(group.last_good.provider != row.provider for row in shown_from)
        ):
            was.add("error")  # it may have been listed as never good
        return was != {group.state} and (not self._state or self._state in {*was, group.state})

    def _coverage(self, merge: Merge, tally: Tally | None) -> ListingCoverage:
        return ListingCoverage(
            merge.failures,
            merge.awaited,
            merge.broke_off,
            merge.is_unanswered,
            merge.used_cache,
            self._filter.unjudged.union(*(source.filter.unjudged for source in merge.sources)),
            merge.other_spellings,
            tally.totals(is_final=merge.is_final) if tally else None,
        )


async def whole_span(
    inquiry: Inquiry, provider: Provider, query: Query, max_captures: int
) -> AsyncGenerator[ListedRows]:
    """One page's captures, oldest first. Past `max_captures` there is one a day."""
    count, last = 0, None
    async with aclosing(Lister(inquiry, [provider], query, "capture").stream()) as parts:
        async for part in parts:
            groups = part.groups[: max_captures - count]
            count, last = count + len(groups), groups[-1].capture if groups else last
            yield replace(part, groups=groups)
            if len(groups) < len(part.groups):
                break
        else:
            return
    assert last
    yield ListedRows([], thinned_after=last.time)
    daily = replace(query, window=times.Period(last.time, query.window.end), stamp_digits=STAMP_DIGITS["day"])
    async with aclosing(Lister(inquiry, [provider], daily, "day").stream()) as parts:
        async for part in parts:
            yield replace(part, groups=[group for group in part.groups if group.capture.time > last.time])
