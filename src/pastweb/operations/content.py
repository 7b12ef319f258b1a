"""Read a page as it was."""

import asyncio
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Struct

from pastweb.model import times
from pastweb.model.failure import Failure
from pastweb.operations import arguments, calls
from pastweb.operations.declare import described, operation
from pastweb.operations.excerpt import Excerpt, Find, IsPattern, SectionName, take_excerpt
from pastweb.operations.result import Result
from pastweb.operations.served import Served
from pastweb.text import present
from pastweb.text.render import render

if TYPE_CHECKING:
    from pastweb.context import Context

Timestamp = Annotated[
    str,
    described(
        "At or before: 2019-03, ISO",
        "Read the newest capture at or before this: 2019, 2019-03 or ISO 8601",
    ),
]


class Content(Result, frozen=True, kw_only=True):
    target: str
    served: Served
    excerpt: Excerpt
    failures: list[Failure]
    notes: list[str]
    next: dict[str, Any] | None

    def text(self) -> str:
        capture = self.served.capture
        failed = f"; failed={len(self.failures)}" if self.failures else ""
        header = [
            f"[provider={capture.provider}] read 1 capture for {present.quoted(self.target)}{failed}",
            *self.served.lines(),
            *self.excerpt.lines(),
            *present.note_lines(self.notes),
            present.continuation(self.next),
        ]
        return present.answer(header, present.failed_providers(self.failures), self.excerpt.fenced())

    def _rows(self) -> list[tuple[Struct, ...]]:
        return [(passage,) for passage in self.excerpt.passages]


@operation(tool="archives_content", read_only=True)
async def content(
    ctx: "Context",
    target: arguments.PageTarget,
    *,
    provider: arguments.Providers = "all",
    timestamp: Timestamp = "",
    format: arguments.Format = "text",
    find: Find = "",
    regex: IsPattern = False,
    section: SectionName = "",
    max_chars: arguments.MaxChars = arguments.DEFAULT_MAX_CHARS,
    offset: arguments.Offset = 0,
    collection: arguments.Collection = "",
    cache: arguments.Cache = True,
    timeout: arguments.Timeout = arguments.DEFAULT_TIMEOUT_S,
) -> Content:
    """Read a page as it was at a time. find checks a quote cheaply."""
    from pastweb.query.read import read_page
    from pastweb.query.resolve import resolve

    period = times.parse_period(timestamp, "timestamp") if timestamp else None
    async with ctx.inquire(collection=collection, cache=cache, timeout_s=timeout) as inquiry:
        resolved = await resolve(inquiry, target, provider)
        chosen = await read_page(inquiry, resolved, period, asks_all=bool(find))
    document = chosen.choice.document
    excerpt = await asyncio.to_thread(
        lambda: take_excerpt(
            document,
            render(document, format),
            format,
            find=find,
            offset=offset,
            max_chars=max_chars,
            regex=regex,
            section=section,
            url=target,
            is_the_page=not chosen.choice.flaw,
        )
    )
    next_call = None
    if excerpt.next_offset is not None:
        # What only an id names may not be found again by its URL and time.
        pin = (
            {"target": calls.address_of(document.capture)}
            if resolved.document
            else calls.pin(document.capture)
        )
        next_call = pin | excerpt.following()
    return Content(
        target=resolved.shown,
        served=Served.of(chosen.choice, period or resolved.period),
        excerpt=excerpt,
        failures=chosen.failures,
        notes=[*resolved.notes, *inquiry.notes],
        next=next_call,
    )
