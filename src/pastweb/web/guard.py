"""Who may ask, and what a browser may do with the answers."""

import ipaddress
import re
import secrets
from collections.abc import Callable

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pastweb.web.replies import refusal

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-dns-prefetch-control", b"off"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    # Answers stay out of the browser's files, and a view is told afresh how it was reached.
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    """Decided without DNS, which is what a rebinding site controls."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_own_navigation(headers: Headers) -> bool:
    """Whether the browser vouches that the user, or this app, made the request."""
    return headers.get("sec-fetch-site") in ("same-origin", "none")


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, is_open: Callable[[str], bool]) -> None:
        """`is_open` tells the paths that any site may ask for: they hold no data, or have a key in them."""
        self._app, self._token, self._is_open = app, token, is_open

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = message.get("headers", ())  # an archived page has a policy of its own
                message["headers"] = [*own, *(one for one in _HEADERS if one[0] not in dict(own))]
            await send(message)

        refused = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (refused or self._app)(scope, receive, send_with_policy)

    def _refusal(self, path: str, headers: Headers) -> Response | None:
        host = headers.get("host", "").lower()
        # A server with a token may go by any name: a rebinding site does not have the token.
        if not self._token and not is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
            return refusal(403, "refused: the Host header must be localhost or a loopback address")
        if "sec-purpose" in headers:
            # Browsers label a prefetch as the user's own act, even when another site asked for it.
            return refusal(403, "refused: nothing here is prefetched")
        if self._is_open(path):
            return None
        own_origins = (f"http://{host}", f"https://{host}")
        is_own_origin = headers.get("origin", own_origins[0]).lower() in own_origins
        if not is_own_origin or ("sec-fetch-site" in headers and not is_own_navigation(headers)):
            return refusal(403, "refused: this request comes from another site")
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        if self._token and not (
            scheme.lower() == "bearer" and secrets.compare_digest(offered.encode(), self._token.encode())
        ):
            text = "this server needs its token: send `Authorization: Bearer TOKEN`"
            return refusal(401, text, {"WWW-Authenticate": "Bearer"})
        return None
