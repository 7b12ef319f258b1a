"""List a page's or a site's captures."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct

from pastweb.errors import InvalidArgument
from pastweb.model import times
from pastweb.model.capture import REVISIT_TYPE, Capture
from pastweb.model.failure import Failure
from pastweb.model.query import Query, parse_status, parse_type
from pastweb.model.target import is_bare_domain
from pastweb.operations import arguments, calls
from pastweb.operations.declare import Result, operation
from pastweb.text import present
from pastweb.timeline.thin import STAMP_DIGITS, Group, Per, thin

if TYPE_CHECKING:
    from pastweb.operations.context import Context
    from pastweb.timeline.inquiry import Inquiry
    from pastweb.timeline.merge import Merge
    from pastweb.timeline.subject import Subject


class Span(Struct, frozen=True):
    """The captures that one row stands for."""

    first_seen: datetime
    last_seen: datetime
    count: int
    last_good: Capture | None


class Listing(Result, frozen=True, kw_only=True):
    target: str
    provider: str
    window: str
    per: Per
    captures: list[Capture]
    spans: list[Span] = []
    """One for each capture, with `per` change or url."""
    count: int
    """How many rows there are; in a stream, how many there have been."""
    failures: list[Failure] = []
    is_incomplete: bool = False
    """A provider broke off, so that some of its rows are here and some are not."""
    cached: bool = False
    notes: list[str] = []
    next: dict[str, Any] | None = None

    def text(self) -> str:
        lines = [
            self.headline(),
            *present.note_lines(self.notes),
            *self.rows(),
            present.continuation(self.next),
        ]
        return present.answer(lines, present.failed_providers(self.failures))

    def headline(self) -> str:
        facts = [
            f"[provider={self.provider}] {self.count} snapshot(s) for {present.quoted(self.target)}",
            self.window and f"window={self.window}",
            self.per != "capture" and f"per={self.per}",
            self.failures and f"failed={len(self.failures)}",
            self.is_incomplete and "incomplete",
            self.cached and "cached",
        ]
        return "; ".join(str(fact) for fact in facts if fact)

    def rows(self, previous_url: str | None = None) -> Iterator[str]:
        first_number = self.count - len(self.captures) + 1
        for index, capture in enumerate(self.captures):
            if capture.url != previous_url:
                yield f"original: {(previous_url := capture.url)}"
            status = capture.status or ("revisit" if capture.type == REVISIT_TYPE else "-")
            source = calls.source_of(capture)
            row = f"{first_number + index}. {times.iso(capture.time)} [{source}] {status} {capture.snapshot}"
            if capture.estimated:
                row += f" (time estimated from the impossible stamp {capture.stamp})"
            yield row + self._span(capture, self.spans[index]) if self.spans else row

    def _span(self, capture: Capture, span: Span) -> str:
        first, count = f"; first seen {times.iso(span.first_seen)}", f"; {span.count} capture(s)"
        if self.per == "change":
            return f"{first}; last seen {times.iso(span.last_seen)}{count}"
        if span.last_good == capture or not capture.status:
            return first + count
        if not span.last_good:
            return f"{first}{count}; no good capture"
        fate = "GONE" if capture.status >= 400 else "REDIRECTS"
        return f"{first}{count}; {fate}, last good {times.iso(span.last_good.time)} {span.last_good.snapshot}"


@operation(tool="archives_snapshots", read_only=True)
async def snapshots(
    ctx: "Context",
    target: Annotated[str, Meta(description="URL, domain, example.com/docs/* or *.example.com")],
    *,
    provider: arguments.Providers = "all",
    from_: arguments.From = "",
    to: arguments.To = "",
    limit: Annotated[int, Meta(ge=1, le=100, description="Rows")] = 10,
    order: Annotated[Literal["newest", "oldest"], Meta(description="For one URL")] = "newest",
    per: Annotated[Per, Meta(description="One row per; url shows pages that went away")] = "capture",
    status: arguments.Status = "",
    type: arguments.MediaType = "",
    cursor: Annotated[str, Meta(max_length=4_000, description="From a continue line")] = "",
    collection: arguments.Collection = "",
    cache: arguments.Cache = True,
    timeout: arguments.Timeout = arguments.DEFAULT_TIMEOUT_S,
) -> Listing:
    """List the captures of a page or site in web archives. Names each archive that could not answer."""
    from pastweb.timeline.cursor import checksum, parse_cursor
    from pastweb.timeline.merge import Merge

    async with ctx.inquire(collection=collection, cache=cache, timeout_s=timeout) as inquiry:
        lister = await Lister.plan(inquiry, target, provider, from_, to, per, status, type, order, limit)
        query = lister.query
        listing_id = checksum(query.target, query.window, query.newest_first, query.status, query.type, per)
        groups: list[Group] = []
        with Merge(
            inquiry, lister.subject.providers, query, (cursor and parse_cursor(cursor, listing_id)) or None
        ) as merge:
            async with aclosing(lister.groups(merge)) as batches:
                async for batch in batches:
                    groups += batch
                    if len(groups) > limit:
                        break
        next_call = None
        if len(groups) > limit or (groups and merge.broke_off):
            del groups[limit:]
            next_call = calls.given(
                target=lister.subject.shown,
                provider=calls.unless_all(provider),
                from_=from_,
                to=to,
                limit=limit,
                order=order if order != "newest" else None,
                per=per if per != "capture" else None,
                status=status,
                type=type,
                collection=collection,
                cursor=str(merge.cursor_after(groups[-1].closing, listing_id)),
            )
        return lister.finish(merge, groups, len(groups), next_call)


async def stream_snapshots(
    ctx: "Context", given: dict[str, object], *, patience_s: float | None = None
) -> AsyncGenerator[Listing]:
    """Every row, in the index's order, in parts. The last part has no rows, and says who failed."""
    from pastweb.timeline.merge import Merge

    checked: dict[str, Any] = {argument.name: argument.default for argument in snapshots.arguments}
    checked |= snapshots.check(given)
    if checked["cursor"]:
        raise InvalidArgument("cursor: a stream of every row takes no cursor")
    async with ctx.inquire(
        collection=checked["collection"], cache=checked["cache"], patience_s=patience_s
    ) as inquiry:
        names = ("target", "provider", "from_", "to", "per", "status", "type")
        lister = await Lister.plan(inquiry, *(checked[name] for name in names))
        count = 0
        with Merge(inquiry, lister.subject.providers, lister.query) as merge:
            async with aclosing(lister.groups(merge)) as batches:
                async for groups in batches:
                    if groups:
                        yield lister.part(groups, count := count + len(groups))
        yield lister.finish(merge, [], count, None)


class Lister(Struct, frozen=True):
    """A listing's checked arguments, and the results that come of them."""

    inquiry: "Inquiry"
    subject: "Subject"
    query: Query
    window: str
    per: Per

    @classmethod
    async def plan(
        cls,
        inquiry: "Inquiry",
        target: str,
        provider: str,
        from_: str,
        to: str,
        per: Per,
        status: str,
        type: str,
        order: str = "oldest",
        limit: int | None = None,
    ) -> "Lister":
        from pastweb.timeline.subject import find_subject

        window, statuses, kind = times.parse_window(from_, to), parse_status(status), parse_type(type)
        subject = await find_subject(inquiry, target, provider)
        newest_first = order == "newest" and subject.target.scope == "exact"
        wanted = limit if per in ("capture", "change") else None
        query = Query(subject.target, window, newest_first, wanted, statuses, kind, STAMP_DIGITS.get(per, 0))
        return cls(inquiry, subject, query, f"{from_}..{to}" if from_ or to else "", per)

    def groups(self, merge: "Merge") -> AsyncGenerator[list[Group]]:
        return thin(merge.batches(), self.per, is_one_url=self.query.target.scope == "exact")

    def part(self, groups: list[Group], count: int, **fields: Any) -> Listing:
        return Listing(
            target=self.subject.shown,
            provider=self.subject.label,
            window=self.window,
            per=self.per,
            captures=[group.capture for group in groups],
            spans=[_span(group) for group in groups] if self.per in ("change", "url") else [],
            count=count,
            **fields,
        )

    def finish(
        self, merge: "Merge", groups: list[Group], count: int, next_call: dict[str, Any] | None
    ) -> Listing:
        from pastweb.timeline.subject import no_answer

        if not count and merge.is_unanswered:
            what = f"no provider could list {present.quoted(self.subject.shown)}"
            raise no_answer(what, merge.failures, self.inquiry.notes)
        return self.part(
            groups,
            count,
            failures=merge.failures,
            is_incomplete=merge.broke_off,
            cached=merge.used_cache,
            notes=[*self._notes(merge, count, is_stream=count > len(groups)), *self.inquiry.notes],
            next=next_call,
        )

    def _notes(self, merge: "Merge", count: int, *, is_stream: bool) -> Iterator[str]:
        subject = self.subject
        yield from subject.notes
        if subject.target.scope != "exact" or is_stream:
            yield "rows are in the index's order: by URL, then oldest first"
        if subject.target.scope == "exact" and is_bare_domain(subject.shown) and not subject.pin:
            yield f"this covers the home page only; for the whole site ask for {subject.shown}/*"
        if not count and merge.failures:
            yield "none in the providers that answered; those that failed may hold captures"
        if merge.unjudged:
            yield "rows with no status were filtered as if it were 200, and rows with no type were kept"


def _span(group: Group) -> Span:
    first, last = sorted((group.opening.time, group.closing.time))
    return Span(first, last, group.count, group.last_good)
