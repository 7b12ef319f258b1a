"""A diff of one page as a report."""

from typing import TYPE_CHECKING

from pastweb.history.compare import Rules, compare_documents
from pastweb.model import times
from pastweb.model.document import Document
from pastweb.report import parts
from pastweb.report.parts import Citations, Report
from pastweb.report.stretches import Stretch
from pastweb.report.timeline import timeline
from pastweb.report.wording import narrowing, what_counts, what_is_compared
from pastweb.text.counting import counted
from pastweb.transfer.report_page import Fact, Html, html, section, tag

if TYPE_CHECKING:
    from pastweb.operations.diff import Diff


def diff_report(diff: "Diff", old: Document, new: Document, rules: Rules) -> Report:
    """Blocking. It compares again, since a patch has lines where a reader wants passages under headings."""
    changes = compare_documents(old, new, rules, section=diff.section, as_passages=True).changes
    before, after = diff.before, diff.after
    cite = Citations([before.capture, after.capture])
    what = what_is_compared(rules.format, rules.select, diff.section)
    sides = (("Before", before), ("After", after))
    cautions: list[object] = [
        *([cite.date(side.capture), f" is not the page: {side.flaw}."] for _, side in sides if side.flaw),
        any(side.may_be_passing for _, side in sides) and "That does not show that it was gone.",
        diff.is_partial and "A capture is cut short, and what follows the cut was not compared.",
        *narrowing(rules.select, rules.ignore),
    ]
    apart = times.duration(after.capture.time - before.capture.time)
    coverage: list[Fact] = [
        ("What counts", what_counts(rules.format)),
        ("Captures", not diff.is_one_capture and f"These two, {apart} apart. None in between was compared"),
        *((name, remark) for name, side in sides for remark in side.remarks()),
        parts.not_counted(diff.folded),
    ]
    lane = [
        Stretch(side.capture.time, side.capture.time, "lost" if side.flaw else "seen")
        for side in sorted((before, after), key=lambda side: side.capture.time)
    ]
    body = section(
        "What changed", tag("p", parts.size(changes), "."), parts.legend(), parts.redlines(changes)
    )
    return Report(
        kind="Comparison of two captures",
        target=diff.target,
        named_by=next((side.capture for side in (after, before) if not side.flaw), None),
        finding=_finding(diff, what, len(changes), cite),
        cautions=cautions,
        timeline=timeline([lane], {"seen": "capture compared"}) if diff.is_different else None,
        body=html(bool(changes) and body),
        citations=cite,
        coverage=coverage,
        failures=diff.failures,
        notes=diff.notes,
        documents={old.capture: old, new.capture: new},
    )


def _finding(diff: "Diff", what: str, changes: int, cite: Citations) -> Html:
    before, after = diff.before, diff.after
    first, second = cite.date(before.capture), cite.date(after.capture)
    span = cite.span(before.capture, after.capture)
    if diff.is_one_capture:
        return html("Both times lead to one capture, of ", first, ", so nothing can be said about change.")
    if before.flaw and after.flaw:
        return html("Neither of the captures of ", span, " shows the page.")
    if before.flaw or after.flaw:
        good, bad = (second, first) if before.flaw else (first, second)
        return html("The capture of ", good, " shows this page, and that of ", bad, " does not.")
    if changes:
        return html(f"The {what} of this page changed in {counted(changes, 'place')} between ", span, ".")
    if diff.is_different:
        return html("The captures of ", span, " differ, but in no words that could be compared.")
    if diff.is_different is None:
        return html("The captures of ", span, " do not show whether this page changed.")
    return html(f"The {what} of this page is the same in the captures of ", span, ".")
