"""What a pull, or one batch of it, has come to."""

from datetime import timedelta

from msgspec import Struct

from pastweb.model import times
from pastweb.model.failure import Failure

MAX_NAMED = 1_000


class Miss(Struct, frozen=True):
    """A capture that could not be read, or a target that could not be listed."""

    what: str
    failure: Failure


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


class PullCounts(Struct):
    read: int = 0
    partial: int = 0
    """Of those read, how many are only a part of the page."""
    repeated: int = 0
    """Recorded from the bytes of an equal capture, with no request."""
    own_redirects: int = 0
    failed: int = 0
    misses: list[Miss] = []
    """The first of those that failed."""
    halts: dict[str, Failure] = {}
    """The providers that were given up on. Their other captures were not tried."""

    @property
    def done(self) -> int:
        return self.read + self.repeated + self.own_redirects + self.failed

    def miss(self, what: str, failure: Failure) -> None:
        self.failed += 1
        if len(self.misses) < MAX_NAMED:
            self.misses.append(Miss(what, failure))

    def add(self, other: "PullCounts") -> None:
        self.read += other.read
        self.partial += other.partial
        self.repeated += other.repeated
        self.own_redirects += other.own_redirects
        self.failed += other.failed
        self.misses += other.misses[: MAX_NAMED - len(self.misses)]
        self.halts |= other.halts
