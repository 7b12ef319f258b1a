"""One row for each change, period or page."""

import zlib
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from pastweb.model import urls
from pastweb.model.capture import REVISIT_TYPE, Capture

Per = Literal["capture", "change", "day", "month", "year", "url"]
State = Literal["gone", "error", "redirects", "alive", "unknown"]
STAMP_DIGITS = {"day": 8, "month": 6, "year": 4}
GONE = (404, 410, 451)
_MAX_ORIGINALS = 10_000


class Group(Struct, gc=False):
    """Captures of one page, which one of them stands for."""

    capture: Capture
    """The first listed of a run, the first good one of a period, or the latest of a page."""
    opening: Capture
    closing: Capture
    count: int = 1
    last_good: Capture | None = None
    first_seen_as: dict[State, datetime] | None = None
    """Since the last good capture."""
    latest: dict[str, Capture] | None = None
    """Each provider's last word on a period or a page."""
    chosen_by: frozenset[str] = frozenset()
    """The providers that have a capture of it which the filters take."""
    is_cut: bool = False
    """A provider broke off within the page, whose latest captures may be missing."""

    @property
    def state(self) -> State:
        return "unknown" if self.is_cut else self.state_by(self.capture)

    @property
    def since(self) -> datetime | None:
        """When a page that was once good was first seen in its present state."""
        return self.first_seen_as.get(self.state) if self.first_seen_as and self.state != "unknown" else None

    def state_by(self, capture: Capture) -> State:
        """An address that was never a page has not gone: crawlers follow many broken links."""
        if capture.status is None:
            return "unknown"
        if capture.status < 400:
            return "redirects" if capture.is_redirect else "alive"
        return "gone" if capture.status in GONE and self.last_good else "error"


def resolve_revisit(capture: Capture, originals: dict[str | None, Capture]) -> Capture:
    """A revisit and the row that it repeats may come in different replies. It adds to `originals`."""
    if capture.type != REVISIT_TYPE:
        if len(originals) < _MAX_ORIGINALS:
            originals[capture.content_digest] = capture
    elif capture.content_digest and (original := originals.get(capture.digest)):
        return replace(capture, status=capture.status or original.status, type=original.type)
    return capture


def page_rank(capture: Capture) -> int:
    """Orders the pages that share a key."""
    return zlib.crc32(urls.page_key(capture.url).encode())


def group_rows(
    batches: AsyncIterator[list[Capture]],
    per: Per,
    *,
    is_one_url: bool,
    chooses: Callable[[Capture], bool] | None = None,
) -> AsyncGenerator[list[Group]]:
    """A group is yielded once it is known to be whole. Pages that share a key are never in one group.

    With `chooses`, only pages of which it takes some capture are yielded, though all their captures count.
    """
    if per == "capture":
        return (list(map(Group, batch, batch, batch)) async for batch in batches)
    return _runs(batches, is_one_url) if per == "change" else _pages(batches, per, is_one_url, chooses)


async def _runs(batches: AsyncIterator[list[Capture]], is_one_url: bool) -> AsyncGenerator[list[Group]]:
    """In the order in which they opened."""
    page_of: Callable[[str], str] = (lambda url: "") if is_one_url else urls.page_key
    waiting: deque[Group] = deque()
    current: dict[str, Group] = {}
    async for batch in batches:
        whole: list[Group] = []
        for capture in batch:
            if waiting and not is_one_url and capture.key != waiting[0].opening.key:
                whole += waiting
                waiting, current = deque(), {}
            group = current.get(page := page_of(capture.url))
            if group and _is_unchanged(capture, group.opening):
                group.closing = capture
                group.count += 1
                continue
            waiting.append(group := Group(capture, capture, capture))
            current[page] = group
            while current[page_of(waiting[0].opening.url)] is not waiting[0]:
                whole.append(waiting.popleft())
        yield whole
    yield list(waiting)


def _is_unchanged(capture: Capture, other: Capture) -> bool:
    has_same_status = capture.status == other.status or None in (capture.status, other.status)
    return capture.content_digest is not None and capture.digest == other.digest and has_same_status


async def _pages(
    batches: AsyncIterator[list[Capture]],
    per: Per,
    is_one_url: bool,
    chooses: Callable[[Capture], bool] | None,
) -> AsyncGenerator[list[Group]]:
    """A group for each page under each key, or in each period there."""
    digits, section = STAMP_DIGITS.get(per, 0), ("", "")
    current: dict[str, Group] = {}
    originals: dict[str | None, Capture] = {}

    def whole() -> list[Group]:
        chosen = [group for group in current.values() if group.chosen_by]
        return sorted(chosen, key=lambda group: page_rank(group.opening))

    async for batch in batches:
        groups = []
        for capture in batch:
            if section != (section := ("" if is_one_url else capture.key, capture.stamp[:digits])):
                groups += whole()
                current, originals = {}, {}
            capture = resolve_revisit(capture, originals)
            if not (group := current.get(page := "" if is_one_url else urls.page_key(capture.url))):
                group = current[page] = Group(capture, capture, capture, 0, latest={})
            _add(capture, group, per)
            if capture.provider not in group.chosen_by and (not chooses or chooses(capture)):
                group.chosen_by |= {capture.provider}
        yield groups
    yield whole()


def _add(capture: Capture, group: Group, per: Per) -> None:
    assert group.latest is not None
    group.closing = capture
    group.count += 1
    if per != "url":
        group.latest[capture.provider] = capture
        group.capture = min(group.capture, capture, key=_fitness)
        return
    good = group.last_good
    if capture.status and capture.status < 300 and (not good or capture.time >= good.time):
        group.last_good = good = capture
    if good and capture.is_own_redirect(good):
        group.latest.setdefault(capture.provider, good)
        return
    group.latest[capture.provider] = capture
    if capture.time >= group.capture.time:
        if capture is good:
            group.first_seen_as = {}
        elif group.first_seen_as is not None:
            group.first_seen_as.setdefault(group.state_by(capture), capture.time)
        group.capture = capture


def _fitness(capture: Capture) -> tuple[int, datetime]:
    """Good before a revisit of who knows what, and that before a redirect or an error."""
    if capture.status is None:
        return int(capture.type == REVISIT_TYPE), capture.time
    return 2 * (capture.status >= 300), capture.time
