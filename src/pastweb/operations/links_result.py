"""The report of `links`."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from pastweb.model import times
from pastweb.model.capture import Capture
from pastweb.model.failure import Failure
from pastweb.operations.declare import Result
from pastweb.text import present

_STATES = ("dead", "unknown", "not checked", "archived", "alive")
_MAX_PLACES = 5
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

    @property
    def is_fixed(self) -> bool:
        return all(place.is_fixed for place in self.places)

    def lines(self) -> Iterator[str]:
        where = list(dict.fromkeys(f"{place.file}:{place.line}" for place in self.places))
        more = f" and {len(where) - _MAX_PLACES} more" if len(where) > _MAX_PLACES else ""
        yield f"{self.state}: {present.shorten(self.url, _MAX_URL_CHARS)}"
        yield f"  {self.reason}"
        yield f"  in {', '.join(where[:_MAX_PLACES])}{more}"
        if self.capture:
            lead = "replaced by" if self.is_fixed else "capture"
            yield f"  {lead}: {times.iso(self.capture.time)} {self.replacement}"
        elif self.failures:
            yield "  no capture was found, but an archive failed and may hold one"
        elif self.archives_asked:
            yield "  no good capture"
        elif self.state == "dead":
            yield "  no archive was asked"
        yield from (f"  failed: {failure}" for failure in self.failures)


class LinkReport(Result, frozen=True, kw_only=True):
    files: list[str]
    links: list[CheckedLink]
    """Each distinct URL once, in the order met."""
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
        blocks = (present.answer(link.lines()) for link in listed)
        return present.answer(["; ".join(facts), *present.note_lines(self.notes)], *blocks)

    @property
    def exit_code(self) -> int:
        return int(any(link.state == "dead" and not link.is_fixed for link in self.links))
