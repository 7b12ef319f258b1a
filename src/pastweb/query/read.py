"""Read a page at a time, across providers: whom to ask, how long to wait, and whose capture is best."""

import asyncio
import math
from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import NothingToRead, PastwebError, ProviderError, TimedOut
from pastweb.model import urls
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.failure import Failure
from pastweb.model.times import Period
from pastweb.providers.base import Provider
from pastweb.query.choose import Choice, Skip, assess, choose, newest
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
    reading.ask([*public[:1], *local])
    if not asks_all or period.is_exact:
        await reading.wait(min(_FIRST_IS_SLOW_S, inquiry.seconds_left / 3))
        if reading.is_settled:
            return await reading.best()
    reading.ask(public[1:])
    if renderers:
        await reading.wait(min(_REST_ARE_SLOW_S, inquiry.seconds_left / 2))
        if reading.needs_renderings:
            reading.ask(renderers)
    await reading.wait(inquiry.seconds_left)
    return await reading.best()


class _Reading:
    """The providers that have been asked so far, and how far each search has come."""

    def __init__(self, inquiry: Inquiry, url: str, period: Period, skips_bad: bool, asks_all: bool) -> None:
        self._inquiry, self._url, self._period = inquiry, url, period
        self._skips_bad, self._asks_all = skips_bad, asks_all
        self._searches: dict[str, asyncio.Task[None]] = {}
        """By provider, in the order of asking."""
        self._choices: dict[str, Choice] = {}
        self._grace_ends = math.inf

    def ask(self, providers: Sequence[Provider]) -> None:
        floor = self._floor()
        for provider in providers:
            self._searches[provider.name] = self._inquiry.spawn(self._search(provider, floor))
            self._grace_ends = math.inf

    async def _search(self, provider: Provider, floor: datetime | None) -> None:
        question = self._inquiry, provider, self._url, self._period
        async for choice in choose(*question, skips_bad=self._skips_bad, floor=floor):
            self._choices[provider.name] = choice

    @property
    def _first(self) -> str:
        return next(iter(self._searches), "")

    @property
    def _pending(self) -> set[asyncio.Task[None]]:
        return {search for search in self._searches.values() if not search.done()}

    @property
    def _usable(self) -> dict[str, Choice]:
        """The good choices of the searches that have ended."""
        ended = ((name, choice) for name, choice in self._choices.items() if self._searches[name].done())
        return {name: choice for name, choice in ended if not self._is_bad(choice)}

    def _is_bad(self, choice: Choice) -> bool:
        return self._skips_bad and choice.is_bad_for(self._period)

    def _is_enough(self, choice: Choice) -> bool:
        return choice.is_near(self._period) and not choice.document.partial

    @property
    def is_settled(self) -> bool:
        """Whether there is no need to ask the others."""
        enough = filter(self._is_enough, self._usable.values())
        return not self._pending and any(
            not self._asks_all or one.is_named_by(self._period) for one in enough
        )

    @property
    def needs_renderings(self) -> bool:
        public = [choice for name, choice in self._usable.items() if name != LOCAL]
        return not any(not self._period.is_exact or self._is_enough(choice) for choice in public)

    def _floor(self) -> datetime | None:
        """What the first archive has found already, so that the others need not search before it."""
        if not (choice := self._usable.get(self._first)):
            return None
        document = choice.document
        is_second_best = choice.time > self._period.end or document.is_rendering or document.partial
        return None if is_second_best else choice.time

    async def wait(self, seconds: float) -> None:
        """Until all are done or the seconds pass; but not much longer once one has a near capture."""
        clock = asyncio.get_running_loop().time
        end = clock() + seconds
        while pending := self._pending:
            self._grace_ends = min(self._grace_ends, clock() + self._grace_s())
            left_s = min(end, self._grace_ends) - clock()
            if left_s <= 0 or not self._inquiry.seconds_left:
                return
            await self._inquiry.wait(pending, left_s)

    def _grace_s(self) -> float:
        first, usable = self._first, self._usable
        if any(map(self._is_enough, usable.values())):
            # The first archive is the likeliest to overturn a claim, and has had no head start.
            return _LONG_GRACE_S if self._asks_all and not self._searches[first].done() else _GRACE_S
        is_fairly_near = (
            first != LOCAL and first in usable and usable[first].is_near(self._period, _FAIRLY_NEAR)
        )
        return _LONG_GRACE_S if is_fairly_near else math.inf

    async def best(self) -> Chosen:
        errors = {name: error for name, search in self._searches.items() if (error := self._error_of(search))}
        failures = [Failure.of(name, error) for name, error in errors.items()]
        if not (choices := await self._ranked()):
            raise self._nothing(failures)
        best = choices[0]
        is_withheld = any(isinstance(error, NotServed) for error in errors.values())
        if is_withheld and not best.is_named_by(self._period):
            raise no_answer(f"could not read {present.quoted(self._url)}", failures, self._inquiry.notes)
        if best.document.partial:
            best = next((other for other in choices if other.stands_for(best, self._period)), best)
        best = replace(best, later=self._far_nearer(best, choices))
        return Chosen(best if best.flaw else self._with_others_skips(best, choices), failures)

    def _error_of(self, search: asyncio.Task[None]) -> ProviderError | None:
        if not search.done():
            is_in_time = self._inquiry.seconds_left
            return (
                TimedOut("still working when another had answered") if is_in_time else self._inquiry.timed_out
            )
        try:
            return search.result()
        except ProviderError as error:
            return error

    async def _ranked(self) -> list[Choice]:
        """The best first. On a tie the archive itself comes before our copy."""
        found = {name: self._choices[name] for name in self._searches if name in self._choices}
        documents, end = [choice.document for choice in found.values()], self._period.end
        for name, choice in found.items():  # what one archive could not tell, another's captures may
            earlier = [other for other in documents if other.capture.time < choice.document.capture.time]
            if choice.is_unconfirmed and earlier and not choice.flaw:
                found[name] = replace(choice, flaw=(await assess(choice.document, earlier)).flaw)

        def rank(name: str) -> tuple[object, ...]:
            return (
                not (choice := found[name]).is_named_by(self._period),
                self._is_bad(choice),
                choice.document.is_rendering,
                choice.time > end,
                abs(end - choice.time),  # not from the clock, so that equal captures tie
                name == LOCAL,
            )

        return [found[name] for name in sorted(found, key=rank)]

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
        answered = ", ".join(name for name in self._searches if name not in failed)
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
