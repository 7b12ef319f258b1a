"""List a page's or a site's captures."""

from collections.abc import AsyncGenerator, Iterable, Iterator
from contextlib import aclosing
from datetime import datetime
from itertools import groupby, takewhile, zip_longest
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from pastweb.errors import InvalidArgument
from pastweb.model import times, urls
from pastweb.model.capture import REVISIT_TYPE, Capture
from pastweb.model.failure import Failure
from pastweb.model.query import parse_type
from pastweb.model.target import is_bare_domain
from pastweb.operations import arguments, calls
from pastweb.operations.declare import described, operation
from pastweb.operations.result import Result
from pastweb.query.grouping import Group, Per, State
from pastweb.query.totals import FolderTotals, Totals
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context
    from pastweb.query.inquiry import Inquiry
    from pastweb.query.listing import ListedRows, ListingCoverage
    from pastweb.query.resolve import Resolved

_SPELLINGS_SHOWN = 3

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
OnlyState = Annotated[
    Literal["any", "gone", "error", "redirects", "alive"],
    described("Only such pages", "Only the pages in this state; it implies --per url"),
]
CursorText = Annotated[
    str,
    described("From a continue line", "Where to go on from, as a continue line gives it", max_length=50_000),
]


class Span(Struct, frozen=True):
    """The captures that one row stands for."""

    first_seen: datetime
    last_seen: datetime
    count: int
    last_good: Capture | None
    state: State | None = None
    """With `per` url."""
    since: datetime | None = None
    """The first capture in this state after `last_good`. The page went between the two."""
    is_correction: bool = False
    """It replaces any row of an earlier page for this URL."""
    page_key: str | None = None
    """With `per` url. It is the same for all spellings of the URL, which a correction may differ in."""


class Listing(Result, frozen=True, kw_only=True):
    row_fields = ("captures", "spans")

    target: str
    provider: str
    window: str
    as_of: str = ""
    """The window's end, as it was typed. Each page's state is that of this time."""
    status: str = ""
    type: str = ""
    per: Per
    state: str = ""
    totals: Totals | None = None
    """Of a wildcard with `per` url: on the first page, or in a stream's last part."""
    captures: list[Capture]
    spans: list[Span] = []
    """One for each capture, with `per` change or url."""
    count: int
    """How many rows there are; in a stream, how many there have been."""
    is_by_url: bool = False
    """The rows are in the index's order, whatever `order` says."""
    failures: list[Failure] = []
    awaited: list[str] = []
    """Those among the failures that were only slower than the others."""
    is_incomplete: bool = False
    """A provider broke off, so that some of its rows are here and some are not."""
    other_spellings: dict[str, int] = {}
    """Captures left out, by URL, that archives file with the target though they are of other pages."""
    suggestions: list[str] = []
    """Targets that may have been meant, where this one has no captures."""
    cached: bool = False
    notes: list[str] = []
    next: dict[str, Any] | None = None

    def text(self) -> str:
        notes = list(self.notes)
        if self.is_by_url and self.count and self.per != "url":
            notes.insert(0, "rows are in the index's order: by URL, then oldest first")
        if not self.count and self.failures:
            notes.append("none in the providers that answered; those that failed may hold captures")
        lines = [
            self.headline(),
            *(self._total_lines(self.totals) if self.totals else ()),
            *present.note_lines(notes),
            *self.rows(),
            present.continuation(self.next),
        ]
        return present.answer(lines, present.failed_providers(self.failures))

    def _total_lines(self, totals: Totals) -> Iterator[str]:
        states = ", ".join(
            f"{getattr(totals, name)} {name}" for name in ("gone", "error", "redirects", "alive")
        )
        so_far = "" if totals.is_final else " so far"
        as_of = f" as of {self.as_of}" if self.as_of else ""
        unknown = f", {totals.unknown} unknown" if totals.unknown else ""
        yield f"totals{so_far}{as_of}: {totals.pages} page(s): {states}{unknown}"
        yield from folder_lines(totals.folders)

    def headline(self) -> str:
        facts = [
            f"[provider={self.provider}] {self.count} snapshot(s) for {present.quoted(self.target)}",
            self.window and f"window={self.window}",
            self.status and f"status={self.status}",
            self.type and f"type={self.type}",
            self.per != "capture" and f"per={self.per}",
            self.state and f"state={self.state}",
            self.failures and f"failed={len(self.failures)}",
            self.awaited and f"awaited={','.join(self.awaited)}",
            self.is_incomplete and "incomplete",
            self.cached and "cached",
        ]
        return "; ".join(str(fact) for fact in facts if fact)

    def rows(self, previous_url: str | None = None) -> Iterator[str]:
        if self.state:
            return self._paths()
        numbered = enumerate(self.captures, self.count - len(self.captures) + 1)
        if self.per != "url":
            return _capture_lines(numbered, self.spans, previous_url)
        return (
            f"{number}. {capture.url} {capture.status or _no_status(capture)} {_life(capture, span)}"
            for (number, capture), span in zip(numbered, self.spans, strict=True)
        )

    def _paths(self) -> Iterator[str]:
        """Pages in one state. What neighbours share, their folder and their dates, is said once."""
        pairs = zip(self.captures, self.spans, strict=True)
        for origin, rows in groupby(pairs, key=lambda pair: "/".join(pair[0].url.split("/", 3)[:3])):
            pages = list(rows)
            folders = [capture.url.partition("?")[0].split("/")[3:-1] for capture, _ in pages]
            shared = takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))
            base = "/".join([origin, *(names[0] for names in shared)])
            yield f"under {base}:"
            for fate, alike in groupby(pages, key=lambda pair: _fate(*pair)):
                paths = " ".join(capture.url[len(base) :].replace(" ", "%20") or "/" for capture, _ in alike)
                yield f"{fate}: {paths}"


def _capture_lines(
    numbered: Iterable[tuple[int, Capture]], spans: list[Span], previous_url: str | None
) -> Iterator[str]:
    for (number, capture), span in zip_longest(numbered, spans):
        if capture.url != previous_url:
            yield f"original: {(previous_url := capture.url)}"
        source, status = calls.source_of(capture), capture.status or _no_status(capture)
        row = f"{number}. {times.iso(capture.time)} [{source}] {status} {capture.snapshot}"
        if capture.estimated:
            row += f" (time estimated from the impossible stamp {capture.stamp})"
        if span:
            row += f"; first seen {times.iso(span.first_seen)}; last seen {times.iso(span.last_seen)}"
            row += f"; {span.count} capture(s)"
        yield row


def _no_status(capture: Capture) -> str:
    return "revisit" if capture.type == REVISIT_TYPE else "-"


def folder_lines(folders: list[FolderTotals]) -> list[str]:
    losses = ", ".join(f"{present.shorten(one.path, 80)} {one.gone} of {one.pages}" for one in folders)
    return [f"gone by folder: {losses}"] if folders else []


def _day(time: datetime) -> str:
    return times.iso(time)[:10]


def _fate(capture: Capture, span: Span) -> str:
    fate = f"{span.state} at {_day(capture.time)}"
    if span.last_good and span.since:
        fate = f"{str(span.state).upper()} between {_day(span.last_good.time)} and {_day(span.since)}"
    return f"correction: {fate}" if span.is_correction else fate


def _life(capture: Capture, span: Span) -> str:
    life = f"{_fate(capture, span)}; {span.count} capture(s) since {_day(span.first_seen)}"
    if span.last_good:
        return life if span.state == "alive" else f"{life}; last good {calls.address_of(span.last_good)}"
    return f"{life}; none known to be good" if capture.status else life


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
    state: OnlyState = "any",
    status: arguments.Status = "",
    type: arguments.MediaType = "",
    cursor: CursorText = "",
    collection: arguments.Collection = "",
    cache: arguments.Cache = True,
    timeout: arguments.Timeout = arguments.DEFAULT_TIMEOUT_S,
) -> Listing:
    """List the captures of a page or site in web archives. Names each archive that could not answer."""
    from pastweb.query.listing import Lister, listing_query
    from pastweb.query.resolve import resolve

    async with ctx.inquire(collection=collection, cache=cache, timeout_s=timeout) as inquiry:
        resolved = await resolve(inquiry, target, provider)
        listing = _heading(resolved, from_, to, per, state, status, type)
        query = listing_query(resolved.target, from_, to, listing.per, status, type, order, limit)
        rows = await Lister(inquiry, resolved.providers, query, listing.per, listing.state).page(
            limit, cursor
        )
        listing = _with_ending(_with_rows(listing, rows), rows, inquiry, resolved)
        is_narrowed = from_ or to or status or type or cursor or resolved.pin
        has_pages = listing.count or (rows.coverage and rows.coverage.totals and rows.coverage.totals.pages)
        if not (has_pages or is_narrowed or listing.failures or listing.other_spellings):
            listing = await _with_suggestions(listing, inquiry, resolved)
    if not rows.cursor:
        return listing
    next_call = calls.given(
        target=resolved.shown,
        provider=calls.unless_all(provider),
        from_=from_,
        to=to,
        limit=limit,
        order=order if order != "newest" else None,
        per=listing.per if listing.per != "capture" else None,
        state=listing.state,
        status=status,
        type=type,
        collection=collection,
        cursor=str(rows.cursor),
    )
    return replace(listing, next=next_call)


async def stream_snapshots(ctx: "Context", given: dict[str, object]) -> AsyncGenerator[Listing]:
    """Every row, in the index's order, in parts. The last part has no rows, and says who failed."""
    from pastweb.query.listing import Lister, listing_query
    from pastweb.query.resolve import resolve

    checked = snapshots.defaults | snapshots.check(given)
    if checked["cursor"]:
        raise InvalidArgument.of("cursor", "a stream of every row takes no cursor")
    from_, to, status, type = (checked[name] for name in ("from_", "to", "status", "type"))
    async with ctx.inquire(collection=checked["collection"], cache=checked["cache"]) as inquiry:
        resolved = await resolve(inquiry, checked["target"], checked["provider"])
        part = _heading(resolved, from_, to, checked["per"], checked["state"], status, type)
        query = listing_query(resolved.target, from_, to, part.per, status, type)
        async with aclosing(
            Lister(inquiry, resolved.providers, query, part.per, part.state).stream()
        ) as parts:
            async for rows in parts:
                part = _with_rows(part, rows)
                part = replace(part, is_by_url=part.is_by_url or part.count > 0)
                yield _with_ending(part, rows, inquiry, resolved) if rows.coverage else part


async def all_snapshots(ctx: "Context", given: dict[str, object]) -> Listing:
    """What `limit=0` asks for: the whole stream as one listing."""
    parts = [part async for part in stream_snapshots(ctx, given | {"limit": None})]
    captures = [capture for part in parts for capture in part.captures]
    return replace(parts[-1], captures=captures, spans=[span for part in parts for span in part.spans])


def _heading(
    resolved: "Resolved", from_: str, to: str, per: Per, state: str, status: str, type: str
) -> Listing:
    if state != "any" and per not in ("capture", "url"):
        raise InvalidArgument.expected("per", "url, as state is that of a page", per)
    return Listing(
        target=resolved.shown,
        provider=resolved.label,
        window=present.window(from_, to),
        as_of=to,
        status=status,
        type=parse_type(type),
        per=per if state == "any" else "url",
        state="" if state == "any" else state,
        captures=[],
        count=0,
        is_by_url=resolved.target.scope != "exact",
    )


def _with_rows(listing: Listing, rows: "ListedRows") -> Listing:
    def span(group: Group) -> Span:
        first, last = sorted((group.opening.time, group.closing.time))
        state, key = (group.state, urls.page_key(group.capture.url)) if listing.per == "url" else (None, None)
        is_correction = group in rows.corrections
        return Span(first, last, group.count, group.last_good, state, group.since, is_correction, key)

    return replace(
        listing,
        captures=[group.capture for group in rows.groups],
        spans=list(map(span, rows.groups)) if listing.per in ("change", "url") else [],
        count=listing.count + len(rows.groups),
    )


async def _with_suggestions(listing: Listing, inquiry: "Inquiry", resolved: "Resolved") -> Listing:
    from pastweb.query.near_misses import near_misses

    like = await near_misses(inquiry, resolved.providers, resolved.target)
    note = f"nothing is held at this address, but there are captures of {' and '.join(like)}"
    return replace(listing, suggestions=like, notes=[*listing.notes, note]) if like else listing


def _with_ending(listing: Listing, rows: "ListedRows", inquiry: "Inquiry", resolved: "Resolved") -> Listing:
    from pastweb.query.resolve import no_answer

    coverage = rows.coverage
    assert coverage
    if not (listing.count or (coverage.totals and coverage.totals.pages)) and coverage.is_unanswered:
        what = f"no provider could list {present.quoted(resolved.shown)}"
        raise no_answer(what, coverage.failures, inquiry.notes)
    return replace(
        listing,
        totals=coverage.totals if resolved.target.scope != "exact" else None,
        failures=coverage.failures,
        awaited=coverage.awaited,
        is_incomplete=coverage.broke_off,
        other_spellings=dict(coverage.other_spellings.most_common(_SPELLINGS_SHOWN)),
        cached=coverage.used_cache,
        notes=[*resolved.notes, *_notes(listing, rows, coverage, resolved), *inquiry.notes],
    )


def _notes(
    listing: Listing, rows: "ListedRows", coverage: "ListingCoverage", resolved: "Resolved"
) -> Iterator[str]:
    target, shown = resolved.target, resolved.shown
    if target.scope == "exact" and not resolved.pin:
        is_home = target.url == f"{urls.origin(target.url)}/"
        is_folder = listing.per == "url" or (shown.endswith("/") and not is_home)
        if is_bare_domain(shown) or (is_home and is_folder):
            yield f"this covers the home page only; for the whole site ask for {shown.rstrip('/')}/*"
        elif listing.count and is_folder and "?" not in shown:
            yield f"this covers one page only; for those under it ask for {shown.rstrip('/')}/*"
        elif "*" in shown and not listing.count:
            yield "this * was taken as part of the address; to match any text, end the target with * too"
    if target.pattern and not (listing.count or listing.state or shown.endswith("*")):
        yield f"this covers URLs that end so; for those with the text anywhere ask for {shown}*"
    if others := coverage.other_spellings:
        names = ", ".join(present.shorten(url, 200) for url, _ in others.most_common(_SPELLINGS_SHOWN))
        left_out = (
            f"{others.total()} capture(s) of another spelling, which may be another page, were left out"
        )
        is_narrowed = listing.window or listing.status or listing.type or listing.state or coverage.failures
        yield f"{left_out if listing.count or is_narrowed else 'only another spelling is held'}: {names}"
    for name in rows.catching_up:
        yield f"{name} failed on an earlier page, so its rows from that stretch come now"
    if rows.is_deferred:
        yield "rows owed from an earlier page are held back until the providers that failed now answer too"
    if "status" in coverage.unjudged:
        yield "rows with no status were filtered as if it were 200"
    if "type" in coverage.unjudged:
        yield "rows with no type were kept"
