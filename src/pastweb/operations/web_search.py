"""Search the live web, and keep the results."""

import asyncio
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from pastweb.errors import ProviderError
from pastweb.live.engines import WebResult, engine_name
from pastweb.operations import calls
from pastweb.operations.declare import operation
from pastweb.operations.result import Result
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context


class WebResults(Result, frozen=True, kw_only=True):
    id: str
    engine: str
    query: str
    results: list[WebResult]
    partial: str | None
    """Why results may be missing, if they may."""

    def text(self) -> str:
        header = [
            f"[engine={self.engine}] {len(self.results)} result(s) for {present.quoted(self.query)}",
            f"id: {self.id}",
            self.partial and f"partial: {self.partial}",
        ]
        listed = _listed(self.results)
        return present.answer(header, listed and present.fence(listed, "search results"))


@operation(tool="web_search", read_only=False)
async def web_search(
    ctx: "Context",
    query: Annotated[str, Meta(max_length=499, description="Search words")],
    *,
    max: Annotated[int, Meta(ge=1, le=50, description="Results")] = 10,
) -> WebResults:
    """Search the live web, and keep the results."""
    from pastweb.live.web_search import search

    engine = engine_name(ctx.config.web_search)
    try:
        results, partial = await search(ctx.network, query, max)
    except ProviderError as error:
        raise calls.failed(f"could not search for {present.quoted(query)}: {engine}: {error}") from error
    content = present.answer([partial and f"partial: {partial}"], _listed(results) or "No results.")
    kept = await asyncio.to_thread(ctx.store.keep_text, query, f"Search: {query}", content)
    return WebResults(id=kept.id, engine=engine, query=query, results=results, partial=partial)


def _listed(results: list[WebResult]) -> str:
    return "\n".join(
        f"{rank}. " + "\n   ".join(filter(None, (hit.title, hit.url, hit.date, hit.snippet)))
        for rank, hit in enumerate(results, 1)
    )
