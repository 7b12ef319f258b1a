"""Find when a page changed, or when a phrase came and went."""

import asyncio
from contextlib import aclosing
from typing import TYPE_CHECKING, Annotated

from msgspec.structs import replace

from pastweb.errors import InvalidArgument
from pastweb.model import times
from pastweb.model.capture import Capture
from pastweb.model.failure import Failure
from pastweb.model.query import Query
from pastweb.operations import arguments, calls
from pastweb.operations.declare import described, operation
from pastweb.operations.history_result import MAX_SHOWN, History
from pastweb.text import present
from pastweb.text.render import Format

if TYPE_CHECKING:
    from pastweb.context import Context
    from pastweb.history.observe import Question
    from pastweb.history.runs import Run
    from pastweb.query.inquiry import Inquiry
    from pastweb.query.resolve import Resolved

DEFAULT_READS = 40
_MAX_CAPTURES = 200_000
_SHARE_OF_TIME_FOR_READING = 0.35

Phrase = Annotated[
    str,
    described(
        "Phrase to date",
        "A phrase, to find when it appeared or vanished. Without it, versions are listed",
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
Reads = Annotated[
    int,
    described(
        "Most captures to request",
        "The most captures to request; those already kept are free",
        ge=1,
        le=5_000,
    ),
]


@operation(tool="archives_history", read_only=True)
async def history(
    ctx: "Context",
    target: arguments.PageTarget,
    *,
    find: Phrase = "",
    regex: IsPattern = False,
    format: arguments.Format = "text",
    provider: arguments.Providers = "all",
    from_: arguments.From = "",
    to: arguments.To = "",
    reads: Reads = DEFAULT_READS,
    collection: arguments.Collection = "",
    cache: arguments.Cache = True,
    timeout: arguments.Timeout = arguments.DEFAULT_TIMEOUT_S,
) -> History:
    """Find when a phrase came or went on a page, or list its versions. A repeat call goes further."""
    from pastweb.history import findings
    from pastweb.history.observe import observe
    from pastweb.history.runs import to_runs, without_own_redirects
    from pastweb.history.sampler import Sampler
    from pastweb.query.resolve import no_answer, resolve

    window, question = times.parse_window(from_, to), _question(find, regex, format)
    async with ctx.inquire(collection=collection, cache=cache, timeout_s=timeout) as inquiry:
        subject = await resolve(inquiry, target, provider)
        subject.page_url()
        listed, failures, notes = await _list_captures(inquiry, subject, window)
        captures = _without_unfit(inquiry, listed, notes)
        survey = Sampler(
            inquiry,
            await asyncio.to_thread(to_runs, captures),
            reads,
            lambda document: observe(document, format, question),
            lambda done: ctx.progress("Reading captures", done, reads),
        )
        await survey.run()
    failures += [failure for failure in survey.examiner.failures.values() if failure not in failures]
    runs = without_own_redirects(survey.runs)
    if runs and survey.has_failed:
        what = f"{len(captures)} capture(s) are listed, but none could be read"
        raise no_answer(what, failures, inquiry.notes)
    coverage = findings.find_coverage(runs, survey.examined)
    if own := len(captures) - coverage.known:
        notes.append(f"{own} redirect(s) between forms of this address, such as http to https, were left out")
    if survey.ran_out_of_time:
        notes.append(f"stopped at the timeout of {timeout:g} s")
    again = calls.given(
        target=subject.shown,
        find=find,
        regex=regex or None,
        provider=calls.unless_all(provider),
        format=format if format != "text" else None,
        from_=from_,
        to=to,
        collection=collection,
    )
    result = History(
        target=subject.shown,
        provider=subject.label,
        window=present.window(from_, to),
        find=find,
        regex=regex,
        loss=findings.find_loss(runs),
        coverage=coverage,
        left_out=len(listed) - coverage.known,
        failures=failures,
        notes=[*subject.notes, *notes, *inquiry.notes],
        next=again | _further(ctx, reads) if coverage.unread else None,
    )
    return await asyncio.to_thread(_with_findings, result, runs)


def _question(find: str, regex: bool, format: Format) -> "Question":
    from pastweb.history.observe import has_phrase, which_matches, which_version
    from pastweb.text.find import check_pattern

    if not regex:
        return has_phrase(find, format) if find else which_version
    if not find:
        raise InvalidArgument("find: is required with regex. Give the pattern there")
    check_pattern(find)
    return which_matches(find)


def _further(ctx: "Context", reads: int) -> dict[str, object]:
    """With nothing kept a repeat would read the same captures, so it must read more."""
    reads = reads if ctx.config.keep else min(2 * reads, 5_000)
    return {} if reads == DEFAULT_READS else {"reads": reads}


def _with_findings(result: History, runs: "list[Run]") -> History:
    from pastweb.history import findings

    if result.regex:
        return replace(result, matches=findings.find_matches(runs))
    if not result.find:
        return replace(result, versions=findings.find_versions(runs, detailed=MAX_SHOWN))
    having = [run for run in runs if run.value]
    return replace(
        result,
        edges=list(findings.find_edges(runs)),
        first_seen=having[0].captures[0] if having else None,
        last_seen=having[-1].captures[-1] if having else None,
        passage=having[-1].observation.passage if having and having[-1].observation else None,
        examined=sum(len(run.captures) for run in runs if run.value is not None),
    )


async def _list_captures(
    inquiry: "Inquiry", subject: "Resolved", window: times.Period
) -> tuple[list[Capture], list[Failure], list[str]]:
    from pastweb.query.merge import Merge
    from pastweb.query.resolve import no_answer

    captures: list[Capture] = []
    spare_s = inquiry.seconds_left * _SHARE_OF_TIME_FOR_READING
    query = Query(subject.target, window)
    with Merge(inquiry, subject.providers, query, room=_MAX_CAPTURES, spare_s=spare_s) as merge:
        async with aclosing(merge.batches()) as batches:
            async for batch in batches:
                captures += batch
                if len(captures) > _MAX_CAPTURES:
                    raise InvalidArgument(
                        f"from: past the limit of {_MAX_CAPTURES:,} captures; narrow from and to"
                    )
    if not captures and merge.is_unanswered:
        raise no_answer(
            f"no provider could list {present.quoted(subject.shown)}", merge.failures, inquiry.notes
        )
    notes = ["a listing broke off, so later captures may be missing"] if merge.broke_off else []
    return captures, merge.failures, notes


def _without_unfit(inquiry: "Inquiry", captures: list[Capture], notes: list[str]) -> list[Capture]:
    """Those that would give false edges, or cost reads and show nothing, are counted in the notes."""
    renderers = {provider.name for provider in inquiry.registry if provider.serves_renderings}
    listers = {provider.name for provider in inquiry.registry if not provider.reads_bodies}

    def keep(fit: list[Capture], others: str) -> list[Capture]:
        if len(fit) < len(captures):
            notes.append(f"{len(captures) - len(fit)} capture(s) {others} were left out")
        return fit

    captures = keep([row for row in captures if not row.estimated], "with impossible stamps")
    captures = keep(
        [row for row in captures if row.provider not in listers], "in archives that serve no bodies"
    )
    originals = [row for row in captures if row.archive not in renderers]
    return keep(
        originals or captures, "that are an archive's own rendering (name that provider alone to use them)"
    )
