"""One page's history, from a question to its findings."""

import asyncio
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any

from msgspec.structs import asdict, replace

from pastweb.history.findings import Coverage, Edge, Loss, Match, Version
from pastweb.history.observe import HasPhrase, Question, WhichWording
from pastweb.history.sampling.captures import KnownCapture, has_same_flaw, start_of_loss
from pastweb.history.sampling.sampler import Sampled, Sampler, Unusable
from pastweb.model.times import Period
from pastweb.progress import Progress
from pastweb.query.inquiry import Inquiry
from pastweb.query.resolve import Resolved, no_answer
from pastweb.text import present
from pastweb.text.diff.wording import Folded
from pastweb.text.find import Passage

_BRIEF_CAPTURES = 3
_LEFT_OUT: dict[Unusable, str] = {
    "impossible stamp": "capture(s) with impossible stamps",
    "no body": "capture(s) in archives that serve no bodies",
    "rendering": "capture(s) that are an archive's own rendering (name that provider alone to use them)",
    "own redirect": "redirect(s) between forms of this address, such as http to https,",
}


async def trace(
    inquiry: Inquiry,
    page: Resolved,
    window: Period,
    question: Question,
    reads: int,
    progress: Progress,
    on_found: Callable[[Edge | Version], None],
) -> tuple[dict[str, Any], bool]:
    """The findings, under their names in a `History`, and whether a repeat could go further.

    `on_found` hears of each change as soon as it is dated. Raises NoAnswer if nothing was learned.
    """

    def on_change(before: KnownCapture, after: KnownCapture) -> None:
        if isinstance(question, WhichWording):
            on_found(_versions([before, after], question)[-1])
        elif isinstance(question, HasPhrase):
            on_found(next(_edges([before, after], [])))

    sample = await Sampler(inquiry, page, window, question, reads).run(progress, on_change)
    rows, failures = sample.rows, sample.failures
    if not rows and not sample.is_answered:
        raise no_answer(f"no provider could list {present.quoted(page.shown)}", failures, inquiry.notes)
    if rows and not any(row.is_read or (row.flaw and not failures) for row in rows):
        raise no_answer(f"{len(rows)} capture(s) are listed, but none could be read", failures, inquiry.notes)
    notes = [*page.notes, *inquiry.notes, *_notes(sample, inquiry.timeout_s)]
    found = await asyncio.to_thread(_findings, sample, question)
    return found | {"notes": notes}, sample.can_go_further or any(row.observation is None for row in rows)


def _notes(sample: Sampled, timeout_s: float | None) -> Iterator[str]:
    for reason, count in sample.left_out.items():
        yield f"{count} {_LEFT_OUT[reason]} were left out"
    for url, count in sample.other_pages.most_common(3):
        yield (
            f"{count} capture(s) of {url}, which archives file with this page though it is another, "
            "were left out"
        )
    if sample.ran_out_of_time:
        yield f"stopped at the timeout of {timeout_s:g} s"


def _findings(sample: Sampled, question: Question) -> dict[str, Any]:
    rows = sample.rows
    _drop_unconfirmed(rows, question.differ)
    found: dict[str, Any] = {
        "loss": _loss(rows),
        "examined": sum(row.value is not None for row in rows),
        "coverage": _coverage(rows, sample.unlisted),
        "left_out": sample.left_out.total() + sample.other_pages.total(),
        "failures": sample.failures,
    }
    if isinstance(question, WhichWording):
        return found | {"versions": _versions(rows, question), "folded": _folded(rows, question)}
    if not isinstance(question, HasPhrase):
        return found | {"matches": _matches(rows)}
    if not (having := [row for row in rows if row.value]):
        return found
    passage = _passage(having[-1])
    return found | {
        "edges": list(_edges(rows, sample.unlisted)),
        "first_seen": having[0].capture,
        "last_seen": having[-1].capture,
        "passage": passage.text,
        "highlights": passage.highlights,
    }


def _passage(row: KnownCapture) -> Passage:
    """Of a capture that has the phrase."""
    assert row.observation and row.observation.passage
    return row.observation.passage


def _drop_unconfirmed(rows: Sequence[KnownCapture], differ: Callable[[Hashable, Hashable], bool]) -> None:
    """Only what was read is cited: an equal digest counts between two reads that agree, and nowhere else."""
    inferred: list[KnownCapture] = []
    last_read = None
    for row in [*(row for row in rows if row.value is not None), None]:
        if row and not row.is_read:
            inferred.append(row)
            continue
        for between in inferred:
            if (
                not (row and last_read)
                or differ(last_read.value, between.value)
                or differ(between.value, row.value)
            ):
                between.observation = None
        inferred, last_read = [], row


def _edges(rows: Sequence[KnownCapture], unlisted: Sequence[Period]) -> Iterator[Edge]:
    for low, high in pairwise(index for index, row in enumerate(rows) if row.value is not None):
        before, after, between = rows[low], rows[high], rows[low + 1 : high]
        if before.value != after.value:
            unread = sum(row.observation is None for row in between)
            passage = _passage(after if after.value else before)
            yield Edge(
                bool(after.value),
                before.capture,
                after.capture,
                unread,
                len(between) - unread,
                passage.text,
                passage.highlights,
                not any(part.start < after.time and part.end > before.time for part in unlisted),
            )


def _versions(rows: Sequence[KnownCapture], wording: WhichWording) -> list[Version]:
    groups: list[list[tuple[int, KnownCapture]]] = []
    outages = _brief_outages(rows)
    for index, row in enumerate(rows):
        if (row.flaw or row.value is not None) and row not in outages:
            if not (groups and _is_one_version(groups[-1][-1][1], row, wording)):
                groups.append([])
            groups[-1].append((index, row))
    versions: list[Version] = []
    alike: dict[int, list[tuple[int, Hashable]]] = {}
    last_good, end = None, -1
    for number, group in enumerate(groups, 1):
        (start, first), (last_index, last) = group[0], group[-1]
        version = Version(first.capture, last.capture, count=len(group), unread_before=start - end - 1)
        end = last_index
        if last.flaw:
            versions.append(replace(version, flaw=str(last.flaw), flaw_kind=last.flaw.kind))
            continue
        earlier = alike.setdefault(wording.key(first.value), [])
        if last_good:
            same_as = next((n for n, value in earlier if not wording.differ(value, first.value)), None)
            step = wording.compare(last_good.value, first.value)
            version = replace(version, previous=last_good.capture, same_as=same_as, **asdict(step))
        if not version.same_as:
            earlier.append((number, first.value))
        versions.append(version)
        last_good = last
    return versions


def _brief_outages(rows: Sequence[KnownCapture]) -> set[KnownCapture]:
    """A much captured page has hundreds, which as versions would crowd its changes out. They are unknown."""
    runs = groupby(rows, key=_is_outage)
    outages = (list(run) for is_outage, run in runs if is_outage)
    end = max((row.time for row in rows if row.value is not None), default=None)
    return {
        row for run in outages if end and run[-1].time < end and len(run) <= _BRIEF_CAPTURES for row in run
    }


def _is_outage(row: KnownCapture) -> bool:
    """Words that the site put in the page's place are news, however briefly they stood."""
    return bool(row.flaw and row.flaw.may_be_passing and row.flaw.kind != "replaced")


def _is_one_version(one: KnownCapture, other: KnownCapture, wording: WhichWording) -> bool:
    return has_same_flaw(one, other) if one.flaw or other.flaw else not wording.differ(one.value, other.value)


def _folded(rows: Sequence[KnownCapture], wording: WhichWording) -> Folded:
    values = (value for value, _ in groupby(row.value for row in rows if row.value is not None))
    return sum((wording.compare(*pair).folded for pair in pairwise(values)), Folded())


def _matches(rows: Sequence[KnownCapture]) -> list[Match]:
    valued = [row for row in rows if row.value is not None]
    places: dict[str, list[int]] = {}
    for place, row in enumerate(valued):
        assert isinstance(row.value, frozenset)
        for text in sorted(row.value):
            places.setdefault(text, []).append(place)
    return [
        Match(text, valued[at[0]].capture, valued[at[-1]].capture, at[-1] - at[0] + 1 == len(at))
        for text, at in places.items()
    ]


def _loss(rows: Sequence[KnownCapture]) -> Loss | None:
    if (start := start_of_loss(rows)) is None or not (flaw := rows[-1].flaw):
        return None
    last_good = next((row.capture for row in reversed(rows) if row.value is not None), None)
    return Loss(str(flaw), flaw.kind, flaw.may_be_passing, rows[start].capture, rows[-1].capture, last_good)


def _coverage(rows: Sequence[KnownCapture], unlisted: Sequence[Period]) -> Coverage:
    unread = sum(row.observation is None for row in rows)
    read = sum(row.is_read and bool(row.flaw or row.value is not None) for row in rows)
    inferred = sum(row.value is not None and not row.is_read for row in rows)
    stretches = groupby((row for row in rows if not row.flaw), key=lambda row: row.value is None)
    widest = max((list(stretch) for is_blank, stretch in stretches if is_blank), key=len, default=[])
    gap = (widest[0].time, widest[-1].time) if widest else (None, None)
    if unlisted:
        gap = max(unlisted, key=lambda part: part.end - part.start)
    valued = [row.capture for row in rows if row.value is not None]
    return Coverage(
        known=len(rows),
        read=read,
        same_digest=inferred,
        unknown=len(rows) - read - inferred - unread,
        unread=unread,
        widest_gap=len(widest),
        gap_start=gap[0],
        gap_end=gap[1],
        is_listed=not unlisted,
        first=valued[0] if valued else None,
        last=valued[-1] if valued else None,
    )
