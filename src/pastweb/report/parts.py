"""What a report says, and the pieces that it is said with."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import groupby

from msgspec import Struct

from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.model.failure import Failure
from pastweb.report.wording import near_edits
from pastweb.text import present
from pastweb.text.counting import counted
from pastweb.text.diff.changelog import describe_folded, describe_move, word_counts
from pastweb.text.diff.redline import Run, runs
from pastweb.text.diff.wording import Folded, WordingChange
from pastweb.transfer.report_page import Fact, Html, html, tag

_CONTEXT_CHARS = 200
_MARKS = {"removed": "del", "added": "ins"}


class Citations:
    """Captures, numbered in the order given."""

    def __init__(self, captures: Iterable[Capture | None]) -> None:
        self.captures = list({_identity(one): one for one in captures if one}.values())
        self._numbers = {_identity(one): number for number, one in enumerate(self.captures, 1)}

    @classmethod
    def by_time(cls, captures: Iterable[Capture | None]) -> "Citations":
        return cls(sorted([one for one in captures if one], key=lambda capture: capture.time))

    def number(self, capture: Capture) -> int:
        return self._numbers[_identity(capture)]

    def date(self, capture: Capture, *, with_time: bool = False) -> Html:
        number = self.number(capture)
        words = day(capture.time) + (f", {capture.time:%H:%M:%S}" if with_time else "")
        return tag("time", words, tag("a.cite", f"[{number}]", href=f"#capture-{number}"))

    def span(self, before: Capture, after: Capture, word: str = "and") -> Html:
        with_time = before.time.date() == after.time.date()
        return html(
            self.date(before, with_time=with_time), f" {word} ", self.date(after, with_time=with_time)
        )


def _identity(capture: Capture) -> tuple[object, ...]:
    return capture.time, capture.url, capture.snapshot, capture.locator


class Report(Struct, frozen=True, kw_only=True):
    kind: str
    target: str
    named_by: Capture | None = None
    """The cited capture whose title heads the page."""
    finding: Html
    """One sentence."""
    cautions: Sequence[object]
    """What a reader of that sentence alone must also know."""
    timeline: Html | None = None
    body: Html
    citations: Citations
    provider: str = ""
    """The archives asked, as the argument names them."""
    coverage: Sequence[Fact]
    failures: Sequence[Failure]
    notes: Sequence[str]
    documents: Mapping[Capture, Document] = {}
    """Those in hand, which need not be read again."""
    files: Mapping[str, bytes] = {}


def day(time: datetime) -> str:
    return f"{time.day} {time:%B %Y}"


def size(changes: Sequence[WordingChange]) -> str:
    added, removed = word_counts(changes)
    return f"{counted(added, 'word')} added, {removed:,} removed"


def not_counted(folded: Folded) -> Fact:
    return "Not counted", folded and f"Differences: {describe_folded(folded)}"


def entry(number: int, heading: object, note: object, *parts: object) -> Html:
    opening = tag("span.number", number), tag("h3", heading), bool(note) and tag("p.note", note)
    return html(tag("div.entry", opening, parts, id=f"entry-{number}"), "\n")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    head = tag("thead", tag("tr", (tag("th", heading) for heading in headings)))
    return tag("table", head, (tag("tr", (tag("td", cell) for cell in row)) for row in rows))


def quotation(text: str, highlights: Sequence[tuple[int, int]]) -> Html:
    """The lines that have a highlight, which counts UTF-16 units. The text may be cut at either end."""
    pieces = present.split_at(text, highlights)
    if highlights:
        pieces[0] = f"… {pieces[0]}".rpartition("\n")[2] if pieces[0] else ""
        pieces[-1] = f"{pieces[-1]} …".partition("\n")[0] if pieces[-1] else ""
    return tag("blockquote", (tag("mark", piece) if n % 2 else piece for n, piece in enumerate(pieces)))


def legend() -> Html:
    marks = tag("del", "removed"), " words are struck through and ", tag("ins", "added"), " ones underlined."
    return tag("p.note", "Within a passage, ", marks, " […] stands for words that did not change.")


def redlines(changes: Sequence[WordingChange]) -> Iterator[object]:
    for heading, group in groupby(changes, key=lambda change: change.section):
        yield bool(heading) and tag("h4", "§ ", tag("bdi", heading))
        for change in group:
            if move := describe_move(change):
                yield tag("p.note", move[0].upper(), move[1:])
            if change.kind != "moved":
                yield _redline(runs(change.before.strip(), change.after.strip())), "\n"


def _redline(found: list[Run]) -> object:
    if any(run.kind == "same" for run in found):
        return tag("blockquote", map(_marked, near_edits(found, _CONTEXT_CHARS)))
    # A label says it for a whole passage, which a line through every word would make hard to read.
    quotes = []
    for kind, text, _ in found:
        paragraphs = (tag("p", tag(_MARKS[kind], line)) for line in text.split("\n"))
        quotes.append(tag(f"blockquote.{kind}", tag("b", kind), paragraphs))
    return quotes


def _marked(run: Run | None) -> object:
    if not run:
        return tag("span.cut", "[…]")
    return (
        run.text if run.kind == "same" else tag(_MARKS[run.kind], run.text if run.text.strip("\n") else "↵")
    )
