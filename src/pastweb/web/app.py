"""The routes: the app's views and files, the API, and MCP."""

import html
import mimetypes
from pathlib import Path

from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from pastweb.context import Context
from pastweb.mcp import server_for
from pastweb.web.api import Api
from pastweb.web.frames import PREFIX, Frames
from pastweb.web.guard import Guard, is_own_navigation

VIEWS = ("/", "/timeline", "/site", "/archive", "/providers")
_FOLDER = Path(__file__).parent


def create_app(ctx: Context, token: str | None, demo: str = "") -> ASGIApp:
    """The MCP server's lifespan sweeps the archive at the start and closes `ctx` at the end.

    `demo` is the address to try, where the archives are stand-ins.
    """
    # Windows takes these from the registry, where they can be wrong; a browser then refuses the file.
    for media_type, suffix in (("text/javascript", ".js"), ("text/css", ".css"), ("image/svg+xml", ".svg")):
        mimetypes.add_type(media_type, suffix)
    page, frames = (_FOLDER / "page.html").read_text(encoding="utf-8"), Frames(ctx)

    async def view(request: Request, missed: Exception | None = None) -> HTMLResponse:
        """A mistyped path gets the app too, which says so."""
        is_own = is_own_navigation(request.headers) or frames.knows(request.query_params.get("via", ""))
        filled = page.format(opened_by="own" if is_own else "foreign", demo=html.escape(demo))
        return HTMLResponse(filled, 404 if missed else 200)

    sessions = StreamableHTTPSessionManager(server_for(ctx), stateless=True)
    routes = [
        *(Route(path, view) for path in VIEWS),
        Route("/api/{command:path}", Api(ctx, frames)),
        Route(PREFIX + "{key}/{name}", frames.serve),
        Route("/mcp", StreamableHTTPASGIApp(sessions)),
        Mount("/static", StaticFiles(directory=_FOLDER / "static")),
    ]
    app = Starlette(routes=routes, exception_handlers={404: view}, lifespan=lambda _: sessions.run())
    return Guard(app, token, is_open=lambda path: not path.startswith(("/api", "/mcp")))
