"""A report as its one printable page."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from msgspec import Struct

from pastweb.errors import ProviderError
from pastweb.model import times, urls
from pastweb.model.capture import LOCAL, Capture
from pastweb.providers.base import Provider
from pastweb.providers.registry import Registry
from pastweb.replay.single_file import SingleFile
from pastweb.report.evidence import Evidence
from pastweb.report.parts import Report, day
from pastweb.text import present
from pastweb.text.counting import counted
from pastweb.transfer import report_page
from pastweb.transfer.report_page import Fact, Filed, Html, facts, html, section, tag
from pastweb.version import VERSION

_TITLE_CHARS = 200
_LIMITS = (
    "A capture is what an archive says that a site sent to its crawler at that moment. Its date is the"
    " archive's word, or the collector's for a page that they fetched themselves. Visitors in other places,"
    " or signed in, may have seen something else.",
    "A change is dated between two captures, never to a moment. One that was made and undone between two"
    " captures that were read does not show. Nothing here says who made a change, or why.",
    "Quotations are text that pastweb took from the captured files. Pictures, layout and whatever scripts"
    " would have loaded were not compared. Where a quotation and a file disagree, the file counts.",
    "The pages to view are conversions, without scripts or links. Their pictures and styles are the nearest"
    " that the archive holds, and may be of other dates. No screenshot was taken.",
)
_DECLARATION = (
    "I made this report with the command shown above, on the date that it bears, and have not altered it"
    " or the files beside it."
)


class Provenance(Struct, frozen=True):
    time: datetime
    command: str
    is_stamped: bool
    registry: Registry


def view_name(number: int, capture: Capture) -> str:
    return f"pages/{number:02}-{times.stamp(capture.time)}.html"


def page(
    report: Report, evidence: Sequence[Evidence | ProviderError], made: Provenance, written: Iterator[Filed]
) -> Iterator[str]:
    filed = {one.stored.id: one for one in written}
    cautions = [*filter(None, report.cautions), *_cautions(report, evidence, made)]
    yield report_page.opening(f"{report.kind}: {report.target}")
    yield tag("p.masthead", tag("strong", report.kind), tag("span", f"Report of {day(made.time)}"))
    title = _page_title(evidence[report.citations.number(report.named_by) - 1]) if report.named_by else ""
    yield tag("p.target", bool(title) and tag("bdi", title), tag("span", report.target))
    yield tag("h1", report.finding)
    yield html(bool(cautions) and tag("p.caution", [[caution, " "] for caution in cautions]), report.timeline)
    yield report.body
    asked = made.registry.named(report.provider) or made.registry.default
    archives = ("Archives asked", report.provider and "; ".join(_title(one.name, made) for one in asked))
    failures = [("No answer", str(failure)) for failure in report.failures]
    yield section(
        "What was read, and what was not",
        facts([archives, *report.coverage, *failures, *(("Note", note) for note in report.notes)]),
    )
    cited = enumerate(zip(report.citations.captures, evidence, strict=True), 1)
    if cards := [_card(number, capture, found, filed, made) for number, (capture, found) in cited]:
        yield section("Captures cited", cards)
    limits = section("Limits", tag("ul", (tag("li", limit) for limit in _LIMITS)))
    yield tag("footer", limits, report_page.how_to_check(made.time, made.is_stamped), _declaration(made))


def _declaration(made: Provenance) -> Html:
    blanks = (tag("span", name) for name in ("Name and role", "Organisation", "Place and date", "Signature"))
    return tag(
        "section.declaration",
        tag("h2", "How it was made"),
        tag("p", f"By pastweb {VERSION}, at {times.iso(made.time)}. All times are UTC."),
        tag("pre", made.command),
        tag("h3", "The collector's declaration"),
        tag("p.note", "Left unsigned, for whoever made the report to complete if it is true."),
        tag("p", _DECLARATION),
        tag("div.blanks.note", blanks),
    )


def _cautions(
    report: Report, evidence: Sequence[Evidence | ProviderError], made: Provenance
) -> Iterator[str]:
    if lacking := sum(isinstance(found, ProviderError) for found in evidence):
        yield f"This folder lacks the bytes of {counted(lacking, 'cited capture')}."
    records = [one.stored.record for one in evidence if isinstance(one, Evidence) and one.stored.record]
    if imported := sum(bool(record.sighting.imported) for record in records):
        yield f"For {counted(imported, 'cited capture')}, date and source are only an imported file's word."
    if repeats := sum(bool(record.bytes_from) for record in records):
        yield f"For {counted(repeats, 'cited capture')}, the bytes are those of another with the same digest."
    if names := ", ".join(dict.fromkeys(_title(one.provider, made) for one in report.failures)):
        yield f"No full answer came from {names}; captures held there could change this finding."


def _provider(name: str, made: Provenance) -> Provider | None:
    return next((provider for provider in made.registry if provider.name == name), None)


def _page_title(found: Evidence | ProviderError) -> str:
    entry = found.stored.entry if isinstance(found, Evidence) else None
    return present.shorten(entry.title or "", _TITLE_CHARS) if entry else ""


def _title(name: str, made: Provenance) -> str:
    provider = _provider(name, made)
    return "The collector's own archive" if name == LOCAL else (provider and provider.settings.title) or name


def _card(
    number: int,
    capture: Capture,
    found: Evidence | ProviderError,
    filed: Mapping[str, Filed],
    made: Provenance,
) -> Html:
    rows: list[Fact]
    if isinstance(found, Evidence):
        rows = [*report_page.capture_facts(filed[found.stored.id])]
        rows.append(("Page to view", found.view and _view_line(view_name(number, capture), found.view)))
        if found.stored.record and not found.stored.record.sighting.imported:
            # Our copy of an archive's capture is cited as theirs.
            capture = found.stored.record.sighting.capture
    else:
        rows = [("URL", capture.url), ("Source", capture.snapshot), ("Reply", capture.status)]
        rows.append(("Not included", f"its bytes could not be had ({found})"))
    provider = _provider(capture.provider, made)
    if capture.provider != LOCAL and provider and provider.has_public_pages and urls.clean(capture.snapshot):
        link = tag("a", capture.snapshot, href=urls.clean(capture.snapshot))
        rows = [(label, link if label == "Source" else value) for label, value in rows]
    title = _page_title(found)
    holder = f", held by {capture.holder}" if capture.holder else ""
    heading = tag("h3", f"{day(capture.time)}, {capture.time:%H:%M:%S} UTC")
    quoted = bool(title) and ["“", tag("bdi", title), "”. "]
    citation = tag("p.citation", quoted, f"{_title(capture.provider, made)}{holder}.")
    parts = tag("span.number", f"[{number}]"), heading, citation, facts(rows)
    return html(tag("div.capture", parts, id=f"capture-{number}"), "\n")


def _view_line(name: str, view: SingleFile) -> Html:
    missing, wanted = len(view.missing), len(view.assets) + len(view.missing)
    lacks = f" (without {missing} of {wanted} pictures, styles and fonts)"
    return html(tag("a", name, href=name), bool(view.missing) and lacks)
