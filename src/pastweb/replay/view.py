"""Put one page where a person can look at it: an HTML file, a picture or a PDF."""

import asyncio
import socket
import tempfile
from html import escape
from pathlib import Path

from pastweb import files
from pastweb.config import BrowserSettings
from pastweb.errors import InvalidArgument, PastwebError
from pastweb.model import times
from pastweb.model.capture import Capture

_SUFFIXES = (".html", ".htm", ".png", ".pdf")
_WIDTH_PX, _HEIGHT_PX = 1_280, 900
_MAX_PICTURE_HEIGHT_PX = 30_000
_DRAWING_TIMEOUT_MS = 120_000


def new_file(out: str) -> Path:
    if not out.lower().endswith(_SUFFIXES):
        raise InvalidArgument.expected("out", "a name that ends in .html, .png or .pdf", out)
    return files.new_file(out, "out")


async def save(
    html: str, page: Capture, path: Path | None, browser: BrowserSettings
) -> tuple[Path, list[str]]:
    """Where it is, and notes. With no path it goes to a temporary folder, and is opened in the browser."""
    html += f"\n<!-- {escape(f'{page.url} as captured {times.iso(page.time)}: {page.snapshot}')} -->\n"
    content, notes = html.encode(), list[str]()
    if path and (suffix := path.suffix.lower()) in (".png", ".pdf"):
        content, notes = await _draw(content, browser, as_pdf=suffix == ".pdf")
    written = await asyncio.to_thread(_write, content, path)
    if not path and not await asyncio.to_thread(_open_in_browser, written):
        notes.append("no browser could be opened; open the file yourself")
    return written, notes


def _write(content: bytes, path: Path | None) -> Path:
    path = path or Path(tempfile.mkdtemp(prefix="pastweb-view-"), "page.html")
    files.write_new(path, content, "out")
    return path


def _open_in_browser(path: Path) -> bool:
    import webbrowser

    return webbrowser.open(path.as_uri())


async def _draw(html: bytes, settings: BrowserSettings, *, as_pdf: bool) -> tuple[bytes, list[str]]:
    from pastweb.live.browser.chromium import chromium, first_line

    # The proxy is a port that is ours and answers nobody: intercepting requests would still let it connect.
    with tempfile.TemporaryDirectory(prefix="pastweb-view-") as folder, socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        file = await asyncio.to_thread(_write, html, Path(folder, "page.html"))
        async with chromium(settings, f"http://127.0.0.1:{dead.getsockname()[1]}") as browser:
            from playwright.async_api import Error

            try:
                tab = await browser.new_page(viewport={"width": _WIDTH_PX, "height": _HEIGHT_PX})
                tab.set_default_timeout(_DRAWING_TIMEOUT_MS)
                await tab.emulate_media(media="screen")  # print styles hide content
                await tab.goto(file.as_uri())
                if as_pdf:
                    return await tab.pdf(width=f"{_WIDTH_PX}px", height="1810px", print_background=True), []
                size = "(e => [e.scrollWidth, e.scrollHeight])(document.scrollingElement ?? document.body)"
                width, height = await tab.evaluate(size)
                shown_px = min(max(height, _HEIGHT_PX), _MAX_PICTURE_HEIGHT_PX)
                picture = await tab.screenshot(
                    full_page=True,
                    clip={
                        "x": 0,
                        "y": 0,
                        "width": min(max(width, _WIDTH_PX), 2 * _WIDTH_PX),
                        "height": shown_px,
                    },
                    animations="disabled",
                )
            except Error as error:
                raise PastwebError(
                    f"the browser could not draw it: {first_line(error)}. Try .html"
                ) from error
    cut = f"the picture has the first {shown_px:,} of {height:,} pixels; a .pdf has them all"
    return picture, [cut] * (height > shown_px)
