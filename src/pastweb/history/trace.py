"""One page's history, from a question to its findings."""

import asyncio
from collections.abc import Callable

from pastweb.errors import InvalidArgument
from pastweb.history import findings
from pastweb.history.compare import Rules
from pastweb.history.findings import Edge, Findings, Version
from pastweb.history.observe import HasPhrase, Question, WhichMatches, WhichWording
from pastweb.history.sampling.captures import KnownCapture
from pastweb.history.sampling.sampler import Sampled, Sampler, Unusable
from pastweb.model.times import Period
from pastweb.progress import Progress
from pastweb.query.inquiry import Inquiry
from pastweb.query.resolve import Resolved, no_answer
from pastweb.text import present
from pastweb.text.diff.wording import Folded

_LEFT_OUT: dict[Unusable, str] = {
    "impossible stamp": "capture(s) with impossible stamps",
    "no body": "capture(s) in archives that serve no bodies",
    "rendering": "capture(s) that are an archive's own rendering (name that provider alone to use them)",
    "own redirect": "redirect(s) between forms of this address, such as http to https,",
}


def question_for(find: str, regex: bool, rules: Rules) -> Question:
    if not regex:
        return HasPhrase(rules, find) if find else WhichWording(rules)
    if not find:
        raise InvalidArgument.of("find", "is required with regex. Give the pattern there")
    return WhichMatches(rules, find)


async def trace(
    inquiry: Inquiry,
    page: Resolved,
    window: Period,
    question: Question,
    reads: int,
    progress: Progress,
    on_found: Callable[[Edge | Version], None] = lambda found: None,
) -> Findings:
    """`on_found` hears of each change as soon as it is dated. Raises NoAnswer if nothing was learned."""

    def on_change(before: KnownCapture, after: KnownCapture) -> None:
        if isinstance(question, WhichWording):
            on_found(findings.find_versions([before, after], question)[-1])
        elif isinstance(question, HasPhrase):
            on_found(next(findings.find_edges([before, after], [])))

    sample = await Sampler(inquiry, page, window, question, reads).run(progress, on_change)
    if not sample.rows and not sample.is_answered:
        raise no_answer(
            f"no provider could list {present.quoted(page.shown)}", sample.failures, inquiry.notes
        )
    if sample.rows and not any(row.is_read or (row.flaw and not sample.failures) for row in sample.rows):
        raise no_answer(
            f"{len(sample.rows)} capture(s) are listed, but none could be read",
            sample.failures,
            inquiry.notes,
        )
    return await asyncio.to_thread(
        _findings, sample, question, [*page.notes, *inquiry.notes], inquiry.timeout_s
    )


def _findings(sample: Sampled, question: Question, notes: list[str], timeout_s: float | None) -> Findings:
    rows = sample.rows
    findings.drop_unconfirmed(rows, question.differ)
    valued = [row for row in rows if row.value is not None]
    having = [row for row in valued if row.value is True]
    passage = having[-1].observation.passage if having and having[-1].observation else None
    notes += [f"{count} {_LEFT_OUT[reason]} were left out" for reason, count in sample.left_out.items()]
    notes += [
        f"{count} capture(s) of {url}, which archives file with this page though it is another, were left out"
        for url, count in sample.other_pages.most_common(3)
    ]
    notes += [f"stopped at the timeout of {timeout_s:g} s"] if sample.ran_out_of_time else []
    wording = question if isinstance(question, WhichWording) else None
    return Findings(
        versions=findings.find_versions(rows, wording) if wording else [],
        folded=findings.count_folded(rows, wording) if wording else Folded(),
        edges=list(findings.find_edges(rows, sample.unlisted)) if isinstance(question, HasPhrase) else [],
        matches=findings.find_matches(rows) if isinstance(question, WhichMatches) else [],
        loss=findings.find_loss(rows),
        first_seen=having[0].capture if having else None,
        last_seen=having[-1].capture if having else None,
        passage=passage.text if passage else None,
        highlights=passage.highlights if passage else (),
        examined=len(valued),
        coverage=findings.find_coverage(rows, sample.unlisted),
        left_out=sample.left_out.total() + sample.other_pages.total(),
        can_go_further=sample.can_go_further or any(row.observation is None for row in rows),
        failures=sample.failures,
        notes=notes,
    )
