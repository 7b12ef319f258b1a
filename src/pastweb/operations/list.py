"""The entries of the local archive, newest first."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, get_args

from msgspec import Meta

from pastweb.errors import InvalidArgument
from pastweb.model import times
from pastweb.model.entry import Damage, EntryType, Summary, is_entry_id
from pastweb.model.target import parse_site
from pastweb.operations import calls
from pastweb.operations.declare import operation
from pastweb.operations.result import Result
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context

DateFrom = Annotated[str, Meta(description="Earliest date")]
DateTo = Annotated[str, Meta(description="Latest date")]
Site = Annotated[str, Meta(description="Domain or URL folder")]
Type = Annotated[str, Meta(description="fetch, search, capture or request")]
Cursor = Annotated[str, Meta(description="From a continue line")]

_MAX_TITLE_CHARS = 200


def parse_type(type: str) -> str:
    if type and type.lower() not in get_args(EntryType):
        raise InvalidArgument.expected("type", f"one of {', '.join(get_args(EntryType))}", type)
    return type.lower()


def describe(number: int, entry: Summary, more_facts: Sequence[str] = ()) -> str:
    """Two lines that hold others' words, and so belong inside a fence."""
    later = f", last {times.iso(entry.last_seen)}" if entry.last_seen > entry.time else ""
    facts = [
        f"status {entry.status}" if entry.status not in (None, 200) else None,
        f"from {entry.holder}" if entry.holder else None,
        f"seen {entry.sightings} times{later}" if entry.sightings > 1 else None,
        f"partial: {entry.partial}" if entry.partial else None,
        f"not requested; bytes of {entry.bytes_from}" if entry.bytes_from else None,
        *more_facts,
    ]
    title = present.quoted(present.shorten(entry.title, _MAX_TITLE_CHARS)) if entry.title else "untitled"
    first = f"{number}. {times.iso(entry.time)} [{entry.type}] {entry.id} {entry.source}"
    return f"{present.one_line(first)}\n   {present.one_line('; '.join(filter(None, [title, *facts])))}"


class Entries(Result, frozen=True, kw_only=True):
    date_from: str
    date_to: str
    filters: dict[str, str]
    entries: tuple[Summary, ...]
    total: int
    continuation: dict[str, Any] | None
    damage: Damage

    def text(self) -> str:
        window = f"; window={self.date_from}..{self.date_to}" if self.date_from or self.date_to else ""
        filters = "".join(f"; {name}={value}" for name, value in self.filters.items())
        total = f"; total={self.total}" if self.total else ""
        header = [
            f"[local] {len(self.entries)} entries, newest first{window}{filters}{total}",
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
    site: Site = "",
    type: Type = "",
    date_from: DateFrom = "",
    date_to: DateTo = "",
    max: Annotated[int, Meta(ge=1, le=1_000, description="Entries")] = 50,
    cursor: Cursor = "",
) -> Entries:
    """List local archive entries, newest first."""
    from pastweb.store.lookups import Selection

    if is_entry_id(date_to):  # an id ends the listing as a date does
        cursor, date_to = date_to, ""
    if cursor and not is_entry_id(cursor):
        raise InvalidArgument.expected("cursor", "the one in a continue line", cursor)
    window = times.parse_window(date_from, date_to, ("date_from", "date_to"))
    selection = Selection(site=parse_site(site) if site else None, window=window, type=parse_type(type))
    listing = await asyncio.to_thread(ctx.store.entries, selection, cursor, max)
    filters = {name: value for name, value in (("site", site), ("type", selection.type)) if value}
    following = calls.given(**filters, date_from=date_from, date_to=date_to, max=max)
    return Entries(
        date_from=date_from,
        date_to=date_to,
        filters=filters,
        entries=listing.entries,
        total=listing.total,
        continuation=following | {"cursor": listing.entries[-1].id} if listing.has_more else None,
        damage=listing.damage,
    )
