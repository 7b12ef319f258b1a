"""List a page's or a site's captures."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct

from pastweb.errors import InvalidArgument
from pastweb.model.query import Query
from pastweb.model.target import is_bare_domain
from pastweb.operations import arguments, calls
from pastweb.operations.declare import described, operation
from pastweb.operations.snapshots_result import Listing, Span
from pastweb.query.grouping import Group, Per, group_rows
from pastweb.query.listing import listing_query
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context
    from pastweb.query.inquiry import Inquiry
    from pastweb.query.merge import Merge
    from pastweb.query.resolve import Resolved

PageOrSite = Annotated[str, Meta(description="URL, domain, example.com/docs/* or *.example.com")]
Limit = Annotated[int, described("Rows", "Rows to show, at most 100; 0 streams them all", ge=1, le=100)]
Order = Annotated[
    Literal["newest", "oldest"], described("For one URL", "Which captures of one URL come first")
]
RowPer = Annotated[
    Per,
    described(
        "One row per; url shows pages that went away",
        "What one row stands for; url shows the pages that went away",
    ),
]
CursorText = Annotated[
    str,
    described("From a continue line", "Where to go on from, as a continue line gives it", max_length=50_000),
]


@operation(tool="archives_snapshots", read_only=True)
async def snapshots(
    ctx: "Context",
    target: PageOrSite,
    *,
    provider: arguments.Providers = "all",
    from_: arguments.From = "",
    to: arguments.To = "",
    limit: Limit = 10,
    order: Order = "newest",
    per: RowPer = "capture",
    status: arguments.Status = "",
    type: arguments.MediaType = "",
    cursor: CursorText = "",
    collection: arguments.Collection = "",
    cache: arguments.Cache = True,
    timeout: arguments.Timeout = arguments.DEFAULT_TIMEOUT_S,
) -> Listing:
    """List the captures of a page or site in web archives. Names each archive that could not answer."""
    from pastweb.query.cursor import checksum, parse_cursor
    from pastweb.query.merge import Merge

    async with ctx.inquire(collection=collection, cache=cache, timeout_s=timeout) as inquiry:
        lister = await Lister.plan(inquiry, target, provider, from_, to, per, status, type, order, limit)
        query = lister.query
        listing_id = checksum(query.target, query.window, query.newest_first, query.status, query.type, per)
        groups: list[Group] = []
        resumed = parse_cursor(cursor, listing_id) if cursor else None
        with Merge(inquiry, lister.subject.providers, query, resumed) as merge:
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
    from pastweb.query.merge import Merge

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
    subject: "Resolved"
    query: Query
    window: str
    status: str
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
        from pastweb.query.resolve import resolve

        subject = await resolve(inquiry, target, provider)
        query = listing_query(subject.target, from_, to, per, status, type, order, limit)
        return cls(inquiry, subject, query, present.window(from_, to), status, per)

    def groups(self, merge: "Merge") -> AsyncGenerator[list[Group]]:
        return group_rows(merge.batches(), self.per, is_one_url=self.query.target.scope == "exact")

    def part(self, groups: list[Group], count: int, **fields: Any) -> Listing:
        return Listing(
            target=self.subject.shown,
            provider=self.subject.label,
            window=self.window,
            status=self.status,
            type=self.query.type,
            per=self.per,
            captures=[group.capture for group in groups],
            spans=[_span(group) for group in groups] if self.per in ("change", "url") else [],
            count=count,
            **fields,
        )

    def finish(
        self, merge: "Merge", groups: list[Group], count: int, next_call: dict[str, Any] | None
    ) -> Listing:
        from pastweb.query.resolve import no_answer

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
        for name in sorted(merge.catching_up):
            yield f"{name} failed on an earlier page, so its rows from that stretch come now"
        if "status" in merge.unjudged:
            yield "rows with no status were filtered as if it were 200"
        if "type" in merge.unjudged:
            yield "rows with no type were kept"


def _span(group: Group) -> Span:
    first, last = sorted((group.opening.time, group.closing.time))
    return Span(first, last, group.count, group.last_good)
