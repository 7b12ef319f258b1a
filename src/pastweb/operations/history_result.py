"""A history's result, and its text."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pastweb.history.findings import Coverage, Edge, Loss, Match, Version
from pastweb.model import times
from pastweb.model.capture import Capture
from pastweb.model.failure import Failure
from pastweb.operations import calls
from pastweb.operations.arguments import DEFAULT_MAX_CHARS
from pastweb.operations.result import Result
from pastweb.report.result import Reported
from pastweb.text import present
from pastweb.text.diff.changelog import describe_folded, fitted, redlines, size_of
from pastweb.text.diff.wording import Folded
from pastweb.text.render import Format

_CHARS_A_YEAR = 6_000
MAX_SHOWN = 60
_MAX_CALLS = 3
_FITTINGS = 4
_MAX_MEASURED = 500
_MIN_CHARS_A_VERSION = 250
_MAX_MATCH_CHARS = 200


class History(Result, frozen=True, kw_only=True):
    target: str
    provider: str
    window: str
    find: str
    regex: bool
    format: Format
    select: str
    ignore: str
    max_chars: int
    """How long the text may be; 0 suits it to the time that the changes span."""
    loss: Loss | None
    versions: list[Version] = []
    """Without `find`, as is the next."""
    folded: Folded = Folded()
    edges: list[Edge] = []
    """With a phrase, as are the next four."""
    first_seen: Capture | None = None
    last_seen: Capture | None = None
    passage: str | None = None
    highlights: tuple[tuple[int, int], ...] = ()
    examined: int = 0
    """Captures in which the phrase is known to be present or absent."""
    matches: list[Match] = []
    """With a pattern."""
    coverage: Coverage
    left_out: int = 0
    """Captures that are listed, but of no use to a history. The notes say why."""
    failures: list[Failure]
    notes: list[str]
    next: dict[str, Any] | None
    report: Reported | None = None

    @property
    def exit_code(self) -> int:
        return self.report.exit_code if self.report else 0

    def text(self) -> str:
        findings = self._match_lines if self.regex else self._edge_lines if self.find else self._version_lines
        header = [
            self._headline(),
            *self._loss_lines(),
            *(findings() if self.coverage.known else [self._nothing()]),
            self._coverage_line(),
            *(self.report.lines() if self.report else ()),
            *present.note_lines([*self._folded_notes(), *self.notes]),
        ]
        failed, further = present.failed_providers(self.failures), present.continuation(self.next)
        if self.find:
            return present.answer([*header, further], failed, self._quotations())
        limit = self._max_chars()
        room = limit - len(present.answer([*header, further], failed, present.fence("")))
        changed = self._changed()
        for _ in range(_FITTINGS):
            changelog, cut = _changelog(changed, room)
            lines = [*header, *self._opening_calls(cut), further]
            text = present.answer(lines, failed, changelog and present.fence(changelog))
            if len(text) <= limit:
                break
            room = min(room, len(changelog)) - (len(text) - limit)
        return text

    def _max_chars(self) -> int:
        changed = [version.first.time for version in self.versions if version.changes]
        years = (changed[-1] - changed[0]).days // 366 + 1 if changed else 1
        return self.max_chars or min(_CHARS_A_YEAR * years, DEFAULT_MAX_CHARS)

    def _folded_notes(self) -> list[str]:
        way = (
            "format=text shows them"
            if self.format == "article" and not self.ignore
            else "they show with format=text and no ignore"
        )
        return (
            [f"differences not counted as changes: {describe_folded(self.folded)}; {way}"]
            if self.folded
            else []
        )

    def _changed(self) -> list["_Entry"]:
        """The smallest first."""
        entries = []
        for number, version in _newest(self.versions):
            if version.changes:
                back = f"; back to the text of {version.same_as}" if version.same_as else ""
                entries.append(_Entry(number, f"{number}. {as_found(version)}{back}", version))
        return sorted(entries, key=lambda entry: len(redlines(entry.version.changes[:_MAX_MEASURED])))

    def _opening_calls(self, cut: list[Version]) -> list[str | None]:
        rules = calls.given(format=self.format, select=self.select, ignore=self.ignore, words=True)
        largest = sorted(cut[-_MAX_CALLS:], key=lambda version: version.first.time)
        opening = [
            {
                "target": self.target,
                "before": calls.address_of(one.previous),
                "after": calls.address_of(one.first),
                **rules,
            }
            for one in largest
            if one.previous
        ]
        advice = (
            "some changes are cut short: diff shows one whole, or with section one heading; or raise maxChars"
        )
        return [
            *present.note_lines([advice] if cut else []),
            *(present.continuation(call, "archives_diff") for call in opening),
        ]

    def _headline(self) -> str:
        if self.regex:
            found = f"regex={present.quoted(self.find)}; {len(self.matches)} distinct match(es)"
        elif self.find:
            found = f"find={present.quoted(present.shorten(self.find, 200))}; {len(self.edges)} change(s)"
        else:
            found = f"{len(self.versions)} version(s)"
        facts = [
            found,
            self.window and f"window={self.window}",
            self.failures and f"failed={len(self.failures)}",
        ]
        head = f"[provider={self.provider}] history of {present.quoted(self.target)}"
        return "; ".join([head, *(str(fact) for fact in facts if fact)])

    def _nothing(self) -> str:
        nothing = "no captures that a history can use" if self.left_out else "no captures"
        if self.failures:
            return f"{nothing} in the providers that answered; the others may hold some"
        return nothing

    def _loss_lines(self) -> Iterator[str]:
        if loss := self.loss:
            yield f"finding: the newest capture ({times.iso(loss.last.time)}) is not the page: {loss.flaw}"
            if loss.last_good:
                yield f"   last seen good: {_cite(loss.last_good)}"
            yield f"   first seen lost: {_cite(loss.first)}"

    def _edge_lines(self) -> Iterator[str]:
        if not self.first_seen or not self.last_seen:
            unsure = self.coverage.known - self.examined
            rest = f"; it may be in the other {unsure}" if unsure else ""
            rest = rest if self.coverage.is_listed else "; it may be in others, as not all could be listed"
            yield f"not found in the {self.examined} capture(s) that could be checked{rest}"
            return
        if not self.edges or not self.edges[0].appeared:
            yield f"already there in the earliest capture checked: {_cite(self.first_seen)}"
        yield from _omitted(len(self.edges))
        for number, edge in _newest(self.edges):
            first, second = ("without", "with") if edge.appeared else ("with", "without")
            span = times.duration(edge.after.time - edge.before.time)
            between = [edge.unread and f"{edge.unread} unread", edge.unknown and f"{edge.unknown} unknown"]
            apart = " and ".join(str(part) for part in between if part)
            closeness = f"{apart} capture(s) between" if apart else "adjacent captures"
            closeness = closeness if edge.is_listed else "captures that are not listed may lie between"
            yield f"{number}. {'appeared' if edge.appeared else 'vanished'} within {span} ({closeness})"
            yield f"   last seen {first}: {_cite(edge.before)}"
            yield f"   first seen {second}: {_cite(edge.after)}"
        if self.edges and not self.edges[-1].appeared:
            return
        if self.loss:
            after = (
                "later captures do not show the page"
                if self.loss.may_be_passing
                else "the page was gone after"
            )
            yield f"last seen: {_cite(self.last_seen)}; {after}"
        else:
            yield f"still there in the latest capture checked: {_cite(self.last_seen)}"

    def _version_lines(self) -> Iterator[str]:
        if not self.versions:
            why = "are cut, or are built by scripts" + (
                ", or have nothing that select matches" if self.select else ""
            )
            yield f"the captures that were read {why}, so their text is unknown"
        yield from _omitted(len(self.versions))
        for number, version in _newest(self.versions):
            first, last = version.first, version.last
            facts = [
                f"{number}. first seen {times.iso(first.time)}",
                f"last seen {times.iso(last.time)}",
                f"{version.count} capture(s)",
                version.flaw or f"status {first.status or 'unknown'}",
                version.added is not None and f"+{version.added} -{version.removed} lines",
                version.same_as and f"same as {version.same_as}",
                first.snapshot,
            ]
            if version.unread_before:
                yield f"   ({version.unread_before} capture(s) not read, or unknown)"
            yield "; ".join(str(fact) for fact in facts if fact)

    def _match_lines(self) -> Iterator[str]:
        if not self.matches:
            yield "no match in the captures that could be checked"
        yield from _omitted(len(self.matches))
        for number, match in _newest(self.matches):
            yield f"{number}. first seen: {_cite(match.first)}"
            lapses = "" if match.is_continuous else " (absent at times between)"
            yield f"   last seen: {_cite(match.last)}{lapses}"

    def _coverage_line(self) -> str:
        coverage = self.coverage
        facts = [
            f"coverage: {coverage.known} capture(s) known"
            + ("" if coverage.is_listed else ", and not all are listed"),
            f"{coverage.read} read",
            coverage.same_digest and f"{coverage.same_digest} more with equal digests",
            coverage.unknown and f"{coverage.unknown} unknown (errors, cut or unreadable)",
            "widest unread gap: none",
        ]
        if coverage.gap_start and coverage.gap_end:
            dates = f"{coverage.gap_start:%Y-%m-%d}..{coverage.gap_end:%Y-%m-%d}"
            count = f"{coverage.widest_gap} capture(s), " if coverage.is_listed else ""
            facts[-1] = f"widest unread gap: {count}{dates}"
        return "; ".join(str(fact) for fact in facts if fact)

    def _quotations(self) -> str | None:
        if self.regex:
            lines = [
                f"{n}. {present.shorten(match.text, _MAX_MATCH_CHARS)}" for n, match in _newest(self.matches)
            ]
        else:
            numbers: dict[str, list[str]] = {}
            for number, edge in _newest(self.edges):
                numbers.setdefault(present.one_line(edge.passage), []).append(str(number))
            lines = [f"{', '.join(found)}. {passage}" for passage, found in numbers.items()]
        quotations = "\n".join(map(present.one_line, lines or filter(None, [self.passage])))
        return present.fence(quotations) if quotations else None


class _Entry(NamedTuple):
    number: int
    heading: str
    version: Version


def _changelog(changed: list[_Entry], room: int) -> tuple[str, list[Version]]:
    """Small changes are shown whole and the large share what is left. Also gives those that were cut."""
    texts, cut = dict[int, str](), list[Version]()
    for place, (number, heading, version) in enumerate(changed):
        share = max(room // (len(changed) - place), _MIN_CHARS_A_VERSION)
        text, is_whole = fitted(version.changes, share - len(heading) - 3)
        texts[number] = f"{heading}\n{text}"
        room -= len(texts[number]) + 2
        cut += [] if is_whole else [version]
    return "\n\n".join(texts[number] for number in sorted(texts)), cut


def as_found(change: Edge | Version) -> str:
    """One line, with none of the page's words."""
    if isinstance(change, Edge):
        what, before, after = "appeared" if change.appeared else "vanished", change.before, change.after
    else:
        what, before, after = (
            f"changed ({size_of(change.changes)})",
            change.previous or change.first,
            change.first,
        )
    shown = times.iso if after.time.date() == before.time.date() else lambda time: f"{time:%Y-%m-%d}"
    return f"{what} between {shown(before.time)} and {shown(after.time)}"


def _cite(capture: Capture) -> str:
    return f"{times.iso(capture.time)} [{calls.source_of(capture)}] {capture.snapshot}"


def _newest(items: list[Any]) -> list[tuple[int, Any]]:
    return list(enumerate(items, 1))[-MAX_SHOWN:]


def _omitted(count: int) -> Iterator[str]:
    if count > MAX_SHOWN:
        yield f"the first {count - MAX_SHOWN} are not shown; to see them, ask with an earlier `to`"
