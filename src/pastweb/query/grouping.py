"""One row for each change, period or URL."""

from collections.abc import AsyncGenerator, AsyncIterator
from typing import Literal

from msgspec import Struct

from pastweb.model.capture import Capture

Per = Literal["capture", "change", "day", "month", "year", "url"]
STAMP_DIGITS = {"day": 8, "month": 6, "year": 4}


class Group(Struct, gc=False):
    """Neighbouring rows of a listing, which one of them stands for."""

    capture: Capture
    """The first listed of a run, the earliest of a period, or the latest of a URL."""
    opening: Capture
    closing: Capture
    count: int = 1
    last_good: Capture | None = None


async def group_rows(
    batches: AsyncIterator[list[Capture]], per: Per, *, is_one_url: bool
) -> AsyncGenerator[list[Group]]:
    """A group is yielded once it is known to be whole."""
    if per == "capture":
        async for batch in batches:
            yield [Group(capture, capture, capture) for capture in batch]
        return
    group: Group | None = None
    async for batch in batches:
        whole = []
        for capture in batch:
            if group and (is_one_url or capture.key == group.opening.key) and _belongs(capture, group, per):
                group.closing = capture
                group.count += 1
            else:
                whole += [group] if group else []
                group = Group(capture, capture, capture)
            _choose(capture, group, per)
        yield whole
    yield [group] if group else []


def _belongs(capture: Capture, group: Group, per: Per) -> bool:
    other = group.opening
    if per == "change":
        has_same_status = capture.status == other.status or None in (capture.status, other.status)
        return capture.content_digest is not None and capture.digest == other.digest and has_same_status
    digits = STAMP_DIGITS.get(per, 0)
    return capture.stamp[:digits] == other.stamp[:digits]


def _choose(capture: Capture, group: Group, per: Per) -> None:
    if per in STAMP_DIGITS and capture.time < group.capture.time:
        group.capture = capture
    elif per == "url":
        good = group.last_good
        if capture.status and capture.status < 300 and (not good or capture.time >= good.time):
            group.last_good = good = capture
        if capture.time >= group.capture.time and not (good and capture.is_own_redirect(good)):
            group.capture = capture
