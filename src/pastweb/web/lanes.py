"""`/api/lanes`: one page's captures as lines of JSON, each provider's as soon as it gives them.

All lanes share one stream, as a browser opens only six connections to a host.
"""

from contextlib import aclosing
from functools import partial

from starlette.types import ASGIApp

from pastweb.context import Context
from pastweb.errors import InvalidArgument, PastwebError, Unavailable
from pastweb.model import times
from pastweb.model.capture import Capture
from pastweb.model.failure import Failure
from pastweb.model.query import Query
from pastweb.operations import calls
from pastweb.operations.snapshots import snapshots
from pastweb.providers.base import Provider
from pastweb.query.inquiry import Inquiry
from pastweb.query.listing import whole_span
from pastweb.query.resolve import resolve
from pastweb.tasks import together
from pastweb.web.replies import Emit, lines

MAX_CAPTURES = 30_000
"""After so many, a lane has one capture a day."""
_PATIENCE_S = 3
"""Someone is watching, so a longer pause is reported and not waited out."""
_ARGUMENTS = ("target", "provider", "from", "to", "collection", "cache")


async def lanes(ctx: Context, given: dict[str, object]) -> ASGIApp:
    """Naming a provider sends it even a private URL, so only those that the target allows get a lane."""
    if unknown := [name for name in given if name not in _ARGUMENTS]:
        raise InvalidArgument.expected("argument", f"one of {', '.join(_ARGUMENTS)}", unknown[0])
    asked = snapshots.defaults | snapshots.check(given)
    window = times.parse_window(asked["from_"], asked["to"])
    async with ctx.inquire(collection=asked["collection"], timeout_s=asked["timeout"]) as inquiry:
        resolved = await resolve(inquiry, asked["target"], asked["provider"])
    resolved.page_url()  # refuses a wildcard
    query, providers = Query(resolved.target, window), resolved.providers
    inquire = partial(
        ctx.inquire, collection=inquiry.collection, cache=asked["cache"], patience_s=_PATIENCE_S
    )

    async def produce(emit: Emit) -> None:
        pin = resolved.pin and calls.address_of(resolved.pin)
        named = [{"name": each.name, "title": each.settings.title} for each in providers]
        await emit({"url": resolved.target.url, "pin": pin, "notes": resolved.notes, "lanes": named})
        await together(_fill(inquire(), provider, query, emit) for provider in providers)

    return lines(produce)


async def _fill(inquiry: Inquiry, provider: Provider, query: Query, emit: Emit) -> None:
    count, is_thinned, failures, notes = 0, False, [], []
    try:
        async with inquiry, aclosing(whole_span(inquiry, provider, query, MAX_CAPTURES)) as parts:
            async for part in parts:
                if part.thinned_after:
                    is_thinned, day = True, times.iso(part.thinned_after)[:10]
                    notes.append(f"one capture a day is shown after {day}; narrow the dates for all")
                if part.coverage:
                    failures = part.coverage.failures
                    if others := part.coverage.other_spellings:
                        notes.append(f"captures of another spelling were left out: {next(iter(others))}")
                elif rows := [_row(group.capture) for group in part.groups]:
                    count += len(rows)
                    await emit({"lane": provider.name, "captures": rows})
    except PastwebError as error:
        failures = [Failure.of(provider.name, Unavailable(str(error)))]
    notes += inquiry.notes_under(provider)
    state = ("partial" if count else "failed") if failures else ("complete" if count else "none")
    await emit(
        {
            "lane": provider.name,
            "state": state,
            "failures": failures,
            "notes": notes,
            "is_thinned": is_thinned,
        }
    )


def _row(capture: Capture) -> tuple[object, ...]:
    """Seconds, status, address, the snapshot that it is a kept copy of, and whether its time is a guess."""
    address = calls.address_of(capture)
    original = capture.snapshot if capture.snapshot != address else None
    return int(capture.time.timestamp()), capture.status, address, original, capture.estimated
