"""Check the links in files, and point the dead ones at captures."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from pastweb.errors import InvalidArgument
from pastweb.model import times
from pastweb.operations import arguments
from pastweb.operations.declare import operation
from pastweb.operations.links_result import LinkReport, checked_links

if TYPE_CHECKING:
    from pastweb.context import Context


@operation(read_only=False)
async def links(
    ctx: "Context",
    files: Annotated[
        list[str], Meta(description="Markdown, HTML, LaTeX, BibTeX, wikitext, CSV or other text")
    ],
    *,
    at: Annotated[str, Meta(description="The time to look near for a link with no date beside it")] = "",
    fix: Annotated[bool, Meta(description="Replace the dead links in the files")] = False,
    patch: Annotated[bool, Meta(description="Give the replacements as a patch for git apply")] = False,
    keep_original: Annotated[bool, Meta(description="Put each capture beside its dead link")] = False,
    drift: Annotated[bool, Meta(description="Report living pages that were reworded since cited")] = False,
    provider: arguments.Providers = "all",
    collection: arguments.Collection = "",
    cache: arguments.Cache = True,
    timeout: Annotated[float, Meta(ge=1, le=600, description="Seconds to wait for each site")] = 30,
) -> LinkReport:
    """Find the dead links in files, and a capture to replace each."""
    from pastweb.linkcheck.markup.files import read_sources
    from pastweb.linkcheck.mend import mend
    from pastweb.linkcheck.review import Reviewer

    if fix and patch:
        raise InvalidArgument.of("patch", "cannot be combined with fix")
    period = times.parse_period(at, "at") if at else None
    sources = await asyncio.to_thread(read_sources, files, ctx.config.max_bytes, is_for_patch=patch)
    async with ctx.inquire(collection=collection, cache=cache) as inquiry:
        reviewer = Reviewer(inquiry, provider, ctx.progress, period, timeout)
        reviews = await reviewer.review([link for source in sources for link in source.links])
        reviews = await reviewer.with_drift(reviews) if drift else reviews
    notes = inquiry.notes
    if any(review.verdict.state == "dead" and not review.replacement for review in reviews.values()):
        notes.append(
            "a private address is never sent to a public archive unless one is named"
            if reviewer.providers
            else "`all` in the config names no archive that can be linked to"
        )
    mend_one = partial(mend, reviews=reviews, fix=fix, patch=patch, keep_original=keep_original)
    mended = await asyncio.to_thread(lambda: [mend_one(source) for source in sources])
    return LinkReport(
        files=[source.name for source in sources],
        links=checked_links(sources, mended, reviews),
        notes=notes + [note for one in mended for note in one.notes],
        patch=b"".join(one.patch for one in mended) if patch else None,
    )
