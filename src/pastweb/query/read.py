"""Read a page at a time, across providers: whom to ask, how long to wait, and whose capture is best."""

import asyncio
import math
from collections.abc import AsyncIterator, Sequence
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import NothingToRead, PastwebError, ProviderError, TimedOut
from pastweb.model import urls
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import Document
from pastweb.model.failure import Failure
from pastweb.model.times import Period
from pastweb.providers.base import Provider
from pastweb.query.choose import RECENT, Choice, Skip, assess, choose, newest
from pastweb.query.inquiry import Inquiry
from pastweb.query.locate import NotServed
from pastweb.query.resolve import Resolved, no_answer
from pastweb.text import present

_FIRST_IS_SLOW_S = 4
_REST_ARE_SLOW_S = 10
_GRACE_S = 5
_LONG_GRACE_S = 15
_FAIRLY_NEAR = timedelta(days=365)
_FAR_NEARER = 4


class Chosen(Struct, frozen=True):
    choice: Choice
    failures: list[Failure]


async def read_page(
    inquiry: Inquiry,
    resolved: Resolved,
    period: Period | None,
    *,
    skips_bad: bool = True,
    asks_all: bool = False,
) -> Chosen:
    """The whole page. A time or provider that is given outright overrides the one that the target pins."""
    url, document, providers = resolved.page_url(), resolved.document, resolved.providers
    if document and not period and any(provider.name == document.capture.provider for provider in providers):
        return Chosen(await assess(document), [])
    period = period or resolved.period or newest()
    return await read_across(inquiry, providers, url, period, skips_bad=skips_bad, asks_all=asks_all)


async def read_across(
    inquiry: Inquiry,
    providers: Sequence[Provider],
    url: str,
    period: Period,
    *,
    skips_bad: bool = True,
    asks_all: bool = False,
) -> Chosen:
    """Raises NothingToRead only if every provider answered, and NoAnswer otherwise.

    `asks_all` is for an answer that claims something of the page, which a nearer capture could overturn.
    """
    local = [provider for provider in providers if provider.name == LOCAL]
    public = [provider for provider in providers if provider.name != LOCAL and not provider.serves_renderings]
    renderers = [provider for provider in providers if provider.serves_renderings]
    reading = _Reading(inquiry, url, period, skips_bad, asks_all)
    attempts = reading.attempts
    reading.ask([*public[:1], *local])
    if not asks_all or period.is_exact:
        await reading.wait(min(_FIRST_IS_SLOW_S, inquiry.seconds_left / 3))
        enough = [attempt.choice for attempt in attempts if attempt.choice and attempt.is_enough]
        is_settled = any(not asks_all or choice.is_named_by(period) for choice in enough)
        if is_settled and all(attempt.task.done() for attempt in attempts):
            return await reading.best()
    reading.ask(public[1:])
    if renderers:
        await reading.wait(min(_REST_ARE_SLOW_S, inquiry.seconds_left / 2))
        usable = [attempt for attempt in attempts if attempt.is_usable and attempt.provider.name != LOCAL]
        if not usable or (period.is_exact and not any(attempt.is_enough for attempt in usable)):
            reading.ask(renderers)
    await reading.wait(inquiry.seconds_left)
    return await reading.best()


async def _confirmed(choice: Choice, found: list[Document]) -> Choice:
    around = [other for other in found if other.capture.time < choice.document.capture.time]
    if not (choice.is_unconfirmed and around) or choice.flaw:
        return choice
    return replace(choice, flaw=(await assess(choice.document, around)).flaw)


class _Attempt:
    """One provider's search, as far as it has come."""

    def __init__(
        self,
        inquiry: Inquiry,
        provider: Provider,
        url: str,
        period: Period,
        skips_bad: bool,
        floor: datetime | None,
    ) -> None:
        self.provider, self._period, self._skips_bad = provider, period, skips_bad
        self.choice: Choice | None = None
        self.task = inquiry.spawn(
            self._take(choose(inquiry, provider, url, period, skips_bad=skips_bad, floor=floor))
        )

    async def _take(self, choices: AsyncIterator[Choice]) -> None:
        async for choice in choices:
            self.choice = choice

    @property
    def error(self) -> ProviderError | None:
        error = self.task.exception() if self.task.done() else None
        if error is None or isinstance(error, ProviderError):
            return error
        raise error

    def _is_bad(self, choice: Choice) -> bool:
        return self._skips_bad and choice.flaw is not None and not choice.is_named_by(self._period)

    @property
    def is_usable(self) -> bool:
        return self.task.done() and self.choice is not None and not self._is_bad(self.choice)

    def is_near(self, within: timedelta) -> bool:
        return self.is_usable and self.choice is not None and self.choice.is_near(self._period, within)

    @property
    def is_enough(self) -> bool:
        return self.is_near(RECENT) and not (self.choice and self.choice.document.partial)

    def rank(self, choice: Choice) -> tuple[object, ...]:
        """The least is the best. On a tie the archive itself comes before our copy."""
        end = self._period.end
        return (
            not choice.is_named_by(self._period),
            self._is_bad(choice),
            choice.document.is_rendering,
            choice.time > end,
            abs(end - choice.time),  # not from the clock, so that equal captures tie
            self.provider.name == LOCAL,
        )


class _Reading:
    """The providers that have been asked so far."""

    def __init__(self, inquiry: Inquiry, url: str, period: Period, skips_bad: bool, asks_all: bool) -> None:
        self._asks_all = asks_all
        self.attempts: list[_Attempt] = []
        self._inquiry, self._url, self._period, self._skips_bad = inquiry, url, period, skips_bad
        self._grace_ends = math.inf

    def ask(self, providers: Sequence[Provider]) -> None:
        question = (self._url, self._period, self._skips_bad, self._floor())
        for provider in providers:
            self.attempts.append(_Attempt(self._inquiry, provider, *question))
            self._grace_ends = math.inf

    def _floor(self) -> datetime | None:
        """What the first archive has found already, so that the others need not search before it."""
        if not (self.attempts and self.attempts[0].is_usable and (choice := self.attempts[0].choice)):
            return None
        document = choice.document
        is_second_best = choice.time > self._period.end or document.is_rendering or document.partial
        return None if is_second_best else choice.time

    async def wait(self, seconds: float) -> None:
        """Until all are done or the seconds pass; but not much longer once one has a near capture."""
        clock = asyncio.get_running_loop().time
        end = clock() + seconds
        while pending := {attempt.task for attempt in self.attempts if not attempt.task.done()}:
            self._grace_ends = min(self._grace_ends, clock() + self._grace_s())
            left_s = min(end, self._grace_ends) - clock()
            if left_s <= 0 or not self._inquiry.seconds_left:
                return
            await self._inquiry.wait(pending, left_s)

    def _grace_s(self) -> float:
        first = self.attempts[0]
        if any(attempt.is_enough for attempt in self.attempts):
            # The first archive is the likeliest to overturn a claim, and has had no head start.
            return _LONG_GRACE_S if self._asks_all and not first.task.done() else _GRACE_S
        return _LONG_GRACE_S if first.provider.name != LOCAL and first.is_near(_FAIRLY_NEAR) else math.inf

    async def best(self) -> Chosen:
        inquiry = self._inquiry
        slow = (
            TimedOut("still working when another had answered") if inquiry.seconds_left else inquiry.timed_out
        )
        failures = [
            Failure.of(attempt.provider.name, attempt.error or slow)
            for attempt in self.attempts
            if attempt.error or not attempt.task.done()
        ]
        found = [(attempt, attempt.choice) for attempt in self.attempts if attempt.choice]
        # What one archive could not tell, another's captures may.
        around = [choice.document for _, choice in found]
        found = [(attempt, await _confirmed(choice, around)) for attempt, choice in found]
        choices = [choice for _, choice in sorted(found, key=lambda pair: pair[0].rank(pair[1]))]
        if not choices:
            raise self._nothing(failures)
        best = choices[0]
        is_withheld = any(isinstance(attempt.error, NotServed) for attempt in self.attempts)
        if is_withheld and not best.is_named_by(self._period):
            raise no_answer(f"could not read {present.quoted(self._url)}", failures, inquiry.notes)
        if best.document.partial:
            best = next((other for other in choices if other.stands_for(best, self._period)), best)
        best = replace(best, later=self._far_nearer(best, choices))
        return Chosen(best if best.flaw else self._with_others_skips(best, choices), failures)

    def _far_nearer(self, best: Choice, choices: list[Choice]) -> Capture | None:
        """Of the later captures that were read or linked to, so at no cost."""
        end, period = self._period.end, self._period
        if best.time > end or best.is_near(period):
            return None
        bad = {choice.time for choice in choices if choice.flaw}
        seen = [
            one for choice in choices for one in (choice.document.entrance, choice.document.neighbours.next)
        ]
        later = [
            one
            for one in seen
            if one and one.time > end and one.time not in bad and urls.is_same_page(one.url, self._url)
        ]
        nearest = min(later, key=lambda capture: capture.time, default=None)
        return nearest if nearest and _FAR_NEARER * (nearest.time - end) < end - best.time else None

    def _nothing(self, failures: list[Failure]) -> PastwebError:
        url, notes = present.quoted(self._url), self._inquiry.notes
        failed = {failure.provider for failure in failures}
        answered = ", ".join(one.provider.name for one in self.attempts if one.provider.name not in failed)
        if failures:
            none_in = f"; {answered} had none" if answered else ""
            return no_answer(f"could not read {url}{none_in}", failures, notes)
        return NothingToRead(
            present.answer([f"no capture of {url} in {answered}", *present.note_lines(notes)])
        )

    def _with_others_skips(self, best: Choice, choices: list[Choice]) -> Choice:
        """A page that is gone in one archive is news, even if another has the best capture."""
        skips = [skip for other in choices for skip in other.skipped]
        skips += [
            Skip(other.document.entrance, other.flaw or "partial")
            for other in choices
            if other.flaw or other.document.partial
        ]
        later = [skip for skip in skips if best.time < skip.capture.time <= self._period.end]
        return replace(best, skipped=tuple({s.capture.snapshot: s for s in (*later, *best.skipped)}.values()))
