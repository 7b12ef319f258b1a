"""What a site lost, gained and reworded."""

from rich.text import Text

from pastweb.cli.people import redlines
from pastweb.cli.people.hyperlinks import address, paths, when
from pastweb.cli.people.lists import folders
from pastweb.cli.people.screen import Screen
from pastweb.cli.people.styles import dim, in_quotes, joined, state, styled
from pastweb.history.site.result import SitePage
from pastweb.operations import calls
from pastweb.operations.diff_site import SiteDiff
from pastweb.text import present
from pastweb.text.counting import counted

_STATES = ("gone", "changed", "moved", "added", "unknown", "unchanged")
_OF_EACH_STATE, _OF_ONE_STATE = 8, 100
_ASKED_AGAIN = ("before", "after", "provider", "format", "select", "ignore", "find", "near", "collection")
_REDLINE_CHARS = 400
_RECURRING_SHOWN = 3


def site_diff(screen: Screen, result: SiteDiff) -> None:
    totals = {name: getattr(result.totals, name) for name in _STATES}
    before, after = result.between
    scope = f"{result.target} between {before} and {after or 'now'}"
    states = joined((styled(f"{number:,} ", state(name)) for name, number in totals.items() if number), ", ")
    so_far = "" if result.totals.is_final else ", so far"
    if result.totals.pages:
        dry_run = "" if result.demands is None else "A dry run. "
        opening = f"{dry_run}Of {counted(result.totals.pages, 'page')} of {scope}{so_far}: "
        screen.answer(opening, states, ".", failures=result.failures)
    else:
        screen.answer(f"No page of {scope} was found to compare.", failures=result.failures)
    if phrase := result.phrase:
        screen.say(
            f"{in_quotes(result.find)} was found {counted(phrase.before, 'time')} "
            f"on {counted(phrase.pages_before, 'page')} before, "
            f"and {counted(phrase.after, 'time')} on {phrase.pages_after:,} after "
            f"({phrase.searched:,} searched at both times, {phrase.unknown:,} not)."
        )
    screen.bars(totals)
    folders(screen, result.folders)
    for demand in result.demands or ():
        screen.say(str(demand))
    if result.demands is None:
        _words(screen, result)
        _pages(screen, result, totals)
        _recurring(screen, result)
    _remarks(screen, result)


def _words(screen: Screen, result: SiteDiff) -> None:
    if result.totals.changed < 2 or result.state:
        return
    sides = (("removed", result.words_removed, "red"), ("added", result.words_added, "green"))
    rows = []
    for verb, words, style in sides:
        shown = [styled(styled(present.shorten(w.word, 30), style=style), f" {w.count:,}") for w in words]
        rows += [(dim(f"Words most {verb}"), joined(shown, ", "))] if words else []
    screen.table(("", "~"), rows)


def _recurring(screen: Screen, result: SiteDiff) -> None:
    for one in result.recurring[:_RECURRING_SHOWN]:
        screen.gap()
        screen.say(dim(f"On {one.pages:,} pages, so taken as surroundings and not counted:"))
        redlines.changes(screen, [one.change], _REDLINE_CHARS, "  ")
    if more := len(result.recurring[_RECURRING_SHOWN:]):
        screen.note(f"{counted(more, 'more change')} on many pages not counted; --json names them")


def _pages(screen: Screen, result: SiteDiff, totals: dict[str, int]) -> None:
    asked = calls.given(target=result.target, **screen.same(*_ASKED_AGAIN))
    start = int(screen.asked.get("offset") or 0) if result.state else 0
    most = _OF_ONE_STATE if result.state else _OF_EACH_STATE
    shown: dict[str, list[SitePage]] = {name: [] for name in _STATES}
    for page in result.pages[start : start + most] if result.state else result.pages:
        if len(shown[page.state]) < most and (page.state != "unchanged" or result.state or page.found_after):
            shown[page.state].append(page)
    for name, pages in ((name, pages) for name, pages in shown.items() if pages):
        rest = totals[name] - start - len(pages)
        screen.gap()
        share = f"  {len(pages):,} of {totals[name]:,}" if rest or start else ""
        screen.say(styled(state(name), style="bold"), dim(share))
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
            screen.offer("See the rest", asked | calls.given(state=name, offset=offset))
    if not result.totals.is_final:
        screen.offer("Go further", asked | calls.given(state=result.state))


def _dates(page: SitePage) -> Text:
    return dim(joined((when(one) if one else "none" for one in (page.before, page.after)), " → "))


def _remark(page: SitePage) -> Text:
    counts = ("?" if number is None else number for number in (page.found_before, page.found_after))
    parts = [
        styled("now at ", address(page.moved_to)) if page.moved_to else None,
        redlines.words_changed(page.words_added, page.words_removed) if page.changes else None,
        "found {} → {}".format(*counts) if page.found_before or page.found_after else None,
        page.doubt,
        "from the index alone" if page.is_presumed else None,
        present.shorten(present.one_line(page.detail), 160),
    ]
    return joined(parts)


def _remarks(screen: Screen, result: SiteDiff) -> None:
    doubts = ", ".join(f"{number:,} {doubt}" for doubt, number in result.doubts.items())
    screen.warn(doubts and f"Unknown: {doubts}")
    near = f"within {result.near_days} days of a time, or between the two"
    screen.note(f"Only pages captured {near}, are listed")
    if result.assets:
        screen.note(f"Left out: {counted(result.assets, 'file')} of images, styles, scripts or media")
    if result.never_pages:
        screen.note(f"Left out: {result.never_pages:,} not seen as a page at either time")
    redlines.what_was_left_out(screen, result.folded)
    screen.note(*result.notes)
