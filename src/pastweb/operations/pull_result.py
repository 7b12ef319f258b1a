"""What `pull` answers."""

from collections.abc import Iterator
from datetime import timedelta

from msgspec import Struct

from pastweb.model import times
from pastweb.model.failure import Failure
from pastweb.operations.declare import Result
from pastweb.pull.counts import Miss
from pastweb.text import present


class Demand(Struct, frozen=True):
    """The requests that one provider is to be sent."""

    provider: str
    requests: int
    per_minute: float
    """0 is unpaced."""

    def __str__(self) -> str:
        if not self.per_minute:
            return f"{self.provider}: {self.requests} request(s), unpaced"
        span = times.duration(timedelta(minutes=self.requests / self.per_minute))
        return f"{self.provider}: {self.requests} request(s), about {span} at {self.per_minute:g} a minute"


class Pulled(Result, frozen=True, kw_only=True):
    provider: str
    targets: int
    per: str
    into: str
    is_dry_run: bool
    listed: int
    held: int
    """Kept by an earlier call, and so not requested."""
    demands: list[Demand]
    read: int = 0
    partial: int = 0
    """Of those read, how many were cut short by the archive or at `max_bytes`."""
    repeated: int = 0
    """Recorded from the bytes of a capture with the same digest. In a dry run, how many would be."""
    own_redirects: int = 0
    """Redirects between forms of one address, which the archive lists and does not replay."""
    failed: int = 0
    left: int = 0
    """Not tried, because of `halts` or a dry run."""
    failures: list[Miss] = []
    halts: list[Failure] = []
    unlisted: int = 0
    """How many listings failed or broke off. Their captures are in none of the counts."""
    listing_failures: list[Miss] = []
    notes: list[str] = []

    @property
    def exit_code(self) -> int:
        return int(bool(self.unlisted or self.failed or (self.left and not self.is_dry_run)))

    def text(self) -> str:
        facts = [
            f"[provider={self.provider}] {self.listed} capture(s) for {self.targets} target(s)",
            f"per={self.per}",
            self.is_dry_run and "dry run",
            self.exit_code and "incomplete",
        ]
        lines = [
            "; ".join(str(fact) for fact in facts if fact),
            *self._counts(),
            *present.note_lines(self.notes),
        ]
        return present.answer(
            lines,
            _block("Failed listings", self.listing_failures, self.unlisted),
            _block("Failed captures", self.failures, self.failed),
            present.failed_providers(self.halts),
        )

    def _counts(self) -> Iterator[str]:
        spared = f"{self.repeated} with the same bytes as another, {self.held} already kept"
        if self.is_dry_run:
            requests = sum(demand.requests for demand in self.demands)
            yield f"{requests} to request, {spared}"
            yield from map(str, self.demands)
            return
        yield f"{self.read} read, {spared}, {self.failed} failed, {self.left} left"
        if self.own_redirects:
            yield f"passed over {self.own_redirects} redirect(s) such as http to https, which replay skips"
        if self.partial:
            yield f"{self.partial} of those read are partial: cut by the archive, or at max_bytes"
        yield f"into: {self.into}"
        if self.exit_code:
            yield "the same command tries again what failed or is left"


def _block(heading: str, misses: list[Miss], count: int) -> str | None:
    lines = [f"  {present.one_line(f'{miss.what} {miss.failure}')}" for miss in misses]
    if count > len(misses):
        lines.append(f"  and {count - len(misses)} more")
    return "\n".join([f"{heading}:", *lines]) if count else None
