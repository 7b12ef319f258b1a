"""Gather the parts that a page shows, side by side and each once."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import get_args

from msgspec import Struct

from pastweb.errors import NoAnswer
from pastweb.model.document import Document
from pastweb.progress import Progress, no_progress
from pastweb.query.judge import judge
from pastweb.replay.css import Usage
from pastweb.replay.inert import references_in
from pastweb.replay.media_types import HTML, SVG, can_play, decoded, type_of
from pastweb.replay.references import Asset, Missing, Reference, Role
from pastweb.tasks import stop, together

Find = Callable[[str, Role], Awaitable[Document | None]]
"""A part's document, or None if there is none. Raises NoAnswer if that is not known."""

MAX_PARTS = 1_000
MAX_DEPTH = 4
"""Of frames in frames, and of sheets that import sheets."""


class Gathered(Struct, frozen=True):
    page: Document
    parts: dict[tuple[str, Role], Document]
    missing: list[Missing]

    def part(self, reference: Reference) -> Document | None:
        return next(filter(None, (self.parts.get((url, reference.role)) for url in reference.urls)), None)

    @property
    def assets(self) -> list[Asset]:
        start = self.page.capture.time
        return [
            Asset(url, role, part.capture, round((part.capture.time - start).total_seconds()))
            for (url, role), part in sorted(self.parts.items(), key=lambda item: item[0])
        ]


def fault_of(document: Document, role: Role) -> str | None:
    """Blocking. Why it cannot be that part, in words."""
    if not document.capture.is_success:
        return f"HTTP {document.capture.status}"
    kind = type_of(document, role)
    if not can_play(kind, role):
        return f"{kind} was sent in its place"
    flaw = judge(document) if kind == HTML else None
    return str(flaw) if flaw and flaw.kind != "redirect" else None


async def gather(page: Document, find: Find, progress: Progress = no_progress) -> Gathered:
    gatherer = _Gatherer(find, progress)
    await gatherer.add_parts_of(page, None, 0)
    outcomes = {key: task.result() for key, task in gatherer.tasks.items()}
    parts = {key: outcome for key, outcome in outcomes.items() if isinstance(outcome, Document)}
    return Gathered(
        page, parts, sorted(gatherer.missing, key=lambda one: (get_args(Role).index(one.role), one.url))
    )


async def find_part(reference: Reference, find: Find) -> Document | Missing:
    """One part alone, for a caller whose browser asks for each."""
    return await _Gatherer(find, no_progress).first_of(reference)


class _Gatherer:
    def __init__(self, find: Find, progress: Progress) -> None:
        self._find, self._progress = find, progress
        self.tasks: dict[tuple[str, Role], asyncio.Task[Document | Missing]] = {}
        self.missing: set[Missing] = set()
        self._opened: set[str] = set()
        self._done = 0

    async def add_parts_of(self, document: Document, role: Role | None, depth: int) -> None:
        """Pictures start at once, and fonts when all the sheets have said which are used."""
        sources = [await asyncio.to_thread(decoded, document)]
        usage = await asyncio.to_thread(Usage, sources[0])
        fonts, seen = list[Reference](), set[Reference]()
        others: list[asyncio.Future[None]] = []

        async def add_all(references: list[Reference], level: int) -> None:
            fonts.extend(one for one in references if one.role == "font")
            wanted = await asyncio.to_thread(usage.shown, [one for one in references if one.role != "font"])
            others.extend(
                asyncio.ensure_future(self._add(one, depth)) for one in wanted if one.role != "style"
            )
            await together(add_sheet(one, level) for one in wanted if one.role == "style")

        async def add_sheet(reference: Reference, level: int) -> None:
            if reference in seen or level > MAX_DEPTH:
                return
            seen.add(reference)
            if sheet := await self._get(reference):
                sources.append(decoded(sheet))
                await add_all(await asyncio.to_thread(references_in, sheet, "style"), level + 1)

        try:
            await add_all(await asyncio.to_thread(references_in, document, role), 0)
            used = await asyncio.to_thread(usage.used_fonts, fonts, sources)
            await together([*others, *(self._add(font, depth) for font in used)])
        finally:
            await stop(*others)

    async def _add(self, reference: Reference, depth: int) -> None:
        part = await self._get(reference)
        if not part or depth >= MAX_DEPTH or part.capture.url in self._opened:
            return
        if reference.role == "frame" or (reference.role == "image" and type_of(part) == SVG):
            self._opened.add(part.capture.url)
            await self.add_parts_of(part, reference.role, depth + 1)

    async def _get(self, reference: Reference) -> Document | None:
        if isinstance(outcome := await self.first_of(reference), Document):
            return outcome
        self.missing.add(outcome)
        return None

    async def first_of(self, reference: Reference) -> Document | Missing:
        best, *others = reference.urls
        outcomes = [await self._once(best, reference.role)]
        if isinstance(outcomes[0], Missing):
            outcomes += await asyncio.gather(*(self._once(url, reference.role) for url in others))
        found = (one for one in outcomes if isinstance(one, Document))
        unanswered = (one for one in outcomes if isinstance(one, Missing) and one.reason == "no answer")
        return next(found, None) or next(unanswered, outcomes[0])

    async def _once(self, url: str, role: Role) -> Document | Missing:
        if (url, role) not in self.tasks:
            if len(self.tasks) >= MAX_PARTS:
                return Missing(url, role, "past the limit", f"a page gets {MAX_PARTS:,} parts")
            self.tasks[url, role] = asyncio.create_task(self._request(url, role))
        return await self.tasks[url, role]

    async def _request(self, url: str, role: Role) -> Document | Missing:
        try:
            document = await self._find(url, role)
        except NoAnswer as error:
            return Missing(url, role, "no answer", str(error))
        finally:
            self._done += 1
            self._progress("Gathering parts", self._done, len(self.tasks))
        if not document:
            return Missing(url, role, "not found")
        fault = await asyncio.to_thread(fault_of, document, role)
        return Missing(url, role, "not usable", fault) if fault else document
