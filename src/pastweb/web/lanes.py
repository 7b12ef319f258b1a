"""`/api/lanes`: one page's captures as lines of JSON, each provider's as soon as it gives them.

All lanes share one stream, as a browser opens only six connections to a host.
"""

import asyncio
from contextlib import aclosing

import msgspec
from msgspec import Struct
from starlette.types import Receive, Scope, Send

from pastweb.context import Context
from pastweb.errors import InvalidArgument, PastwebError, Unavailable
from pastweb.model import times
from pastweb.model.capture import Capture
from pastweb.model.failure import Failure
from pastweb.model.query import Query
from pastweb.operations import arguments, calls
from pastweb.operations.snapshots import snapshots
from pastweb.providers.base import Provider
from pastweb.query.listing import whole_span
from pastweb.query.resolve import Resolved, resolve
from pastweb.web.replies import Emit

MAX_CAPTURES = 30_000
"""After so many, a lane has one capture a day."""
_PATIENCE_S = 3
"""Someone is watching, so a longer pause is reported and not waited out."""
_ARGUMENTS = ("target", "provider", "from", "to", "collection", "cache")


class Lanes(Struct, frozen=True):
    """An ASGI response."""

    ctx: Context
    resolved: Resolved
    query: Query
    collection: str
    cache: bool

    @classmethod
    async def plan(cls, ctx: Context, given: dict[str, object]) -> "Lanes":
        """Naming a provider sends it even a private URL, so only those that the target allows get a lane."""
        if unknown := [name for name in given if name not in _ARGUMENTS]:
            raise InvalidArgument.expected("argument", f"one of {', '.join(_ARGUMENTS)}", unknown[0])
        checked = snapshots.check(given)
        window = times.parse_window(checked.get("from_", ""), checked.get("to", ""))
        collection = checked.get("collection", "")
        async with ctx.inquire(collection=collection, timeout_s=arguments.DEFAULT_TIMEOUT_S) as inquiry:
            resolved = await resolve(inquiry, checked["target"], checked.get("provider", "all"))
        resolved.page_url()
        return cls(
            ctx, resolved, Query(resolved.target, window), inquiry.collection, checked.get("cache", True)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def emit(line: dict[str, object]) -> None:
            body = msgspec.json.encode(line) + b"\n"
            await send({"type": "http.response.body", "body": body, "more_body": True})

        resolved, headers = self.resolved, [(b"content-type", b"application/x-ndjson")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await emit(
            {
                "url": resolved.target.url,
                "pin": resolved.pin and calls.address_of(resolved.pin),
                "notes": resolved.notes,
                "lanes": [{"name": each.name, "title": each.settings.title} for each in resolved.providers],
            }
        )
        async with asyncio.TaskGroup() as group:
            for provider in resolved.providers:
                group.create_task(self._fill(provider, emit))
        await send({"type": "http.response.body"})

    async def _fill(self, provider: Provider, emit: Emit) -> None:
        count, is_thinned, failures, notes = 0, False, [], []
        inquiry = self.ctx.inquire(collection=self.collection, cache=self.cache, patience_s=_PATIENCE_S)
        try:
            async with inquiry, aclosing(whole_span(inquiry, provider, self.query, MAX_CAPTURES)) as parts:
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
