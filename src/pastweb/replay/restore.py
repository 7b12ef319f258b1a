"""Get a site back: pull it, choose each page's last good capture, gather the parts, and write them out."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from pastweb.context import Context
from pastweb.errors import NoAnswer, NothingToRead
from pastweb.model import times, urls
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.query import Query
from pastweb.model.target import Target, parse_site, parse_target
from pastweb.model.times import Period
from pastweb.providers.base import Provider
from pastweb.providers.local import LocalProvider
from pastweb.pull import run as pull
from pastweb.pull.counts import Demand
from pastweb.pull.listing import Wanted
from pastweb.query.inquiry import Inquiry
from pastweb.query.read import read_across
from pastweb.query.resolve import resolve
from pastweb.replay.folder import SiteFolder
from pastweb.replay.paths import Key, plan_paths
from pastweb.replay.references import Missing, Reason
from pastweb.replay.site import Site
from pastweb.tasks import together

T = TypeVar("T")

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
            wanted = Wanted(
                [pattern], provider=provider, to=at, per="url", collection=collection, cache=cache
            )
            result = _after(await pull.run(ctx, wanted, is_dry_run=is_dry_run))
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
        if is_dry_run:
            return result
        found = Site(inquiry, target)
        choose = partial(_choose, ctx, LocalProvider(ctx.store, admits), window, found)
        await _each(ctx, "Choosing captures", addresses, choose)
        await found.follow_redirects()
        pages = found.pages
        gather = partial(found.gather_parts, resolved.providers if takes_all else archives)
        await _each(ctx, "Gathering parts", [pages[key] for key in sorted(pages)], gather)
        paths = plan_paths(found.files, found.copies, target.url)
        unlinked: Reason = "no answer" if result.unanswered else "not found"
        cut_short, left_alone = await _write(ctx, inquiry, found, paths, folder, unlinked)
    start = found.start(paths)
    return replace(
        result,
        pages=len(pages),
        files=len(found.files),
        start=start and str(folder.path / start),
        missing=found.missing,
        passed_over=dict(sorted(found.passed_over.items())),
        partial=cut_short,
        left_alone=left_alone,
    )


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
            if not row.is_error:  # crawlers follow many broken links
                (admitted if admits(row) else others)[urls.page_key(row.url)] = row.url
    return list(admitted.values()), len(others.keys() - admitted.keys())


async def _each(ctx: Context, label: str, items: list[T], work: Callable[[T], Awaitable[None]]) -> None:
    async def worker() -> None:
        for number, item in remaining:
            ctx.progress(label, number, len(items))
            await work(item)

    remaining = enumerate(items)
    await together(worker() for _ in range(_PAGES_AT_ONCE))


async def _choose(ctx: Context, kept: Provider, window: Period, site: Site, url: str) -> None:
    try:
        async with ctx.inquire() as inquiry:
            chosen = await read_across(inquiry, [kept], url, window)
    except NoAnswer as error:
        site.miss(Missing(url, "page", "no answer", "; ".join(map(str, error.failures))))
    except NothingToRead:
        site.miss(Missing(url, "page", "no answer", "the local archive gave no capture of it"))
    else:
        await site.add(url, chosen.choice, window.end)


async def _write(
    ctx: Context, inquiry: Inquiry, site: Site, paths: dict[Key, str], folder: SiteFolder, unlinked: Reason
) -> tuple[list[str], list[str]]:
    """The addresses whose capture is cut short, and the paths that something else has."""
    files, cut_short, left_alone = site.copies | site.files, list[str](), list[str]()
    if not paths:
        return [], []
    folder.record(site.missing)  # first too, so that even after a kill no other time is mixed in
    try:
        for done, (key, path) in enumerate(paths.items()):
            ctx.progress("Writing", done, len(paths))
            document = await inquiry.read(files[key].capture)
            content = await asyncio.to_thread(site.rewritten, document, key, paths, unlinked)
            if not await asyncio.to_thread(folder.write, path, content, files[key].capture):
                left_alone.append(path)
            if document.partial:
                cut_short.append(key[0])
    finally:
        folder.record(site.missing)
    return cut_short, left_alone
