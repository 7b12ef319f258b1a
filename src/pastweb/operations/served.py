"""How an answer names the capture that was really served, and how it came to be that one."""

from typing import TYPE_CHECKING

from msgspec import Struct

from pastweb.model import times
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.times import Period

if TYPE_CHECKING:
    from pastweb.query.choose import Choice, Skip

_SKIPS_NAMED = 4
_NEVER_REQUESTED = (
    "these bytes were never requested for this capture: the archive lists it with the digest of"
)
_UNUSABLE = {"not served": "listed, but not replayed", "partial": "partial, beside a whole capture"}


class Served(Struct, frozen=True):
    capture: Capture
    redirects: tuple[Capture, ...]
    flaw: str | None
    """Why this is not the page itself: its kind, and what shows it."""
    gap: str | None
    """How far it is from the time asked, if it lies outside it."""
    skipped: list[str]
    flaw_kind: str | None = None
    """`error`, `redirect`, `soft 404`, `parked`, `bot check` or `replaced`."""
    may_be_passing: bool = False
    """The flaw does not show that the page was gone: the site was down, or turned the crawler away."""
    bytes_from: str | None = None
    """The capture that was requested for these bytes, where an equal digest spared requesting this one."""

    @classmethod
    def of(cls, choice: "Choice", period: Period | None) -> "Served":
        document = choice.document
        skips = sorted(choice.skipped, key=lambda skip: skip.capture.time, reverse=True)
        skipped = [_skip_line(skip) for skip in skips]
        if len(skipped) > _SKIPS_NAMED:
            between = f"{len(skipped) - _SKIPS_NAMED + 1} more bad captures"
            skipped = [*skipped[: _SKIPS_NAMED - 2], between, skipped[-1]]
        if choice.unread:
            skipped.append(f"{choice.unread} capture(s) among these were not read")
        flaw = choice.flaw
        return cls(
            document.capture,
            document.redirects,
            str(flaw) if flaw else None,
            _gap(document.capture, period, choice.later),
            skipped,
            flaw.kind if flaw else None,
            flaw is not None and flaw.may_be_passing,
            document.bytes_from,
        )

    def lines(self) -> list[str]:
        capture = self.capture
        return [
            f"url: {capture.url}",
            f"captured: {times.iso(capture.time)}",
            f"snapshot: {capture.snapshot}",
            *self.remarks(),
        ]

    def remarks(self, side: str = "") -> list[str]:
        """Lines on all that a reader might not expect. `side` tells a diff's two captures apart."""
        capture = self.capture
        remarks = [
            ("warning", self.flaw and f"this is not the page itself: {self.flaw}"),
            ("gap", self.gap),
            (
                "note",
                capture.estimated and f"the time is estimated from the impossible stamp {capture.stamp}",
            ),
            ("note", self.bytes_from and f"{_NEVER_REQUESTED} {self.bytes_from}"),
            ("held by", capture.holder),
            ("entry", capture.provider == LOCAL and capture.locator != capture.snapshot and capture.locator),
            *(
                ("redirected from", f"{hop.url} ({hop.status}, {times.iso(hop.time)})")
                for hop in self.redirects
            ),
            *(("skipped", skip) for skip in self.skipped),
        ]
        return [f"{side} {label}: {remark}".lstrip() for label, remark in remarks if remark]


def _skip_line(skip: "Skip") -> str:
    reason = _UNUSABLE[skip.reason] if isinstance(skip.reason, str) else skip.reason
    return f"{times.iso(skip.capture.time)} {reason} {skip.capture.snapshot}"


def _gap(capture: Capture, period: Period | None, later: Capture | None) -> str | None:
    if period is None or period == times.OLDEST or period.holds(capture.time) or period.end == times.LATEST:
        return None
    if capture.time > period.end:
        return f"captured {times.duration(capture.time - period.end)} AFTER the time asked"
    gap = f"captured {times.duration(period.start - capture.time)} before the time asked"
    if later:
        gap += (
            f"; {later.archive} has one {times.duration(later.time - period.end)} after it: {later.snapshot}"
        )
    return gap
