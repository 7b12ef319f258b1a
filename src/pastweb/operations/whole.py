"""A whole page, as `content`, `fetch` or `read` finds it: all its text, or its very bytes."""

import asyncio
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import NothingToRead
from pastweb.files import new_file, write_new
from pastweb.model import urls
from pastweb.model.document import Document
from pastweb.operations.excerpt import take_excerpt
from pastweb.text.render import Format, Rendering, render

if TYPE_CHECKING:
    from pastweb.context import Context


class WholePage(Struct, frozen=True):
    document: Document
    flaw: str | None
    warnings: list[str]
    kept_text: Rendering | None = None
    has_bytes: bool = True

    def text(self, format: Format, section: str) -> Rendering:
        rendering = self.kept_text or render(self.document, format)
        if not section:
            return rendering
        excerpt = take_excerpt(
            self.document, rendering, format, find="", offset=0, max_chars=sys.maxsize, section=section
        )
        return replace(rendering, text=excerpt.content, notes=excerpt.notes)

    def save(self, path: Path) -> Path:
        """Bytes that are cut short get a name that says so."""
        if not self.has_bytes:
            raise NothingToRead("only the text was kept, not the original bytes; --body prints it")
        if self.document.partial:
            path = new_file(f"{path}.partial", "out")
        write_new(path, self.document.body, "--out")
        return path


async def whole_page(ctx: "Context", command: str, asked: dict[str, Any]) -> WholePage:
    """`asked` has all the command's arguments, checked."""
    page = await {"content": _archived, "fetch": _live, "read": _kept}[command](ctx, asked)
    if page.document.is_rendering:
        page.warnings.append("this is a rendering of the page, not the bytes that the site sent")
    return page


async def _archived(ctx: "Context", asked: dict[str, Any]) -> WholePage:
    from pastweb.operations.page import get_page

    names = ("timestamp", "provider", "collection", "cache", "timeout")
    page = await get_page(ctx, asked["target"], **{name: asked[name] for name in names})
    return WholePage(page.document, page.flaw, page.warnings)


async def _live(ctx: "Context", asked: dict[str, Any]) -> WholePage:
    from pastweb.operations.fetch import fetch_live, keep_and_report

    url = urls.parse_url(asked["url"], "url", default_scheme="https")
    document = await fetch_live(ctx, url, asked["timeout"])
    kept = await asyncio.to_thread(keep_and_report, ctx, document, asked["format"], "", 1)
    warnings = [*filter(None, (kept.flaw, document.partial)), *kept.notes]
    return WholePage(replace(document, capture=kept.capture), kept.flaw, warnings)


async def _kept(ctx: "Context", asked: dict[str, Any]) -> WholePage:
    from pastweb.operations.read import flaw_of
    from pastweb.store.reading import read_entry

    which = asked["id"], asked["max_entries"], asked["format"]
    kept = await asyncio.to_thread(read_entry, ctx.store, *which, is_searched=False)
    _, document, text, has_bytes = kept
    flaw = await asyncio.to_thread(flaw_of, ctx, asked["id"], kept)
    warnings = [*filter(None, (flaw and f"this is not the page itself: {flaw}", document.partial))]
    return WholePage(document, flaw, warnings, text, has_bytes)
