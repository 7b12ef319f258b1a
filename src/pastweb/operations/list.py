"""The entries of the local archive, newest first."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from pastweb.model import times
from pastweb.model.entry import Damage, Summary, is_entry_id
from pastweb.operations.declare import Result, operation
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context

DateFrom = Annotated[str, Meta(description="Earliest date")]
DateTo = Annotated[str, Meta(description="Latest date")]

_MAX_TITLE_CHARS = 200


def describe(number: int, entry: Summary, more_facts: Sequence[str] = ()) -> str:
    """Two lines that hold others' words, and so belong inside a fence."""
    later = f", last {times.iso(entry.last_seen)}" if entry.last_seen > entry.time else ""
    facts = [
        f"status {entry.status}" if entry.status not in (None, 200) else None,
        f"from {entry.holder}" if entry.holder else None,
        f"seen {entry.sightings} times{later}" if entry.sightings > 1 else None,
        *more_facts,
    ]
    title = present.quoted(present.shorten(entry.title, _MAX_TITLE_CHARS)) if entry.title else "untitled"
    first = f"{number}. {times.iso(entry.time)} [{entry.type}] {entry.id} {entry.source}"
    return f"{present.one_line(first)}\n   {present.one_line('; '.join(filter(None, [title, *facts])))}"


class Entries(Result, frozen=True, kw_only=True):
    date_from: str
    date_to: str
    entries: tuple[Summary, ...]
    continuation: dict[str, Any] | None
    damage: Damage

    def text(self) -> str:
        window = f"; window={self.date_from}..{self.date_to}" if self.date_from or self.date_to else ""
        header = [
            f"[local] {len(self.entries)} entries, newest first{window}",
            *present.note_lines(self.damage.notes()),
            present.continuation(self.continuation),
        ]
        shown = "\n".join(
            describe(number, entry, [f"{entry.chars} characters", entry.file])
            for number, entry in enumerate(self.entries, 1)
        )
        return present.answer(header, present.fence(shown, "archive entries") if shown else None)


@operation(tool="archive_list", read_only=True, open_world=False)
async def list_(
    ctx: "Context",
    *,
    date_from: DateFrom = "",
    date_to: DateTo = "",
    max: Annotated[int, Meta(ge=1, le=1_000, description="Entries")] = 50,
) -> Entries:
    """List local archive entries, newest first."""
    from pastweb.store.lookups import Selection

    # Many entries can share a second, so a continuation gives an id where a date would stand.
    after = date_to if is_entry_id(date_to) else None
    window = times.parse_window(date_from, "" if after else date_to, ("date_from", "date_to"))
    listing = await asyncio.to_thread(ctx.store.entries, Selection(window=window), after, max)
    start = {"date_from": date_from} if date_from else {}
    return Entries(
        date_from=date_from,
        date_to=date_to,
        entries=listing.entries,
        continuation={**start, "date_to": listing.entries[-1].id, "max": max} if listing.has_more else None,
        damage=listing.damage,
    )
