"""Say which archives can be asked, and how they are doing."""

import asyncio
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from pastweb.model import times, urls
from pastweb.model.failure import Check, PastFailure
from pastweb.operations.declare import operation
from pastweb.operations.result import Result
from pastweb.tasks import together
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context
    from pastweb.providers.base import Provider


class ProviderState(Struct, frozen=True):
    name: str
    title: str
    in_all: bool
    reads_bodies: bool
    serves_renderings: bool
    needs: str
    resting_until: datetime | None
    last_failure: PastFailure | None
    """Kept until the provider next succeeds."""
    check: Check | None

    def __str__(self) -> str:
        bodies = "reads its own renderings" if self.serves_renderings else "reads bodies"
        failure = self.last_failure
        facts = [
            self.title,
            "in all" if self.in_all else "by name only",
            bodies if self.reads_bodies else "lists only",
            self.needs and f"needs {self.needs}",
            self.resting_until and f"resting until {times.iso(self.resting_until)}",
            failure and f"last failed {times.iso(failure.time)}: {failure.reason}; {failure.detail}",
            self.check and f"check: {self.check.detail}",
        ]
        return f"{self.name}: {'; '.join(str(fact) for fact in facts if fact)}"


class Providers(Result, frozen=True, kw_only=True):
    providers: list[ProviderState]

    def text(self) -> str:
        in_all = ", ".join(state.name for state in self.providers if state.in_all)
        return present.answer(
            [f"{len(self.providers)} provider(s); all = {in_all}", *map(str, self.providers)]
        )

    @property
    def exit_code(self) -> int:
        return int(any(state.check and state.check.works is False for state in self.providers))


@operation(tool="archives_providers", read_only=True, command_only=("check",))
async def providers(
    ctx: "Context",
    *,
    check: Annotated[bool, Meta(description="List and read one known capture at each live service")] = False,
) -> Providers:
    """List the archives that can be asked: what each does and needs, and its last failure."""
    known = list(ctx.registry)
    checks: Sequence[Check | None] = [None] * len(known)
    if check:
        from pastweb.query.health import try_known_page

        checks = await together(try_known_page(ctx.inquire, provider) for provider in known)
    states = await asyncio.to_thread(lambda: [_state(ctx, *pair) for pair in zip(known, checks, strict=True)])
    return Providers(providers=states)


def _state(ctx: "Context", provider: "Provider", check: Check | None) -> ProviderState:
    from pastweb.net.pace import Lane

    ledger = ctx.network.ledger
    lanes = (Lane(urls.endpoint(at), pool, 0) for at in provider.origins for pool in ("index", "replay"))
    until = max((ledger.standing(lane).barred_until for lane in lanes), default=0)
    return ProviderState(
        provider.name,
        provider.settings.title,
        provider in ctx.registry.default,
        provider.reads_bodies,
        provider.serves_renderings,
        provider.needs,
        datetime.fromtimestamp(until, UTC) if until > time.time() else None,
        ledger.last_failure(provider.name),
        check,
    )
