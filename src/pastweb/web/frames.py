"""A capture as it looked. `/api/page` opens one, and `/replay/KEY/…` serves it and its parts.

A sandboxed frame has no origin and cannot send the token, so an unguessable key stands in for both.
"""

import asyncio
import base64
import secrets
from urllib.parse import urlencode

from cachetools import TTLCache
from starlette.requests import Request
from starlette.responses import Response

from pastweb.context import Context
from pastweb.model import times
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import Document
from pastweb.operations.content import content
from pastweb.operations.fetch import fetch
from pastweb.query.read import read_page
from pastweb.query.resolve import resolve
from pastweb.replay.finder import Finder
from pastweb.replay.gather import Find, find_part, gather
from pastweb.replay.html import POLICY
from pastweb.replay.inert import Inert, make_inert, references_in
from pastweb.replay.media_types import HTML, type_of
from pastweb.replay.references import Addresses, Reference, Role
from pastweb.text.extract import draw_pdf_page
from pastweb.web.replies import Emit

PREFIX = "/replay/"
_TIMEOUT_S = 120
_STYLES_ARE_SLOW_S = 0.6
_PDF = "application/pdf"
_HEADERS = {
    "Content-Security-Policy": f"sandbox allow-top-navigation-by-user-activation; {POLICY}",
    # To the sandboxed page, even its own parts are of another origin.
    "Access-Control-Allow-Origin": "*",
    "Cross-Origin-Resource-Policy": "cross-origin",
    "Cross-Origin-Opener-Policy": "unsafe-none",
}


async def keep(ctx: Context, given: dict[str, object]) -> dict[str, object]:
    """`fetch`, with the parts that showing the page later will need."""
    return (await fetch.run(ctx, fetch.for_tool(given)[0] | {"assets": True})).data()


class Frames:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._shown: TTLCache[str, _Shown] = TTLCache(12, ttl=3_600)

    def knows(self, key: str) -> bool:
        return key in self._shown

    async def open(self, given: dict[str, object], emit: Emit) -> dict[str, object]:
        """Tells each `frame` to show, or the `pictures`; then gives the parts. Hanging up stops the search.

        `at` is the capture, `target` and `provider` say whom to ask, and links lead to the time `near`.
        """
        at, near = str(given.pop("at", "")), str(given.pop("near", ""))
        asked = content.check(given)
        whom = {name: asked[name] for name in ("provider", "collection") if name in asked}
        async with self._ctx.inquire(collection=whom.get("collection", ""), timeout_s=_TIMEOUT_S) as inquiry:
            providers = (await resolve(inquiry, asked["target"], whom.get("provider", "all"))).providers
            own = inquiry.apart()
            pinned = await resolve(own, at or asked["target"], "all")
            page = (await read_page(own, pinned, None)).choice.document
            if page.capture.provider == LOCAL and not page.capture.holder:
                providers = []  # what your own copy loads is no archive's business
            onward = whom | {"near": near or times.iso(page.capture.time)}
            was_kept = await self._is_kept(page.capture)
            shown = _Shown(page, Finder(inquiry, page.capture, providers), onward, was_kept)
            self._shown[shown.key] = shown
            try:
                return await shown.tell(emit, self._ctx)
            finally:
                shown.stop_finding()

    async def serve(self, request: Request) -> Response:
        shown = self._shown.get(request.path_params["key"])
        if shown and shown.was_kept and not await self._is_kept(shown.capture):
            self._shown.clear()  # it has been forgotten, perhaps along with the others
            shown = None
        if not (inert := shown and await shown.file(request.path_params["name"])):
            return Response(None, 404, _HEADERS)
        return Response(inert.body, 200, _HEADERS | {"Content-Type": inert.content_type})

    async def _is_kept(self, capture: Capture) -> bool:
        look_up = self._ctx.store.holds if capture.provider == LOCAL else self._ctx.store.kept_snapshot
        return bool(await asyncio.to_thread(look_up, capture.snapshot))


class _Shown:
    """The browser and `gather` ask for the same parts, so each is looked for once."""

    def __init__(self, page: Document, find: Find, onward: dict[str, str], was_kept: bool) -> None:
        self.key, self.capture, self.was_kept = secrets.token_urlsafe(24), page.capture, was_kept
        self._page, self._finder, self._onward = page, find, onward
        self._finding: dict[tuple[str, Role], asyncio.Future[Document | None]] = {}
        self._is_stopped = False
        self._parts: dict[str, Reference] = {}
        self._symbols: dict[Reference, Document] = {}
        self._pdf_pages: list[str] = []

    async def tell(self, emit: Emit, ctx: Context) -> dict[str, object]:
        kind = await asyncio.to_thread(type_of, self._page)
        if kind == _PDF:
            first = await asyncio.to_thread(draw_pdf_page, self._page.body, 0)
            self._pdf_pages = [str(index) for index in range(first.pages if first.texts else 0)]
        if kind != HTML:
            names = ["page"] if kind.startswith("image/") else self._pdf_pages
            return {"pictures": [self._address(name) for name in names], "is_paged": kind == _PDF}
        async with asyncio.TaskGroup() as group:
            styling = group.create_task(self._await_styles())
            gathering = group.create_task(gather(self._page, self._find, ctx.progress))
            # A browser paints nothing until it has the style sheets.
            if not (await asyncio.wait([styling], timeout=_STYLES_ARE_SLOW_S))[0]:
                await emit({"frame": self._address("text")})
            await styling
            await emit({"frame": self._address("page")})
        return {"assets": gathering.result().assets, "missing": gathering.result().missing}

    async def _await_styles(self) -> None:
        references = await asyncio.to_thread(references_in, self._page)
        wanted = [one for one in references if one.role in ("style", "symbols")]
        found = await asyncio.gather(*(find_part(one, self._find) for one in wanted))
        self._symbols = {one: it for one, it in zip(wanted, found, strict=True) if isinstance(it, Document)}

    async def _find(self, url: str, role: Role) -> Document | None:
        if (url, role) not in self._finding:
            if self._is_stopped:
                return None
            self._finding[url, role] = asyncio.ensure_future(self._finder(url, role))
        await asyncio.wait([finding := self._finding[url, role]])
        return None if finding.cancelled() else finding.result()

    def stop_finding(self) -> None:
        self._is_stopped = True
        for finding in self._finding.values():
            finding.cancel()

    async def file(self, name: str) -> Inert | None:
        if name in self._pdf_pages:
            drawn = await asyncio.to_thread(draw_pdf_page, self._page.body, int(name))
            return next((Inert(base64.b64decode(png), "image/png") for png in drawn.texts if png), None)
        if name == "text":
            addresses = Addresses(link=self._link, link_target="_top")
        else:
            addresses = Addresses(self._part, self._link, self._symbols.get, "_top")
        if name in ("page", "text"):
            return await asyncio.to_thread(make_inert, self._page, addresses)
        reference = self._parts.get(name)
        if reference and isinstance(part := await find_part(reference, self._find), Document):
            return await asyncio.to_thread(make_inert, part, addresses, reference.role)
        return None

    def _address(self, name: str) -> str:
        return f"{PREFIX}{self.key}/{name}"

    def _part(self, reference: Reference) -> str:
        name = f"{reference.role}{hash(reference.urls)}"
        self._parts[name] = reference
        return self._address(name)

    def _link(self, url: str) -> str:
        """`via` shows that the click came from a page of ours, which the browser calls another site."""
        return "/timeline?" + urlencode({"url": url, **self._onward, "via": self.key})
