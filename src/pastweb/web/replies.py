"""Every reply of the API is `{"text", "data"}`, an error too."""

from collections.abc import Mapping

import msgspec
from starlette.responses import Response

from pastweb.errors import InvalidArgument, NoAnswer, NothingToRead, PastwebError, ProviderError

_STATUSES = ((InvalidArgument, 400), (NothingToRead, 404), (NoAnswer, 502), (ProviderError, 502))


def reply(text: str, data: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode({"text": text, "data": data}), status, headers, "application/json")


def refusal(status: int, text: str, headers: Mapping[str, str] | None = None) -> Response:
    return reply(text, None, status, headers)


def status_of(error: PastwebError) -> int:
    """What is left, such as a full disk or a wrong setting, is the server's own trouble."""
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)
