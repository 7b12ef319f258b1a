"""Every error that pastweb raises.

PastwebError
├── InvalidArgument      the call is wrong
├── ConfigError          the settings are wrong
├── NothingToRead        everyone asked answered, and none holds it
├── NoAnswer             it cannot be said what is held, because providers failed
├── StoreError           the local archive cannot be read or written
└── ProviderError        one archive or site could not answer
    ├── Excluded, Refused (Blocked), RateLimited, TimedOut
    └── Unavailable (NotHeld), Unsupported, NeedsSetup
"""

import math
from collections.abc import Sequence
from enum import StrEnum
from typing import Any, ClassVar, NamedTuple, Self


class PastwebError(Exception):
    """The message says what happened and, where there is one, what to do next."""

    exit_code: ClassVar[int] = 1
    argument: str | None = None
    """The one that is at fault."""
    _problem = ""

    @property
    def problem(self) -> str:
        """The message without its argument, its failures and its lines for programs."""
        return self._problem or str(self)


class InvalidArgument(PastwebError, ValueError):
    exit_code = 2

    @classmethod
    def of(cls, argument: str, problem: str) -> Self:
        error = cls(f"{argument}: {problem}")
        error.argument, error._problem = argument, problem
        return error

    @classmethod
    def expected(cls, argument: str, accepted: str, got: object) -> Self:
        shown = repr(got)
        return cls.of(argument, f"expected {accepted}; got {shown if len(shown) <= 80 else shown[:79] + '…'}")


class ConfigError(PastwebError):
    exit_code = 2


class NothingToRead(PastwebError):
    def __init__(self, message: str, *, problem: str = "", outline: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self._problem = problem
        self.outline = outline
        """Where the page lacks the section that was asked for, a `Heading` for each that it has."""


class Call(NamedTuple):
    command: str
    arguments: dict[str, Any]
    """Under their wire names."""


class NoAnswer(PastwebError):
    def __init__(
        self, message: str, failures: Sequence[Any] = (), *, problem: str = "", next: Call | None = None
    ) -> None:
        super().__init__(message)
        self._problem = problem
        self.next = next
        """The call that may give an answer instead."""
        self.failures = failures
        """A `Failure` for each provider that could not answer."""


class StoreError(PastwebError):
    pass


class Reason(StrEnum):
    """The kinds of ProviderError, as results carry them."""

    EXCLUDED = "excluded"
    REFUSED = "refused"
    RATE_LIMITED = "rate limited"
    TIMED_OUT = "timed out"
    UNAVAILABLE = "unavailable"
    UNSUPPORTED = "unsupported"
    NEEDS_SETUP = "needs set-up"


class ProviderError(PastwebError):
    """Raised with the detail; `reason` is the fixed word that answers put before it."""

    reason: ClassVar[Reason] = Reason.UNAVAILABLE
    retry_in_s: float | None = None
    """Set when the host is only barred for a while, through no fault of this request."""
    is_unsent = False
    """pastweb held the request back, so this is no news of the host."""

    def unsent(self) -> Self:
        self.is_unsent = True
        return self

    @classmethod
    def for_seconds(cls, wait_s: float, cause: str = "") -> Self:
        error = cls(f"{cause and cause + '; '}retry in {math.ceil(wait_s)} s")
        error.retry_in_s = wait_s
        return error

    @property
    def detail(self) -> str:
        return str(self.args[0]) if self.args else ""

    def __str__(self) -> str:
        return f"{self.reason}; {self.detail}" if self.detail else self.reason.value


class Excluded(ProviderError):
    """The archive withholds this site. It may well hold captures."""

    reason = Reason.EXCLUDED


class Refused(ProviderError):
    """A bot check, a missing permission, or one of our own limits."""

    reason = Reason.REFUSED
    capture: Any = None
    """The `Capture` that was refused, if the archive itself had pointed to it."""


class Blocked(Refused):
    """The host takes this address for a bot. Unlike a pause, that lasts, and may spare its other services."""

    @classmethod
    def of(cls, service: str, wait_s: float) -> Self:
        error = cls(
            f"its {service} has blocked your address as a suspected bot, which can last for days "
            f"and which pastweb does not evade; it is left alone for {math.ceil(wait_s / 60)} min"
        )
        error.retry_in_s = wait_s
        return error


class RateLimited(ProviderError):
    reason = Reason.RATE_LIMITED


class TimedOut(ProviderError):
    reason = Reason.TIMED_OUT


class Unavailable(ProviderError):
    reason = Reason.UNAVAILABLE


class NotHeld(Unavailable):
    """The archive has nothing to replay at this address."""

    was_pointed_to = False
    """The archive itself gave this address, so it does know the page."""


class Unsupported(ProviderError):
    reason = Reason.UNSUPPORTED


class NeedsSetup(ProviderError):
    reason = Reason.NEEDS_SETUP
