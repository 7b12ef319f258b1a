"""Start a Chromium that can reach nothing but a proxy, and make sure that it ends."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pastweb.config import BrowserSettings
from pastweb.errors import NeedsSetup
from pastweb.files import path_of

if TYPE_CHECKING:
    from playwright.async_api import Browser, Error, Playwright

_ON_PATH = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "microsoft-edge",
)
_ON_LINUX = ("/opt/google/chrome/chrome", "/opt/microsoft/msedge/msedge", "/snap/bin/chromium")
_ON_MACOS = ("Google Chrome", "Chromium", "Microsoft Edge")
_ON_WINDOWS = (
    "Google/Chrome/Application/chrome.exe",
    "Chromium/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
)
_FLAGS = (
    "--proxy-bypass-list=<-loopback>",  # Chromium would otherwise reach loopback directly
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # the proxy resolves every name
    # UDP cannot go through the proxy. The first two are one setting, under its names in different builds.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
)


@asynccontextmanager
async def chromium(settings: BrowserSettings, proxy_url: str) -> AsyncIterator["Browser"]:
    try:
        from playwright.async_api import Error, async_playwright
    except ImportError as error:
        raise NeedsSetup(
            'install the browser extra, in a clone of pastweb: pip install ".[browser]"'
        ) from error

    starting = asyncio.create_task(async_playwright().start())
    try:
        playwright = await asyncio.shield(starting)
        program = _program(settings, playwright.chromium.executable_path)
        try:
            browser = await playwright.chromium.launch(
                executable_path=program,
                args=[f"--proxy-server={proxy_url}", *_FLAGS],
                chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),  # it refuses root
                timeout=0,
            )
        except Error as error:
            raise NeedsSetup(f"{program} did not start: {_why_not(error)}") from error
        yield browser
    finally:
        # A client that closes cancels the visit once more, and the profile with its cookies must still go.
        stopping = asyncio.create_task(_stop(starting))
        while not stopping.done():
            with suppress(asyncio.CancelledError):
                await asyncio.shield(stopping)


async def _stop(starting: "asyncio.Task[Playwright]") -> None:
    await (await starting).stop()  # which closes the browser and deletes its profile


def first_line(error: "Error") -> str:
    """Playwright's later lines are a log, which quotes typed text."""
    return error.message.partition("\n")[0].partition(": ")[2]


def _why_not(error: "Error") -> str:
    if "sandboxing failed" in error.message or "No usable sandbox" in error.message:
        return "this system does not let it use its sandbox, and pastweb does not run it without"
    return first_line(error)


def _program(settings: BrowserSettings, playwrights_own: str) -> str:
    if settings.chromium:
        if program := shutil.which(path_of(settings.chromium, "chromium")):
            return str(program)
        raise NeedsSetup(f"`chromium` under [browser] is {settings.chromium}, which is not a program")
    if found := next(filter(None, map(shutil.which, [*_usual_places(), playwrights_own])), None):
        return found
    raise NeedsSetup(
        "no Chrome, Edge or Chromium was found. Run `playwright install chromium`, "
        "or give a browser's path as `chromium` under [browser]"
    )


def _usual_places() -> list[str]:
    on_windows = filter(None, map(os.environ.get, ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")))
    return [
        *_ON_PATH,
        *_ON_LINUX,
        *(
            f"{folder}/{app}.app/Contents/MacOS/{app}"
            for folder in ("/Applications", Path.home() / "Applications")
            for app in _ON_MACOS
        ),
        *(str(Path(folder, program)) for folder in on_windows for program in _ON_WINDOWS),
    ]
