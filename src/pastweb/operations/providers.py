"""Say which archives can be asked, and how they are doing."""

import asyncio
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from pastweb.errors import PastwebError
from pastweb.model import times, urls
from pastweb.model.failure import PastFailure
from pastweb.operations.declare import Result, operation
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context
    from pastweb.providers.base import Provider

_CHECK_TIMEOUT_S = 45


class Check(Struct, frozen=True):
    works: bool | None
    """None where there is nothing to try."""
    detail: str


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
    checks = (
        await asyncio.gather(*(_check(ctx, provider) for provider in known)) if check else [None] * len(known)
    )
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


async def _check(ctx: "Context", provider: "Provider") -> Check:
    from pastweb.query.locate import Rows

    settings = provider.settings
    if not settings.known_page:
        return Check(None, "not tried, as it has no known_page")
    done = "reading"
    async with ctx.inquire(
        collection=settings.known_collection, cache=False, timeout_s=_CHECK_TIMEOUT_S
    ) as inquiry:
        try:
            async with asyncio.timeout(_CHECK_TIMEOUT_S):
                if not (capture := provider.recognise(settings.known_page)):
                    done = "listing"
                    with Rows(
                        inquiry, provider, settings.known_page, times.Period(), backwards=False
                    ) as rows:
                        if not (capture := await rows.next()):
                            return Check(False, f"FAILED: it lists no capture of {settings.known_page}")
                    if not provider.reads_bodies:
                        return Check(True, "lists")
                    done = "it lists, but reading"
                document = await inquiry.read(capture, keep=False)
        except (PastwebError, TimeoutError) as error:
            return Check(
                False, f"FAILED: {done}: {error if isinstance(error, PastwebError) else inquiry.timed_out}"
            )
    return Check(True, f"works; read {len(document.body)} bytes of {document.capture.snapshot}")
