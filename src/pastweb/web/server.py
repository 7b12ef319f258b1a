"""Listen, say where, and run the app until interrupted."""

import os
import re
import socket
import sys
import threading
import webbrowser

import uvicorn

from pastweb.config import Config
from pastweb.context import Context
from pastweb.errors import ConfigError, InvalidArgument, PastwebError
from pastweb.web.app import create_app
from pastweb.web.command import LOOPBACK, TOKEN_VARIABLE
from pastweb.web.guard import is_loopback

_MIN_TOKEN_CHARS = 16


def serve(
    config: Config, host: str, port: int, *, opens_browser: bool, first_view: str = "/", demo: str = ""
) -> None:
    token = _token_for(host)
    server = create_server(config, token, demo)
    with _listen(host, port) as listener:
        origin = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        print(f"Timeline: {origin}{first_view}\nMCP:      {origin}/mcp\nCtrl-C stops it.", flush=True)
        if opens_browser and is_loopback(host) and _has_desktop():
            threading.Thread(target=webbrowser.open, args=(origin + first_view,), daemon=True).start()
        server.run([listener])


def create_server(config: Config, token: str | None, demo: str = "") -> uvicorn.Server:
    # No access log: its lines would be a record of what was looked up.
    settings = uvicorn.Config(
        create_app(Context(config), token, demo),
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
    )
    return _Server(settings)


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Hang up first, which cancels each call; a slow archive would otherwise hold up Ctrl-C."""
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await super().shutdown(sockets)


def _token_for(host: str) -> str | None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not token and not is_loopback(host):
        raise InvalidArgument.of(
            "host",
            f"{host[:80]!r} is not loopback, so others could read your archive. "
            f"Set {TOKEN_VARIABLE} to a secret of {_MIN_TOKEN_CHARS} or more characters",
        )
    if token and not re.fullmatch(rf"[!-~]{{{_MIN_TOKEN_CHARS},}}", token):
        raise ConfigError(
            f"{TOKEN_VARIABLE}: expected {_MIN_TOKEN_CHARS} or more ASCII characters without spaces"
        )
    return token or None


def _listen(host: str, port: int) -> socket.socket:
    # A hosts file could point `localhost` anywhere.
    address = LOOPBACK if host.lower() == "localhost" else host
    try:
        return socket.create_server(
            (address, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise PastwebError(f"cannot listen on {host}:{port}: {cause}. --port 0 takes a free port") from error


def _has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    has_display = sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
    return has_display and sys.stdout.isatty()
