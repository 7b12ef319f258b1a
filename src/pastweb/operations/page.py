"""A whole page, for programs."""

from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import Struct

from pastweb.model import times
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.model.failure import Failure
from pastweb.operations.content import content
from pastweb.operations.served import Served
from pastweb.text import present
from pastweb.text.render import render

if TYPE_CHECKING:
    from pastweb.context import Context


class Page(Struct, frozen=True, kw_only=True):
    """The capture that was served. It may be an error page, or from another time: see `warnings`."""

    document: Document
    flaw: str | None
    """Why this is not the page itself: an error, a redirect, a soft 404, a parked domain or a bot check."""
    failures: list[Failure]
    """The archives that could not answer, and may hold a nearer capture."""
    warnings: list[str]
    """All that a reader might not expect of it, in words."""

    @property
    def content(self) -> bytes:
        """The body, with its Content-Encoding undone."""
        return self.document.body

    @property
    def text(self) -> str:
        """The words that a reader sees, without markup."""
        return render(self.document, "text").text

    @property
    def markdown(self) -> str:
        return render(self.document, "markdown").text

    @property
    def title(self) -> str:
        return render(self.document, "text").title

    @property
    def headers(self) -> Mapping[str, str]:
        """The site's own, in any case of letters."""
        from multidict import CIMultiDict

        return CIMultiDict(self.document.headers)

    @property
    def capture(self) -> Capture:
        return self.document.capture

    @property
    def url(self) -> str:
        return self.capture.url

    @property
    def status(self) -> int | None:
        return self.capture.status

    @property
    def time(self) -> datetime:
        return self.capture.time

    @property
    def snapshot(self) -> str:
        """Where to see it: a URL at the archive, or an entry id."""
        return self.capture.snapshot

    def __repr__(self) -> str:
        facts = f"{self.url} {times.iso(self.time)} {self.status or '-'}, {len(self.content):,} bytes"
        return present.one_line(f"<Page: {'; '.join([facts, *self.warnings])}>")


async def get_page(ctx: "Context", url: object, **given: object) -> Page:
    """Takes the arguments of `content`, and reads the capture that it would."""
    from pastweb.query.read import read_page
    from pastweb.query.resolve import resolve

    asked = content.defaults | content.check({"target": url, **given})
    period = times.parse_period(asked["timestamp"], "at") if asked["timestamp"] else None
    options = {"collection": asked["collection"], "cache": asked["cache"], "timeout_s": asked["timeout"]}
    async with ctx.inquire(**options) as inquiry:
        resolved = await resolve(inquiry, asked["target"], asked["provider"])
        chosen = await read_page(inquiry, resolved, period)
    document = chosen.choice.document
    served = Served.of(chosen.choice, period or resolved.period)
    warnings = [served.flaw, served.gap, document.partial, *chosen.failures]
    return Page(
        document=document,
        flaw=served.flaw,
        failures=chosen.failures,
        warnings=[*(str(warning) for warning in warnings if warning), *resolved.notes, *inquiry.notes],
    )
