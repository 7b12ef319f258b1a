"""A page's changelog, or a phrase's dates, with a timeline."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from rich.text import Text

from pastweb.cli.people import redlines
from pastweb.cli.people.hyperlinks import address, between, day, when
from pastweb.cli.people.screen import Screen
from pastweb.cli.people.styles import dim, highlighted, in_quotes, joined, state, styled
from pastweb.history.findings import Version
from pastweb.model import times
from pastweb.model.capture import LOCAL
from pastweb.operations import calls
from pastweb.operations.arguments import DEFAULT_MAX_CHARS
from pastweb.operations.history_result import MAX_SHOWN, History
from pastweb.report import stretches
from pastweb.report.stretches import Stretch
from pastweb.report.wording import what_is_compared
from pastweb.text import present
from pastweb.text.counting import counted

_SIGNS = {
    "·": ("dim", "not seen"),
    "─": ("dim", "absent"),
    "━": ("blue", "no change seen"),
    "█": ("green", "present"),
    "×": ("red", "not the page"),
    "●": ("bold cyan", "changed"),
}
_CHANGELOG_CHARS = DEFAULT_MAX_CHARS // 2
_MIN_CHARS_A_VERSION = 500
_MAX_CALLS = 3


def history(screen: Screen, result: History) -> None:
    coverage = result.coverage
    if not coverage.known:
        found = "No capture that a history can use" if result.left_out else "No capture"
        where = " in the archives that answered; the others may hold some" if result.failures else ""
        screen.answer(f"{found} of ", address(result.target), f" was found{_window(result)}{where}.")
        screen.warn(*map(str, result.failures))
    else:
        (_matches if result.regex else _phrase if result.find else _changelog)(screen, result)
        screen.note("; ".join(_coverage(result)))
    redlines.what_was_left_out(screen, result.folded)
    screen.note(*result.notes)
    screen.offer("Run it again to read more captures", result.next)


def _answer(screen: Screen, result: History, *parts: str | Text) -> None:
    """That the page is lost comes before all else."""
    if not (loss := result.loss):
        screen.answer(*parts, failures=result.failures)
        return
    lost = styled("The newest capture, of ", when(loss.last), f", is not the page: {loss.flaw}.", style="red")
    screen.answer(lost, "\n", *parts, failures=result.failures)
    screen.gap()
    if loss.last_good:
        screen.cite("last good  ", loss.last_good, "  ")
    screen.cite("first bad  ", loss.first, "  ")


def _changelog(screen: Screen, result: History) -> None:
    versions, page = result.versions, address(result.target)
    good = [version for version in versions if not version.flaw]
    changed, seen = sum(bool(version.changes) for version in good), sum(version.count for version in good)
    what = what_is_compared(result.format, result.select)
    if changed:
        often = "at least " + ("once" if changed == 1 else f"{changed:,} times")
        span = between(good[0].first, good[-1].last)
        _answer(screen, result, f"The {what} of ", page, f" changed {often} between ", span, ".")
    elif seen > 1:
        checked, span = f"the {seen:,} captures checked", between(good[0].first, good[-1].last, "to")
        _answer(
            screen, result, f"No change in the {what} of ", page, f" was seen in {checked}, from ", span, "."
        )
    else:
        why = f"{'only one' if seen else 'no'} capture that was read shows its {what}"
        _answer(screen, result, "Whether ", page, f" changed{_window(result)} is unknown: {why}.")
    _timeline(screen, stretches.of_versions(versions), "━", "●")
    room = max((result.max_chars or _CHANGELOG_CHARS) // min(changed or 1, MAX_SHOWN), _MIN_CHARS_A_VERSION)
    _omitted(screen, versions)
    cut = []
    for version in versions[-MAX_SHOWN:]:
        screen.gap()
        _version_heading(screen, version, versions)
        if not redlines.changes(screen, version.changes, room, "  "):
            cut.append(version)
    if cut:
        screen.note(f"{counted(len(cut), 'version')} had more changes than fit; --max-chars gives more room")
    for version in cut[-_MAX_CALLS:]:
        screen.offer("See a change whole", _diff_call(screen, result, version), "diff")


def _version_heading(screen: Screen, version: Version, versions: list[Version]) -> None:
    seen = when(version.first) if version.count == 1 else between(version.first, version.last, "to")
    unread = aside = ""
    if version.unread_before:
        unread = f"{counted(version.unread_before, 'capture')} before it not read, or unknown"
        aside = f" ({unread})"
    if version.changes and version.previous:
        heading = styled("Between ", between(version.previous, version.first), style="bold cyan")
        facts = [redlines.size(version.changes)]
        if version.same_as:
            facts.append(styled("back to the text of ", when(versions[version.same_as - 1].first)))
        screen.say(heading, "  ", joined([*facts, dim(unread)]), lead=_sign("●") + " ")
    elif version.flaw:
        screen.say(seen, f": not the page: {version.flaw}", dim(aside), lead=_sign("×") + " ")
    else:
        fact = "the same wording as before" if version.previous else "the earliest version checked"
        screen.say(dim(seen, f": {fact}{aside}"), lead=dim("○ "))


def _diff_call(screen: Screen, result: History, version: Version) -> dict[str, object]:
    assert version.previous
    sides = (version.previous, version.first)
    are_exact = not any(one.estimated or one.provider == LOCAL for one in sides)
    is_dated = are_exact and sides[0].time != sides[1].time
    before, after = (times.iso(one.time) if is_dated else calls.address_of(one) for one in sides)
    return calls.given(
        target=version.first.url,
        before=before,
        after=after,
        **screen.same("provider", "collection"),
        format=result.format,
        select=result.select,
        ignore=result.ignore,
    )


def _phrase(screen: Screen, result: History) -> None:
    phrase, page, edges = in_quotes(result.find), address(result.target), result.edges
    first, last, coverage = result.first_seen, result.last_seen, result.coverage
    if not result.examined:
        why = f"none of its {counted(coverage.known, 'capture')} could be checked"
        _answer(screen, result, f"Whether {phrase} was in ", page, f" is unknown: {why}.")
        return
    if not first or not last:
        _answer(screen, result, *_absence(result))
        return
    events = [styled(_verb(edge.appeared), " between ", between(edge.before, edge.after)) for edge in edges]
    if len(events) > 2:
        events = [styled(f"came or went at least {len(edges)} times"), styled("last ", events[-1])]
    if not edges or not edges[0].appeared:
        events.insert(0, styled("was already there on ", when(first), ", in the earliest capture checked"))
    if not edges or edges[-1].appeared:
        events.append(styled("was last seen on " if result.loss else "was still there on ", when(last)))
    _answer(screen, result, "On ", page, f", {phrase} ", joined(events[:-1], ", "), ", and ", events[-1], ".")
    _timeline(screen, stretches.of_phrase(edges, True, coverage, result.loss), "█")
    _omitted(screen, edges)
    for edge in edges[-MAX_SHOWN:]:
        apart = [f"{n:,} {name}" for name, n in (("unread", edge.unread), ("unknown", edge.unknown)) if n]
        closeness = f"captures between: {', '.join(apart)}" if apart else "adjacent captures"
        closeness = closeness if edge.is_listed else "captures that are not listed may lie between"
        screen.gap()
        span = f" within {times.duration(edge.after.time - edge.before.time)}"
        screen.say(styled(state(_verb(edge.appeared)), span, style="bold"), dim(f"  {closeness}"))
        screen.quote(_lines_with_phrase(edge.passage, edge.highlights), "  ")
        screen.cite("last without   " if edge.appeared else "last with      ", edge.before, "  ")
        screen.cite("first with     " if edge.appeared else "first without  ", edge.after, "  ")
    if not edges:
        screen.gap()
        screen.quote(_lines_with_phrase(result.passage or "", result.highlights), "  ")
        screen.cite("first with  ", first, "  ")
        screen.cite("last with   ", last, "  ")


def _absence(result: History) -> Iterator[str | Text]:
    coverage = result.coverage
    yield f"{in_quotes(result.find)} is not in the {counted(result.examined, 'capture')} of "
    yield styled(address(result.target), " that could be checked")
    if coverage.first and coverage.last:
        yield styled(", from ", between(coverage.first, coverage.last, "to"), ".")
    else:
        yield f"{_window(result)}."
    if not coverage.is_listed:
        yield " It may be in others, as not all could be listed."
    elif unsure := coverage.known - result.examined:
        yield f" It may be in the other {unsure:,}."


def _lines_with_phrase(passage: str, highlights: Sequence[tuple[int, int]]) -> Text:
    text = highlighted(passage, highlights)
    return joined((line for line in text.split() if line.spans), "\n") or text


def _verb(appeared: bool) -> str:
    return "appeared" if appeared else "vanished"


def _matches(screen: Screen, result: History) -> None:
    number = len(result.matches)
    matches = counted(number, "distinct match", "distinct matches") if number else "no match"
    found = f"{in_quotes(result.find)} has {matches} in the captures of "
    _answer(screen, result, found, address(result.target), f" that could be checked{_window(result)}.")
    _omitted(screen, result.matches)
    rows = []
    for one in result.matches[-MAX_SHOWN:]:
        text = present.shorten(present.one_line(one.text), 200)
        rows.append((text, when(one.first), when(one.last), None if one.is_continuous else "absent at times"))
    screen.table(("Match~", "First seen>", "Last seen>", "Between~"), rows)


def _timeline(screen: Screen, lane: Sequence[Stretch], seen: str, changed: str = "") -> None:
    """Where stretches share a cell, the sign that is later in `_SIGNS` shows."""
    moments = [moment for one in lane for moment in (one.start, one.end)]
    if len(set(moments)) < 2:
        return
    start, end, width = min(moments), max(moments), screen.width - 4

    def cell(time: datetime) -> int:
        return round((time - start) / (end - start) * (width - 1))

    cells = ["·"] * width
    signs = [(one.start, one.end, {"lost": "×", "absent": "─"}.get(one.tint, seen)) for one in lane]
    signs += [(one.start, one.start, changed) for one in lane if changed and one.number]
    for first, last, sign in sorted(signs, key=lambda one: list(_SIGNS).index(one[2])):
        cells[cell(first) : cell(last) + 1] = sign * (cell(last) + 1 - cell(first))
    left, right = (day(time, exact=start.date() == end.date()) for time in (start, end))
    axis = left
    for year in range(start.year + 1, end.year + 1):
        if len(axis) + 2 <= (at := cell(start.replace(year, 1, 1))) <= width - len(right) - 7:
            axis = f"{axis:{at}}╵{year}"
    screen.gap()
    screen.line("  ", *map(_sign, cells))
    screen.line("  ", dim(axis, right.rjust(max(width - len(axis), len(right) + 1))))
    used = [sign for sign in reversed(_SIGNS) if sign in cells]
    key = (styled(_sign(sign), dim(f" {_SIGNS[sign][1]}")) for sign in used)
    screen.say(joined(key, "   "), lead="  ")


def _sign(sign: str) -> Text:
    return styled(styled(sign, style=_SIGNS[sign][0]))


def _omitted(screen: Screen, items: Sequence[object]) -> None:
    if earlier := len(items[:-MAX_SHOWN]):
        screen.warn(f"The first {earlier:,} are not shown; to see them, ask with an earlier --to")


def _window(result: History) -> str:
    return result.window and f" in {result.window}"


def _coverage(result: History) -> Iterator[str]:
    coverage = result.coverage
    so_far = "" if coverage.is_listed else " known so far"
    yield f"Read {coverage.read:,} of {counted(coverage.known, 'capture')}{so_far}"
    if coverage.same_digest:
        yield f"{coverage.same_digest:,} more have the same bytes"
    if coverage.unknown:
        yield f"{coverage.unknown:,} unknown (errors, cut or unreadable)"
    if coverage.gap_start and coverage.gap_end:
        size = f" ({counted(coverage.widest_gap, 'capture')})" if coverage.is_listed else ""
        yield f"the widest unread gap is {day(coverage.gap_start)} to {day(coverage.gap_end)}{size}"
