"""A history as a report: a changelog, a phrase, or a pattern's matches."""

from collections.abc import Iterator
from typing import NamedTuple

from pastweb.history.findings import Edge, Version
from pastweb.model import times
from pastweb.model.capture import Capture
from pastweb.operations.history_result import History
from pastweb.report import parts, stretches
from pastweb.report.parts import Citations, Report, day, entry, quotation
from pastweb.report.stretches import Stretch, Tint
from pastweb.report.timeline import timeline
from pastweb.report.wording import narrowing, what_counts, what_is_compared
from pastweb.text import present
from pastweb.text.counting import counted, first_few
from pastweb.text.diff.changelog import word_counts
from pastweb.transfer.report_page import Fact, Html, html, section, tag

_HEADLINE_CHARS = 120
_MAX_LANES = 12
_SECTIONS_NAMED = 2
_LATER_LOST = "; later captures do not show the page"


class _Told(NamedTuple):
    finding: object
    """Without its full stop."""
    timeline: Html | None
    body: Html


def history_report(history: History) -> Report:
    cite = Citations.by_time(_cited(history))
    kind, tell = "Changelog of a page", _changelog
    if history.regex:
        kind, tell = "History of a pattern", _matches
    elif history.find:
        kind, tell = "History of a phrase", _phrase
    told = tell(history, cite) if history.examined else _nothing(history)
    return Report(
        kind=kind,
        target=history.target,
        named_by=history.coverage.last,
        finding=html(told.finding, history.loss and history.examined > 0 and _LATER_LOST, "."),
        cautions=[*_cautions(history, cite), *narrowing(history.select, history.ignore)],
        timeline=told.timeline,
        body=told.body,
        citations=cite,
        provider=history.provider,
        coverage=[*_coverage(history)],
        failures=history.failures,
        notes=history.notes,
    )


def _cited(history: History) -> Iterator[Capture | None]:
    yield from (history.coverage.first, history.coverage.last)
    for version in history.versions:
        yield from (version.previous, version.first) if version.changes else ()
    for edge in history.edges:
        yield from (edge.before, edge.after)
    for match in history.matches:
        yield from (match.first, match.last)
    if loss := history.loss:
        yield from (loss.first, loss.last)


def _nothing(history: History) -> _Told:
    is_known = history.coverage.known
    why = "No capture of this page could be checked" if is_known else "No usable capture was found"
    return _Told(f"{why}, so nothing can be said about what it said", None, html())


def _checked(history: History, cite: Citations) -> Html:
    first, last = history.coverage.first, history.coverage.last
    assert first and last
    if history.examined == 1:
        return html("the one capture checked, of ", cite.date(first))
    return html(f"the {history.examined:,} captures checked, from ", cite.span(first, last, "to"))


def _changelog(history: History, cite: Citations) -> _Told:
    changed = [(one.previous, one) for one in history.versions if one.previous and one.changes]
    picture = timeline(
        [stretches.of_versions(history.versions)], {"seen": "one wording", "other": "the next"}
    )
    what = what_is_compared(history.format, history.select)
    if not changed:
        verdict = f"No change of {what} shows in " if history.examined > 1 else "Change cannot be told from "
        return _Told([verdict, _checked(history, cite)], picture, html())
    finding = ["changed between ", cite.span(changed[0][0], changed[0][1].first)]
    if changed[1:] and history.coverage.first and history.coverage.last:
        how_often = f"{len(changed)} times" if changed[2:] else "twice"
        span = cite.span(history.coverage.first, history.coverage.last)
        finding = [f"changed at least {how_often} between ", span]
    entries = (_version(n, *change, history, cite) for n, change in enumerate(changed, 1))
    body = html(len(changed) > 2 and _overview(changed), section("What changed", parts.legend(), entries))
    return _Told([f"The {what} of this page ", finding], picture, body)


def _overview(changed: list[tuple[Capture, Version]]) -> Html:
    rows = (
        (
            tag("a", number, href=f"#entry-{number}"),
            *(tag("time", f"{one.time.day} {one.time:%b %Y}") for one in (previous, version.first)),
            tag("span.tight", "+{:,} −{:,}".format(*word_counts(version.changes))),
            _where(version),
        )
        for number, (previous, version) in enumerate(changed, 1)
    )
    return parts.table(("No.", "Between", "and", "Words", "Where"), rows)


def _version(number: int, previous: Capture, version: Version, history: History, cite: Citations) -> Html:
    note = [
        parts.size(version.changes),
        f"within {times.duration(version.first.time - previous.time)}",
        version.unread_before and _unread_between(version.unread_before),
        version.same_as and f"back to the wording of {day(history.versions[version.same_as - 1].first.time)}",
    ]
    heading = ["Between ", cite.span(previous, version.first)]
    return entry(
        number, heading, "; ".join(str(part) for part in note if part), parts.redlines(version.changes)
    )


def _unread_between(count: int) -> str:
    return f"{counted(count, 'capture')} in between not read, or unreadable"


def _where(version: Version) -> str:
    sections = dict.fromkeys(one.section for one in version.changes if one.section)
    return first_few([present.shorten(name, 40) for name in sections], _SECTIONS_NAMED, "; ")


def _phrase(history: History, cite: Citations) -> _Told:
    edges, first, last = history.edges, history.coverage.first, history.coverage.last
    assert first and last
    lane = stretches.of_phrase(edges, bool(history.first_seen), history.coverage, history.loss)
    picture = timeline([lane], {"seen": "with the phrase", "absent": "without the phrase"})
    phrase = ["The phrase “", tag("bdi", present.shorten(history.find, _HEADLINE_CHARS)), "” "]
    if not edges:
        verdict = "is in " if history.first_seen else "was not found in "
        passage = history.passage and section(
            "The passage", _passage(history.passage, history.highlights, last, cite)
        )
        return _Told([phrase, verdict, _checked(history, cite)], picture, html(passage))
    events = [html(_verb(edge), " between ", cite.span(edge.before, edge.after)) for edge in edges]
    if len(edges) == 1:
        where = "appeared on" if edges[0].appeared else "vanished from"
        finding = html(f"{where} this page between ", cite.span(edges[0].before, edges[0].after))
    elif len(edges) == 2:
        finding = html(events[0], ", and ", events[1])
    else:
        finding = html(f"came or went at least {len(edges)} times; it last ", events[-1])
    entries = [
        entry(
            number,
            [_verb(edge).capitalize(), " between ", cite.span(edge.before, edge.after)],
            _closeness(edge),
            _passage(edge.passage, edge.highlights, edge.after if edge.appeared else edge.before, cite),
        )
        for number, edge in enumerate(edges, 1)
    ]
    at_first, at_last = (
        "has it" if is_there else "lacks it" for is_there in (not edges[0].appeared, edges[-1].appeared)
    )
    ends_told = ["The earliest capture checked, of ", cite.date(first), f", {at_first}. "]
    ends_told += ["The latest, of ", cite.date(last), f", {at_last}."]
    return _Told([phrase, finding], picture, html(tag("p", ends_told), section("The passage", entries)))


def _passage(text: str, highlights: tuple[tuple[int, int], ...], capture: Capture, cite: Citations) -> Html:
    return html(quotation(text, highlights), tag("p.note", "From the capture of ", cite.date(capture)))


def _verb(edge: Edge) -> str:
    return "appeared" if edge.appeared else "vanished"


def _closeness(edge: Edge) -> str:
    between = edge.unread + edge.unknown
    rest = _unread_between(between) if between else "the archives that answered list no capture in between"
    rest = rest if edge.is_listed else "captures that could not be listed may lie in between"
    return f"Within {times.duration(edge.after.time - edge.before.time)}; {rest}"


def _matches(history: History, cite: Citations) -> _Told:
    number, lanes, rows = len(history.matches), [], []
    for n, one in enumerate(history.matches, 1):
        lanes.append([Stretch(one.first.time, one.last.time, "seen", n)])
        last = [cite.date(one.last), not one.is_continuous and ", absent at times"]
        rows.append((n, tag("bdi.match", one.text), cite.date(one.first), last))
    pattern = tag("code", present.shorten(history.find, _HEADLINE_CHARS))
    found = {0: "no match", 1: "one match"}.get(number, f"{number} different matches")
    key: dict[Tint, str] = {"seen": "from a match's first capture to its last"}
    picture = timeline(lanes, key) if number <= _MAX_LANES else None
    table = parts.table(("No.", "Text", "First seen", "Last seen"), rows)
    body = html(bool(rows) and section("The matches", table))
    return _Told(["The pattern ", pattern, f" has {found} in ", _checked(history, cite)], picture, body)


def _cautions(history: History, cite: Citations) -> Iterator[object]:
    coverage = history.coverage
    if loss := history.loss:
        yield ["From ", cite.date(loss.first), f" on, the captures do not show the page: {loss.flaw}."]
        yield loss.may_be_passing and "That does not show that it was gone."
    if unchecked := coverage.unread + coverage.unknown:
        yield f"Not checked: {unchecked:,} of {counted(coverage.known, 'known capture')}."
    if not coverage.is_listed:
        yield "The archives may hold captures that could not be listed."


def _coverage(history: History) -> Iterator[Fact]:
    coverage = history.coverage
    yield "Period asked", history.window or "All time"
    yield "Pattern" if history.regex else "Phrase", history.find
    format = "text" if history.find and history.format == "article" else history.format
    yield "What counts", what_counts(format)
    counts = [
        f"{coverage.known:,} known" + ("" if coverage.is_listed else ", and not all are listed"),
        f"{coverage.read:,} read",
        coverage.same_digest
        and f"{coverage.same_digest:,} more listed with the same bytes as one that was read",
        coverage.unknown and f"{coverage.unknown:,} that are errors, cut or unreadable",
        f"{coverage.unread:,} not read",
    ]
    yield "Captures", "; ".join(str(count) for count in counts if count)
    if coverage.gap_start and coverage.gap_end:
        count = f" ({counted(coverage.widest_gap, 'capture')})" if coverage.is_listed else ""
        yield "Widest unread gap", f"{day(coverage.gap_start)} to {day(coverage.gap_end)}{count}"
    for version in history.versions:
        if version.flaw:
            yield "Not the page", f"{day(version.first.time)} to {day(version.last.time)}: {version.flaw}"
    yield parts.not_counted(history.folded)
