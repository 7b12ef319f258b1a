"""Results that are rows: captures, entries, search hits, providers and links."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from rich.text import Text

from pastweb.cli.people import redlines
from pastweb.cli.people.hyperlinks import address, day, link, paths, when
from pastweb.cli.people.screen import Screen
from pastweb.cli.people.styles import Part, dim, highlighted, in_quotes, joined, state, styled
from pastweb.model.capture import REVISIT_TYPE, Capture
from pastweb.model.entry import Summary
from pastweb.operations import calls
from pastweb.text import present
from pastweb.text.counting import counted

if TYPE_CHECKING:
    from pastweb.operations.links_result import CheckedLink, LinkReport
    from pastweb.operations.list import Entries
    from pastweb.operations.providers import Providers, ProviderState
    from pastweb.operations.search import SearchResults
    from pastweb.operations.snapshots import Listing, Span
    from pastweb.operations.web_search import WebResults

_NARROW = 72
_PAGE_STATES = ("gone", "error", "redirects", "alive", "unknown")
_DRIFT_CHARS = 900
_CHECK_STYLES = {True: "green", False: "red", None: "dim"}


def listing(screen: Screen, result: "Listing") -> None:
    totals = result.totals
    _listing_answer(screen, result)
    if totals:
        screen.bars({name: getattr(totals, name) for name in _PAGE_STATES})
        folders(screen, totals.folders)
    listed_rows(screen, result)
    if result.is_incomplete:
        screen.warn("An archive broke off, so some of its rows are missing")
    if result.is_by_url and result.per != "url":
        screen.note("Rows are by address, then oldest first")
    if result.cached:
        screen.note("From a listing that was kept; --no-cache asks again")
    screen.note(*result.notes)
    for target_meant in result.suggestions:
        screen.offer("Try", {"target": target_meant})
    if result.captures and not result.is_by_url:
        screen.offer("Read the first", calls.pin(result.captures[0]), "content")
    if totals and totals.gone and not result.state:
        same = screen.same("provider", "from_", "to", "status", "type", "collection")
        screen.offer("Only the gone", same | {"target": result.target, "state": "gone"})
    screen.offer("More rows", result.next)


def _listing_answer(screen: Screen, result: "Listing") -> None:
    scope = result.target + _filters({"in": result.window, "status": result.status, "type": result.type})
    if totals := result.totals:
        so_far, verb = "" if totals.is_final else "So far, ", "was" if totals.gone == 1 else "were"
        gone = f"{totals.gone:,} of the {counted(totals.pages, 'archived page')}"
        screen.answer(f"{so_far}{gone} of {scope} {verb} gone when last captured.", failures=result.failures)
        return
    noun, plural, each = "capture", "", ""
    if result.per == "url":
        noun = f"{result.state} page".strip()
    elif result.per == "change":
        noun, plural = "run of equal captures", "runs of equal captures"
    elif result.per != "capture":
        each = f", one a {result.per}"
    found = counted(result.count, noun, plural) if result.count else f"No {noun}"
    end = "; there may be more." if result.next or result.is_incomplete else "."
    if result.failures and not result.count:
        end = " in the archives that answered."
    screen.answer(f"{found} of {scope}{each}{end}", failures=result.failures)


def folders(screen: Screen, rows: Iterable[Any]) -> None:
    screen.table(("Folder~", "Gone>", "Of>"), ((one.path, f"{one.gone:,}", f"{one.pages:,}") for one in rows))


def listed_rows(screen: Screen, result: "Listing") -> None:
    (_pages if result.per == "url" else _captures)(screen, result)


def _captures(screen: Screen, result: "Listing") -> None:
    captures = result.captures
    columns: dict[str, Sequence[Part]] = {"Captured>": [when(one, exact=True) for one in captures]}
    if result.spans:
        runs = zip(captures, result.spans, strict=True)
        columns = {
            "First seen>": [link(one.snapshot, day(span.first_seen)) for one, span in runs],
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
    names, rows = paths([capture.url for capture in result.captures]), []
    for name, capture, span in zip(names, result.captures, result.spans, strict=True):
        number = f"{span.count:,}" if screen.width > _NARROW else None
        remark = "corrected" if span.is_correction else None
        rows.append((name, state(span.state or ""), _when_in_state(capture, span), number, remark))
    screen.table(("Page~", "State", "When~", "Captures>", ""), rows)


def _when_in_state(capture: Capture, span: "Span") -> Text:
    if span.last_good and span.since:
        return styled("between ", when(span.last_good), f" and {day(span.since)}")
    was_never_good = capture.status and not span.last_good
    return styled("on ", when(capture), dim(", never seen good") if was_never_good else None)


def _filters(filters: dict[str, str]) -> str:
    named = ", ".join(f"{name.removeprefix('date_')} {value}" for name, value in filters.items() if value)
    return named and f" ({named})"


def search(screen: Screen, result: "SearchResults") -> None:
    found = counted(result.total, "kept page") if result.total else "No kept page"
    verb = "match" if result.total > 1 else "matches"
    query = f"{'some of ' if result.is_loose else ''}{in_quotes(result.query)}{_filters(result.filters)}"
    part = f"; here are {len(result.hits):,}" if len(result.hits) < result.total else ""
    screen.answer(f"{found} {verb} {query}{part}.")
    for hit in result.hits:
        versions = f"newest of {hit.versions:,} matching versions" if hit.versions > 1 else None
        lacks = f"lacks {', '.join(map(in_quotes, hit.missing))}" if hit.missing else None
        screen.gap()
        screen.say(styled(_title(hit), style="bold"))
        screen.say(styled(address(hit.source), style="blue"))
        screen.say(dim(joined([day(hit.time), hit.id, *_facts(hit), versions, lacks])))
        if hit.passage:
            screen.quote(highlighted(hit.passage, hit.highlights))
    screen.warn(*result.damage.notes())
    screen.note(f"Searched {counted(result.searched, 'distinct text')}", *result.notes)
    screen.offer("Read the first", {"id": result.hits[0].id} if result.hits else None, "read")
    screen.offer("More pages", result.continuation)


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
    held = counted(total, "entry", "entries") if total else "no entry"
    screen.answer(f"The local archive has {held}{filters}{part}.")
    rows = []
    for one in result.entries:
        facts = dim(joined([address(one.source), *_facts(one)]))
        rows.append((day(one.time), styled(_title(one), "\n", facts), dim(one.id)))
    screen.table(("Captured>", "Page~", "Id"), rows)
    screen.warn(*result.damage.notes())
    screen.offer("More entries", result.continuation)


def web_results(screen: Screen, result: "WebResults") -> None:
    found = counted(len(result.results), "result")
    screen.answer(f"{result.engine} gave {found} for {in_quotes(result.query)}.")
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
    archives, by_default = counted(len(known), "archive"), sum(one.in_all for one in known)
    screen.answer(f"{archives} can be asked, {by_default} (●) of them by default.{checked}")
    rows = (("●" * one.in_all, styled(one.name, style="bold"), joined(_about(one), "\n")) for one in known)
    screen.table(("", "", "~"), rows)


def _about(one: "ProviderState") -> Iterable[Text]:
    ability = "its own renderings" if one.serves_renderings else None if one.reads_bodies else "lists only"
    yield joined([one.title, dim(ability), dim(one.needs and f"needs {one.needs}")])
    if one.resting_until:
        yield styled(f"resting until {day(one.resting_until, exact=True)}", style="yellow")
    if last := one.last_failure:
        yield styled(f"failed {day(last.time, exact=True)}: {last.reason}; {last.detail}", style="yellow")
    if one.check:
        yield styled(one.check.detail, style=_CHECK_STYLES[one.check.works])


def links(screen: Screen, result: "LinkReport") -> None:
    states = Counter(one.finding for one in result.links)
    dead, fixed = states["dead"], sum(one.is_fixed for one in result.links)
    unsure = states["unknown"] + states["not checked"]
    screen.answer(
        f"{dead:,} of {counted(len(result.links), 'link')} in {counted(len(result.files), 'file')}",
        f" {'is' if dead == 1 else 'are'} {'known to be ' if unsure else ''}dead",
        f"; {fixed:,} replaced." if fixed else ".",
    )
    screen.bars(dict(states.most_common()))
    for name in ("dead", "drifted", "unknown", "not checked", "not compared"):
        for one in (one for one in result.links if one.finding == name):
            _link(screen, one)
    screen.note(*result.notes)


def _link(screen: Screen, one: "CheckedLink") -> None:
    drift = one.drift
    screen.gap()
    screen.line(styled(state(one.finding), style="bold"), "  ", link(one.url, present.shorten(one.url, 300)))
    facts = [drift.reason if drift else one.reason, one.where, one.cited and f"cited {one.cited}"]
    screen.say(dim(joined(facts)), lead="  ")
    if drift and drift.capture:
        screen.cite("compared with  ", drift.capture, "  ")
        redlines.changes(screen, drift.changes, _DRIFT_CHARS, "  ")
    elif one.capture:
        words = "replaced by the capture of " if one.is_fixed else "captured on "
        screen.say(words, when(one.capture), lead="  ")
        screen.line("  ", styled(link(one.replacement or one.capture.snapshot), style="green"))
    elif one.why_no_capture:
        screen.say(one.why_no_capture, lead="  ")
    screen.warn(*map(str, one.failures))
