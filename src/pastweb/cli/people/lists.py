"""Results that are rows: captures, entries, search hits, providers and links."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from pastweb.cli.people import redlines
from pastweb.cli.people.screen import (
    Part,
    Screen,
    address,
    bars,
    count,
    day,
    dim,
    highlighted,
    in_quotes,
    joined,
    link,
    state,
    styled,
    when,
)
from pastweb.model.capture import REVISIT_TYPE, Capture
from pastweb.model.entry import Summary
from pastweb.operations import calls
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.operations.links_result import CheckedLink, LinkReport
    from pastweb.operations.list import Entries
    from pastweb.operations.providers import Providers
    from pastweb.operations.search import SearchResults
    from pastweb.operations.snapshots import Listing, Span
    from pastweb.operations.web_search import WebResults

_NARROW = 72
_PLACES_NAMED = 5
_DRIFT_CHARS = 900
_CHECK_STYLES = {True: "green", False: "red", None: "dim"}
_DRIFT_STATES = {"drifted": "drifted", "unknown": "not compared", "unchanged": "as cited"}


def listing(screen: Screen, result: "Listing") -> None:
    target, totals = styled(result.target), result.totals
    filters = _filters({"in": result.window, "status": result.status, "type": result.type})
    failures = result.failures
    if totals:
        so_far = "" if totals.is_final else "So far, "
        pages = f"{so_far}{totals.gone:,} of the {count(totals.pages, 'archived page')} of "
        gone = f"{filters} {'was' if totals.gone == 1 else 'were'} gone when last captured."
        screen.answer(pages, target, gone, failures=failures)
        bars(
            screen,
            {name: getattr(totals, name) for name in ("gone", "error", "redirects", "alive", "unknown")},
        )
        screen.table(
            ("Folder~", "Gone>", "Of>"),
            ((one.path, f"{one.gone:,}", f"{one.pages:,}") for one in totals.folders),
        )
    else:
        noun = {"url": f"{result.state} page".strip(), "change": "run of equal captures"}.get(
            result.per, "capture"
        )
        found = (
            count(result.count, noun, "runs of equal captures" * (result.per == "change"))
            if result.count
            else f"No {noun}"
        )
        each = f", one a {result.per}" if result.per not in ("capture", "url", "change") else ""
        end = "; there may be more." if result.next or result.is_incomplete else "."
        end = " in the archives that answered." if failures and not result.count else end
        screen.answer(f"{found} of ", target, filters, each, end, failures=failures)
    listed_rows(screen, result)
    screen.warn("An archive broke off, so some of its rows are missing" if result.is_incomplete else None)
    screen.note(
        "Rows are by address, then oldest first" if result.is_by_url and result.per != "url" else None
    )
    screen.note(
        "From a listing that was kept; --no-cache asks again" if result.cached else None, *result.notes
    )
    for target_meant in result.suggestions:
        screen.offer("Try", {"target": target_meant})
    if result.captures and not result.is_by_url:
        screen.offer("Read the first", calls.pin(result.captures[0]), "content")
    if totals and totals.gone and not result.state:
        same = screen.same("provider", "from_", "to", "status", "type", "collection")
        screen.offer("Only the gone", same | {"target": result.target, "state": "gone"})
    screen.offer("More rows", result.next)


def listed_rows(screen: Screen, result: "Listing") -> None:
    (_pages if result.per == "url" else _captures)(screen, result)


def _captures(screen: Screen, result: "Listing") -> None:
    captures = result.captures
    columns: dict[str, Sequence[Part]] = {"Captured>": [when(one, exact=True) for one in captures]}
    if result.spans:
        columns = {
            "First seen>": [
                link(one.snapshot, day(span.first_seen))
                for one, span in zip(captures, result.spans, strict=True)
            ],
            "Last seen>": [day(span.last_seen) for span in result.spans],
            "Captures>": [f"{span.count:,}" for span in result.spans],
        }
    columns |= {"Status": list(map(_status, captures)), "Archive~": [one.archive for one in captures]}
    if all(len(one.snapshot) + len(one.archive) + 46 < screen.console.width for one in captures):
        columns["Snapshot"] = [dim(link(one.snapshot)) for one in captures]
    elif result.is_by_url or len({one.url for one in captures}) > 1:
        columns["Page~"] = paths([one.url for one in captures])
    screen.table(list(columns), zip(*columns.values(), strict=True))


def _status(capture: Capture) -> Text:
    if not capture.status:
        return dim("revisit" if capture.type == REVISIT_TYPE else "-")
    return styled(str(capture.status), style={2: "green", 3: "cyan"}.get(capture.status // 100, "red"))


def _pages(screen: Screen, result: "Listing") -> None:
    def life(capture: Capture, span: "Span") -> Text:
        if span.last_good and span.since:
            return styled("between ", when(span.last_good), f" and {day(span.since)}")
        return styled(
            "on ", when(capture), dim(", never seen good") if capture.status and not span.last_good else None
        )

    names = paths([capture.url for capture in result.captures])
    rows = (
        (
            name,
            state(span.state or ""),
            life(capture, span),
            f"{span.count:,}" * (screen.width > _NARROW),
            "corrected" * span.is_correction,
        )
        for name, capture, span in zip(names, result.captures, result.spans, strict=True)
    )
    screen.table(("Page~", "State", "When~", "Captures>", ""), rows)


def paths(urls: list[str]) -> list[Text]:
    """Without the host, if they all have the same."""
    parts = [url.partition("://")[2].partition("/") for url in urls]
    if len({host for host, _, _ in parts}) > 1:
        return list(map(address, urls))
    return [
        link(url, present.shorten(f"/{path}", 300)) for url, (_, _, path) in zip(urls, parts, strict=True)
    ]


def _filters(filters: dict[str, str]) -> str:
    named = ", ".join(f"{name.removeprefix('date_')} {value}" for name, value in filters.items() if value)
    return named and f" ({named})"


def search(screen: Screen, result: "SearchResults") -> None:
    found = count(result.total, "kept page") if result.total else "No kept page"
    verb = "match" if result.total > 1 else "matches"
    query = f"{'some of ' * result.is_loose}{in_quotes(result.query)}{_filters(result.filters)}"
    screen.answer(
        f"{found} {verb} {query}",
        f"; here are {len(result.hits):,}." if len(result.hits) < result.total else ".",
    )
    for hit in result.hits:
        versions = f"newest of {hit.versions:,} matching versions" if hit.versions > 1 else None
        _entry(
            screen, hit, versions, f"lacks {', '.join(map(in_quotes, hit.missing))}" if hit.missing else None
        )
        if hit.passage:
            screen.quote(highlighted(hit.passage, hit.highlights))
    screen.warn(*result.damage.notes())
    screen.note(f"Searched {count(result.searched, 'distinct text')}", *result.notes)
    screen.offer("Read the first", {"id": result.hits[0].id} if result.hits else None, "read")
    screen.offer("More pages", result.continuation)


def _entry(screen: Screen, entry: Summary, *facts: str | None) -> None:
    screen.gap()
    screen.say(styled(_title(entry), style="bold"))
    screen.say(styled(address(entry.source), style="blue"))
    screen.say(dim(joined([day(entry.time), entry.id, *_facts(entry), *facts])))


def _title(entry: Summary) -> str:
    return present.shorten(present.one_line(entry.title), 200) or "(untitled)"


def _facts(entry: Summary) -> Iterable[str | None]:
    yield entry.holder or entry.type
    yield f"status {entry.status}" if entry.status not in (None, 200) else None
    yield f"seen {entry.sightings:,} times, last {day(entry.last_seen)}" if entry.sightings > 1 else None
    yield entry.partial and f"partial: {entry.partial}"
    yield entry.bytes_from and "not requested; another capture's bytes"


def entries(screen: Screen, result: "Entries") -> None:
    filters = _filters(result.filters | {"from": result.date_from, "to": result.date_to})
    shown, total = len(result.entries), max(result.total, len(result.entries))
    part = f"; here are {shown:,}, newest first" if shown < total else ""
    screen.answer(
        f"The local archive has {count(total, 'entry', 'entries') if total else 'no entry'}{filters}{part}."
    )
    rows = (
        (
            day(one.time),
            styled(_title(one), "\n", dim(joined([address(one.source), *_facts(one)]))),
            dim(one.id),
        )
        for one in result.entries
    )
    screen.table(("Captured>", "Page~", "Id"), rows)
    screen.warn(*result.damage.notes())
    screen.offer("More entries", result.continuation)


def web_results(screen: Screen, result: "WebResults") -> None:
    screen.answer(
        f"{result.engine} gave {count(len(result.results), 'result')} for {in_quotes(result.query)}."
    )
    for one in result.results:
        screen.gap()
        screen.say(styled(present.one_line(one.title), style="bold"))
        screen.line(styled(link(one.url), style="blue"))
        screen.quote(joined([dim(one.date), one.snippet]))
    screen.warn(result.partial)
    screen.note(f"Kept as {result.id}")


def providers(screen: Screen, result: "Providers") -> None:
    known = result.providers
    tried = [one.check.works for one in known if one.check and one.check.works is not None]
    checked = f" {sum(tried)} of the {len(tried)} tried passed the check." if tried else ""
    by_default = sum(one.in_all for one in known)
    screen.answer(
        f"{count(len(known), 'archive')} can be asked, {by_default} (●) of them by default.{checked}"
    )
    rows = []
    for one in known:
        failure, check = one.last_failure, one.check
        ability = (
            "its own renderings" if one.serves_renderings else None if one.reads_bodies else "lists only"
        )
        troubles = [
            f"resting until {day(one.resting_until, exact=True)}" if one.resting_until else None,
            f"failed {day(failure.time, exact=True)}: {failure.reason}; {failure.detail}"
            if failure
            else None,
        ]
        about = [
            joined([one.title, dim(ability), dim(one.needs and f"needs {one.needs}")]),
            *(styled(trouble, style="yellow") for trouble in troubles),
            styled(check.detail, style=_CHECK_STYLES[check.works]) if check else None,
        ]
        rows.append(("●" * one.in_all, styled(one.name, style="bold"), joined(about, "\n")))
    screen.table(("", "", "~"), rows)


def links(screen: Screen, result: "LinkReport") -> None:
    states = Counter(map(_link_state, result.links))
    dead, fixed = states["dead"], sum(one.is_fixed for one in result.links)
    unsure = states["unknown"] + states["not checked"]
    screen.answer(
        f"{dead:,} of {count(len(result.links), 'link')} in {count(len(result.files), 'file')}",
        f" {'is' if dead == 1 else 'are'} {'known to be ' * bool(unsure)}dead",
        f"; {fixed:,} replaced." if fixed else ".",
    )
    bars(screen, dict(states.most_common()))
    for name in ("dead", "drifted", "unknown", "not checked", "not compared"):
        for one in (one for one in result.links if _link_state(one) == name):
            _link(screen, one)
    screen.note(*result.notes)


def _link_state(one: "CheckedLink") -> str:
    return _DRIFT_STATES[one.drift.state] if one.drift else one.state


def _link(screen: Screen, one: "CheckedLink") -> None:
    places = list(dict.fromkeys(f"{place.file}:{place.line}" for place in one.places))
    more = f" and {len(places[_PLACES_NAMED:])} more" if places[_PLACES_NAMED:] else ""
    drift = one.drift
    screen.gap()
    screen.line(
        styled(state(_link_state(one)), style="bold"), "  ", link(one.url, present.shorten(one.url, 300))
    )
    facts = [
        drift.reason if drift else one.reason,
        ", ".join(places[:_PLACES_NAMED]) + more,
        one.cited and f"cited {one.cited}",
    ]
    screen.say(dim(joined(facts)), lead="  ")
    if drift and drift.capture:
        screen.cite("compared with  ", drift.capture, "  ")
        redlines.changes(screen, drift.changes, _DRIFT_CHARS, "  ")
    elif one.capture:
        screen.say(
            "replaced by the capture of " if one.is_fixed else "captured on ", when(one.capture), lead="  "
        )
        screen.line("  ", styled(link(one.replacement or one.capture.snapshot), style="green"))
    elif one.failures:
        screen.say("no capture was found, but an archive failed and may hold one", lead="  ")
    elif one.archives_asked or one.state == "dead":
        screen.say("no good capture" if one.archives_asked else "no archive was asked", lead="  ")
    screen.warn(*map(str, one.failures))
