"""`/api/COMMAND`: each tool of the operation table, over HTTP."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from pastweb.context import Context
from pastweb.errors import InvalidArgument, PastwebError
from pastweb.history.sides import LIVE
from pastweb.operations import table
from pastweb.web.lanes import Lanes
from pastweb.web.replies import error_reply, refusal, reply

_LANES = "lanes"
_SERVED_BY_GET = ("snapshots", "content", "diff", "history", "providers", "search", "list", "read", _LANES)
_MAX_BODY_BYTES = 1_000_000


class Api:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._operations = {operation.command: operation for operation in table.tools(ctx.config).values()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)

        async def answer(given: dict[str, object]) -> None:
            response = await self._respond(request.method, request.path_params["command"], given)
            await response(scope, receive, send)

        try:
            await _while_connected(answer(await _arguments(request)), receive)
        except PastwebError as error:
            await error_reply(error)(scope, receive, send)
        except ClientDisconnect:
            pass

    async def _respond(self, method: str, command: str, given: dict[str, object]) -> Response | Lanes:
        if command != _LANES and command not in self._operations:
            accepted = f"one of {', '.join(self._operations)}"
            return refusal(404, str(InvalidArgument.expected("operation", accepted, command)))
        if method != "POST" and (method != "GET" or not self._is_served_by_get(command, given)):
            what = "a diff against live" if (method, command) == ("GET", "diff") else command
            return refusal(405, f"{what} is not served by {method}; send a POST", {"Allow": "POST"})
        if command == _LANES:
            return await Lanes.plan(self._ctx, given)
        result = await self._operations[command].run(self._ctx, given, as_tool=True)
        return reply(result.text(), result.data())

    def _is_served_by_get(self, command: str, given: dict[str, object]) -> bool:
        if command == "diff":
            return str(self._operations[command].check(given, as_tool=True).get("after")).lower() != LIVE
        return command in _SERVED_BY_GET


async def _arguments(request: Request) -> dict[str, object]:
    """Those of the query, where a repeated name is a list, and those of a JSON body."""
    query = {name: request.query_params.getlist(name) for name in request.query_params}
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > _MAX_BODY_BYTES:
            raise InvalidArgument(f"body: past the limit of {_MAX_BODY_BYTES:,} bytes")
    try:
        posted = msgspec.json.decode(body or b"{}", type=dict[str, object])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidArgument(f"body: expected a JSON object of arguments; {error}") from error
    return {name: values[0] if len(values) == 1 else values for name, values in query.items()} | posted


async def _while_connected(work: Coroutine[Any, Any, None], receive: Receive) -> None:
    """Once the body is read, the only message left to receive is that the client has gone."""
    working, leaving = asyncio.create_task(work), asyncio.ensure_future(receive())
    try:
        await asyncio.wait((working, leaving), return_when=asyncio.FIRST_COMPLETED)
    finally:
        leaving.cancel()
        working.cancel()
    with suppress(asyncio.CancelledError):
        await working
