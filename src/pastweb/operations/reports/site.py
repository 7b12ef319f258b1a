"""A diff of a whole site as a report."""

import io
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from pastweb.history.compare import Rules
from pastweb.history.site.result import SitePage
from pastweb.model import times
from pastweb.report import parts
from pastweb.report.parts import Citations, Report, day, entry
from pastweb.report.site_table import write_pages
from pastweb.report.wording import narrowing, what_counts
from pastweb.text.counting import counted
from pastweb.transfer.report_page import Fact, Html, html, section, tag

if TYPE_CHECKING:
    from pastweb.operations.diff_site import SiteDiff

ALL_PAGES = "all-pages.csv"

_CITED = {"gone": 20, "changed": 20, "moved": 5, "added": 5}
"""Each page that is shown costs two captures, and perhaps two requests."""
_CITED_OF_ONE_STATE = 50
_HEADINGS = {"gone": "Gone", "changed": "Changed", "moved": "Moved", "added": "New"}


def site_report(diff: "SiteDiff", rules: Rules) -> Report:
    """Blocking."""
    limits = {diff.state: _CITED_OF_ONE_STATE} if diff.state else _CITED
    shown = {
        state: list(islice((page for page in diff.pages if page.state == state), limit))
        for state, limit in limits.items()
    }
    cite = Citations(side for pages in shown.values() for page in pages for side in (page.before, page.after))
    totals = diff.totals
    names = (*_HEADINGS, "unchanged", "unknown")
    overview = parts.table(
        [_HEADINGS.get(name, name.capitalize()) for name in names],
        [[tag("span.total", f"{getattr(totals, name):,}") for name in names]],
    )
    sections = (_state(state, pages, getattr(totals, state), cite) for state, pages in shown.items() if pages)
    return Report(
        kind="Comparison of a site",
        target=diff.target,
        finding=_finding(diff),
        cautions=[
            *narrowing(rules.select, rules.ignore),
            not totals.is_final and "These totals are not final: some pages or listings were not read.",
            bool(totals.unknown) and f"{counted(totals.unknown, 'page')} could not be compared.",
            bool(diff.presumed) and f"Judged from the index alone, unread: {counted(diff.presumed, 'page')}.",
        ],
        body=html(overview, _phrase(diff), sections, _recurring(diff)),
        citations=cite,
        provider=diff.provider,
        coverage=[*_coverage(diff, rules)],
        failures=diff.failures,
        notes=diff.notes,
        files={ALL_PAGES: _as_csv(diff.pages)},
    )


def _finding(diff: "SiteDiff") -> Html:
    totals, (before, after) = diff.totals, diff.between
    between = html("compared between ", _in_words(before), " and ", _in_words(after or "newest"))
    if not (compared := totals.pages - totals.unknown):
        return html("No page could be ", between, ".")
    counts = [
        f"{count:,} {name.lower()}" for state, name in _HEADINGS.items() if (count := getattr(totals, state))
    ]
    *most, last = counts or [f"{totals.unchanged:,} unchanged"]
    outcome = f"{', '.join(most)} and {last}" if most else last
    return html(f"Of {counted(compared, 'page')} ", between, f": {outcome}.")


def _in_words(time: str) -> Html:
    period = times.parse_period(time, "time")
    if period == times.OLDEST or period.end == times.LATEST:
        return html("the oldest captures" if period == times.OLDEST else "the newest captures")
    days = (period.end - period.start).days
    shape = "%Y" if days > 31 else "%B %Y"
    return tag("time", f"{period.start:{shape}}" if days > 1 else day(period.start))


def _phrase(diff: "SiteDiff") -> Html | None:
    if not (phrase := diff.phrase):
        return None
    before = f"{counted(phrase.before, 'time')} on {counted(phrase.pages_before, 'page')}"
    after = f"{counted(phrase.after, 'time')} on {counted(phrase.pages_after, 'page')}"
    searched = f"the {counted(phrase.searched, 'page')} that could be searched at both times"
    return tag("p", f"In {searched}, “{diff.find}” is found {before} before, and {after} after.")


def _state(state: str, pages: Sequence[SitePage], total: int, cite: Citations) -> Html:
    def remark(page: SitePage) -> str:
        moved, presumed = page.moved_to and f"to {page.moved_to}", "from the index alone" * page.is_presumed
        return "; ".join(filter(None, [moved, page.doubt, page.detail, presumed]))

    def dates(page: SitePage) -> list[object]:
        return [side and cite.date(side) for side in (page.before, page.after)]

    def change(number: int, page: SitePage) -> Html:
        note = [_between(page, cite), parts.size(page.changes)]
        return entry(number, page.url, note, parts.redlines(page.changes))

    if state == "changed":
        listing = html(parts.legend(), (change(number, page) for number, page in enumerate(pages, 1)))
    else:
        rows = ([tag("div.page", page.url, tag("div.note", remark(page))), *dates(page)] for page in pages)
        listing = parts.table(("Page", "Before", "After"), rows)
    share = f"These are {len(pages)} of {total:,}. {ALL_PAGES} lists them all."
    rest = total > len(pages) and tag("p.note", share)
    return section(f"{_HEADINGS.get(state, state)}: {counted(total, 'page')}", rest, listing)


def _between(page: SitePage, cite: Citations) -> Html | None:
    return html("Between ", cite.span(page.before, page.after), "; ") if page.before and page.after else None


def _recurring(diff: "SiteDiff") -> Html | None:
    changes = []
    for one in diff.recurring:
        heading, example = tag("h3", f"On {counted(one.pages, 'page')}"), tag("p.note", "Such as ", one.url)
        changes.append(html(heading, example, parts.redlines([one.change])))
    why = "So many pages have these that they are taken for menus or footers, and are in no total."
    return section("Changes across the site", tag("p.note", why), changes) if changes else None


def _coverage(diff: "SiteDiff", rules: Rules) -> Iterator[Fact]:
    yield "What counts", what_counts(rules.format)
    yield "Pages", f"Only those captured within {diff.near_days} days of one of the times, or between the two"
    yield "Unknown", "; ".join(f"{count:,} {doubt}" for doubt, count in diff.doubts.items())
    yield "Left out", diff.assets and counted(diff.assets, "image, style, script or media file")
    yield (
        "Left out",
        diff.never_pages and f"Addresses not seen as a page at either time: {diff.never_pages:,}",
    )
    yield parts.not_counted(diff.folded)
    only = bool(diff.state) and f" (only those {diff.state})"
    yield "Every page", [tag("a", ALL_PAGES, href=ALL_PAGES), only]


def _as_csv(pages: Sequence[SitePage]) -> bytes:
    write_pages(text := io.StringIO(), pages)
    return text.getvalue().encode("utf-8-sig", "replace")
