"""The two captures that a diff compares."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import InvalidArgument, NoAnswer, NothingToRead
from pastweb.model import times, urls
from pastweb.model.document import Document
from pastweb.model.entry import is_entry_id
from pastweb.model.failure import Failure
from pastweb.model.times import Period
from pastweb.query.choose import Choice, assess, newest
from pastweb.query.inquiry import Inquiry
from pastweb.query.read import Chosen, read_across, read_page
from pastweb.query.resolve import is_pin, resolve

LIVE = "live"


class Side(Struct, frozen=True):
    choice: Choice
    period: Period | None
    """The time that was asked for, if one was."""


class Sides(Struct, frozen=True):
    """The two captures of a page, and what was met in reading them."""

    target: str
    before: Side
    after: Side
    failures: list[Failure]
    notes: list[str]

    @property
    def documents(self) -> tuple[Document, Document]:
        return self.before.choice.document, self.after.choice.document


async def read_sides(
    inquiry: Inquiry,
    target: str,
    provider: str,
    before: str,
    after: str,
    read_live: Callable[[str], Awaitable[Document]],
) -> Sides:
    """A time gives the nearest capture in any archive; a snapshot URL, entry id or `live` gives itself."""
    asked = {"before": before, "after": after}
    timed = {name: text for name, text in asked.items() if text.lower() != LIVE and not is_pin(inquiry, text)}
    has_entry = bool(timed) and any(map(is_entry_id, asked.values()))
    resolved = await resolve(inquiry, target, provider, has_entry=has_entry)
    url = resolved.page_url()
    if before.lower() == LIVE:
        raise InvalidArgument.expected(
            "before", "a time, snapshot URL or entry id; only after can be live", before
        )
    periods = {name: times.parse_period(text, name) if text else None for name, text in timed.items()}
    start, end = periods.get("before"), periods.get("after")
    if start and end and start.start > end.end:
        raise InvalidArgument.expected("before", f"a time no later than after ({after})", before)

    async def read_one(name: str) -> tuple[Chosen, Period | None]:
        if name in periods:
            period = periods[name] or newest()
            return await read_page(inquiry, resolved, period, skips_bad=False, asks_all=True), periods[name]
        if asked[name].lower() == LIVE:
            return Chosen(await assess(await read_live(url)), []), None
        pinned = await resolve(apart := inquiry.apart(), asked[name], "all", name)
        return await read_page(apart, pinned, None, skips_bad=False), pinned.period

    results = await asyncio.gather(*(inquiry.spawn(read_one(name)) for name in asked))
    sides = [Side(chosen.choice, period) for chosen, period in results]
    if len(periods) == 2:
        sides = await _of_one_kind(inquiry, url, sides)
    failures = list(dict.fromkeys(failure for chosen, _ in results for failure in chosen.failures))
    first, second = await _judged_by_each_other(*sides)
    return Sides(resolved.shown, first, second, failures, [*resolved.notes, *inquiry.notes])


async def _of_one_kind(inquiry: Inquiry, url: str, sides: list[Side]) -> list[Side]:
    """An archive's rendering differs from the site's bytes all over, so find both sides of one kind."""
    if sides[0].choice.document.is_rendering == sides[1].choice.document.is_rendering:
        return sides
    for kept in sorted(sides, key=lambda side: side.choice.document.is_rendering):
        other = sides[1] if kept is sides[0] else sides[0]
        period, document = other.period or newest(), kept.choice.document
        if other.choice.is_named_by(period):
            continue
        provider = inquiry.registry[document.capture.provider]
        with suppress(NoAnswer, NothingToRead):
            choice = (await read_across(inquiry, [provider], url, period, skips_bad=False)).choice
            if choice.document.is_rendering == document.is_rendering:
                return [side if side is kept else Side(choice, other.period) for side in sides]
    return sides


async def _judged_by_each_other(before: Side, after: Side) -> list[Side]:
    sides = [before, after]
    is_one_page = urls.is_same_page(*(side.choice.document.entrance.url for side in sides))
    if is_one_page and not (before.choice.flaw or after.choice.flaw):
        for number in (1, 0):
            side, other = sides[number], sides[1 - number]
            flaw = (await assess(side.choice.document, [other.choice.document])).flaw
            if flaw and flaw.kind != "soft 404":
                sides[number] = replace(side, choice=replace(side.choice, flaw=flaw))
                break
    return sides
