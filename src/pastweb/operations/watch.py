"""Check live pages, and tell of those that changed."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from pastweb.operations.declare import operation
from pastweb.operations.result import Result
from pastweb.text import present
from pastweb.text.diff.changelog import redlines
from pastweb.watch import describe
from pastweb.watch.record import PageCheck

if TYPE_CHECKING:
    from pastweb.context import Context

_PAGE_CHARS = 20_000


class Watched(Result, frozen=True, kw_only=True):
    pages: list[PageCheck]
    undelivered: list[str]
    """What is left for the next pass to send, and why."""
    notes: list[str]
    is_verbose: bool

    @property
    def exit_code(self) -> int:
        return int(bool(self.undelivered) or any(page.state == "unknown" for page in self.pages))

    def text(self) -> str:
        """Empty if there is no news, so that cron sends no mail."""
        shown = [page for page in self.pages if page.is_news or self.is_verbose]
        has_new_notes = self.notes and any(page.state == "first" for page in self.pages)
        header = [self._summary(), *present.note_lines(self.notes)] if shown or has_new_notes else []
        return present.answer(header, *map(self._page, shown))

    def __repr__(self) -> str:
        return f"<Watched: {self._summary()}>"

    def _summary(self) -> str:
        counts = Counter(page.state for page in self.pages)
        return "watched pages: " + ", ".join(f"{count} {state}" for state, count in counts.items())

    def _page(self, page: PageCheck) -> str:
        lines, redline = describe.details(page, _PAGE_CHARS)
        parts = [describe.headline(page), *(f"  {line}" for line in lines)]
        parts += [present.fence(redline, "changes")] if redline else []
        parts += [present.fence(redlines(page.noise), "noise")] if page.noise and self.is_verbose else []
        return "\n".join(parts)


show: ContextVar[Callable[[Watched], None]] = ContextVar("show", default=lambda result: None)
"""Given the result before its news counts as told, so that a kill cannot come between the two."""


@operation(read_only=False)
async def watch(
    ctx: "Context",
    urls: Annotated[tuple[str, ...], Meta(description="The pages to check")] = (),
    *,
    file: Annotated[
        str,
        Meta(description="A list of pages: one on each line, or a table, with select and ignore if wanted"),
    ] = "",
    select: Annotated[str, Meta(description="Compare only what this CSS selector matches")] = "",
    ignore: Annotated[str, Meta(description="Leave out what this regular expression matches")] = "",
    feed: Annotated[str, Meta(description="Add the news to this Atom file")] = "",
    notify: Annotated[bool, Meta(description="Send the news to the Apprise URLs in PASTWEB_NOTIFY")] = False,
    browser: Annotated[bool, Meta(description="Load the pages in a browser")] = False,
    verbose: Annotated[bool, Meta(description="Show every page, and the noise that was held back")] = False,
    timeout: Annotated[float, Meta(ge=1, le=600, description="Seconds to wait for each page")] = 30,
) -> Watched:
    """Check live pages, and tell of those whose wording changed. Each change, loss or lasting failure is told
    once.
    """
    from pastweb.watch.pages import pages_to_watch
    from pastweb.watch.run import one_pass

    pages, notes = await asyncio.to_thread(pages_to_watch, urls, file, select, ignore, ctx.config.max_bytes)
    async with one_pass(ctx, pages, feed=feed, notify=notify, browser=browser, timeout_s=timeout) as outcome:
        result = Watched(
            pages=outcome.checks, undelivered=outcome.undelivered, notes=notes, is_verbose=verbose
        )
        show.get()(result)
    return result
