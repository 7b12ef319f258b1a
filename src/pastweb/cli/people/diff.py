"""What changed between two captures, or since a page was last watched."""

import sys
from collections import Counter
from typing import TYPE_CHECKING

from rich.text import Text

from pastweb.cli.people import redlines
from pastweb.cli.people.hyperlinks import address, between, day, when
from pastweb.cli.people.pages import remarks
from pastweb.cli.people.screen import Screen
from pastweb.cli.people.styles import dim, joined, state, styled
from pastweb.operations.arguments import DEFAULT_MAX_CHARS
from pastweb.report.wording import what_is_compared
from pastweb.text.counting import counted
from pastweb.text.diff.changelog import describe_folded

if TYPE_CHECKING:
    from pastweb.operations.diff import Diff
    from pastweb.operations.watch import Watched
    from pastweb.text.diff.patch import Hunk

_MANY_LINES = 10
_LINE_COLOURS = {r"^-.*": "red", r"^\+.*": "green", r"^@.*": "cyan"}
_WORD_COLOURS = {r"\[-(?:(?!\[-).)*?-\]": "red", r"\{\+(?:(?!\{\+).)*?\+\}": "green"}


def diff(screen: Screen, result: "Diff") -> None:
    screen.answer(*_verdict(result, screen.asked.get("select")), failures=result.failures)
    screen.gap()
    screen.cite("before  ", result.before.capture)
    screen.cite("after   ", result.after.capture)
    if result.slice.text:
        screen.gap()
    if result.changes and not result.slice.start:
        if not redlines.changes(screen, result.changes, int(screen.asked.get("max_chars") or sys.maxsize)):
            screen.warn("Some changes are cut short; without --max-chars all are shown")
    else:
        _patch(screen, result)
    remarks(screen, result.before, "before")
    remarks(screen, result.after, "after")
    redlines.what_was_left_out(screen, result.folded)
    screen.note(*result.notes)
    if result.format == "text" and result.added + result.removed > _MANY_LINES and not result.changes:
        given = screen.same("before", "after", "provider", "collection")
        screen.offer("Without menus and banners", given | {"target": result.target, "format": "article"})


def _patch(screen: Screen, result: "Diff") -> None:
    piece = result.slice
    is_whole = not (piece.start or piece.has_more)
    if result.hunks and is_whole and result.format not in ("raw", "links"):
        _redlined(screen, result.hunks)
    else:
        for line in filter(None, piece.text.split("\n")):
            screen.say(_coloured(line, by_words=not result.hunks), lead=dim("│ "), rest=dim("│  "))
    if not is_whole:
        screen.warn(f"Only characters {piece.start:,} to {piece.end:,} of {piece.total:,} in the changes")
    screen.offer("Read on", result.next)


def _coloured(line: str, *, by_words: bool) -> Text:
    """A line of the patch as it is, coloured as an editor would."""
    text = styled(line)
    for pattern, style in (_WORD_COLOURS if by_words else _LINE_COLOURS).items():
        text.highlight_regex(pattern, style)
    return text


def _verdict(result: "Diff", select: str | None) -> tuple[str | Text, ...]:
    before, after, page = result.before, result.after, address(result.target)
    dates = between(before.capture, after.capture)
    if result.is_one_capture:
        why = "both times lead to the capture of "
        return "Whether ", page, f" changed is unknown: {why}", when(after.capture), "."
    if after.flaw and not before.flaw and not after.may_be_passing:
        return page, " was lost between ", dates, f". It became: {after.flaw}"
    if before.flaw and not after.flaw and not before.may_be_passing:
        return page, " appeared between ", dates, f". Before, it was: {before.flaw}"
    if before.flaw or after.flaw or result.is_different is None:
        return "Whether ", page, " changed between ", dates, f" is unknown: {_why_unknown(result)}."
    if not result.is_different:
        what = what_is_compared(result.format, select, result.section)
        return f"The {what} of ", page, " is the same on ", dates, "."
    in_lines = redlines.words_changed(result.added, result.removed, "line")
    size = redlines.size(result.changes) if result.changes else in_lines
    part = ", in the part that could be compared" if result.is_partial else ""
    return page, " changed between ", dates, styled(": ", size) if result.slice.total else "", f"{part}."


def _why_unknown(result: "Diff") -> str:
    if result.before.flaw and result.after.flaw:
        return "neither capture shows the page"
    if result.before.flaw or result.after.flaw:
        return f"the {'earlier' if result.before.flaw else 'later'} capture does not show the page"
    return "only a part could be compared" if result.is_partial else "the captures do not show its text"


def _redlined(screen: Screen, hunks: list["Hunk"]) -> None:
    for hunk in hunks:
        screen.gap()
        for edit in hunk.edits:
            same, pairs = edit.passages()
            for context in map(dim, same):
                context.truncate(screen.width - 2, overflow="ellipsis")
                screen.line("  ", context)
            for before, after in pairs:
                redlines.passage(screen, before, after)
            if (edit.removed or edit.added) and not pairs:
                screen.say(dim("(blank lines)"), lead="~ ")


def watched(screen: Screen, result: "Watched") -> None:
    counts = Counter(page.state for page in result.pages)
    states = [styled(f"{n:,} ", state(name), " seen" * (name == "first")) for name, n in counts.items()]
    screen.answer(f"Checked {counted(len(result.pages), 'page')}: ", joined(states, ", "), ".")
    for page in (page for page in result.pages if page.is_news or result.is_verbose):
        facts = [
            f"since {day(page.since, exact=True)}" if page.since else None,
            page.reason,
            f"back to the wording of {day(page.restores)}" if page.restores else None,
            f"not counted: {describe_folded(page.folded)}" if page.folded else None,
            f"{len(page.noise)} held back in passages that keep changing" if page.noise else None,
            page.after and f"kept as {page.after}",
        ]
        screen.gap()
        screen.say(address(page.url), lead=styled(state(page.state), "  ", style="bold"))
        if any(facts):
            screen.say(dim(joined(facts)), lead="  ")
        if not redlines.changes(screen, page.changes, DEFAULT_MAX_CHARS // 4, "  "):
            call = {"target": page.before, "before": page.before, "after": page.after, "format": "article"}
            screen.offer("See a change whole", call, "diff")
        if page.noise and result.is_verbose:
            screen.say(dim("held back:"), lead="  ")
            redlines.changes(screen, page.noise, DEFAULT_MAX_CHARS // 20, "    ")
    screen.note(*result.notes)
