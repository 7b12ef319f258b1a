"""Search the live web, and keep the results."""

import asyncio
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from pastweb.errors import NoAnswer, ProviderError, RateLimited, TimedOut, Unavailable
from pastweb.live.web_search import Challenged, Engine, Form, ResultPage, WebResult, engine_for
from pastweb.model import urls
from pastweb.model.document import MAX_REDIRECTS
from pastweb.operations.declare import Result, operation
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context
    from pastweb.net.network import Network

_TIMEOUT_S = 30
_PATIENCE_S = 5
_PAUSE_AFTER_CHALLENGE_S = 3_600
_MAX_REPLY_BYTES = 5_000_000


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
    settings = ctx.config.web_search
    try:
        results, partial = await _gather(ctx.network, engine_for(settings), query, max)
    except ProviderError as error:
        failure = f"could not search for {present.quoted(query)}: {settings.engine}: {error}"
        raise NoAnswer(present.answer([failure])) from error
    content = present.answer([partial and f"partial: {partial}"], _listed(results) or "No results.")
    kept = await asyncio.to_thread(ctx.store.keep_text, query, f"Search: {query}", content)
    return WebResults(id=kept.id, engine=settings.engine, query=query, results=results, partial=partial)


def _listed(results: list[WebResult]) -> str:
    return "\n".join(
        f"{rank}. " + "\n   ".join(filter(None, (hit.title, hit.url, hit.date, hit.snippet)))
        for rank, hit in enumerate(results, 1)
    )


async def _gather(
    network: "Network", engine: Engine, query: str, wanted: int
) -> tuple[list[WebResult], str | None]:
    """The results, and why some may be missing. A failure after the first page costs only the rest."""
    found: dict[str, WebResult] = {}
    form: Form | None = engine.first(query)
    gap = None
    deadline = asyncio.get_running_loop().time() + _TIMEOUT_S
    while form and len(found) < wanted:
        try:
            page = await _ask(network, engine, form, deadline)
        except ProviderError as error:
            if not found:
                raise
            gap = f"further results could not be had: {error}"
            break
        fresh = {result.url: result for result in page.results if result.url not in found}
        found |= fresh
        form, gap = page.next if fresh else None, gap or page.gap
    return list(found.values())[:wanted], gap


async def _ask(network: "Network", engine: Engine, form: Form, deadline: float) -> ResultPage:
    from pastweb.net.http import Request
    from pastweb.net.pace import Lane
    from pastweb.providers.replies import requested_pause_s

    url, body = engine.address(form)
    host, _ = urls.host_and_port(url)
    lane = Lane(urls.endpoint(url), "search", 0 if urls.is_private_host(host) else engine.per_minute, burst=2)
    try:
        async with asyncio.timeout_at(deadline):
            for _ in range(MAX_REDIRECTS + 1):
                await network.pacer.wait_turn(lane, _PATIENCE_S)
                method = "POST" if body else "GET"
                request = Request(url, _MAX_REPLY_BYTES, _TIMEOUT_S, True, method, form=body)
                reply = await network.http.send(request)
                # The query goes to the configured engine and to nobody else.
                if not (target := reply.redirect_target) or urls.origin(target) != urls.origin(url):
                    break
                url = target
    except TimeoutError as error:
        raise TimedOut(f"no answer within {_TIMEOUT_S} s") from error
    if pause_s := requested_pause_s(reply):
        await network.pacer.pause(lane, pause_s)
        raise RateLimited.for_seconds(pause_s)
    if reply.is_cut or reply.is_capped:
        raise Unavailable("its reply was cut short")
    try:
        return await asyncio.to_thread(engine.read, reply, form)
    except Challenged:
        await network.pacer.pause(lane, _PAUSE_AFTER_CHALLENGE_S)  # only silence lifts the block
        raise
