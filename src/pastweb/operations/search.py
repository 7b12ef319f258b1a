"""Full-text search over the local archive."""

import asyncio
from typing import TYPE_CHECKING, Annotated, get_args

from msgspec import Meta

from pastweb.errors import InvalidArgument
from pastweb.model import times
from pastweb.model.entry import Damage, EntryType, Hit, Search
from pastweb.model.target import parse_site
from pastweb.operations.declare import Result, operation
from pastweb.operations.list import DateFrom, DateTo, describe
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context

_MAX_HITS = 100


class SearchResults(Result, frozen=True, kw_only=True):
    query: str
    filters: dict[str, str]
    hits: tuple[Hit, ...]
    has_more: bool
    searched: int
    """How many distinct texts were looked through."""
    notes: tuple[str, ...]
    damage: Damage

    def text(self) -> str:
        facts = [
            f"[local] {len(self.hits)} page(s) for {present.quoted(self.query)}",
            *(f"{name}={value}" for name, value in self.filters.items()),
            f"searched {self.searched} distinct text(s)",
            f"hasMore={str(self.has_more).lower()}",
        ]
        header = [
            "; ".join(facts),
            *present.note_lines([*self.notes, *self.damage.notes()]),
            present.continuation({"id": self.hits[0].id}, "archive_read") if self.hits else None,
        ]
        shown = "\n".join(_describe_hit(number, hit) for number, hit in enumerate(self.hits, 1))
        return present.answer(header, present.fence(shown, "search results") if shown else None)


def _describe_hit(number: int, hit: Hit) -> str:
    versions = [f"newest of {hit.versions} matching versions"] if hit.versions > 1 else []
    return describe(number, hit, versions) + (f"\n   > {hit.passage}" if hit.passage else "")


@operation(tool="archive_search", read_only=True, open_world=False)
async def search(
    ctx: "Context",
    query: Annotated[str, Meta(max_length=2_000, description='All words; "a phrase"; -not')],
    *,
    site: Annotated[str, Meta(description="Domain or URL folder")] = "",
    type: Annotated[str, Meta(description="fetch, search, capture or request")] = "",
    date_from: DateFrom = "",
    date_to: DateTo = "",
    max: Annotated[int, Meta(ge=1, le=_MAX_HITS, description="Pages")] = 10,
) -> SearchResults:
    """Search the text of all pages kept locally."""
    if type and type.lower() not in get_args(EntryType):
        raise InvalidArgument.expected("type", f"one of {', '.join(get_args(EntryType))}", type)
    window = times.parse_window(date_from, date_to, ("date_from", "date_to"))
    wanted = Search(query, parse_site(site) if site else None, type.lower(), window, max)
    found = await asyncio.to_thread(ctx.store.search, wanted, ctx.progress)
    filters = {
        "site": wanted.site.url if wanted.site else "",
        "type": wanted.type,
        "date_from": date_from,
        "date_to": date_to,
    }
    notes = []
    if not found.has_words:
        notes.append("only letters and digits are indexed, and the query has none")
    if found.has_more:
        notes.append(f"more pages match; narrow the search{' or raise max' if max < _MAX_HITS else ''}")
    return SearchResults(
        query=query,
        filters={name: value for name, value in filters.items() if value},
        hits=found.hits,
        has_more=found.has_more,
        searched=found.searched,
        notes=tuple(notes),
        damage=found.damage,
    )
