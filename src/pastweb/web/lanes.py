"""`/api/lanes`: one page's captures as lines of JSON, each provider's as soon as it gives them.

All lanes share one stream, as a browser opens only six connections to a host.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing

import msgspec
from msgspec import Struct
from starlette.types import Receive, Scope, Send

from pastweb.context import Context
from pastweb.errors import InvalidArgument, NoAnswer, PastwebError
from pastweb.model import times
from pastweb.model.capture import Capture
from pastweb.model.failure import Failure
from pastweb.operations import arguments, calls
from pastweb.operations.snapshots import snapshots, stream_snapshots
from pastweb.providers.base import Provider
from pastweb.query.resolve import Resolved, resolve

MAX_CAPTURES = 200_000
_PATIENCE_S = 3
"""Someone is watching, so a longer pause is reported and not waited out."""
_ARGUMENTS = ("target", "provider", "from", "to", "collection", "cache")

Emit = Callable[[dict[str, object]], Awaitable[None]]


class Lanes(Struct, frozen=True):
    """An ASGI response."""

    ctx: Context
    given: dict[str, object]
    subject: Resolved

    @classmethod
    async def plan(cls, ctx: Context, given: dict[str, object]) -> "Lanes":
        """Naming a provider sends it even a private URL, so only those that the subject allows get a lane."""
        if unknown := [name for name in given if name not in _ARGUMENTS]:
            raise InvalidArgument.expected("argument", f"one of {', '.join(_ARGUMENTS)}", unknown[0])
        checked = snapshots.check(given)
        times.parse_window(checked.get("from_", ""), checked.get("to", ""))
        collection = checked.get("collection", "")
        async with ctx.inquire(collection=collection, timeout_s=arguments.DEFAULT_TIMEOUT_S) as inquiry:
            subject = await resolve(inquiry, checked["target"], checked.get("provider", "all"))
        subject.page_url()
        return cls(ctx, given, subject)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def emit(line: dict[str, object]) -> None:
            body = msgspec.json.encode(line) + b"\n"
            await send({"type": "http.response.body", "body": body, "more_body": True})

        subject, headers = self.subject, [(b"content-type", b"application/x-ndjson")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await emit(
            {
                "url": subject.target.url,
                "pin": subject.pin and calls.address_of(subject.pin),
                "notes": subject.notes,
                "lanes": [{"name": each.name, "title": each.settings.title} for each in subject.providers],
            }
        )
        async with asyncio.TaskGroup() as group:
            for provider in subject.providers:
                group.create_task(self._fill(provider, emit))
        await send({"type": "http.response.body"})

    async def _fill(self, provider: Provider, emit: Emit) -> None:
        given = self.given | {"provider": provider.name}
        if not provider.takes_collection:
            given.pop("collection", None)
        count, notes = 0, []
        try:
            async with aclosing(stream_snapshots(self.ctx, given, patience_s=_PATIENCE_S)) as parts:
                async for part in parts:
                    rows = [_row(capture) for capture in part.captures[: MAX_CAPTURES - count]]
                    count += len(rows)
                    await emit({"lane": provider.name, "captures": rows})
                    failures = part.failures
                    notes = [note for note in part.notes if note.startswith(f"{provider.name}: ")]
                    if part.count > MAX_CAPTURES:
                        detail = f"past the limit of {MAX_CAPTURES:,} captures; narrow the dates"
                        failures = [Failure(provider.name, "refused", detail)]
                        break
        except PastwebError as error:
            named = error.failures if isinstance(error, NoAnswer) else ()
            failures = list(named) or [Failure(provider.name, "unavailable", str(error))]
        state = ("partial" if count else "failed") if failures else ("complete" if count else "none")
        await emit({"lane": provider.name, "state": state, "failures": failures, "notes": notes})


def _row(capture: Capture) -> tuple[object, ...]:
    """Seconds, status, address, the snapshot that it is a kept copy of, and whether its time is a guess."""
    address = calls.address_of(capture)
    original = capture.snapshot if capture.snapshot != address else None
    return int(capture.time.timestamp()), capture.status, address, original, capture.estimated
