"""What a site lost, gained and reworded."""

from rich.text import Text

from pastweb.cli.people import redlines
from pastweb.cli.people.lists import paths
from pastweb.cli.people.screen import (
    Screen,
    address,
    bars,
    count,
    dim,
    in_quotes,
    joined,
    state,
    styled,
    when,
)
from pastweb.history.site_result import SitePage
from pastweb.operations import calls
from pastweb.operations.diff_site import SiteDiff
from pastweb.text import present

_STATES = ("gone", "changed", "moved", "added", "unknown", "unchanged")
_OF_EACH_STATE, _OF_ONE_STATE = 8, 100
_REDLINE_CHARS = 400
_RECURRING_SHOWN = 3


def site_diff(screen: Screen, result: SiteDiff) -> None:
    totals = {name: getattr(result.totals, name) for name in _STATES}
    before, _, after = result.window.partition("..")
    scope = f"{result.target} between {before} and {after or 'now'}"
    states = joined((styled(f"{number:,} ", state(name)) for name, number in totals.items() if number), ", ")
    so_far = "" if result.totals.is_final else ", so far"
    if result.totals.pages:
        opening = f"Of {count(result.totals.pages, 'page')} of {scope}{so_far}: "
        screen.answer(
            "A dry run. " * (result.demands is not None), opening, states, ".", failures=result.failures
        )
    else:
        screen.answer(f"No page of {scope} was found to compare.", failures=result.failures)
    if phrase := result.phrase:
        screen.say(
            f"{in_quotes(result.find)} was found {count(phrase.before, 'time')} "
            f"on {count(phrase.pages_before, 'page')} before, "
            f"and {count(phrase.after, 'time')} on {phrase.pages_after:,} after "
            f"({phrase.searched:,} searched at both times, {phrase.unknown:,} not)."
        )
    bars(screen, totals)
    screen.table(
        ("Folder~", "Gone>", "Of>"), ((one.path, f"{one.gone:,}", f"{one.pages:,}") for one in result.folders)
    )
    for demand in result.demands or ():
        screen.say(str(demand))
    if result.demands is None:
        _words(screen, result)
        _pages(screen, result, totals)
        _recurring(screen, result)
    _remarks(screen, result)


def _words(screen: Screen, result: SiteDiff) -> None:
    sides = (
        ("Words most removed", result.words_removed, "red"),
        ("Words most added", result.words_added, "green"),
    )
    rows = (
        (
            dim(label),
            joined(
                (
                    styled(styled(present.shorten(one.word, 30), style=style), f" {one.count:,}")
                    for one in words
                ),
                ", ",
            ),
        )
        for label, words, style in sides
        if words and result.totals.changed > 1 and not result.state
    )
    screen.table(("", "~"), rows)


def _recurring(screen: Screen, result: SiteDiff) -> None:
    for one in result.recurring[:_RECURRING_SHOWN]:
        screen.gap()
        screen.say(dim(f"On {one.pages:,} pages, so taken as surroundings and not counted:"))
        redlines.changes(screen, [one.change], _REDLINE_CHARS, "  ")
    if more := len(result.recurring[_RECURRING_SHOWN:]):
        screen.note(f"{count(more, 'more change')} on many pages not counted; --json names them")


def _pages(screen: Screen, result: SiteDiff, totals: dict[str, int]) -> None:
    asked = screen.same(
        "before", "after", "provider", "format", "select", "ignore", "find", "near", "collection"
    )
    start, most = (
        (int(screen.asked.get("offset") or 0), _OF_ONE_STATE) if result.state else (0, _OF_EACH_STATE)
    )
    shown: dict[str, list[SitePage]] = {name: [] for name in _STATES}
    for page in result.pages[start : start + most] if result.state else result.pages:
        if len(shown[page.state]) < most and (page.state != "unchanged" or result.state or page.found_after):
            shown[page.state].append(page)
    for name, pages in ((name, pages) for name, pages in shown.items() if pages):
        rest = totals[name] - start - len(pages)
        screen.gap()
        screen.say(
            styled(state(name), style="bold"),
            dim(f"  {len(pages):,} of {totals[name]:,}" if rest or start else ""),
        )
        names = paths([page.url for page in pages])
        if any(page.changes for page in pages):
            for path, page in zip(names, pages, strict=True):
                screen.say(path, "  ", joined([_dates(page), _remark(page)], "  "), lead="  ")
                if not redlines.changes(screen, page.changes, _REDLINE_CHARS, "    "):
                    screen.note("Some changes are cut short; diff of one page shows them whole")
        else:
            rows = ((path, _dates(page), _remark(page)) for path, page in zip(names, pages, strict=True))
            screen.table(("~", "~", "~"), rows, indent=2)
        if rest:
            offset = start + len(pages) if result.state else None
            screen.offer(
                "See the rest", calls.given(target=result.target, **asked, state=name, offset=offset)
            )
    if not result.totals.is_final:
        screen.offer("Go further", calls.given(target=result.target, **asked, state=result.state))


def _dates(page: SitePage) -> Text:
    return dim(joined((when(one) if one else "none" for one in (page.before, page.after)), " → "))


def _remark(page: SitePage) -> Text:
    counts = ("?" if number is None else number for number in (page.found_before, page.found_after))
    parts = [
        styled("now at ", address(page.moved_to)) if page.moved_to else None,
        redlines.words_changed(page.words_added, page.words_removed) if page.changes else None,
        "found {} → {}".format(*counts) if page.found_before or page.found_after else None,
        page.doubt,
        present.shorten(present.one_line(page.detail), 160),
    ]
    return joined(parts)


def _remarks(screen: Screen, result: SiteDiff) -> None:
    doubts = ", ".join(f"{number:,} {doubt}" for doubt, number in result.doubts.items())
    screen.warn(doubts and f"Unknown: {doubts}")
    screen.note(
        f"Only pages captured within {result.near_days} days of a time, or between the two, are listed",
        f"Left out: {count(result.assets, 'file')} of images, styles, scripts or media"
        if result.assets
        else None,
        f"Left out: {result.never_pages:,} that were a page at neither time" if result.never_pages else None,
        redlines.not_counted(screen, result.folded),
        *result.notes,
    )
