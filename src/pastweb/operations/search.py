"""Full-text search over the local archive."""

import asyncio
import re
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from pastweb.errors import InvalidArgument
from pastweb.model import times
from pastweb.model.entry import Damage, Hit, Search
from pastweb.model.target import parse_site
from pastweb.operations import calls
from pastweb.operations.declare import operation
from pastweb.operations.list import Cursor, DateFrom, DateTo, Site, Type, describe, parse_type
from pastweb.operations.result import Result
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context


class SearchResults(Result, frozen=True, kw_only=True):
    query: str
    filters: dict[str, str]
    hits: tuple[Hit, ...]
    total: int
    """How many pages match."""
    has_more: bool
    is_loose: bool
    """No page has every word, so these are the pages that have some."""
    searched: int
    """How many distinct texts were looked through."""
    notes: tuple[str, ...]
    damage: Damage
    continuation: dict[str, Any] | None

    def text(self) -> str:
        facts = [
            f"[local] {len(self.hits)} page(s) for {present.quoted(self.query)}",
            *(f"{name}={value}" for name, value in self.filters.items()),
            f"searched {self.searched} distinct text(s)",
            f"hasMore={str(self.has_more).lower()}",
            f"total={self.total}",
        ]
        header = [
            "; ".join(facts),
            *present.note_lines([*self.notes, *self.damage.notes()]),
            present.continuation({"id": self.hits[0].id}, "archive_read") if self.hits else None,
            present.continuation(self.continuation),
        ]
        shown = "\n".join(_describe_hit(number, hit) for number, hit in enumerate(self.hits, 1))
        return present.answer(header, present.fence(shown, "search results") if shown else None)


def _describe_hit(number: int, hit: Hit) -> str:
    versions = [f"newest of {hit.versions} matching versions"] if hit.versions > 1 else []
    missing = [f"lacks {', '.join(map(present.quoted, hit.missing))}"] if hit.missing else []
    return describe(number, hit, versions + missing) + (f"\n   > {hit.passage}" if hit.passage else "")


@operation(tool="archive_search", read_only=True, open_world=False)
async def search(
    ctx: "Context",
    query: Annotated[str, Meta(max_length=2_000, description='All words; "a phrase"; OR; -not')],
    *,
    site: Site = "",
    type: Type = "",
    date_from: DateFrom = "",
    date_to: DateTo = "",
    max: Annotated[int, Meta(ge=1, le=100, description="Pages")] = 10,
    cursor: Cursor = "",
) -> SearchResults:
    """Search the text of all pages kept locally."""
    if not re.fullmatch("[0-9]{0,7}", cursor):
        raise InvalidArgument.expected("cursor", "the one in a continue line", cursor)
    window, skip = times.parse_window(date_from, date_to, ("date_from", "date_to")), int(cursor or 0)
    wanted = Search(query, parse_site(site) if site else None, parse_type(type), window, max, skip)
    found = await asyncio.to_thread(ctx.store.search, wanted, ctx.progress)
    filters = {"site": site, "type": wanted.type, "date_from": date_from, "date_to": date_to}
    has_more = skip + max < found.total
    notes = {
        "only letters and digits are indexed, and the query has none": not found.has_words,
        "no page has every word; these are the best partial matches": found.is_loose,
        f"{found.unfinished} kept page(s) could not be searched whole: their text is lost or was cut short."
        " `rebuild` tries again": found.unfinished,
    }
    return SearchResults(
        query=query,
        filters={name: value for name, value in filters.items() if value},
        hits=found.hits,
        total=found.total,
        has_more=has_more,
        is_loose=found.is_loose,
        searched=found.searched,
        notes=tuple(note for note, applies in notes.items() if applies),
        damage=found.damage,
        continuation=calls.given(query=query, **filters, max=max, cursor=str(skip + max))
        if has_more
        else None,
    )
