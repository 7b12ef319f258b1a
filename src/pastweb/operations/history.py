"""A page's changelog, or when a phrase came and went."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Annotated

from msgspec.structs import replace

from pastweb.errors import InvalidArgument
from pastweb.model import times
from pastweb.operations import arguments, calls, reports
from pastweb.operations.declare import described, operation
from pastweb.operations.diff import Ignore, Select
from pastweb.operations.history_result import History, as_found
from pastweb.text import present
from pastweb.text.render import Format

if TYPE_CHECKING:
    from pastweb.context import Context
    from pastweb.operations.several import Results

DEFAULT_READS = 60

Phrase = Annotated[
    str,
    described(
        "Phrase to date",
        "A phrase, to find when it appeared or vanished. Without it, the changelog",
        max_length=2_000,
    ),
]
IsPattern = Annotated[
    bool,
    described(
        "find is a pattern; dates each match",
        "Take --find as a regular expression, and date each distinct match",
    ),
]
Ids = Annotated[
    bool,
    described(
        "Date tracking ids", "Date the analytics, tag-manager and advertising ids in each site's source"
    ),
]
Reads = Annotated[
    int,
    described(
        "Most captures to request",
        "The most captures to request; those already kept are free",
        ge=1,
        le=5_000,
    ),
]


Size = Annotated[
    int,
    described(
        "Answer size",
        "The most characters of changelog (default: 6,000 a year, up to 20,000)",
        ge=1,
        le=200_000,
    ),
]
Counted = Annotated[
    Format,
    described(
        "text counts menus too", "What counts: article is the page's own wording, text is all that is visible"
    ),
]


def _combined(found: "Results[History]", given: Mapping[str, object]) -> "Results[History]":
    from pastweb.operations.history_ids import SharedIds

    return SharedIds.of(found.targets, found.results) if given.get("ids") else found


@operation(tool="archives_history", read_only=True, combine=_combined, command_only=("report", "stamp"))
async def history(
    ctx: "Context",
    target: arguments.PageTarget,
    *,
    find: Phrase = "",
    regex: IsPattern = False,
    ids: Ids = False,
    format: Counted = "article",
    select: Select = "",
    ignore: Ignore = "",
    provider: arguments.Providers = "all",
    from_: arguments.From = "",
    to: arguments.To = "",
    reads: Reads = DEFAULT_READS,
    max_chars: Size = 0,
    report: reports.ReportDir = "",
    stamp: reports.Stamp = False,
    collection: arguments.Collection = "",
    cache: arguments.Cache = True,
    timeout: arguments.Timeout = arguments.DEFAULT_TIMEOUT_S,
) -> History:
    """Show a page's changelog, or when a phrase came or went. A repeat call goes further."""
    from pastweb.history.compare import Rules
    from pastweb.history.observe import question_for
    from pastweb.history.trace import trace
    from pastweb.operations.history_ids import IdHistory
    from pastweb.query.resolve import resolve

    window = times.parse_window(from_, to)
    question = question_for(Rules(format, select, ignore), find, regex=regex, ids=ids)
    if ids and report:
        raise InvalidArgument.of("report", "is not written for ids")
    folder = reports.folder_for(ctx, report, stamp)
    async with ctx.inquire(collection=collection, cache=cache, timeout_s=timeout) as inquiry:
        page = await resolve(inquiry, target, provider)
        findings, can_go_further = await trace(
            inquiry, page, window, question, reads, ctx.progress, lambda one: ctx.found(as_found(one))
        )
    call = calls.given(
        target=page.shown,
        find=find,
        regex=regex or None,
        ids=ids or None,
        provider=calls.unless_all(provider),
        format=format if format != "article" else None,
        select=select,
        ignore=ignore,
        from_=from_,
        to=to,
        collection=collection,
        reads=reads if reads != DEFAULT_READS else None,
    )
    # With nothing kept a repeat would read the same captures, so it must read more.
    again = call if ctx.config.keep else call | {"reads": min(2 * reads, 5_000)}
    result = (IdHistory if ids else History)(
        target=page.shown,
        provider=page.label,
        window=present.window(from_, to),
        find=find,
        regex=regex,
        format=format,
        select=select,
        ignore=ignore,
        max_chars=max_chars,
        next=again if can_go_further else None,
        **findings,
    )
    if not folder:
        return result
    from pastweb.operations.reports.history import history_report

    return replace(
        result, report=await folder.write(partial(history_report, result), "history", call, timeout)
    )
