"""Ask a web search engine for page after page of results."""

import asyncio

from msgspec.structs import replace

from pastweb.errors import ProviderError, RateLimited, TimedOut, Unavailable
from pastweb.live.engines import Challenged, Engine, Form, ResultPage, WebResult, engine_for
from pastweb.model import urls
from pastweb.net.http import Reply, Request
from pastweb.net.network import Network
from pastweb.net.pace import Lane
from pastweb.net.sender import Sender, lane_for

_TIMEOUT_S = 30
_PATIENCE_S = 5
_BLOCK_S = 3_600
_MAX_REPLY_BYTES = 5_000_000


async def search(network: Network, query: str, wanted: int) -> tuple[list[WebResult], str | None]:
    """The results, and why some may be missing. A failure after the first page costs only the rest."""
    engine = engine_for(network.config.web_search)
    sender = _EngineSender(network, engine)
    found: dict[str, WebResult] = {}
    form: Form | None = engine.first(query)
    gap = None
    while form and len(found) < wanted:
        try:
            page = await sender.ask(form)
        except ProviderError as error:
            if engine.alternatives and isinstance(error, Challenged | RateLimited):
                error.args = (f"{error.detail}; {engine.alternatives}",)
            if not found:
                raise
            gap = f"further results could not be had: {error}"
            break
        fresh = {result.url: result for result in page.results if result.url not in found}
        found |= fresh
        form, gap = page.next if fresh else None, gap or page.gap
    return list(found.values())[:wanted], gap


class _EngineSender(Sender):
    def __init__(self, network: Network, engine: Engine) -> None:
        super().__init__(network, patience_s=_PATIENCE_S, retries=1)
        self._engine = engine
        self._deadline = asyncio.get_running_loop().time() + _TIMEOUT_S

    async def ask(self, form: Form) -> ResultPage:
        url, body = self._engine.address(form)
        try:
            async with asyncio.timeout_at(self._deadline):
                *_, reply = await self.send(
                    Request(url, _MAX_REPLY_BYTES, _TIMEOUT_S, headers=self._engine.headers, form=body)
                )
        except TimeoutError as error:
            raise TimedOut(f"no answer within {_TIMEOUT_S} s") from error
        if reply.is_cut or reply.is_capped:
            raise Unavailable("its reply was cut short")
        try:
            return await asyncio.to_thread(self._engine.read, reply, form)
        except Challenged:
            await self.network.pacer.pause(self.lane(url), _BLOCK_S)  # only silence lifts the block
            raise

    def prepare(self, request: Request) -> Request:
        return replace(request, is_trusted=True)

    def lane(self, url: str) -> Lane:
        return lane_for(url, "search", self._engine.per_minute, self._engine.burst)

    def pause_s(self, reply: Reply) -> float:
        return self._engine.pause_s(reply)

    def redirected(self, request: Request, reply: Reply) -> Request | None:
        """The query and the key go to the configured engine and to nobody else."""
        target = reply.redirect_target
        return (
            replace(request, url=target) if target and urls.origin(target) == urls.origin(reply.url) else None
        )
