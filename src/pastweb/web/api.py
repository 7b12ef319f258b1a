"""`/api/COMMAND`: each tool of the operation table over HTTP, and the calls that are only the app's."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from pastweb.context import Context
from pastweb.errors import InvalidArgument, PastwebError
from pastweb.history.sides import LIVE
from pastweb.operations import table
from pastweb.operations.diff import diff
from pastweb.operations.updates import with_updates
from pastweb.web import redlines, typeset
from pastweb.web.frames import Frames, keep
from pastweb.web.lanes import lanes
from pastweb.web.replies import LINES, Emit, failure, fields_of, lines, refusal, reply, status_of
from pastweb.web.report import report

_WITH_OWN_REPLY = {"lanes": lanes, "report": report}
_FOR_THE_APP = {
    "changelog": redlines.changelog,
    "comparison": redlines.comparison,
    "reading": typeset.reading,
    "highlights": typeset.highlights,
    "keep": keep,
}
_SERVED_BY_GET = (
    *("snapshots", "content", "history", "providers", "search", "list", "read"),
    *("lanes", "page", "changelog", "reading"),
)
_MAX_BODY_BYTES = 8_000_000


class Api:
    def __init__(self, ctx: Context, frames: Frames) -> None:
        self._ctx, self._frames = ctx, frames
        self._operations = {operation.command: operation for operation in table.tools(ctx.config).values()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)

        async def answer(given: dict[str, object]) -> None:
            response = await self._respond(request, given)
            await response(scope, receive, send)

        try:
            await _while_connected(answer(await _arguments(request)), receive)
        except PastwebError as error:
            await failure(error)(scope, receive, send)
        except ClientDisconnect:
            pass

    async def _respond(self, request: Request, given: dict[str, object]) -> ASGIApp:
        method, command = request.method, request.path_params["command"]
        if command not in (*self._operations, *_FOR_THE_APP, *_WITH_OWN_REPLY, "page"):
            accepted = f"one of {', '.join(self._operations)}"
            return refusal(404, str(InvalidArgument.expected("operation", accepted, command)))
        if method != "POST" and (method != "GET" or not _is_served_by_get(command, given)):
            what = "a diff against live" if (method, command) == ("GET", "diff") else command
            return refusal(405, f"{what} is not served by {method}; send a POST", {"Allow": "POST"})
        if command in _WITH_OWN_REPLY:
            return await _WITH_OWN_REPLY[command](self._ctx, given)
        if command == "page" or LINES in request.headers.get("accept", ""):
            return lines(partial(self._stream, command, given))
        return reply(*await self._run(command, given))

    async def _run(self, command: str, given: dict[str, object]) -> tuple[str, object]:
        if command in _FOR_THE_APP:
            return "", await _FOR_THE_APP[command](self._ctx, given)
        result = await self._operations[command].run_as_tool(self._ctx, given)
        return result.text(), result.data()

    async def _stream(self, command: str, given: dict[str, object], emit: Emit) -> None:
        """A line for each update. The last is the usual reply, with the status that it would have had."""

        async def work() -> tuple[str, object]:
            if command == "page":
                return "", await self._frames.open(given, emit)
            return await self._run(command, given)

        try:
            text, data = await with_updates(self._ctx, work(), lambda kind, text: emit({kind: text}))
            await emit({"status": 200, "text": text, "data": data})
        except PastwebError as error:
            await emit({"status": status_of(error), **fields_of(error)})


def _is_served_by_get(command: str, given: dict[str, object]) -> bool:
    if command in ("diff", "comparison"):
        # With no `before`, an entry is compared with the live page.
        sides = diff.check(diff.for_tool(given)[0])
        return "before" in sides and sides.get("after", "").lower() != LIVE
    return command in _SERVED_BY_GET


async def _arguments(request: Request) -> dict[str, object]:
    """Those of the query, where a repeated name is a list, and those of a JSON body."""
    query = {name: request.query_params.getlist(name) for name in request.query_params}
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > _MAX_BODY_BYTES:
            raise InvalidArgument.of("body", f"past the limit of {_MAX_BODY_BYTES:,} bytes")
    try:
        posted = msgspec.json.decode(body or b"{}", type=dict[str, object])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidArgument.of("body", f"expected a JSON object of arguments; {error}") from error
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
