"""From the targets of a pull to its plan."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from pastweb.context import Context
from pastweb.errors import InvalidArgument, NoAnswer, ProviderError, Unsupported
from pastweb.model import times
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.failure import Failure
from pastweb.model.query import parse_status, parse_type
from pastweb.model.target import is_bare_domain, parse_target
from pastweb.providers.base import Provider
from pastweb.providers.commoncrawl import CommonCrawlProvider
from pastweb.pull.counts import PullCounts
from pastweb.pull.plan import Plan
from pastweb.query.grouping import Group, Per, group_rows
from pastweb.query.inquiry import Inquiry
from pastweb.query.listing import listing_query
from pastweb.query.merge import Merge
from pastweb.query.resolve import no_answer, resolve
from pastweb.tasks import together
from pastweb.text import present
from pastweb.text.url_list import read_url_list
from pastweb.transfer.database import database, require
from pastweb.transfer.location import Location

_LISTINGS_AT_ONCE = 4
_MAX_NOTES = 20
_EMPTY_NAMED = 5
_INDEX_MEMORY = "2GB"
_HOME_PAGE_ONLY = "a bare domain is its home page only; for the whole site add /*"


class Wanted(Struct, frozen=True):
    """The arguments that say which captures."""

    targets: list[str]
    file: str = ""
    provider: str = "all"
    from_: str = ""
    to: str = ""
    per: Per = "change"
    status: str = ""
    type: str = ""
    collection: str = ""
    cache: bool = True
    index: str = ""
    language: str = ""
    warcs: str = ""


class Planned(NamedTuple):
    label: str
    targets: int
    providers: dict[str, Provider]
    """Whom to read the plan's captures from."""
    counts: PullCounts
    """Of the listings that failed."""
    notes: list[str]


class Planner:
    def __init__(self, ctx: Context, wanted: Wanted, plan: Plan) -> None:
        self._ctx, self._wanted, self._plan = ctx, wanted, plan
        self._label = wanted.provider
        self._providers = {provider.name: provider for provider in ctx.registry}
        self._counts = PullCounts()
        self._notes: dict[str, None] = {}
        self._empty: list[str] = []
        self._was_answered = False

    async def fill(self) -> Planned:
        """Add to the plan all that is wanted."""
        wanted, targets = self._wanted, self._wanted.targets
        for target in targets:
            parse_target(target, "targets")
        if wanted.file:
            found = await asyncio.to_thread(read_url_list, wanted.file, self._ctx.config.max_bytes)
            targets = [*targets, *(row.address for row in found.rows)]
            self._notes |= dict.fromkeys(f"{wanted.file}: {note}" for note in found.notes)
        targets = list(dict.fromkeys(targets))
        if wanted.index:
            await self._from_index(targets, self._crawl_provider())
        elif wanted.language or wanted.warcs:
            raise InvalidArgument.of("language" if wanted.language else "warcs", "is only for use with index")
        elif targets:
            await self._from_archives(targets)
        else:
            raise InvalidArgument.of(
                "targets", "is required. Give URLs or wildcards, or a list of them with file"
            )
        named = ", ".join(self._empty[:_EMPTY_NAMED]) + (", …" if len(self._empty) > _EMPTY_NAMED else "")
        notes = [*([f"no captures for {len(self._empty)} target(s): {named}"] if named else []), *self._notes]
        return Planned(self._label, len(targets), self._providers, self._counts, notes)

    def _crawl_provider(self) -> CommonCrawlProvider:
        require("duckdb", "fsspec")
        from pastweb.pull.cluster.crawl_copy import CrawlCopy

        registry = self._ctx.registry
        named = registry.named(self._wanted.provider)
        found = [provider for provider in named or registry if isinstance(provider, CommonCrawlProvider)]
        if not found or (named and len(named) > 1):
            raise InvalidArgument.expected(
                "provider", "Common Crawl alone, with index", self._wanted.provider
            )
        provider, self._label = found[0], found[0].name
        if self._wanted.warcs:
            self._providers[provider.name] = CrawlCopy(provider, Location(self._wanted.warcs, "warcs"))
        return provider

    async def _from_archives(self, targets: list[str]) -> None:
        async def work(remaining: Iterator[str]) -> None:
            for target in remaining:
                # An inquiry remembers each of its listings, so one is not kept for thousands.
                async with self._ctx.inquire(
                    collection=self._wanted.collection, cache=self._wanted.cache
                ) as inquiry:
                    try:
                        await self._list(inquiry, target)
                    except NoAnswer as error:
                        for failure in error.failures:
                            self._counts.miss(target, failure)

        remaining = iter(targets)
        await together(work(remaining) for _ in range(min(_LISTINGS_AT_ONCE, self._ctx.config.concurrency)))
        if not self._was_answered and len(targets) == 1:
            failures = [miss.failure for miss in self._counts.misses]
            raise no_answer("no provider could list it", failures, list(self._notes))

    async def _from_index(self, targets: list[str], provider: CommonCrawlProvider) -> None:
        """From Common Crawl's columnar index, in place of any archive's listings."""
        from pastweb.pull.cluster import columnar
        from pastweb.pull.cluster.crawl_copy import find_files

        given = self._wanted
        selection = columnar.IndexFilter(
            [parse_target(target, "targets") for target in targets],
            times.parse_window(given.from_, given.to),
            parse_status(given.status),
            parse_type(given.type),
            columnar.parse_languages(given.language),
            columnar.parse_crawls(given.collection),
        )
        async with self._ctx.inquire() as inquiry:
            files = await find_files(
                given.index, selection.crawls, selection.subsets, inquiry.new_visit(provider)
            )
            with database(memory_limit=_INDEX_MEMORY) as connection:
                index = columnar.Columnar(connection, selection)
                for number, file in enumerate(files):
                    self._ctx.progress("Reading the index", number, len(files))
                    try:
                        await index.choose_from(file)
                    except ProviderError as error:
                        self._counts.miss(file.name, Failure.of(provider.name, error))
                await self._add(group_rows(index.captures(provider), given.per, is_one_url=False))
        if any(map(is_bare_domain, targets)):
            self._note(_HOME_PAGE_ONLY)

    async def _add(self, batches: AsyncIterator[list[Group]]) -> int:
        count = 0
        async for groups in batches:
            await asyncio.to_thread(self._plan.add, map(self._taken, groups))
            if self._wanted.per == "url" and not self._wanted.index:
                latest = [self._taken(one) for one in groups if one.count > 1]
                await asyncio.to_thread(self._plan.add_latest, latest)
            count += len(groups)
            self._ctx.progress("Listing", self._plan.held + self._plan.wanted, None)
        return count

    def _taken(self, group: Group) -> Capture:
        """A page that has gone is pulled as it last was, unless its errors are what was asked for."""
        wants_pages = re.fullmatch(parse_status(self._wanted.status) or ".*", "200")
        return (wants_pages and group.last_good) or group.capture

    async def _list(self, inquiry: Inquiry, target: str) -> None:
        given = self._wanted
        resolved = await resolve(inquiry, target, given.provider)
        query = listing_query(resolved.target, given.from_, given.to, given.per, given.status, given.type)
        query = replace(query, window=resolved.period) if resolved.period else query
        query = replace(query, ends_only=given.per == "url" and not (query.status or query.type))
        providers = [provider for provider in resolved.providers if self._can_serve(provider)]
        if not providers:
            why = next(iter(resolved.notes), "name an archive that serves pages, other than local")
            self._counts.miss(resolved.shown, Failure.of(resolved.label, Unsupported(why)))
            return
        with Merge(inquiry, providers, query) as merge:
            groups = group_rows(merge.batches(), given.per, is_one_url=query.target.scope == "exact")
            async with aclosing(groups) as batches:
                count = await self._add(batches)
        self._was_answered |= bool(count) or not merge.is_unanswered
        failed_before = self._counts.failed
        for failure in merge.failures:
            # With `all`, an archive that takes no wildcards would fail every run for good.
            is_lasting = failure.reason == Unsupported.reason and not (merge.broke_off or merge.is_unanswered)
            if is_lasting and resolved.label == "all":
                self._note(f"left out {failure}")
            else:
                self._counts.miss(resolved.shown, failure)
        for url, _ in merge.other_spellings.most_common(0 if count else 1):
            shown = present.shorten(url, 200)
            self._note(f"left out {shown}: it is filed with a target, but it is another page")
        if not count and not merge.failures:
            self._empty.append(present.shorten(resolved.shown, 200))
        elif not count and self._counts.failed > failed_before:
            self._note("those that could not list a target may hold captures of it")
        if query.target.scope == "exact" and is_bare_domain(resolved.shown) and not resolved.pin:
            self._note(_HOME_PAGE_ONLY)
        for note in inquiry.notes:
            self._note(note)

    def _can_serve(self, provider: Provider) -> bool:
        if not provider.reads_bodies:
            self._note(f"left out {provider.name}: it serves pages only to a browser")
        return provider.reads_bodies and provider.name != LOCAL

    def _note(self, text: str) -> None:
        if len(self._notes) < _MAX_NOTES:
            self._notes[text] = None
