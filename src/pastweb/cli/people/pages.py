"""One page: from an archive, from the live web, or from the local archive."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace
from rich.filesize import decimal
from rich.text import Text

from pastweb.cli.people.hyperlinks import address, day, link, when
from pastweb.cli.people.screen import Screen
from pastweb.cli.people.styles import dim, highlighted, in_quotes, joined, styled
from pastweb.model.failure import Failure
from pastweb.text.counting import counted
from pastweb.text.find import Reason
from pastweb.text.outline import MAIN_TEXT
from pastweb.text.phrase import alternatives

if TYPE_CHECKING:
    from pastweb.operations.content import Content
    from pastweb.operations.excerpt import Excerpt
    from pastweb.operations.fetch import Fetched
    from pastweb.operations.read import Read
    from pastweb.operations.served import Served
    from pastweb.replay.references import Missing

_NOT_FOUND: dict[Reason | Literal["absent", "no page"], tuple[str, str]] = {
    "absent": ("{} is not in ", "."),
    "struck": ("{} no longer stands in ", ": all or part of it is struck out (~~so~~)."),
    "embedded": ("{} is only in data embedded in ", ". Whether a browser showed it is unknown."),
    "unreadable": ("Whether {} is in ", " is unknown: it has no readable text."),
    "partial": ("Whether {} is in ", " is unknown: it is not in the part that was read."),
    "elsewhere": ("{} is not in this section of ", ", but the page has it elsewhere."),
    "costly": ("Whether {} is in ", " is unknown: it took too long to look for. Simplify it."),
    "no page": ("Whether {} was in ", " is unknown: it is not in what was served."),
}


def content(screen: Screen, result: "Content") -> None:
    capture, flaw = result.served.capture, result.served.flaw
    page = styled(address(capture.url), " as captured on ", when(capture, exact=True))
    _page(screen, page, result.excerpt, flaw, capture.archive, capture.snapshot, result.failures)
    remarks(screen, replace(result.served, flaw=None))
    screen.note(*result.notes)
    screen.offer("Read on", result.next)


def fetched(screen: Screen, result: "Fetched") -> None:
    since = result.unchanged_since
    novelty = f"unchanged since {day(since, exact=True)}" if since else "new"
    page = styled(address(result.capture.url), " as fetched just now")
    _page(screen, page, result.excerpt, result.flaw, f"kept as {result.id} · {novelty}")
    screen.note(f"redirected from {result.url}" if result.url != result.capture.url else None, *result.notes)
    screen.note(f"Also kept: {counted(len(result.assets), 'part')}" if result.assets else None)
    missing_parts(screen, result.missing)
    screen.offer("Look for it in the archives", result.in_archives, "content")
    screen.offer("Read on", result.next, "read")


def read(screen: Screen, result: "Read") -> None:
    if capture := result.capture:
        entry = result.entries[0]
        what = f"the search for {in_quotes(entry.source)}" if entry.type == "search" else address(capture.url)
        page = styled(what, " as kept from ", when(capture, exact=True))
        _page(
            screen,
            page,
            result.excerpt,
            result.flaw,
            entry.type,
            capture.snapshot if capture.holder else None,
        )
        screen.note(f"redirected from {entry.source}" if entry.source != capture.url else None)
        screen.note(entry.bytes_from and f"not requested; these are the bytes of {entry.bytes_from}")
    else:
        page = styled(f"{counted(len(result.entries), 'entry', 'entries')} of {result.id}")
        _page(screen, page, result.excerpt, None, "local")
    screen.offer("Read on", result.continuation)


def missing_parts(screen: Screen, missing: "Sequence[Missing]") -> None:
    rows = [(address(one.url), one.role, joined([one.reason, dim(one.detail)])) for one in missing]
    screen.first_rows(("Missing~", "", "~"), rows)


def remarks(screen: Screen, served: "Served", side: str = "") -> None:
    screen.warn(*(f"{side}: {one}".removeprefix(": ") for one in (served.flaw, served.gap) if one))
    screen.note(*replace(served, flaw=None, gap=None).remarks(side))


def _page(
    screen: Screen,
    page: Text,
    excerpt: "Excerpt",
    flaw: str | None,
    source: str,
    snapshot: str | None = None,
    failures: Sequence[Failure] = (),
) -> None:
    _verdict(screen, page, excerpt, flaw, failures)
    facts = [
        excerpt.title and in_quotes(excerpt.title),
        excerpt.type,
        counted(excerpt.pages, "page") if excerpt.pages else None,
        f"status {excerpt.status}" if excerpt.status not in (None, 200) else None,
        decimal(excerpt.size_bytes),
        f"read as {excerpt.encoding}" if excerpt.encoding not in (None, "utf-8") else None,
        source,
    ]
    screen.say(dim(joined(facts)))
    if snapshot:
        screen.line(dim(link(snapshot)))
    for passage in excerpt.passages:
        screen.gap()
        if passage.section:
            screen.heading(passage.section)
        screen.quote(highlighted(passage.text, passage.highlights))
    if (piece := excerpt.slice) and piece.text:
        screen.gap()
        screen.quote(styled(piece.text.strip("\n")))
        if piece.has_more or (piece.start and not excerpt.section):
            shown = f"{piece.start:,} to {piece.end:,} of {excerpt.length:,}"
            screen.warn(f"Only characters {shown}; --body prints all")
    screen.outline("Its longest sections, which --section reads", excerpt.outline)
    screen.warn(excerpt.partial and f"The body is incomplete: {excerpt.partial}")
    screen.warn("More passages follow" if excerpt.find and excerpt.next_offset is not None else None)
    screen.note(f"--section '{MAIN_TEXT}' starts past the menus" if excerpt.main_offset else None)
    screen.note(*excerpt.notes)


def _verdict(
    screen: Screen, page: Text, excerpt: "Excerpt", flaw: str | None, failures: Sequence[Failure]
) -> None:
    sought = [excerpt.find] if excerpt.regex or not excerpt.find else alternatives(excerpt.find)
    phrase = " or ".join(map(in_quotes, sought))
    part = f"the section {in_quotes(excerpt.section)} of " if excerpt.section else ""
    if excerpt.matches:
        words = styled(f"{phrase} has {counted(excerpt.matches, 'match', 'matches')} in {part}", page, ".")
    elif excerpt.find:
        before, after = _NOT_FOUND[excerpt.reason or ("absent" if excerpt.is_the_page else "no page")]
        limit = " Only its links were searched." if excerpt.format == "links" else None
        words = styled(before.format(phrase), page, after, limit)
    elif flaw:
        words = page
    else:
        words = styled("This is ", part or ("part of " if excerpt.partial else ""), page, ".")
    doubt = flaw and f"{' It' if excerpt.find else ''} is not the page itself: {flaw}."
    screen.answer(words, styled(doubt, style="red"), failures=failures)
