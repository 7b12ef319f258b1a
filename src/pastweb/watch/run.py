"""One pass: visit each page, record what is to be told, and only then tell it."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import NamedTuple, TypeVar

from pastweb.context import Context
from pastweb.errors import ProviderError, StoreError
from pastweb.live.fetch import fetch_page
from pastweb.model import urls
from pastweb.model.document import Document
from pastweb.tasks import together
from pastweb.watch.check import PageChecker
from pastweb.watch.destinations import Feed, Send, Undelivered, notifiers
from pastweb.watch.pages import WatchedPage
from pastweb.watch.record import Notice, PageCheck, RecordFile, turn

T = TypeVar("T")

_ANSWER = "answer"
_BROWSER_PAUSE_S = 1


class PassOutcome(NamedTuple):
    checks: list[PageCheck]
    """In the order of the pages. News that an interrupted pass left unshown stands with its page."""
    undelivered: list[str]
    """Why, for each destination that is still owed something."""


@asynccontextmanager
async def one_pass(
    ctx: Context, pages: Sequence[WatchedPage], *, feed: str, notify: bool, browser: bool, timeout_s: float
) -> AsyncIterator[PassOutcome]:
    """The news in the outcome counts as shown once the block ends well."""
    destinations = await asyncio.to_thread(notifiers) if notify else {}
    atom = Feed(feed) if feed else None
    job = browser, notify, atom and atom.path.as_uri()

    def open_file(page: WatchedPage) -> RecordFile:
        return RecordFile(ctx.store.folder, page.url, page.rules.select, page.rules.ignore, *job)

    is_with_caller = False
    try:
        async with turn(ctx.store.folder):
            if atom:
                await _in_thread(atom.start)
                destinations = {"the feed": atom.send} | destinations
            files = await _in_thread(lambda: [open_file(page) for page in pages])
            checks = await _Visitor(ctx, browser, timeout_s, [_ANSWER, *destinations]).visit_all(pages, files)
            undelivered = await _in_thread(partial(_deliver, files, destinations))
            rows = [row for pair in zip(files, checks, strict=True) for row in _rows(*pair)]
            is_with_caller = True
            yield PassOutcome(rows, undelivered)
            is_with_caller = False
            await _in_thread(partial(_note_shown, files))
    except OSError as error:
        if is_with_caller:
            raise
        raise StoreError(f"cannot record what was told in {ctx.store.folder}: {error.strerror}") from error


async def _in_thread(work: Callable[[], T]) -> T:
    """In a thread, which is waited for even if the pass is cancelled: it must not outlast the turn."""
    job = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(job)
    finally:
        await asyncio.wait([job])


class _Visitor:
    def __init__(self, ctx: Context, browser: bool, timeout_s: float, destinations: list[str]) -> None:
        self._ctx, self._browser, self._timeout_s, self._destinations = ctx, browser, timeout_s, destinations
        self._room = asyncio.Semaphore(1 if browser else ctx.config.concurrency)

    async def visit_all(self, pages: Sequence[WatchedPage], files: Sequence[RecordFile]) -> list[PageCheck]:
        """Sites side by side, and each site's pages in turn."""
        checks: dict[int, PageCheck] = {}
        sites = defaultdict(list)
        for number, page in enumerate(pages):
            sites[urls.endpoint(page.url)].append(number)

        async def visit_site(numbers: list[int]) -> None:
            for number in numbers:
                await asyncio.sleep(_BROWSER_PAUSE_S if self._browser and number != numbers[0] else 0)
                async with self._room:
                    visit = await self._visit(pages[number].url)
                    checks[number] = await _in_thread(
                        partial(self._check, pages[number], files[number], visit)
                    )
                self._ctx.progress("checking pages", len(checks), len(pages))

        await together(map(visit_site, sites.values()))
        return [checks[number] for number in range(len(pages))]

    async def _visit(self, url: str) -> Document | ProviderError:
        network = self._ctx.network
        try:
            if not self._browser:
                return await fetch_page(network, url, self._timeout_s, paced=True)
            from pastweb.live.browser.browse import browse_page
            from pastweb.live.browser.recording import documents_of

            recording = await browse_page(network, url, (), self._timeout_s)
            return (await asyncio.to_thread(documents_of, recording))[0]
        except ProviderError as error:
            return error

    def _check(self, page: WatchedPage, file: RecordFile, visit: Document | ProviderError) -> PageCheck:
        check = PageChecker(self._ctx.store, file, page.rules).check(visit)
        if check.is_news:
            file.record.notices.append(Notice(check, list(self._destinations)))
        file.save()
        return check


def _deliver(files: Sequence[RecordFile], destinations: dict[str, Send]) -> list[str]:
    """Oldest first. A destination that fails is left alone until the next pass."""
    notices = [(file, notice) for file in files for notice in file.record.notices]
    notices.sort(key=lambda pair: pair[1].check.time)
    failures = []
    for _, notice in notices:
        notice.owed = [name for name in notice.owed if name in (_ANSWER, *destinations)]
    for name, send in destinations.items():
        owed = [(file, notice) for file, notice in notices if name in notice.owed]
        for done, (file, notice) in enumerate(owed):
            try:
                send(notice.check)
            except Undelivered as error:
                failures.append(f"{len(owed) - done} notice(s) for {name} wait for the next pass: {error}")
                break
            notice.owed.remove(name)
            file.save()
    return failures


def _rows(file: RecordFile, check: PageCheck) -> list[PageCheck]:
    news = [notice.check for notice in file.record.notices if _ANSWER in notice.owed]
    return news if check.is_news or (news and check.state == "unchanged") else [*news, check]


def _note_shown(files: Sequence[RecordFile]) -> None:
    for file in (file for file in files if file.record.notices):
        for notice in file.record.notices:
            notice.owed = [name for name in notice.owed if name != _ANSWER]
        file.record.notices = [notice for notice in file.record.notices if notice.owed]
        file.save()
