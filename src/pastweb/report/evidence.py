"""The captures that a report cites: their bytes, and each as a page that can be looked at."""

import asyncio

from msgspec import Struct

from pastweb.context import Context
from pastweb.errors import NotHeld, ProviderError
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import Document
from pastweb.query.inquiry import Inquiry
from pastweb.replay.finder import Finder
from pastweb.replay.gather import gather
from pastweb.replay.references import Role
from pastweb.replay.single_file import SingleFile, single_file
from pastweb.report.parts import Report
from pastweb.store.documents import StoredCapture
from pastweb.store.drafts import draft_page
from pastweb.transfer import exporting

_PATIENCE_S = 60


class Evidence(Struct, frozen=True):
    stored: StoredCapture
    view: SingleFile | None
    """A redirect has none."""


async def collect(
    ctx: Context, report: Report, collection: str, timeout_s: float | None
) -> list[Evidence | ProviderError]:
    """One for each citation. Only the search for the pages' pictures and styles stops at the timeout."""
    captures = report.citations.captures
    read: list[Document | ProviderError] = []
    async with ctx.inquire(collection=collection, patience_s=_PATIENCE_S) as inquiry:
        for done, capture in enumerate(captures):
            ctx.progress("reading cited captures", done, len(captures))
            try:
                read.append(report.documents.get(capture) or await _read(inquiry, capture))
            except ProviderError as error:
                read.append(error)
    found: list[Evidence | ProviderError] = []
    not_held: set[tuple[str, str]] = set()
    async with ctx.inquire(collection=collection, timeout_s=timeout_s) as inquiry:
        for done, document in enumerate(reversed(read)):
            ctx.progress("making pages to view", done, len(read))
            if isinstance(document, ProviderError):
                found.append(document)
            else:
                stored = await asyncio.to_thread(_stored, inquiry, document)
                found.append(Evidence(stored, await _view(inquiry, document, not_held)))
    return found[::-1]


async def _read(inquiry: Inquiry, capture: Capture) -> Document:
    document = await inquiry.read(capture)
    if document.capture.time != capture.time:
        raise NotHeld("the archive lists this capture, but replays another in its place")
    return document


def _stored(inquiry: Inquiry, document: Document) -> StoredCapture:
    """The local archive's record, if it has these very bytes, since that knows when they were retrieved."""
    if document.capture.provider == LOCAL:
        return exporting.checked(inquiry.store, str(document.capture.locator))
    draft = draft_page(document, "capture")
    assert draft.record
    id = draft.record.sighting.id
    kept = inquiry.from_store(lambda: exporting.checked(inquiry.store, id))
    return kept or StoredCapture(id, draft.record, draft.entry)


async def _view(inquiry: Inquiry, document: Document, not_held: set[tuple[str, str]]) -> SingleFile | None:
    """Its parts come from its own archive alone. One that is not there is not sought for the next capture."""
    capture = document.capture
    if capture.is_redirect or not document.body:
        return None
    finder = Finder(inquiry, capture, [inquiry.registry[capture.provider]])

    async def find(url: str, role: Role) -> Document | None:
        part = None if (capture.provider, url) in not_held else await finder(url, role)
        if not part and capture.provider != LOCAL:  # each of our own pages has parts of its own
            not_held.add((capture.provider, url))
        return part

    return await asyncio.to_thread(single_file, await gather(document, find))
