"""The routes: the app's views and files, the API, and MCP."""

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
from pastweb.web.guard import Guard, is_own_navigation

VIEWS = ("/", "/timeline", "/site", "/archive", "/providers")
_FOLDER = Path(__file__).parent


def create_app(ctx: Context, token: str | None) -> ASGIApp:
    """The MCP server's lifespan sweeps the archive at the start and closes `ctx` at the end."""
    # Windows takes these from the registry, where they can be wrong; a browser then refuses the file.
    for media_type, suffix in (("text/javascript", ".js"), ("text/css", ".css"), ("image/svg+xml", ".svg")):
        mimetypes.add_type(media_type, suffix)
    page = (_FOLDER / "page.html").read_text(encoding="utf-8")

    async def view(request: Request) -> HTMLResponse:
        opened_by = "own" if is_own_navigation(request.headers) else "foreign"
        return HTMLResponse(page.replace("{opened_by}", opened_by))

    sessions = StreamableHTTPSessionManager(server_for(ctx), stateless=True)
    routes = [
        *(Route(path, view) for path in VIEWS),
        Route("/api/{command:path}", Api(ctx)),
        Route("/mcp", StreamableHTTPASGIApp(sessions)),
        Mount("/static", StaticFiles(directory=_FOLDER / "static")),
    ]
    app = Starlette(routes=routes, lifespan=lambda _: sessions.run())
    return Guard(app, token, is_open=lambda path: path in VIEWS or path.startswith("/static/"))
