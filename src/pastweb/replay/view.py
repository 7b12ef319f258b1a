"""Put one page where a person can look at it: an HTML file, a picture or a PDF."""

import asyncio
import socket
import tempfile
import time
import uuid
import webbrowser
from contextlib import suppress
from html import escape
from pathlib import Path

from pastweb import files
from pastweb.config import VIEWS, BrowserSettings, Config
from pastweb.errors import InvalidArgument, PastwebError
from pastweb.model import times
from pastweb.model.capture import Capture

_SUFFIXES = (".html", ".htm", ".png", ".pdf")
_WIDTH_PX, _HEIGHT_PX = 1_280, 900
_MAX_PICTURE_HEIGHT_PX = 30_000
_DRAWING_TIMEOUT_MS = 120_000
_KEPT_S = 86_400
# A bar that stays at the foot of the window would cover words in mid-picture, and on every page of a PDF.
_UNPIN = """() => {
    const end = document.documentElement.scrollHeight - innerHeight;
    for (const element of document.querySelectorAll('*')) {
        if (getComputedStyle(element).position != 'fixed') continue;
        const was = element.getBoundingClientRect(), {width, height} = getComputedStyle(element);
        if (was.top >= innerHeight) continue;
        const style = element.style;
        style.cssText += ';position:absolute!important;inset:0 auto auto 0;transition:none';
        Object.assign(style, {width, height});
        const now = element.getBoundingClientRect();
        style.left = `${was.left - now.left}px`;
        style.top = `${was.top - now.top + (was.top > innerHeight / 2 ? end : 0)}px`;
    }
}"""


def new_file(out: str) -> Path:
    if not out.lower().endswith(_SUFFIXES):
        raise InvalidArgument.expected("out", "a name that ends in .html, .png or .pdf", out)
    return files.new_file(out, "out")


async def save(html: str, page: Capture, path: Path | None, config: Config) -> tuple[Path, list[str]]:
    """Where it is, and notes. With no path it is opened in the browser."""
    html += f"\n<!-- {escape(f'{page.url} as captured {times.iso(page.time)}: {page.snapshot}')} -->\n"
    content, notes = html.encode(), list[str]()
    if not path:
        return await asyncio.to_thread(_open_in_browser, content, config.cache_dir / VIEWS)
    if (suffix := path.suffix.lower()) in (".png", ".pdf"):
        content, notes = await _draw(content, config.browser, as_pdf=suffix == ".pdf")
    await asyncio.to_thread(files.write_new, path, content, "out")
    return path, notes


def _open_in_browser(content: bytes, folder: Path) -> tuple[Path, list[str]]:
    """The browser reads the file after we have ended, so a later view deletes it, or `forget` does."""
    with suppress(OSError):  # writing will say what is wrong
        for part in (folder.parent, folder):
            part.mkdir(0o700, parents=True, exist_ok=True)
        for old in folder.iterdir():
            if time.time() - old.stat().st_mtime > _KEPT_S:
                old.unlink()
    files.write_new(path := folder / f"{uuid.uuid4().hex}.html", content, "out")
    is_open = webbrowser.open(path.as_uri())
    return path, [] if is_open else ["no browser could be opened; open the file yourself"]


async def _draw(html: bytes, settings: BrowserSettings, *, as_pdf: bool) -> tuple[bytes, list[str]]:
    from pastweb.live.browser.chromium import chromium, first_line

    # The proxy is a port that is ours and answers nobody: intercepting requests would still let it connect.
    with tempfile.TemporaryDirectory(prefix="pastweb-view-") as folder, socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        await asyncio.to_thread(files.write_new, file := Path(folder, "page.html"), html, "out")
        async with chromium(settings, f"http://127.0.0.1:{dead.getsockname()[1]}") as browser:
            from playwright.async_api import Error, FloatRect

            try:
                tab = await browser.new_page(viewport={"width": _WIDTH_PX, "height": _HEIGHT_PX})
                tab.set_default_timeout(_DRAWING_TIMEOUT_MS)
                await tab.emulate_media(media="screen")  # print styles hide content
                await tab.goto(file.as_uri())
                await tab.evaluate(_UNPIN)
                if as_pdf:
                    return await tab.pdf(width=f"{_WIDTH_PX}px", height="1810px", print_background=True), []
                size = "(e => [e.scrollWidth, e.scrollHeight])(document.scrollingElement ?? document.body)"
                width, height = await tab.evaluate(size)
                wide_px = min(max(width, _WIDTH_PX), 2 * _WIDTH_PX)
                shown_px = min(max(height, _HEIGHT_PX), _MAX_PICTURE_HEIGHT_PX)
                clip = FloatRect(x=0, y=0, width=wide_px, height=shown_px)
                picture = await tab.screenshot(full_page=True, clip=clip, animations="disabled")
            except Error as error:
                raise PastwebError(
                    f"the browser could not draw it: {first_line(error)}. Try .html"
                ) from error
    cut = f"the picture has the first {shown_px:,} of {height:,} pixels; a .pdf has them all"
    return picture, [cut] * (height > shown_px)
