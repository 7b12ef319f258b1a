"""The two captures that a diff compares."""

import asyncio
from collections.abc import Awaitable, Callable

from msgspec import Struct

from pastweb.errors import InvalidArgument
from pastweb.model import times
from pastweb.model.document import Document
from pastweb.model.entry import is_entry_id
from pastweb.model.failure import Failure
from pastweb.model.times import Period
from pastweb.query.across import Chosen, read_across
from pastweb.query.choose import Choice, assess, newest
from pastweb.query.inquiry import Inquiry
from pastweb.query.read import read_resolved
from pastweb.query.resolve import Resolved, is_pin, resolve

LIVE = "live"


class Side(Struct, frozen=True):
    choice: Choice
    period: Period | None
    """The time that was asked for, if one was."""


def _is_time(inquiry: Inquiry, side: str) -> bool:
    return side.lower() != LIVE and not is_pin(inquiry, side)


def is_entry_beside_time(inquiry: Inquiry, *sides: str) -> bool:
    return any(map(is_entry_id, sides)) and any(_is_time(inquiry, side) for side in sides)


async def read_sides(
    inquiry: Inquiry,
    subject: Resolved,
    before: str,
    after: str,
    read_live: Callable[[str], Awaitable[Document]],
) -> tuple[list[Side], list[Failure]]:
    """Two times are read from one provider. A snapshot URL, an entry id or `live` stands by itself."""
    url = subject.page_url()
    if before.lower() == LIVE:
        raise InvalidArgument.expected(
            "before", "a time, snapshot URL or entry id; only after can be live", before
        )
    asked = {"before": before, "after": after}
    periods = {
        name: times.parse_period(text, name) if text else None
        for name, text in asked.items()
        if _is_time(inquiry, text)
    }
    if len(periods) == 2:
        first, second = (period or newest() for period in periods.values())
        if after and first.start > second.end:
            raise InvalidArgument.expected("before", f"a time no later than after ({after})", before)
        outcome = await read_across(inquiry, subject.providers, url, [first, second], skips_bad=False)
        return [Side(*pair) for pair in zip(outcome.choices, periods.values(), strict=True)], outcome.failures

    async def read_one(name: str) -> tuple[Chosen, Period | None]:
        if name in periods:
            period = periods[name]
            return await read_resolved(inquiry, subject, period or newest(), skips_bad=False), period
        if asked[name].lower() == LIVE:
            return Chosen([await assess(await read_live(url))], []), None
        pinned = await resolve(apart := inquiry.apart(), asked[name], "all", name)
        return await read_resolved(apart, pinned, None, skips_bad=False), pinned.period

    tasks = [inquiry.spawn(read_one(name)) for name in asked]
    results = await asyncio.gather(*tasks)
    failures = list(dict.fromkeys(failure for outcome, _ in results for failure in outcome.failures))
    return [Side(outcome.choices[0], period) for outcome, period in results], failures
