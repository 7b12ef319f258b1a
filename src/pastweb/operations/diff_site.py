"""`diff` of a wildcard: what a site lost, gained and reworded."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import InvalidArgument
from pastweb.history.site.result import Phrase, Recurring, SitePage, State, WordCount
from pastweb.model import times, urls
from pastweb.model.failure import Failure
from pastweb.operations.result import Result
from pastweb.operations.snapshots import folder_lines
from pastweb.pull.counts import Demand
from pastweb.query.totals import FolderTotals
from pastweb.report.result import Reported
from pastweb.text import present
from pastweb.text.diff.changelog import describe_folded, fitted
from pastweb.text.diff.wording import Folded
from pastweb.text.render import Format

if TYPE_CHECKING:
    from pastweb.context import Context
    from pastweb.history.compare import Rules
    from pastweb.history.site.table import SitePages

SITE_CHARS = 6_000
_SHARES = {"gone": 4, "changed": 2, "moved": 1, "added": 1, "unknown": 0.3, "unchanged": 1}
"""Of the answer's room. What one state does not need goes to the others."""
_PRESUMED: dict[State, str] = {
    "unchanged": "unchanged page(s) were not read: their bytes are equal, but frames or scripts may differ",
    "added": "added page(s) were not read, so one may be a notice that the page is missing",
    "gone": "gone page(s) were not read, so one may only have been a notice that the page is missing",
}
_REDLINE_CHARS = 300
_PAGES_A_LINE = 16
_RECURRING_SHOWN = 5
_TAIL_CHARS = 400


class SiteTotals(Struct, frozen=True, kw_only=True):
    pages: int
    gone: int = 0
    added: int = 0
    moved: int = 0
    changed: int = 0
    unchanged: int = 0
    unknown: int = 0
    is_final: bool
    """False for totals so far: an archive has not given all its rows, or pages are still to be read."""


class SiteDiff(Result, frozen=True, kw_only=True):
    target: str
    provider: str
    window: str
    between: tuple[str, str]
    """The two times, as they were typed."""
    near_days: int
    """How far from a time a capture may lie and still stand for it."""
    format: Format
    find: str
    state: str
    totals: SiteTotals
    pages: Sequence[SitePage]
    """All of them, or all in `state`, the most changed first. They stay on disk until they are looked at."""
    doubts: dict[str, int]
    """Why pages are unknown."""
    presumed: int
    """The pages that have their state from the index alone."""
    folders: list[FolderTotals]
    """Those that lost most pages."""
    words_added: list[WordCount]
    words_removed: list[WordCount]
    recurring: list[Recurring]
    folded: Folded
    phrase: Phrase | None
    assets: int
    """Images, styles, scripts, fonts, sound and video. They are in no total, and nor are the next."""
    never_pages: int
    demands: list[Demand] | None
    """In a dry run."""
    failures: list[Failure]
    notes: list[str]
    shown: str = ""
    """The pages that the text has room for, as it words them."""
    next: dict[str, Any] | None = None
    report: Reported | None = None

    @property
    def exit_code(self) -> int:
        return self.report.exit_code if self.report else 0

    @property
    def is_different(self) -> bool | None:
        totals = self.totals
        if totals.unchanged + totals.unknown < totals.pages:
            return True
        is_in_doubt = totals.unknown or self.presumed or self.recurring
        return False if totals.is_final and totals.pages and not is_in_doubt else None

    def data(self) -> dict[str, Any]:
        fields: dict[str, Any] = msgspec.to_builtins(replace(self, pages=list(self.pages)))
        return fields | {"is_different": self.is_different}

    def _rows(self) -> list[tuple[Struct, ...]]:
        return [(page,) for page in self.pages]

    def text(self) -> str:
        facts = [
            f"[provider={self.provider}] diff of {present.quoted(self.target)}",
            f"window={self.window}",
            self.state and f"state={self.state}",
            self.demands is not None and "dry run",
            self.failures and f"failed={len(self.failures)}",
        ]
        header = [
            "; ".join(str(fact) for fact in facts if fact),
            *self._total_lines(),
            *(["nothing is left to request"] if self.demands == [] else map(str, self.demands or ())),
            *(self.report.lines() if self.report else ()),
            *present.note_lines([*self._own_notes(), *self.notes]),
            present.continuation(self.next),
        ]
        body = "\n".join(filter(None, [*self._word_lines(), self.shown]))
        return present.answer(header, present.failed_providers(self.failures), body and present.fence(body))

    def _total_lines(self) -> Iterator[str]:
        totals = self.totals
        names = ("gone", "added", "moved", "changed", "unchanged", "unknown")
        states = ", ".join(f"{getattr(totals, name)} {name}" for name in names)
        yield f"totals{'' if totals.is_final else ' so far'}: {totals.pages} page(s): {states}"
        if self.doubts:
            yield f"unknown: {', '.join(f'{count} {doubt}' for doubt, count in self.doubts.items())}"
        yield from folder_lines(self.folders)
        if phrase := self.phrase:
            yield (
                f"find={present.quoted(present.shorten(self.find, 200))}: "
                f"before, {phrase.before} time(s) on {phrase.pages_before} page(s); "
                f"after, {phrase.after} on {phrase.pages_after}; "
                f"{phrase.searched} page(s) searched at both times, {phrase.unknown} not"
            )

    def _own_notes(self) -> Iterator[str]:
        yield f"only pages captured within {self.near_days} days of a time, or between the two, are listed"
        if self.assets:
            yield f"left out: {self.assets} image, style, script or media file(s)"
        if self.never_pages:
            yield f"left out: {self.never_pages} address(es) not seen as a page at either time"
        if self.folded:
            yield f"not counted: {describe_folded(self.folded)}; format=text without ignore counts them"

    def _word_lines(self) -> Iterator[str]:
        if self.state:
            return
        for label, words in (("removed", self.words_removed), ("added", self.words_added)):
            if words:
                counts = (f"{present.shorten(one.word, 30)} {one.count}" for one in words)
                yield f"words most {label}: {', '.join(counts)}"
        for one in self.recurring[:_RECURRING_SHOWN]:
            yield f"on {one.pages} pages, so taken as surroundings and not counted:"
            yield fitted([one.change], _REDLINE_CHARS)[0]
        if more := len(self.recurring[_RECURRING_SHOWN:]):
            yield f"and {more} more such change(s), which --json names and format=text counts"


async def diff_site(
    ctx: "Context",
    call: dict[str, Any],
    rules: "Rules",
    *,
    max_chars: int,
    offset: int,
    is_dry_run: bool,
    cache: bool,
    timeout_s: float | None,
) -> SiteDiff:
    """`call` has the arguments that a repeat needs."""
    from pastweb.history.site.comparison import SiteComparison
    from pastweb.history.site.page import PageJudge
    from pastweb.history.site.rows import Moments
    from pastweb.pull.requester import Requester
    from pastweb.query.resolve import resolve

    find, state = call.get("find", ""), call.get("state", "")
    if state not in ("", *_SHARES):
        raise InvalidArgument.expected("state", f"one of {', '.join(_SHARES)}", state)
    if offset and not state:
        raise InvalidArgument.of("offset", "for a site it counts the pages of one state, so give that too")
    between = call["before"], call.get("after", "")
    moments = Moments(*between, call.get("near", 0))
    async with ctx.inquire(
        collection=call.get("collection", ""), cache=cache, timeout_s=timeout_s
    ) as inquiry:
        site = await resolve(inquiry, call["target"], call.get("provider", "all"))
        comparison = SiteComparison(inquiry, site, moments, PageJudge(moments, rules, find), ctx.progress)
        found = await comparison.run(is_dry_run=is_dry_run)
    summary, call = found.summary, call | {"target": site.shown}
    demands = [
        Demand(name, count, Requester(ctx.registry[name], ctx.network).per_minute)
        for name, count in found.counts.requests.items()
    ]
    notes = [f"{count} {words}" for name, words in _PRESUMED.items() if (count := summary.presumed[name])]
    notes += [*site.notes, *inquiry.notes]
    if count := summary.first_captured:
        notes.insert(0, f"{count} added page(s) were first captured between the two times, and may be older")
    result = SiteDiff(
        target=site.shown,
        provider=site.label,
        window=present.window(*between),
        between=between,
        near_days=moments.near.days,
        format=rules.format,
        find=find,
        state=state,
        totals=SiteTotals(
            pages=len(found.pages), is_final=found.is_final, **dict[str, int](summary.states.items())
        ),
        pages=found.pages.in_state(state) if state else found.pages,
        doubts=dict(summary.doubts.most_common()),
        presumed=summary.presumed.total(),
        folders=summary.folders,
        words_added=summary.words_added,
        words_removed=summary.words_removed,
        recurring=summary.recurring,
        folded=summary.folded,
        phrase=summary.phrase if find and not is_dry_run else None,
        assets=found.counts.assets,
        never_pages=summary.never_pages,
        demands=demands if is_dry_run else None,
        failures=found.failures,
        notes=notes,
        next=call,
    )
    if is_dry_run:
        return replace(result, next=None)
    shown, left_over = await asyncio.to_thread(
        _pages_shown, result, found.pages, site.target.url, max_chars, offset
    )
    rest = call | left_over if left_over else None
    if found.is_out_of_time:
        # With nothing kept a repeat would read the same captures, so it must have longer.
        rest = call if ctx.config.keep or not timeout_s else call | {"timeout": min(2 * timeout_s, 600)}
    return replace(result, shown=shown, next=rest)


def _pages_shown(
    result: SiteDiff, pages: "SitePages", site_url: str, max_chars: int, offset: int
) -> tuple[str, dict[str, object]]:
    """The pages that fit beside the rest of the answer, and the arguments that show the first left over."""
    names = [name for name in _SHARES if name != "unchanged" or result.find]
    states = {name: pages.in_state(name)[offset:] for name in ([result.state] if result.state else names)}
    room = max_chars - len(result.text()) - _TAIL_CHARS
    shown, counts = _fitted_pages(states, site_url, room, bool(result.state))
    cut = next((name for name in states if counts[name] < len(states[name])), None)
    return shown, {"state": cut, "offset": counts[cut] + offset} if cut else {}


def _fitted_pages(
    states: dict[str, Sequence[SitePage]], root: str, room: int, is_alone: bool
) -> tuple[str, dict[str, int]]:
    """As many pages of each state as its share of the room holds, and how many those are."""

    def fit(name: str, room: float) -> tuple[list[str], int]:
        lines, count = [], 0
        for line, pages in _lines(states[name], root, _REDLINE_CHARS * (4 if is_alone else 1)):
            if (room := room - len(line) - 1) < 0 and (count or not is_alone):
                break
            lines.append(line)
            count += pages
        return lines, count

    def need(name: str) -> float:
        return sum(len(line) + 1 for line in fit(name, room)[0]) / _SHARES[name]

    waiting = sorted(filter(lambda name: states[name], states), key=need)
    fits: dict[str, tuple[list[str], int]] = dict.fromkeys(states, ([], 0))
    for number, name in enumerate(waiting):
        fits[name] = fit(name, room * _SHARES[name] / sum(_SHARES[other] for other in waiting[number:]))
        room -= sum(len(line) + 1 for line in fits[name][0])
    text = []
    for name, (lines, count) in fits.items():
        if more := len(states[name]) - count:
            lines = [*lines, f"and {more} more; state={name} lists them"]
        text += [f"{name.upper()}:", *lines] if lines else []
    return "\n".join(text), {name: count for name, (_, count) in fits.items()}


def _lines(pages: Iterable[SitePage], root: str, redline_chars: int) -> Iterator[tuple[str, int]]:
    """Each with the number of its pages. What neighbours share, such as their folder, is said once."""

    def shared(page: SitePage) -> tuple[str, str]:
        address = _address(page.url, root)
        is_alone = page.changes or page.moved_to or page.found_before or page.found_after
        return address if is_alone else address[: address.partition("?")[0].rfind("/") + 1], _remark(page)

    for (start, remark), alike in groupby(pages, shared):
        while some := list(islice(alike, _PAGES_A_LINE)):
            names = [_address(page.url, root) for page in some]
            where = (
                f"{start} {{{' '.join(name[len(start) :] or './' for name in names)}}}"
                if some[1:]
                else names[0]
            )
            moved = f" → {_address(some[0].moved_to, root)}" if some[0].moved_to else ""
            dates = _dates(some) if some[0].before or some[0].state != "added" else ""
            line = present.one_line("; ".join(filter(None, [where + moved, dates, remark])))
            redlines = fitted(some[0].changes, redline_chars)[0] if some[0].changes else ""
            yield "\n".join(filter(None, [line, redlines])), len(some)


def _address(url: str, root: str) -> str:
    host, _, path = url.partition("://")[2].partition("/")
    is_home = host.removeprefix("www.") == urls.origin(root).partition("://")[2].removeprefix("www.")
    return (f"/{path}" if is_home else url).replace(" ", "%20")


def _dates(pages: list[SitePage]) -> str:
    """From the earliest capture cited to the latest."""
    before, after = (
        [times.iso(capture.time)[:10] for page in pages if (capture := getattr(page, side))]
        for side in ("before", "after")
    )
    return present.window(min(before, default=""), max(after, default=""))


def _remark(page: SitePage) -> str:
    counts = ["?" if count is None else count for count in (page.found_before, page.found_after)]
    is_told_by_status = page.state == "gone" and page.after and (page.after.status or 0) >= 400
    parts = [
        f"+{page.words_added} -{page.words_removed} words" if page.changes else "",
        "found {} → {}".format(*counts) if page.found_before or page.found_after else "",
        page.doubt,
        str(page.after.status) if is_told_by_status and page.after else present.shorten(page.detail, 160),
    ]
    return "; ".join(filter(None, parts))
