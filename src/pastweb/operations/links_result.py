"""The report of `links`."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from pastweb.linkcheck.drift import Drift
from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.model.failure import Failure
from pastweb.operations.result import Result
from pastweb.text import present
from pastweb.text.counting import first_few
from pastweb.text.diff.redline import redline

if TYPE_CHECKING:
    from pastweb.linkcheck.markup.files import SourceFile
    from pastweb.linkcheck.mend import Mended
    from pastweb.linkcheck.review import Review
    from pastweb.text.written_links import Link

_STATES = ("dead", "unknown", "not checked", "archived", "alive")
_DRIFT_STATES = {"drifted": "drifted", "unknown": "not compared", "unchanged": "as cited"}
_MAX_PLACES = 5
_MAX_CHANGES, _MAX_CHANGE_CHARS = 3, 500
_MAX_URL_CHARS = 300


class Place(Struct, frozen=True):
    file: str
    line: int
    is_fixed: bool = False


class CheckedLink(Struct, frozen=True):
    url: str
    state: str
    """dead, unknown, not checked, archived (it points at an archive already) or alive"""
    reason: str
    places: list[Place]
    archives_asked: bool
    capture: Capture | None
    replacement: str | None
    """The capture's snapshot URL, or its raw one for media, with the link's own fragment."""
    failures: list[Failure]
    cited: str | None = None
    """The date beside it in the file."""
    drift: Drift | None = None
    """For a living link, where it was asked for."""

    @property
    def is_fixed(self) -> bool:
        return all(place.is_fixed for place in self.places)

    @property
    def finding(self) -> str:
        """Its state or, for a living link that was compared, how that came out."""
        return _DRIFT_STATES[self.drift.state] if self.drift else self.state

    @property
    def where(self) -> str:
        places = dict.fromkeys(f"{place.file}:{place.line}" for place in self.places)
        return first_few(list(places), _MAX_PLACES)

    @property
    def why_no_capture(self) -> str | None:
        if self.failures:
            return "no capture was found, but an archive failed and may hold one"
        if self.archives_asked:
            return "no good capture"
        return "no archive was asked" if self.state == "dead" else None

    def text(self) -> str:
        changes = self.drift.changes[:_MAX_CHANGES] if self.drift else []
        shown = (present.shorten(redline(one.before, one.after), _MAX_CHANGE_CHARS) for one in changes)
        return present.answer(self._lines(), present.fence("\n".join(shown), "changes") if changes else None)

    def _lines(self) -> Iterator[str]:
        drift = self.drift
        yield f"{self.finding}: {present.shorten(self.url, _MAX_URL_CHARS)}"
        reason = drift.reason or f"{len(drift.changes)} passage(s) were removed or reworded" if drift else ""
        yield f"  {reason or self.reason}"
        yield f"  in {self.where}" + (f"; cited {self.cited}" if self.cited else "")
        if drift and drift.capture:
            yield f"  capture: {times.iso(drift.capture.time)} {drift.capture.snapshot}"
        elif self.capture:
            lead = "replaced by" if self.is_fixed else "capture"
            yield f"  {lead}: {times.iso(self.capture.time)} {self.replacement}"
        elif why := self.why_no_capture:
            yield f"  {why}"
        yield from (f"  failed: {failure}" for failure in self.failures)


def checked_links(
    sources: "list[SourceFile]", mended: "list[Mended]", reviews: "dict[Link, Review]"
) -> list[CheckedLink]:
    rows: dict[object, CheckedLink] = {}
    for source, changed in zip(sources, mended, strict=True):
        for link in source.links:
            review = reviews[link]
            found = review.replacement
            row = CheckedLink(
                url=re.sub("[\ud800-\udfff]", "\ufffd", urls.without_credentials(review.url)),
                state=review.verdict.state,
                reason=review.verdict.reason,
                places=[],
                archives_asked=found is not None,
                capture=found.capture if found else None,
                replacement=found.url_for(review.url) if found and found.capture else None,
                failures=found.failures if found else [],
                cited=link.cited or None,
                drift=review.drift,
            )
            place = Place(source.name, source.line_of(link), link in changed.links)
            rows.setdefault((review.url, row.state, row.cited), row).places.append(place)
    return list(rows.values())


class LinkReport(Result, frozen=True, kw_only=True):
    files: list[str]
    links: list[CheckedLink]
    """Each distinct URL once for each date that it is cited with, in the order met."""
    notes: list[str]
    patch: bytes | None
    """Bytes, as it is in each file's own encoding."""

    def text(self) -> str:
        counts = Counter(link.state for link in self.links)
        fixed = sum(link.is_fixed for link in self.links)
        facts = [f"{len(self.links)} link(s) in {len(self.files)} file(s)"]
        facts += [f"{counts[state]} {state}" for state in _STATES if counts[state] or state == "dead"]
        facts += [f"{fixed} replaced"] if fixed else []
        listed = [link for state in _STATES[:3] for link in self.links if link.state == state]
        for state, words in _DRIFT_STATES.items():
            if these := [link for link in self.links if link.drift and link.drift.state == state]:
                facts.append(f"{len(these)} {words}")
                listed += these if state != "unchanged" else []
        blocks = (link.text() for link in listed)
        return present.answer(["; ".join(facts), *present.note_lines(self.notes)], *blocks)

    @property
    def exit_code(self) -> int:
        return int(any(link.state == "dead" and not link.is_fixed for link in self.links))
