"""What is to be said of each URL in some files: whether it is dead, and what could stand in for it."""

import asyncio
import re
from collections.abc import Callable, Iterable
from itertools import count

from msgspec import Struct

from pastweb.errors import InvalidArgument
from pastweb.linkcheck.check import Checker, Verdict
from pastweb.linkcheck.replacement import Replacement, can_be_linked_to, find_replacement
from pastweb.model import urls
from pastweb.model.target import Target
from pastweb.model.times import Period
from pastweb.progress import Progress
from pastweb.query.inquiry import Inquiry
from pastweb.query.resolve import is_private

IN_AN_ARCHIVE = Verdict("not checked", "it already points at an archive")
_ANY_REPLAY = r"(?i)/\d{14}(?:[a-z]{2}_)?/https?:/"


class Review(Struct, frozen=True):
    verdict: Verdict
    replacement: Replacement | None = None
    """None where no archive was asked."""


class Reviewer:
    def __init__(self, inquiry: Inquiry, provider: str, progress: Progress) -> None:
        self._inquiry, self._progress = inquiry, progress
        named = inquiry.registry.named(provider)
        self._is_named = named is not None
        self.providers = [one for one in named or inquiry.registry.default if can_be_linked_to(one)]
        if named and not self.providers:
            usable = ", ".join(one.name for one in inquiry.registry if can_be_linked_to(one))
            raise InvalidArgument.expected("provider", f"an archive to link to: {usable}", provider)

    async def review(self, written: Iterable[str], period: Period, timeout_s: float) -> dict[str, Review]:
        """By URL as written. Those that are one page are requested once."""
        pages = await asyncio.to_thread(lambda: {url: self._page(url) for url in written})
        to_check = list(dict.fromkeys(page for page in pages.values() if isinstance(page, str)))
        controls = [min(provider.origins) for provider in self.providers if provider.origins]
        verdicts = await Checker(self._inquiry.network, timeout_s).check_all(
            to_check, controls, self._counter("Checking links", len(to_check))
        )
        dead = [url for url in to_check if verdicts[url].state == "dead" and self._may_be_sent(url)]
        found = await self._replacements(dead, period)
        return {
            url: Review(verdicts[page], found.get(page)) if isinstance(page, str) else Review(page)
            for url, page in pages.items()
        }

    def _page(self, url: str) -> str | Verdict:
        """The URL to request, or why none is."""
        if len(url) > urls.MAX_URL_CHARS:
            return Verdict("not checked", f"it is past the limit of {urls.MAX_URL_CHARS:,} characters")
        if re.search(r"\{[\w{%]|\$\(|<[%?]", url):
            return Verdict("not checked", "it is a template")
        if re.search("[\ud800-\udfff]", url) or not (page := urls.clean(url)):
            return Verdict("not checked", "it is not a valid URL")
        if urls.has_userinfo(url):
            return Verdict("not checked", "it holds credentials")
        return (
            IN_AN_ARCHIVE if re.search(_ANY_REPLAY, page) or self._inquiry.registry.recognise(page) else page
        )

    def _may_be_sent(self, url: str) -> bool:
        return bool(self.providers) and (
            self._is_named or not is_private(self._inquiry.network.config.fetch, Target(url))
        )

    async def _replacements(self, dead: list[str], period: Period) -> dict[str, Replacement]:
        slots = asyncio.Semaphore(self._inquiry.network.config.concurrency)
        on_each = self._counter("Finding captures", len(dead))

        async def find(url: str) -> Replacement:
            async with slots:
                replacement = await find_replacement(self._inquiry, self.providers, url, period)
            on_each()
            return replacement

        return dict(zip(dead, await asyncio.gather(*map(find, dead)), strict=True))

    def _counter(self, label: str, total: int) -> Callable[[], None]:
        done = count(1)
        return lambda: self._progress(label, next(done), total)
