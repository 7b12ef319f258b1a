"""Read across providers: ask few first, the rest only if need be, and name those that did not answer."""

import asyncio
import math
from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import NothingToRead, ProviderError, TimedOut
from pastweb.model.capture import LOCAL
from pastweb.model.failure import Failure
from pastweb.model.times import Period
from pastweb.providers.base import Provider
from pastweb.query.choose import Choice, Chooser, Skip
from pastweb.query.inquiry import Inquiry
from pastweb.query.resolve import no_answer
from pastweb.text import present

_FIRST_IS_SLOW_S = 4
_REST_ARE_SLOW_S = 10
_GRACE_S = 5


class Chosen(Struct, frozen=True):
    choices: list[Choice]
    """One for each period asked, all from one provider."""
    failures: list[Failure]


class _Attempt:
    """One provider's try at every period."""

    def __init__(
        self,
        inquiry: Inquiry,
        provider: Provider,
        url: str,
        periods: Sequence[Period],
        skips_bad: bool,
        floor: datetime | None,
    ):
        self.provider, self.periods, self.skips_bad = provider, periods, skips_bad
        self._choosers = [
            Chooser(inquiry, provider, url, period, skips_bad=skips_bad, floor=floor) for period in periods
        ]
        self.tasks = [inquiry.spawn(chooser.run()) for chooser in self._choosers]

    @property
    def is_done(self) -> bool:
        return all(task.done() for task in self.tasks)

    @property
    def error(self) -> ProviderError | None:
        for task in self.tasks:
            if task.done() and (error := task.exception()):
                if not isinstance(error, ProviderError):
                    raise error
                return error
        return None

    @property
    def choices(self) -> list[Choice]:
        choices = [chooser.choice for chooser in self._choosers if chooser.choice]
        return choices if len(choices) == len(self.periods) else []

    def _pairs(self) -> list[tuple[Choice, Period]]:
        return list(zip(self.choices, self.periods, strict=False))

    def _is_bad(self, choice: Choice, period: Period) -> bool:
        return self.skips_bad and choice.flaw is not None and not choice.is_named_by(period)

    @property
    def _is_mixed(self) -> bool:
        """The local archive holds copies from many archives, and a diff is of one archive's captures."""
        holders = {choice.document.capture.holder for choice in self.choices}
        return self.provider.name == LOCAL and len(holders) > 1

    @property
    def is_usable(self) -> bool:
        return self.is_done and bool(self.choices) and not any(self._is_bad(*pair) for pair in self._pairs())

    @property
    def is_enough(self) -> bool:
        is_near = all(choice.is_near(period) for choice, period in self._pairs())
        return self.is_usable and is_near and not self._is_mixed

    def rank(self) -> tuple[object, ...]:
        """The least is the best. On a tie the archive itself comes before our copy."""
        pairs = self._pairs()
        return (
            self._is_mixed,
            -sum(choice.is_named_by(period) for choice, period in pairs),
            sum(self._is_bad(*pair) for pair in pairs),
            any(choice.document.is_rendering for choice in self.choices),
            sum(choice.time > period.end for choice, period in pairs),
            # From the period's own end and not from the clock, so that equal captures tie.
            sum((abs(period.end - choice.time) for choice, period in pairs), timedelta()),
            self.provider.name == LOCAL,
        )


class _Panel:
    """The providers that have been asked so far."""

    def __init__(self, inquiry: Inquiry, url: str, periods: Sequence[Period], skips_bad: bool) -> None:
        self.attempts: list[_Attempt] = []
        self._inquiry, self._url, self._periods, self._skips_bad = inquiry, url, periods, skips_bad
        self._grace_ends = math.inf

    def ask(self, providers: Sequence[Provider]) -> None:
        question = (self._url, self._periods, self._skips_bad, self._floor())
        for provider in providers:
            self.attempts.append(_Attempt(self._inquiry, provider, *question))
            self._grace_ends = math.inf

    def _floor(self) -> datetime | None:
        """What the first archive has found already, so that the others need not search before it."""
        if self._skips_bad and self.attempts and (first := self.attempts[0]).is_usable:
            (choice,) = first.choices
            if choice.time <= self._periods[0].end and not choice.document.is_rendering:
                return choice.time
        return None

    async def wait(self, seconds: float) -> None:
        """Until all are done or the seconds pass; but not much longer once there is something to show."""
        clock = asyncio.get_running_loop().time
        end = clock() + seconds
        while pending := {task for attempt in self.attempts for task in attempt.tasks if not task.done()}:
            # Our own old copy is no reason to give up on the archives, unless it is near the time asked.
            if any(a.is_enough or (a.is_usable and a.provider.name != LOCAL) for a in self.attempts):
                self._grace_ends = min(self._grace_ends, clock() + _GRACE_S)
            left_s = min(end, self._grace_ends) - clock()
            if left_s <= 0 or not self._inquiry.seconds_left:
                return
            await self._inquiry.wait(pending, left_s)


async def read_across(
    inquiry: Inquiry, providers: Sequence[Provider], url: str, periods: Sequence[Period], *, skips_bad: bool
) -> Chosen:
    """Raises NothingToRead only if every provider answered, and NoAnswer otherwise."""
    local = [provider for provider in providers if provider.name == LOCAL]
    public = [provider for provider in providers if provider.name != LOCAL and not provider.serves_renderings]
    renderers = [provider for provider in providers if provider.serves_renderings]
    panel = _Panel(inquiry, url, periods, skips_bad)
    attempts = panel.attempts
    panel.ask([*public[:1], *local])
    await panel.wait(min(_FIRST_IS_SLOW_S, inquiry.seconds_left / 3))
    if not (all(attempt.is_done for attempt in attempts) and any(attempt.is_enough for attempt in attempts)):
        panel.ask(public[1:])
        if renderers:
            await panel.wait(min(_REST_ARE_SLOW_S, inquiry.seconds_left / 2))
            usable = [attempt for attempt in attempts if attempt.is_usable and attempt.provider.name != LOCAL]
            is_exact = all(period.is_exact for period in periods)
            if not usable or (is_exact and not any(attempt.is_enough for attempt in usable)):
                panel.ask(renderers)
        await panel.wait(inquiry.seconds_left)
    return _outcome(inquiry, attempts, url, periods)


def _outcome(inquiry: Inquiry, attempts: list[_Attempt], url: str, periods: Sequence[Period]) -> Chosen:
    slow = TimedOut("still working when another had answered") if inquiry.seconds_left else inquiry.timed_out
    failures = [
        Failure.of(attempt.provider.name, attempt.error or slow)
        for attempt in attempts
        if attempt.error or not attempt.is_done
    ]
    found = sorted((attempt for attempt in attempts if attempt.choices), key=_Attempt.rank)
    if not found:
        failed = {failure.provider for failure in failures}
        answered = ", ".join(a.provider.name for a in attempts if a.provider.name not in failed)
        if failures:
            none_in = f"; {answered} had none" if answered else ""
            raise no_answer(f"could not read {present.quoted(url)}{none_in}", failures, inquiry.notes)
        header = [f"no capture of {present.quoted(url)} in {answered}", *present.note_lines(inquiry.notes)]
        raise NothingToRead(present.answer(header))
    choices = found[0].choices
    if found[0].skips_bad and not choices[0].flaw:
        choices = [_with_others_skips(choices[0], [other.choices[0] for other in found[1:]], periods[0])]
    return Chosen(choices, failures)


def _with_others_skips(best: Choice, others: list[Choice], period: Period) -> Choice:
    """A page that is gone in one archive is news, even if another has the best capture."""
    skips = [skip for other in others for skip in other.skipped]
    skips += [Skip(other.document.entrance, str(other.flaw)) for other in others if other.flaw]
    later = [skip for skip in skips if best.time < skip.capture.time <= period.end]
    by_snapshot = {skip.capture.snapshot: skip for skip in (*later, *best.skipped)}
    return replace(
        best, skipped=tuple(sorted(by_snapshot.values(), key=lambda skip: skip.capture.time, reverse=True))
    )
