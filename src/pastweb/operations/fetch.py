"""Fetch a live page and keep it."""

import asyncio
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from pastweb.errors import Call, ProviderError, Refused
from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.operations import arguments, calls
from pastweb.operations.declare import operation
from pastweb.operations.excerpt import Excerpt, Find, IsPattern, SectionName, take_excerpt
from pastweb.operations.result import Result
from pastweb.operations.several import is_one_of_several
from pastweb.operations.view import missing_block
from pastweb.replay.references import Asset, Missing
from pastweb.text import present
from pastweb.text.render import Format, render

if TYPE_CHECKING:
    from pastweb.context import Context

LiveUrl = Annotated[str, Meta(description="http or https URL")]
LiveTimeout = Annotated[float, Meta(ge=1, le=120, description="Seconds")]


class Fetched(Result, frozen=True, kw_only=True):
    id: str
    url: str
    """As it was asked for; `capture.url` is where the redirects ended."""
    capture: Capture
    unchanged_since: datetime | None
    flaw: str | None
    excerpt: Excerpt
    notes: list[str]
    in_archives: dict[str, Any] | None
    """For a dead page, the call that would look for it in public archives."""
    next: dict[str, Any] | None
    assets: list[Asset] = []
    missing: list[Missing] = []
    """The parts that were kept with it, and those that could not be, where they were asked for."""

    def text(self) -> str:
        novelty = f"unchanged since {times.iso(self.unchanged_since)}" if self.unchanged_since else "new"
        header = [
            f"fetched {present.quoted(self.url)}; {novelty}",
            f"id: {self.id}",
            f"url: {self.capture.url}",
            self.flaw and f"warning: this is not the page itself: {self.flaw}",
            f"also kept: {len(self.assets)} part(s); {len(self.missing)} missing"
            if self.assets or self.missing
            else None,
            *self.excerpt.lines(),
            *present.note_lines(self.notes),
            present.continuation(self.in_archives, "archives_content"),
            present.continuation(self.next, "archive_read"),
        ]
        return present.answer(header, missing_block(self.missing), self.excerpt.fenced("fetched content"))


@operation(tool="web_fetch", read_only=False, command_only=("assets",))
async def fetch(
    ctx: "Context",
    url: LiveUrl,
    *,
    timeout: LiveTimeout = 30,
    format: arguments.Format = "markdown",
    find: Find = "",
    regex: IsPattern = False,
    section: SectionName = "",
    max_chars: arguments.MaxChars = arguments.DEFAULT_MAX_CHARS,
    assets: Annotated[
        bool, Meta(description="Also keep its pictures, styles, fonts and frames, for view")
    ] = False,
) -> Fetched:
    """Fetch a live page or PDF, and keep it in the local archive."""
    document = await fetch_live(ctx, urls.parse_url(url, "url", default_scheme="https"), timeout)
    fetched = await asyncio.to_thread(
        keep_and_report, ctx, document, format, find, max_chars, regex=regex, section=section, typed_url=url
    )
    if not assets:
        return fetched
    from pastweb.replay.live_parts import gather_live

    gathered = await gather_live(ctx.network, document, timeout, ctx.progress)
    await asyncio.to_thread(ctx.store.keep_parts, gathered.parts.values(), fetched.id)
    return replace(fetched, assets=gathered.assets, missing=gathered.missing)


async def fetch_live(ctx: "Context", url: str, timeout_s: float) -> Document:
    from pastweb.live.fetch import fetch_page

    try:
        return await fetch_page(ctx.network, url, timeout_s, paced=is_one_of_several.get())
    except ProviderError as error:
        look = None if isinstance(error, Refused) else Call("content", {"target": url})
        raise calls.failed(f"could not fetch {present.quoted(url)}: {error}", look) from error


def keep_and_report(
    ctx: "Context",
    document: Document,
    format: Format,
    find: str,
    max_chars: int,
    *,
    regex: bool = False,
    section: str = "",
    typed_url: str = "",
) -> Fetched:
    """Blocking."""
    from pastweb.query.choose import judge_sighting

    kept = ctx.store.keep(document, "fetch")
    rendering, flaw = (
        render(document, format),
        judge_sighting(ctx.store, document, kept.id, kept.rendering.text),
    )
    excerpt = take_excerpt(
        document,
        rendering,
        format,
        find=find,
        offset=0,
        max_chars=max_chars,
        regex=regex,
        section=section,
        url=typed_url,
        is_the_page=not flaw,
    )
    url, offset = document.entrance.url, excerpt.next_offset
    shell = "the page looks like an empty shell that scripts fill in; browse (web_browse) runs them"
    return Fetched(
        id=kept.id,
        url=url,
        capture=document.capture.as_entry(kept.id),
        unchanged_since=kept.unchanged_since,
        flaw=str(flaw) if flaw else None,
        excerpt=excerpt,
        notes=[shell] if rendering.is_script_shell else [],
        in_archives={"target": url} if flaw else None,
        next=None if offset is None else calls.given(id=kept.id, **excerpt.following()),
    )
