"""What is to be said of each URL in some files: whether it is dead, and what could stand in for it."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import partial
from itertools import count
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import InvalidArgument
from pastweb.linkcheck.check import Checker, LinkVerdict, State
from pastweb.linkcheck.drift import Drift, drift_between
from pastweb.linkcheck.markup.files import ANY_REPLAY
from pastweb.linkcheck.replacement import Replacement, can_be_linked_to, find_replacement, nearest_good
from pastweb.model import times, urls
from pastweb.model.target import Target
from pastweb.model.times import Period
from pastweb.progress import Progress
from pastweb.query.choose import newest
from pastweb.query.inquiry import Inquiry
from pastweb.query.resolve import is_private
from pastweb.tasks import together
from pastweb.text.written_links import Link

T = TypeVar("T")

_IN_AN_ARCHIVE = LinkVerdict("archived", "it already points at an archive")
_BESIDE_A_CAPTURE = LinkVerdict("archived", "a capture stands beside it")


class Review(Struct, frozen=True):
    url: str
    """The reading of the link that was judged."""
    verdict: LinkVerdict
    replacement: Replacement | None = None
    """None where no archive was asked."""
    drift: Drift | None = None


class Reviewer:
    def __init__(
        self, inquiry: Inquiry, provider: str, progress: Progress, period: Period | None, timeout_s: float
    ) -> None:
        """`period` is for the links that have no date of their own."""
        self._inquiry, self._progress, self._period = inquiry, progress, period
        self._checker = Checker(inquiry.network, timeout_s)
        named = inquiry.registry.named(provider)
        self._is_named = named is not None
        self.providers = [one for one in named or inquiry.registry.default if can_be_linked_to(one)]
        if named and not self.providers:
            usable = ", ".join(one.name for one in inquiry.registry if can_be_linked_to(one))
            raise InvalidArgument.expected("provider", f"an archive to link to: {usable}", provider)

    async def review(self, links: list[Link]) -> dict[Link, Review]:
        """Links that are one page are requested once."""
        verdicts = await self._verdicts(link.url for link in links if not link.is_archived)
        dead = [link for link in links if not link.is_archived and verdicts[link.url].state == "dead"]
        verdicts |= await self._verdicts({link.longer for link in dead if link.longer} - verdicts.keys())
        reviews = {link: _review(link, verdicts) for link in links}
        now = newest()
        wanted = {link: (page, period or now) for link, page, period in self._to_look_up(reviews, "dead")}
        find = partial(find_replacement, self._inquiry, self.providers)
        found = await self._each("Finding captures", find, wanted.values())
        return reviews | {
            link: replace(reviews[link], replacement=found[key]) for link, key in wanted.items()
        }

    async def with_drift(self, reviews: dict[Link, Review]) -> dict[Link, Review]:
        wanted = {link: (page, period) for link, page, period in self._to_look_up(reviews, "alive") if period}
        found = await self._each("Comparing with captures", self._drift, wanted.values())

        def drift(link: Link) -> Drift:
            if link in wanted:
                return found[wanted[link]]
            is_dated = link.cited or self._period
            return Drift(
                "unknown", "no archive was asked" if is_dated else "it has no date; give one with at"
            )

        alive = (link for link, review in reviews.items() if review.verdict.state == "alive")
        return reviews | {link: replace(reviews[link], drift=drift(link)) for link in alive}

    async def _drift(self, url: str, period: Period) -> Drift:
        then, failures = await nearest_good(self._inquiry, self.providers, url, period)
        if not then:
            return Drift("unknown", "; ".join(f"failed: {one}" for one in failures) or "no good capture")
        if not (now := await self._checker.read(url)):
            return Drift("unknown", "the live page could not be read again", then.capture)
        return await asyncio.to_thread(drift_between, then, now, period)

    async def _verdicts(self, written: Iterable[str]) -> dict[str, LinkVerdict]:
        pages = await asyncio.to_thread(lambda: {url: self._page(url) for url in written})
        to_check = list(dict.fromkeys(page for page in pages.values() if isinstance(page, str)))
        controls = [min(provider.origins) for provider in self.providers if provider.origins]
        verdicts = await self._checker.check_all(
            to_check, controls, self._counter("Checking links", len(to_check))
        )
        return {url: verdicts[page] if isinstance(page, str) else page for url, page in pages.items()}

    def _to_look_up(
        self, reviews: dict[Link, Review], state: State
    ) -> Iterator[tuple[Link, str, Period | None]]:
        """The links in this state that may be sent to an archive, each with its page and its time."""
        for link, review in reviews.items():
            if review.verdict.state == state and (page := urls.clean(review.url)) and self._may_be_sent(page):
                yield link, page, times.parse_period(link.cited, "date") if link.cited else self._period

    def _page(self, url: str) -> str | LinkVerdict:
        """The URL to request, or why none is."""
        if len(url) > urls.MAX_URL_CHARS:
            return LinkVerdict("not checked", f"it is past the limit of {urls.MAX_URL_CHARS:,} characters")
        if re.search(r"\{[\w{%]|\$\(|<[%?]", url):
            return LinkVerdict("not checked", "it is a template")
        if re.search("[\ud800-\udfff]", url) or not (page := urls.clean(url)):
            return LinkVerdict("not checked", "it is not a valid URL")
        if urls.has_userinfo(url):
            return LinkVerdict("not checked", "it holds credentials")
        return _IN_AN_ARCHIVE if ANY_REPLAY.search(page) or self._inquiry.registry.recognise(page) else page

    def _may_be_sent(self, url: str) -> bool:
        return bool(self.providers) and (
            self._is_named or not is_private(self._inquiry.network.config.fetch, Target(url))
        )

    async def _each(
        self, label: str, ask: Callable[[str, Period], Awaitable[T]], wanted: Iterable[tuple[str, Period]]
    ) -> dict[tuple[str, Period], T]:
        keys = list(dict.fromkeys(wanted))
        slots = asyncio.Semaphore(self._inquiry.network.config.concurrency)
        on_each = self._counter(label, len(keys))

        async def one(key: tuple[str, Period]) -> T:
            async with slots:
                answer = await ask(*key)
            on_each()
            return answer

        return dict(zip(keys, await together(map(one, keys)), strict=True))

    def _counter(self, label: str, total: int) -> Callable[[], None]:
        done = count(1)
        return lambda: self._progress(label, next(done), total)


def _review(link: Link, verdicts: dict[str, LinkVerdict]) -> Review:
    if link.is_archived:
        return Review(link.url, _BESIDE_A_CAPTURE)
    verdict = verdicts[link.url]
    if verdict.state == "dead" and link.is_doubtful:
        why = f"{verdict.reason}, but it may be only part of an address, or no link"
        return Review(link.url, LinkVerdict("unknown", why))
    if verdict.state == "dead" and link.longer and verdicts[link.longer].state != "dead":
        return Review(link.longer, verdicts[link.longer])
    return Review(link.url, verdict)
