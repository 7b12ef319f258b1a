"""A listing's result, and its text."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct

from pastweb.model import times
from pastweb.model.capture import REVISIT_TYPE, Capture
from pastweb.model.failure import Failure
from pastweb.operations import calls
from pastweb.operations.declare import Result
from pastweb.query.grouping import Per
from pastweb.text import present

_GONE = (404, 410, 451)


class Span(Struct, frozen=True):
    """The captures that one row stands for."""

    first_seen: datetime
    last_seen: datetime
    count: int
    last_good: Capture | None


class Listing(Result, frozen=True, kw_only=True):
    target: str
    provider: str
    window: str
    status: str = ""
    type: str = ""
    per: Per
    captures: list[Capture]
    spans: list[Span] = []
    """One for each capture, with `per` change or url."""
    count: int
    """How many rows there are; in a stream, how many there have been."""
    failures: list[Failure] = []
    is_incomplete: bool = False
    """A provider broke off, so that some of its rows are here and some are not."""
    cached: bool = False
    notes: list[str] = []
    next: dict[str, Any] | None = None

    def text(self) -> str:
        lines = [
            self.headline(),
            *present.note_lines(self.notes),
            *self.rows(),
            present.continuation(self.next),
        ]
        return present.answer(lines, present.failed_providers(self.failures))

    def headline(self) -> str:
        facts = [
            f"[provider={self.provider}] {self.count} snapshot(s) for {present.quoted(self.target)}",
            self.window and f"window={self.window}",
            self.status and f"status={self.status}",
            self.type and f"type={self.type}",
            self.per != "capture" and f"per={self.per}",
            self.failures and f"failed={len(self.failures)}",
            self.is_incomplete and "incomplete",
            self.cached and "cached",
        ]
        return "; ".join(str(fact) for fact in facts if fact)

    def rows(self, previous_url: str | None = None) -> Iterator[str]:
        first_number = self.count - len(self.captures) + 1
        for index, capture in enumerate(self.captures):
            if capture.url != previous_url:
                yield f"original: {(previous_url := capture.url)}"
            status = capture.status or ("revisit" if capture.type == REVISIT_TYPE else "-")
            source = calls.source_of(capture)
            row = f"{first_number + index}. {times.iso(capture.time)} [{source}] {status} {capture.snapshot}"
            if capture.estimated:
                row += f" (time estimated from the impossible stamp {capture.stamp})"
            if self.spans:
                row += self._span(capture, self.spans[index])
            yield row

    def _span(self, capture: Capture, span: Span) -> str:
        first, count = f"; first seen {times.iso(span.first_seen)}", f"; {span.count} capture(s)"
        if self.per == "change":
            return f"{first}; last seen {times.iso(span.last_seen)}{count}"
        if span.last_good == capture or not capture.status:
            return first + count
        if not span.last_good:
            return f"{first}{count}; none known to be good"
        fate = "REDIRECTS" if capture.is_redirect else "GONE" if capture.status in _GONE else "ERROR"
        return f"{first}{count}; {fate}, last good {times.iso(span.last_good.time)} {span.last_good.snapshot}"
