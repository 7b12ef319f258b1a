"""Every reply of the API is `{"text", "data"}`, an error too."""

from collections.abc import Awaitable, Callable, Mapping

import msgspec
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from pastweb.errors import InvalidArgument, NoAnswer, NothingToRead, PastwebError, ProviderError

Emit = Callable[[dict[str, object]], Awaitable[None]]
"""Sends one line of a streamed reply."""

LINES = "application/x-ndjson"
_STATUSES = ((InvalidArgument, 400), (NothingToRead, 404), (NoAnswer, 502), (ProviderError, 502))


def reply(text: str, data: object) -> Response:
    return _json({"text": text, "data": data}, 200)


def lines(produce: Callable[[Emit], Awaitable[None]]) -> ASGIApp:
    """A reply of JSON objects, one a line, each sent as soon as it is produced."""

    async def respond(_: Scope, __: Receive, send: Send) -> None:
        async def emit(line: dict[str, object]) -> None:
            await send(
                {"type": "http.response.body", "body": msgspec.json.encode(line) + b"\n", "more_body": True}
            )

        await send(
            {"type": "http.response.start", "status": 200, "headers": [(b"content-type", LINES.encode())]}
        )
        await produce(emit)
        await send({"type": "http.response.body"})

    return respond


def refusal(status: int, text: str, headers: Mapping[str, str] | None = None) -> Response:
    return _json({"text": text, "data": None}, status, headers)


def failure(error: PastwebError) -> Response:
    return _json(fields_of(error), status_of(error))


def fields_of(error: PastwebError) -> dict[str, object]:
    failures, call = (error.failures, error.next) if isinstance(error, NoAnswer) else ([], None)
    parts: dict[str, object] = {"problem": error.problem, "argument": error.argument, "failures": failures}
    parts |= {"next": call._asdict()} if call else {}
    return {"text": str(error), "data": None, "error": parts}


def status_of(error: PastwebError) -> int:
    """What is left, such as a full disk or a wrong setting, is the server's own trouble."""
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)


def _json(fields: dict[str, object], status: int, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(fields), status, headers, "application/json")
