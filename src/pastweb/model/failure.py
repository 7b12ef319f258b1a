"""Who could not answer, and why."""

from datetime import datetime

from msgspec import Struct

from pastweb.errors import ProviderError, Reason


class Failure(Struct, frozen=True):
    provider: str
    reason: Reason
    detail: str

    @classmethod
    def of(cls, provider: str, error: ProviderError) -> "Failure":
        return cls(provider, error.reason, error.detail)

    def __str__(self) -> str:
        return f"{self.provider}: {self.reason}" + (f"; {self.detail}" if self.detail else "")


class PastFailure(Struct, frozen=True):
    time: datetime
    reason: Reason
    detail: str


class Check(Struct, frozen=True):
    """What came of trying a provider."""

    works: bool | None
    """None where there is nothing to try."""
    detail: str
