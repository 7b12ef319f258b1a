"""What became of one page of a site: from its index rows where they tell, else from its two captures."""

import asyncio

from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import ProviderError
from pastweb.history.compare import Rules, compare_documents
from pastweb.history.site.presumed import evidence
from pastweb.history.site.result import Doubt, SitePage
from pastweb.history.site.rows import Candidates, Moments
from pastweb.model import urls
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.query.grouping import GONE
from pastweb.query.inquiry import Inquiry
from pastweb.query.judge import Flaw, elsewhere, judge_among
from pastweb.text.diff.wording import WordingChange
from pastweb.text.render import render

_NEW_SHELL = "after: an empty shell that scripts fill, which a site may serve at any address"


class Verdict(Struct, frozen=True, array_like=True):
    page: SitePage | None
    """None for an address not seen as a page at either time."""
    around: list[WordingChange] = []
    """What came and went in its surroundings."""
    was_served: bool = True
    """False where a capture that was asked for did not come, so that nothing was learned."""


class UnreadCapture(Exception):
    def __init__(self, provider: str, error: ProviderError) -> None:
        self.provider, self.error = provider, error


class _Seen(Struct, frozen=True):
    """One side: its row, and its document if that had to be read."""

    capture: Capture
    document: Document | None = None
    flaw: Flaw | None = None

    @property
    def is_absent(self) -> bool:
        """It shows that there was no page, and not only that the crawler did not get one."""
        if not self.flaw or self.flaw.may_be_passing:
            return False
        return self.flaw.kind != "error" or self.capture.status in GONE


def unknown(page: Candidates, doubt: Doubt, detail: str = "") -> SitePage:
    before, after = (side[0] if side else None for side in (page.before, page.after))
    return SitePage(page.url, "unknown", before, after, doubt, detail, first_captured=page.new_at)


class PageJudge:
    def __init__(self, moments: Moments, rules: Rules, find: str) -> None:
        self._moments, self.rules, self.find = moments, rules, find

    def to_read(self, page: Candidates) -> list[Capture]:
        """The captures without which nothing can be said. With none, `from_rows` has the verdict."""
        if page.is_cut or not (page.before and page.after):
            return page.after[:1] if self.find and page.new_at and not page.is_cut else []
        before, after = page.before[0], page.after[0]
        if are_equal(before, after):
            return [before] if self.find or not (before.status or after.status) else []
        if after.is_error and before.status and not (self.find and before.is_success) and not page.before[1:]:
            return []
        return [capture for capture in (before, after) if not capture.is_error]

    def from_rows(self, rows: Candidates) -> Verdict:
        if rows.is_cut:
            return Verdict(unknown(rows, "listing broke off"))
        if rows.is_unseen:
            return Verdict(None)
        if rows.before and rows.after:
            page = self._verdict(rows, _Seen(rows.before[0]), _Seen(rows.after[0])).page
        elif rows.before:
            page = unknown(rows, "no capture near after")
        else:
            page = unknown(rows, "no capture near before" if rows.after else "no capture near either")
        if page and (page.state in ("unchanged", "gone") or page.first_captured):
            capture = evidence(page)
            page = replace(page, is_presumed=capture is None or not _is_a_file(capture))
        return Verdict(page)

    async def read(self, inquiry: Inquiry, page: Candidates, wanted: list[Capture]) -> Verdict:
        """Raises UnreadCapture."""

        async def see(side: int, captures: list[Capture]) -> _Seen | None:
            for capture in captures:
                if captures[0] not in wanted or capture.is_error:
                    return _Seen(capture)
                try:
                    document = await inquiry.read(capture)
                except ProviderError as error:
                    raise UnreadCapture(capture.provider, error) from error
                # Replay may serve another capture than the one listed.
                served = document.capture
                sides = dict(self._moments.place(served))
                is_near = self._moments.window.holds(served.time) and side in sides
                if is_near and urls.is_same_page(served.url, capture.url) and not document.is_own_redirect:
                    return _Seen(capture if served.time == capture.time else served, document)
            return None

        before, after = await asyncio.gather(
            inquiry.spawn(see(0, page.before)), inquiry.spawn(see(1, page.after))
        )
        if after and not page.before:
            return await asyncio.to_thread(self._first_seen, page, after)
        if not (before and after and before.capture.time < after.capture.time):
            doubt: Doubt = "no capture near after" if before else "no capture near before"
            return Verdict(
                unknown(page, doubt, "what the archive serves is not the page at that time"), was_served=False
            )
        is_another = before.capture is not page.before[0]
        if is_another and not after.document and are_equal(page.before[0], after.capture):
            return await self.read(inquiry, page, [*wanted, after.capture])  # its digest tells nothing now
        return await asyncio.to_thread(self._verdict, page, before, after)

    def _first_seen(self, rows: Candidates, after: _Seen) -> Verdict:
        after = _judged(after, _Seen(after.capture))
        if after.flaw:
            return Verdict(None if after.is_absent else unknown(rows, "not the page", f"after: {after.flaw}"))
        if _is_shell(after.document):
            return Verdict(unknown(rows, "not the page", _NEW_SHELL))
        return Verdict(replace(unknown(rows, "no capture near before"), found_after=self._count(after)))

    def _verdict(self, rows: Candidates, before: _Seen, after: _Seen) -> Verdict:
        is_equal = are_equal(before.capture, after.capture)
        before, after = _judged(before, after), _judged(after, before)
        if is_equal:
            same = before.document and replace(before.document, capture=after.capture)
            after = _Seen(after.capture, same, before.flaw)
        if before.is_absent and after.is_absent:
            return Verdict(None)
        page = SitePage(rows.url, "unchanged", before.capture, after.capture, first_captured=rows.new_at)
        for name, side in (("before", before), ("after", after)):
            if side.flaw and not side.is_absent:
                return Verdict(
                    replace(page, state="unknown", doubt="not the page", detail=f"{name}: {side.flaw}")
                )
        if rows.new_at and _is_shell(after.document):
            return Verdict(replace(page, state="unknown", doubt="not the page", detail=_NEW_SHELL))
        if self.find:
            page = replace(page, found_before=self._count(before), found_after=self._count(after))
        if before.flaw:
            return Verdict(replace(page, state="added", detail=f"before: {before.flaw}"))
        if after.flaw:
            return Verdict(_lost(replace(page, state="gone", detail=str(after.flaw)), after.document))
        if not (before.document and after.document):
            return Verdict(page)
        return self._compared(page, before.document, after.document)

    def _compared(self, page: SitePage, before: Document, after: Document) -> Verdict:
        doubtful = replace(page, state="unknown", doubt="cannot be compared")
        if before.is_rendering != after.is_rendering:
            return Verdict(replace(doubtful, detail="one is a rendering"))
        found = compare_documents(before, after, self.rules, as_passages=True)
        if found.is_different is None:
            return Verdict(replace(doubtful, detail="; ".join(found.notes)))
        is_changed = found.changes or (found.is_different and before.capture.status == after.capture.status)
        page = replace(
            page,
            state="changed" if is_changed else "unchanged",
            changes=found.changes,
            folded=found.folded,
            detail="; ".join(found.notes) if found.is_partial or (is_changed and not found.changes) else "",
            doubt="cannot be compared" if found.is_partial else None,
        )
        return Verdict(page, found.around)

    def _count(self, side: _Seen) -> int | None:
        if side.flaw or not side.document:
            return 0 if side.flaw else None
        found = self.rules.look_for(side.document, self.find)
        return None if found.state == "unknown" or side.document.partial else found.matches


def are_equal(before: Capture, after: Capture) -> bool:
    are_pages = before.is_success and after.is_success
    return are_pages and before.content_digest is not None and before.digest == after.digest


def _is_a_file(capture: Capture) -> bool:
    """Such as a PDF, which is no shell and no notice."""
    return (capture.type or "").startswith("application/") and "html" not in (capture.type or "")


def _is_shell(document: Document | None) -> bool:
    return document is not None and render(document, "text").is_script_shell


def _judged(side: _Seen, other: _Seen) -> _Seen:
    if not side.document:
        return replace(side, flaw=Flaw.of_status(side.capture.status))
    capture = replace(side.capture, status=side.document.capture.status or side.capture.status)
    flaw = judge_among(side.document, [other.document] if other.document else [])
    return _Seen(capture, side.document, flaw)


def _lost(page: SitePage, after: Document | None) -> SitePage:
    """It has moved if it leads to an address that could be its own."""
    if not after or not page.after:
        return page
    forwards_to = render(after, "text").forwards_to
    target = after.redirect_target or (forwards_to and urls.clean(forwards_to, after.capture.url))
    if not target:
        return page
    if where := elsewhere(page.url, target):
        return replace(page, detail=f"redirect (to {where})")
    return replace(page, state="moved", moved_to=target, detail="", found_after=None)
