"""Get a site back: pull it, choose each page's last good capture, gather the parts, and write them out."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from typing import NamedTuple

from msgspec import Struct

from pastweb.context import Context
from pastweb.errors import NoAnswer, NothingToRead
from pastweb.model import times, urls
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import MAX_REDIRECTS, Document
from pastweb.model.query import Query
from pastweb.model.target import Target, parse_site, parse_target
from pastweb.model.times import Period
from pastweb.providers.base import Provider
from pastweb.providers.local import LocalProvider
from pastweb.pull import run as pull
from pastweb.pull.counts import Demand
from pastweb.pull.listing import Wanted
from pastweb.query.inquiry import Inquiry
from pastweb.query.judge import Flaw
from pastweb.query.read import read_across
from pastweb.query.resolve import resolve
from pastweb.replay.finder import Finder
from pastweb.replay.folder import SiteFolder
from pastweb.replay.gather import Find, gather
from pastweb.replay.inert import make_inert
from pastweb.replay.media_types import CSS, HTML, can_play, type_of
from pastweb.replay.paths import Key, plan_paths, relative_address
from pastweb.replay.references import Addresses, Missing, Reference, Role
from pastweb.tasks import together
from pastweb.text.render import render

_PAGES_AT_ONCE = 8
_BATCH = 2_000


class Restoration(Struct):
    provider: str
    demands: list[Demand] = []
    unanswered: list[str] = []
    notes: list[str] = []
    addresses: int = 0
    pages: int = 0
    files: int = 0
    start: str | None = None
    missing: list[Missing] = []
    passed_over: dict[str, str] = {}
    partial: list[str] = []
    left_alone: list[str] = []


class _File(NamedTuple):
    """Its bytes stay in the local archive, so memory does not grow with the size of the site."""

    capture: Capture
    type: str

    @property
    def key(self) -> Key:
        return self.capture.url, self.type


async def restore(
    ctx: Context,
    site: str,
    into: str,
    at: str,
    provider: str,
    collection: str,
    *,
    cache: bool,
    is_dry_run: bool,
) -> Restoration:
    target, pattern = _whole_site(site)
    window = times.parse_window("", at)
    folder = await asyncio.to_thread(SiteFolder, into, urls.page_key(pattern), at, ctx.config.archive_dir)
    async with ctx.inquire(collection=collection, keep=True) as inquiry:
        resolved = await resolve(inquiry, pattern, provider, "site")
        archives = [one for one in resolved.providers if one.name != LOCAL]
        result = Restoration(resolved.label, notes=[*resolved.notes])
        if archives:
            wanted = Wanted([pattern], "", provider, "", at, "url", "", "", collection, cache, "", "", "")
            result = _after(await pull.run(ctx, wanted, "", "", is_dry_run=is_dry_run))
        # The folder may well be published, so `all` does not take in what only you were let see.
        takes_all = not archives or LOCAL in provider.lower().replace(",", " ").split()
        names = {one.name for one in archives}

        def admits(kept: Capture) -> bool:
            return takes_all or kept.holder in names

        addresses, left_out = await asyncio.to_thread(_kept_addresses, ctx, Query(target, window), admits)
        result.addresses = max(len(addresses), result.addresses)
        if left_out:
            result.notes.append(
                f"{left_out} address(es) in the local archive were left out, as they are not from these"
                f" archives and may be private; provider {provider or 'all'},local takes them in"
            )
        if not is_dry_run:
            sources = resolved.providers if takes_all else archives
            kept = LocalProvider(ctx.store, admits)
            await _Restorer(ctx, inquiry, kept, sources, target, window, result).run(addresses, folder)
    return result


def _after(pulled: pull.Outcome) -> Restoration:
    listed, counts = pulled.listed, pulled.counts
    unanswered = [f"{miss.what} {miss.failure}" for miss in (*listed.counts.misses, *counts.misses)]
    unanswered += map(str, counts.halts.values())
    return Restoration(listed.label, pulled.demands, unanswered, listed.notes, pulled.held + pulled.wanted)


def _whole_site(site: str) -> tuple[Target, str]:
    """With no wildcard, all that lies under the address, on that host alone."""
    target = parse_target(site, "site")
    if target.scope != "exact":
        return target, site
    url = parse_site(target.url.partition("?")[0]).url
    return Target(url, "prefix"), f"{url}*"


def _kept_addresses(ctx: Context, query: Query, admits: Callable[[Capture], bool]) -> tuple[list[str], int]:
    """Blocking. Those admitted, and how many others there are."""
    admitted, others, batch = dict[str, str](), dict[str, str](), list[Capture]()
    while batch := ctx.store.captures(query, batch[-1] if batch else None, _BATCH):
        for row in batch:
            if (row.status or 200) < 400:  # crawlers follow many broken links
                (admitted if admits(row) else others)[urls.page_key(row.url)] = row.url
    return list(admitted.values()), len(others.keys() - admitted.keys())


class _Restorer:
    def __init__(
        self,
        ctx: Context,
        inquiry: Inquiry,
        kept: Provider,
        providers: list[Provider],
        target: Target,
        window: Period,
        result: Restoration,
    ) -> None:
        self._ctx, self._inquiry, self._kept, self._providers = ctx, inquiry, kept, providers
        self._target, self._window, self._result = target, window, result
        self._own: dict[str, _File] = {}
        """By page key. An address that redirected has the file that it led to."""
        self._redirects: dict[str, str] = {}
        self._parts: dict[tuple[str, Role], _File] = {}
        self._searches: dict[tuple[str, Role], asyncio.Task[Capture | None]] = {}
        self._symbols: dict[str, Document] = {}
        self._missing: dict[str, Missing] = {}

    async def run(self, addresses: list[str], folder: SiteFolder) -> None:
        result = self._result
        await self._each("Choosing captures", addresses, self._choose)
        self._follow_redirects()
        pages = {file.capture.url: file for file in self._own.values() if file.type == HTML}
        await self._each("Gathering parts", sorted(pages), lambda url: self._gather(pages[url]))
        files = {file.key: file for file in (*self._parts.values(), *self._own.values())}
        # Nothing may forward, so an address that did shows the page that it led to.
        copies = {
            (url, HTML): file
            for url in self._redirects
            if "?" not in url and (file := self._own.get(urls.page_key(url))) and file.type == HTML
        }
        paths = plan_paths(files, copies, self._target.url)
        if paths:
            await self._write(copies | files, paths, folder)
        result.pages, result.files, result.missing = len(pages), len(files), self._all_missing()
        start = self._own.get(urls.page_key(self._target.url))
        shortest = min((paths[page.key] for page in pages.values()), key=len, default=None)
        first = paths[start.key] if start else shortest
        result.start = first and str(folder.path / first)

    async def _write(self, files: dict[Key, _File], paths: dict[Key, str], folder: SiteFolder) -> None:
        try:
            for done, (key, path) in enumerate(paths.items()):
                self._ctx.progress("Writing", done, len(paths))
                file = files[key]
                document = await self._inquiry.read(file.capture)
                content = await asyncio.to_thread(self._rewritten, document, file.type, path, paths)
                if not await asyncio.to_thread(folder.write, path, content, file.capture):
                    self._result.left_alone.append(path)
                if document.partial:
                    self._result.partial.append(key[0])
        finally:
            folder.close(self._all_missing())

    def _all_missing(self) -> list[Missing]:
        return sorted(
            self._missing.values(), key=lambda one: (one.role == "link", one.role != "page", one.url)
        )

    async def _each(self, label: str, items: list[str], work: Callable[[str], Awaitable[None]]) -> None:
        async def worker(remaining: Iterator[tuple[int, str]]) -> None:
            for number, item in remaining:
                self._ctx.progress(label, number, len(items))
                await work(item)

        remaining = enumerate(items)
        await together(worker(remaining) for _ in range(_PAGES_AT_ONCE))

    async def _choose(self, url: str) -> None:
        try:
            async with self._ctx.inquire() as inquiry:
                choice = (await read_across(inquiry, [self._kept], url, self._window)).choice
        except (NoAnswer, NothingToRead) as error:
            self._miss(Missing(url, "page", "no answer", str(error).partition("\n")[0]))
            return
        document = choice.document
        flaw = next((skip.reason for skip in choice.skipped if isinstance(skip.reason, Flaw)), None)
        if choice.flaw or max(choice.time, document.capture.time) > self._window.end:
            self._miss(Missing(url, "page", "not usable", str(choice.flaw or flaw or "")))
            if choice.flaw and choice.flaw.kind == "redirect":
                target = (await asyncio.to_thread(render, document, "text")).forwards_to
                self._redirects[url] = urls.clean(target or "") or url
            return
        self._own[urls.page_key(url)] = _File(document.capture, await asyncio.to_thread(type_of, document))
        if not urls.is_same_page(url, document.capture.url):
            self._redirects[url] = document.capture.url
        if flaw:
            self._result.passed_over[url] = f"{times.iso(choice.time)}; later: {flaw}"

    def _follow_redirects(self) -> None:
        """Each leads to what was chosen for its target, which may be a later capture than it led to then."""
        leads_to = {urls.page_key(url): urls.page_key(to) for url, to in sorted(self._redirects.items())}
        for key, end in leads_to.items():
            for _ in range(MAX_REDIRECTS):
                end = leads_to.get(end, end)
            if file := self._own.get(end) or self._own.get(key):
                self._own[key] = self._own[end] = file
                self._missing.pop(key, None)

    async def _gather(self, page: _File) -> None:
        document = await self._inquiry.read(page.capture)
        finder = Finder(self._inquiry, page.capture, self._providers)
        gathered = await gather(document, lambda url, role: self._find(finder, url, role))
        for (url, role), part in gathered.parts.items():
            if (known := (urls.page_key(url), role)) not in self._parts:
                self._parts[known] = _File(part.capture, type_of(part, role))
            if role == "symbols":
                self._symbols[url] = part
        for missing in gathered.missing:
            self._miss(missing)

    async def _find(self, finder: Find, url: str, role: Role) -> Document | None:
        """The site's own file, else the one nearest the first page that calls for it."""

        async def search() -> Capture | None:
            document = await finder(url, role)
            return document.capture if document else None

        key = urls.page_key(url)
        if (own := self._own.get(key)) and can_play(own.type, role):
            return await self._inquiry.read(own.capture)
        if (key, role) not in self._searches:
            self._searches[key, role] = asyncio.create_task(search())
        capture = await self._searches[key, role]
        return await self._inquiry.read(capture) if capture else None

    def _miss(self, missing: Missing) -> None:
        self._missing.setdefault(urls.page_key(missing.url), missing)

    def _rewritten(self, document: Document, kind: str, path: str, paths: dict[Key, str]) -> bytes:
        """Blocking."""

        def address(of: _File | None) -> str | None:
            return relative_address(paths[of.key], path) if of else None

        def part(reference: Reference) -> str | None:
            keys, role = [urls.page_key(url) for url in reference.urls], reference.role
            found = [self._parts.get((key, role)) for key in keys] + [self._own.get(key) for key in keys]
            return address(next((file for file in found if file and can_play(file.type, role)), None))

        def link(url: str) -> str | None:
            key = urls.page_key(url)
            found = self._own.get(key) or self._parts.get((key, "image")) or self._parts.get((key, "frame"))
            if not found and self._target.holds(url):
                self._miss(Missing(url, "link", "no answer" if self._result.unanswered else "not found"))
            return address(found)

        addresses = Addresses(part, link, lambda reference: self._symbols.get(reference.urls[0]))
        return make_inert(document, addresses, "style" if kind == CSS else None).body
