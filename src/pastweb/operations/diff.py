"""Show what changed in a page between two captures."""

import asyncio
import hashlib
import re
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from pastweb.errors import InvalidArgument
from pastweb.model import times, urls
from pastweb.model.capture import LOCAL
from pastweb.model.document import Document
from pastweb.model.entry import is_entry_id
from pastweb.model.failure import Failure
from pastweb.model.target import parse_target
from pastweb.operations import arguments, calls, reports
from pastweb.operations.declare import described, operation
from pastweb.operations.diff_site import SITE_CHARS, SiteDiff, diff_site
from pastweb.operations.fetch import fetch_live
from pastweb.operations.result import Result
from pastweb.operations.served import Served
from pastweb.report.result import Reported
from pastweb.text import present
from pastweb.text.diff.changelog import describe_folded
from pastweb.text.diff.patch import Hunk
from pastweb.text.diff.wording import Folded, WordingChange
from pastweb.text.present import Slice
from pastweb.text.render import Format

if TYPE_CHECKING:
    from pastweb.context import Context
    from pastweb.history.compare import Rules
    from pastweb.history.sides import Sides
    from pastweb.query.inquiry import Inquiry

_COARSE = "the diff is coarse: to answer in time, some equal lines may be shown as changed"

Before = Annotated[
    str,
    described(
        "Time, snapshot URL or entry id",
        "The earlier side: a time, a snapshot URL or an entry id. An entry id as target needs none",
    ),
]
After = Annotated[
    str,
    described(
        "The same, or live; default newest",
        "The later side: as --before, or live for the page now (default: the newest)",
    ),
]
ContextLines = Annotated[
    int, described("Lines round a change", "Unchanged lines to show on each side of a change", ge=0, le=100)
]
Words = Annotated[
    bool,
    described(
        "Mark changed words; shorter", "Mark the words that changed, instead of showing whole lines twice"
    ),
]
Select = Annotated[str, described("CSS", "Look only at what this CSS selector matches", max_length=1_000)]
Ignore = Annotated[str, described("Regex", "Take no notice of the text that this regular expression matches")]
Section = Annotated[
    str, described("One heading", "Only the changes under the headings that have these words")
]
Digest = Annotated[
    str,
    described(
        "From a continue line", "Stop unless the patch still has this hash, as a continue line gives it"
    ),
]
PageOrSite = Annotated[
    str,
    described(
        "URL, snapshot URL, entry id or example.com/*",
        "URL, domain, snapshot URL or entry id; or example.com/*, for which the format is article and there "
        "is no timeout unless you say so",
    ),
]
SitePhrase = Annotated[
    str, described("Site: count a phrase", "For a site, a phrase to count on each page", max_length=2_000)
]
OnlyState = Annotated[
    str,
    described(
        "Site: gone, changed…", "For a site, only the gone, added, moved, changed, unchanged or unknown"
    ),
]
Near = Annotated[
    int,
    Meta(
        ge=1,
        le=20_000,
        description="For a site, the most days from a time to its capture (default: 90 to 365)",
    ),
]
DryRun = Annotated[bool, Meta(description="For a site, only list it, and say how long reading would take")]


class Diff(Result, frozen=True, kw_only=True):
    target: str
    before: Served
    after: Served
    format: Format
    added: int
    removed: int
    changes: list[WordingChange]
    """Only with format=article, `select`, `ignore` or `section`."""
    folded: Folded
    section: str
    is_different: bool | None
    is_partial: bool
    is_one_capture: bool
    digest: str
    """Of the whole patch."""
    slice: Slice
    hunks: list[Hunk]
    """The whole patch as values, unless it is by words. JSON has the slice instead."""
    failures: list[Failure]
    notes: list[str]
    next: dict[str, Any] | None
    report: Reported | None = None

    @property
    def exit_code(self) -> int:
        return self.report.exit_code if self.report else 0

    def data(self) -> dict[str, Any]:
        fields = Result.data(replace(self, hunks=[]))
        del fields["hunks"]
        return fields

    def text(self) -> str:
        before, after = self.before.capture, self.after.capture
        providers = ",".join(dict.fromkeys((before.provider, after.provider)))
        failed = f"; failed={len(self.failures)}" if self.failures else ""
        header = [
            f"[provider={providers}] diff of {present.quoted(self.target)}{failed}",
            self._finding(),
            f"before: {times.iso(before.time)} {before.status or '-'} {before.snapshot}",
            *self.before.remarks("before"),
            f"after: {times.iso(after.time)} {after.status or '-'} {after.snapshot}",
            *self.after.remarks("after"),
            *([] if self.is_one_capture else self._change_lines()),
            *(self.report.lines() if self.report else ()),
            *present.note_lines(self.notes),
            present.continuation(self.next),
        ]
        patch = present.fence(self.slice.text, "archived diff") if self.slice.text else None
        return present.answer(header, present.failed_providers(self.failures), patch)

    def _finding(self) -> str | None:
        if self.is_one_capture:
            return "finding: both times resolve to the same capture, so nothing can be said about change"
        if self.after.flaw and not self.before.flaw:
            if self.after.may_be_passing:
                return f"finding: the later capture does not show the page: {self.after.flaw}"
            return f"finding: the page was lost; it became: {self.after.flaw}"
        if self.before.flaw and not self.after.flaw:
            if self.before.may_be_passing:
                return f"finding: the earlier capture does not show the page: {self.before.flaw}"
            return f"finding: the page appeared; before, it was: {self.before.flaw}"
        return None

    def _change_lines(self) -> list[str]:
        counts = f"changes: +{self.added} -{self.removed}"
        if self.is_partial:
            counts += "; partial"
        elif self.is_different is None:
            counts += "; the captures do not show the page's text, so nothing can be said about change"
        elif not self.is_different:
            counts += f"; no change in the {'section' if self.section else self.format}"
        if self.folded:
            counts += f"; not counted: {describe_folded(self.folded)}; format=text without ignore shows them"
        return [counts, f"digest: {self.digest}", *([str(self.slice)] if self.slice.total else [])]


def is_site(target: str) -> bool:
    """A snapshot URL names one capture, even if its address ends in `*`."""
    return "*" in target and not re.search(r"/\d{14}\w*/", target) and parse_target(target).scope != "exact"


def _defaults(given: Mapping[str, Any], as_tool: bool) -> dict[str, object]:
    if not is_site(given["target"]):
        return {}
    return {"format": "article"} | ({"max_chars": SITE_CHARS} if as_tool else {"timeout": None})


@operation(
    tool="archives_diff",
    read_only=True,
    defaults=_defaults,
    command_only=("near", "dry_run", "report", "stamp"),
)
async def diff(
    ctx: "Context",
    target: PageOrSite,
    *,
    before: Before = "",
    after: After = "",
    provider: arguments.Providers = "all",
    format: arguments.Format = "text",
    select: Select = "",
    ignore: Ignore = "",
    section: Section = "",
    context: ContextLines = 3,
    words: Words = False,
    max_chars: arguments.MaxChars = arguments.DEFAULT_MAX_CHARS,
    offset: arguments.Offset = 0,
    digest: Digest = "",
    find: SitePhrase = "",
    state: OnlyState = "",
    near: Near = 0,
    dry_run: DryRun = False,
    report: reports.ReportDir = "",
    stamp: reports.Stamp = False,
    collection: arguments.Collection = "",
    cache: arguments.Cache = True,
    timeout: arguments.Timeout = arguments.DEFAULT_TIMEOUT_S,
) -> Diff | SiteDiff:
    """Show what changed in a page between two times, or what a site lost, gained and reworded."""
    from pastweb.history.compare import Rules
    from pastweb.history.sides import read_sides

    rules = Rules(format, select, ignore)
    if not before and is_entry_id(target):
        before, after = target, after or "live"
    if not before:
        raise InvalidArgument.of("before", "is required. Time, snapshot URL or entry id")
    is_whole_site = is_site(target)
    if is_whole_site:
        _refuse("one page", section=section, digest=digest)
    else:
        _refuse("a site, as example.com/*", find=find, state=state, near=near, dry_run=dry_run)
    if report and dry_run:
        raise InvalidArgument.of("report", "a dry run finds nothing to report")
    folder = reports.folder_for(ctx, report, stamp)
    if is_whole_site:
        call = calls.given(
            target=target,
            before=before,
            after=after,
            provider=calls.unless_all(provider),
            format=format if format != "article" else None,
            select=select,
            ignore=ignore,
            find=find,
            state=state,
            near=near or None,
            collection=collection,
        )
        site = await diff_site(
            ctx,
            call,
            rules,
            max_chars=max_chars,
            offset=offset,
            is_dry_run=dry_run,
            cache=cache,
            timeout_s=timeout,
        )
        if not folder:
            return site
        from pastweb.operations.reports.site import site_report

        call["target"] = site.target
        return replace(
            site, report=await folder.write(partial(site_report, site, rules), "diff", call, timeout)
        )
    async with ctx.inquire(collection=collection, cache=cache, timeout_s=timeout) as inquiry:
        read_live = partial(_read_live, ctx, inquiry)
        sides = await read_sides(inquiry, target, provider, before, after, read_live)
    result = await asyncio.to_thread(
        _compared, sides, rules, section, digest, context, words, offset=offset, max_chars=max_chars
    )
    if not folder:
        return result
    from pastweb.operations.reports.diff import diff_report

    write, call = partial(diff_report, result, *sides.documents, rules), _same_call(sides, rules, section)
    return replace(result, report=await folder.write(write, "diff", call, timeout))


def _refuse(meant_for: str, **given: object) -> None:
    for name, value in given.items():
        if value:
            raise InvalidArgument.of(name, f"is for {meant_for}")


async def _read_live(ctx: "Context", inquiry: "Inquiry", url: str) -> Document:
    document = await fetch_live(ctx, url, max(inquiry.seconds_left, 1))
    kept = await asyncio.to_thread(ctx.store.keep, document, "fetch")
    return replace(document, capture=document.capture.as_entry(kept.id))


def _compared(
    sides: "Sides",
    rules: "Rules",
    section: str,
    digest: str,
    context: int,
    words: bool,
    *,
    offset: int,
    max_chars: int,
) -> Diff:
    """Blocking."""
    from pastweb.history.compare import compare_documents

    before, after = (Served.of(side.choice, side.period) for side in (sides.before, sides.after))
    is_flawed = bool(before.flaw and after.flaw)
    found = compare_documents(*sides.documents, rules, section=section, is_flawed=is_flawed)
    patch = found.patch(context, words)
    patch_digest = f"sha256:{hashlib.sha256(patch.text.encode()).hexdigest()}"
    if digest and digest.removeprefix("sha256:") != patch_digest.removeprefix("sha256:"):
        raise InvalidArgument.of(
            "digest", "this is not the patch that was being read; start again without digest and offset"
        )
    piece = present.take_slice(patch.text, offset, max_chars)
    rest = calls.given(context=context, words=words or None, offset=piece.end, digest=patch_digest)
    return Diff(
        target=sides.target,
        before=before,
        after=after,
        format=rules.format,
        added=patch.added,
        removed=patch.removed,
        changes=found.changes,
        folded=found.folded,
        section=section,
        is_different=found.is_different,
        is_partial=found.is_partial,
        is_one_capture=found.is_one_capture,
        digest=patch_digest,
        slice=piece,
        hunks=patch.hunks,
        failures=sides.failures,
        notes=[*found.notes, *([_COARSE] if patch.is_coarse else []), *sides.notes],
        next=_same_call(sides, rules, section) | rest if piece.has_more else None,
    )


def _same_call(sides: "Sides", rules: "Rules", section: str) -> dict[str, object]:
    """The arguments that compare these very captures again, in the same way."""
    how = calls.given(format=rules.format, select=rules.select, ignore=rules.ignore, section=section)
    before, after = (document.capture for document in sides.documents)
    first, second = calls.pin(before), calls.pin(after)
    is_one_page = urls.is_same_page(before.url, after.url) and all(
        first.get(name) == second.get(name) for name in ("provider", "collection")
    )
    if is_one_page and sides.before.period and "timestamp" in first and "timestamp" in second:
        stamps = {"before": first.pop("timestamp"), "after": second["timestamp"]}
        return first | stamps | how
    target = calls.address_of(before) if before.provider == LOCAL else before.url
    return {"target": target, "before": calls.address_of(before), "after": calls.address_of(after)} | how
