"""Check the links in files, and point the dead ones at captures."""

import asyncio
import re
from bisect import bisect_right
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from pastweb.errors import InvalidArgument
from pastweb.model import times, urls
from pastweb.operations import arguments
from pastweb.operations.declare import operation
from pastweb.operations.links_result import CheckedLink, LinkReport, Place

if TYPE_CHECKING:
    from pastweb.context import Context
    from pastweb.linkcheck.markup.files import Source
    from pastweb.linkcheck.review import Review


@operation(read_only=False)
async def links(
    ctx: "Context",
    files: Annotated[list[str], Meta(description="Markdown, HTML, reStructuredText, CSV or plain text")],
    *,
    at: Annotated[str, Meta(description="Use the good capture nearest this time, not the newest")] = "",
    fix: Annotated[bool, Meta(description="Replace the dead links in the files")] = False,
    patch: Annotated[bool, Meta(description="Give the replacements as a patch for git apply")] = False,
    provider: arguments.Providers = "all",
    collection: arguments.Collection = "",
    cache: arguments.Cache = True,
    timeout: Annotated[float, Meta(ge=1, le=600, description="Seconds to wait for each site")] = 30,
) -> LinkReport:
    """Find the dead links in files, and a capture to replace each."""
    from pastweb.linkcheck.review import Reviewer
    from pastweb.query.choose import newest

    if fix and patch:
        raise InvalidArgument("patch: cannot be combined with fix")
    period = times.parse_period(at, "at") if at else newest()
    sources = await asyncio.to_thread(_read, files, ctx.config.max_bytes, patch)
    async with ctx.inquire(collection=collection, cache=cache) as inquiry:
        reviewer = Reviewer(inquiry, provider, ctx.progress)
        written = dict.fromkeys(link.url for source in sources for link in source.links)
        reviews = await reviewer.review(written, period, timeout)
    notes = inquiry.notes
    if any(review.verdict.state == "dead" and not review.replacement for review in reviews.values()):
        notes.append(
            "a private address is never sent to a public archive unless one is named"
            if reviewer.providers
            else "`all` in the config names no archive that can be linked to"
        )
    return await asyncio.to_thread(_Mending(reviews, notes, fix=fix, patch=patch).report, sources)


def _read(names: list[str], max_bytes: int, is_for_patch: bool) -> "list[Source]":
    """Blocking. A file that is named twice, or through a symbolic link too, is taken once."""
    from pastweb.linkcheck.markup.files import read_source

    sources: dict[Path, Source] = {}
    for name in names:
        source = read_source(name, max_bytes)
        if is_for_patch and not source.path.is_relative_to(Path.cwd().resolve()):
            raise InvalidArgument(f"patch: {name!r} is outside this folder, where git apply would not reach")
        sources.setdefault(source.path, source)
    return list(sources.values())


class _Mending:
    """Blocking. Carries the replacements into each file or the patch, and records where each link stands."""

    def __init__(self, reviews: "dict[str, Review]", notes: list[str], *, fix: bool, patch: bool) -> None:
        self._reviews, self._notes, self._fix, self._patch = reviews, notes, fix, patch
        self._new_urls = {
            url: review.replacement.url + "".join(url.partition("#")[1:])
            for url, review in reviews.items()
            if review.replacement and review.replacement.capture
        }
        self._places: defaultdict[str, list[Place]] = defaultdict(list)
        self._diffs: list[bytes] = []

    def report(self, sources: "list[Source]") -> LinkReport:
        from pastweb.text.written_links import line_starts

        for source in sources:
            is_rewritten = (self._fix or self._patch) and self._mend(source)
            starts = line_starts(source.text)
            for link in source.links:
                line, is_replaceable = bisect_right(starts, link.start), link.url in self._new_urls
                is_fixed = is_rewritten and is_replaceable and link.escape is not None
                self._places[link.url].append(Place(source.name, line, is_fixed))
                if is_replaceable and not link.escape:
                    why = "a longer URL would break its table or title"
                    self._notes.append(f"{source.name}:{line} must be changed by hand: {why}")
        return LinkReport(
            files=[source.name for source in sources],
            links=[self._checked(*reviewed) for reviewed in self._reviews.items()],
            notes=self._notes,
            patch=b"".join(self._diffs) if self._patch else None,
        )

    def _mend(self, source: "Source") -> bool:
        """Whether the file was rewritten."""
        from pastweb.linkcheck.markup.files import NotRewritten
        from pastweb.linkcheck.patch import unified_diff

        new_urls = self._new_urls
        try:
            edits = source.edits(
                (link, link.escape(new_urls[link.url]))
                for link in source.links
                if link.escape and link.url in new_urls
            )
            if edits and self._fix:
                source.rewrite(edits)
                return True
            if edits:
                name = source.path.relative_to(Path.cwd().resolve()).as_posix()
                self._diffs.append(unified_diff(name, source.data, edits))
        except NotRewritten as refusal:
            self._notes.append(f"{source.name} was left as it is: {refusal}")
        return False

    def _checked(self, url: str, review: "Review") -> CheckedLink:
        from pastweb.linkcheck.review import IN_AN_ARCHIVE

        found = review.replacement
        return CheckedLink(
            url=re.sub("[\ud800-\udfff]", "\ufffd", urls.without_credentials(url)),
            state="archived" if review.verdict == IN_AN_ARCHIVE else review.verdict.state,
            reason=review.verdict.reason,
            places=self._places[url],
            archives_asked=found is not None,
            capture=found.capture if found else None,
            replacement=self._new_urls.get(url),
            failures=found.failures if found else [],
        )
