"""Drive a browser through one visit to a page."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec

from pastweb.errors import Refused, TimedOut, Unavailable
from pastweb.live.browser.chromium import chromium, first_line
from pastweb.live.browser.proxy import GuardProxy
from pastweb.live.browser.recording import Recording, View
from pastweb.live.browser.steps import BrowserStep
from pastweb.live.browser.traffic import PAGES_PER_VISIT, Exchange, Traffic
from pastweb.live.browser.typed_text import TypedText
from pastweb.model import urls
from pastweb.model.secrets import secrets_in_url
from pastweb.net.http import Reply
from pastweb.net.network import Network
from pastweb.net.sender import Sender
from pastweb.text import tokens

if TYPE_CHECKING:
    from playwright.async_api import Browser, Locator, Page

_LONGEST_SETTLE_S = 10
_WIDTH_PX, _HEIGHT_PX, _MAX_SCREENSHOT_HEIGHT_PX = 1_280, 900, 10_000

_DESCRIBE_FIELD = "e => [e.name ?? '', e.type === 'password', e.value ?? e.innerText]"
_SCROLL_TO_END = "scrollTo(0, document.documentElement.scrollHeight)"
_EMPTY_FIELDS = """fields => fields.forEach(e => {
    if (e.matches('input, textarea')) e.defaultValue = e.value = ''; else e.textContent = '';
})"""
_EMPTY_THOSE_HOLDING = (
    "(fields, words) => fields.forEach(e => { if (words.some(word => e.value.includes(word))) e.value = '' })"
)
_FIELDS = (
    "input:not([type=submit], [type=button], [type=reset], [type=checkbox], [type=radio]), textarea, "
    "[contenteditable]:not([contenteditable=false])"
)
# Scripts have done their work. Left in, they would run again in a replay, and they hold the page's state.
_SERIALIZE = """maxChars => {
    const shadowRoots = [], trees = [document];
    for (const tree of trees) for (const e of tree.querySelectorAll('*')) {
        if (e.shadowRoot) shadowRoots.push(e.shadowRoot), trees.push(e.shadowRoot);
        if (e.matches('script, noscript, meta[http-equiv=refresh i]')) e.remove();
    }
    const html = document.documentElement.getHTML({shadowRoots});
    return [
        ('<!DOCTYPE html>' + html.slice(0, maxChars)).toWellFormed(),
        (document.body?.innerText ?? '').slice(0, maxChars).toWellFormed(),
        document.documentElement.scrollHeight,
    ];
}"""


async def browse_page(
    network: Network, url: str, steps: Sequence[BrowserStep], timeout_s: float
) -> Recording:
    """Raises ProviderError if there is no page to show. The browser ends however this does."""
    network.http.proxy_for(url)  # refuses a kind of proxy that it cannot speak to
    site = Sender(network)
    await network.pacer.wait_turn(site.lane(url), 0)
    driver = _Driver(network, asyncio.get_running_loop().time() + timeout_s)
    try:
        async with (
            asyncio.timeout(timeout_s),
            GuardProxy(network) as proxy,
            chromium(network.config.browser, proxy.url) as browser,
        ):
            recording = await driver.run(browser, proxy, url, steps)
    except TimeoutError as error:
        raise TimedOut(f"{driver.doing} did not finish within the timeout of {timeout_s:g} s") from error
    if page := recording.landing.document:
        reply = Reply(page.capture.url, page.capture.presumed_status, page.headers, b"", b"")
        await site.trouble(reply, site.lane(reply.url))  # records a pause that the site asks for
    return recording


class _Driver:
    _proxy: GuardProxy
    _page: "Page"
    _traffic: Traffic

    def __init__(self, network: Network, deadline: float) -> None:
        self.doing = "starting the browser"
        self._max_bytes = network.config.max_bytes
        self._deadline = deadline
        self._typed = TypedText()
        self._found: set[str] = set()
        self._searched: set[int] = set()

    async def run(
        self, browser: "Browser", proxy: GuardProxy, url: str, steps: Sequence[BrowserStep]
    ) -> Recording:
        from playwright.async_api import Error

        self._proxy = proxy
        try:
            await self._open(browser)
            self.doing = "loading the page"
            await self._load(url)
            route, url_before = self._traffic.navigations, self._page.url
            for step in steps:
                self.doing = str(step)
                await self._take(step)
                await self._settle()
            self.doing = "reading the page"
            landing, is_waiting = self._landing(), self._traffic.is_waiting
            view = None if landing.is_file else await self._view(url)
            exchanges = await self._traffic.finish()
            found = await self._tokens(url, "")
        except Error as error:
            raise Unavailable(f"{self.doing} failed: {first_line(error)}") from error
        # Where a step led elsewhere, that page is no version of the one first asked for.
        is_elsewhere = landing is not route[-1] or self._page.url != url_before
        return Recording(
            asked_url=url,
            landing=landing,
            route=[] if is_elsewhere else route,
            view=view,
            exchanges=exchanges,
            typed=self._typed,
            tokens=found,
            failures=dict(proxy.failures),
            was_loading=is_waiting,
        )

    async def _open(self, browser: "Browser") -> None:
        context = await browser.new_context(
            viewport={"width": _WIDTH_PX, "height": _HEIGHT_PX}, accept_downloads=False
        )
        context.set_default_timeout(0)
        self._page = await context.new_page()
        inspector = await context.new_cdp_session(self._page)
        inspector.on("Network.webSocketCreated", lambda event: self._proxy.announce(event["url"]))
        inspector.on("Network.loadingFailed", lambda event: self._traffic.give_up(event["requestId"]))
        await inspector.send("Network.enable", {"maxTotalBufferSize": 1, "maxPostDataSize": 1})
        # What a service worker answered would be shown without having been recorded.
        await inspector.send("Network.setBypassServiceWorker", {"bypass": True})
        tree = await inspector.send("Page.getFrameTree")
        session, main_frame = await browser.new_browser_cdp_session(), tree["frameTree"]["frame"]["id"]
        self._traffic = Traffic(session, main_frame, self._proxy, self._max_bytes)
        await self._traffic.start()

    async def _load(self, url: str) -> None:
        from playwright.async_api import Error

        try:
            await self._page.goto(url, wait_until="commit")
        except Error:
            if not self._traffic.navigations or not self._landing().is_file:
                raise
        else:
            await self._settle()

    async def _settle(self) -> None:
        left_s = self._deadline - asyncio.get_running_loop().time()
        await self._traffic.settle(min(left_s / 2, _LONGEST_SETTLE_S))
        while not self._traffic.navigations[-1].is_over:
            await self._traffic.settle(0.1)
        self._landing()

    def _landing(self) -> Exchange:
        """The last navigation, or the reason why it brought no page."""
        landing = self._traffic.navigations[-1]
        if landing.is_too_big:
            raise Refused(
                f"the page is past the limit of {self._max_bytes:,} bytes (max_bytes), "
                f"or its traffic is past {PAGES_PER_VISIT} times that"
            )
        if not landing.document and (failure := self._proxy.failures.get(urls.host_and_port(landing.url))):
            raise failure
        return landing

    async def _take(self, step: BrowserStep) -> None:
        from playwright.async_api import Error

        page = self._page
        element = page.locator(step.target or "html").filter(visible=True).first
        if step.seconds is not None:
            await asyncio.sleep(step.seconds)
        elif step.verb == "wait":
            await element.wait_for()
        elif step.verb == "click":
            await element.click()
        elif step.verb == "press":
            await page.keyboard.press(step.target)
        elif step.verb == "scroll":
            await (element.scroll_into_view_if_needed() if step.target else page.evaluate(_SCROLL_TO_END))
        elif field := await element.element_handle():
            self._traffic.has_typed = True
            name, is_password, _ = await field.evaluate(_DESCRIBE_FIELD)
            await field.fill(step.text)
            values = {step.text}
            with suppress(Error):  # typing may have sent the page elsewhere
                values.add(str((await field.evaluate(_DESCRIBE_FIELD))[2]).strip())
            self._typed.add(name, values, is_password=is_password)

    async def _tokens(self, asked_url: str, html: str) -> tokens.Tokens:
        """All that the visit has brought so far. Each reply is searched once."""
        replies = [one.document for one in self._traffic.exchanges if one.document]
        cookies = [(one["name"], one["value"]) for one in await self._page.context.cookies()]
        searches = [
            self._traffic.sent_tokens.copy(),
            secrets_in_url(self._page.url),
            tokens.tokens_in_cookies(cookies),
            tokens.tokens_in_page(html),
            *(tokens.tokens_in_reply(reply) for reply in replies if id(reply) not in self._searched),
        ]
        self._searched.update(map(id, replies))
        await asyncio.to_thread(self._found.update, *searches)
        return tokens.Tokens(self._found, asked_url)

    async def _view(self, asked_url: str) -> View:
        from playwright.async_api import Error

        page = self._page
        if not (url := urls.clean(page.url)):
            raise Unavailable("the browser ended on an error of its own, not on a page")
        if self._typed.values:
            for frame in page.frames:
                with suppress(Error):  # the frame is gone
                    await frame.locator(_FIELDS).evaluate_all(_EMPTY_FIELDS)
        try:
            seen = await page.evaluate(_SERIALIZE, self._max_bytes)
            html, text, height_px = msgspec.convert(seen, tuple[str, str, int])
        except msgspec.ValidationError as error:
            raise Unavailable("the page's scripts keep it from being read") from error
        if len(html.encode()) > self._max_bytes:
            raise Refused(f"the rendered page is past the limit of {self._max_bytes:,} bytes (max_bytes)")
        height_px = min(max(height_px, _HEIGHT_PX), _MAX_SCREENSHOT_HEIGHT_PX)
        screenshot = await page.screenshot(
            full_page=True,
            clip={"x": 0, "y": 0, "width": _WIDTH_PX, "height": height_px},
            mask=await self._hide([*self._typed.passwords, *(await self._tokens(asked_url, html)).spellings]),
        )
        return View(url + urls.route(page.url), html, text, screenshot)

    async def _hide(self, words: list[str]) -> list["Locator"]:
        """Empties the fields that hold them, and gives the text that shows them."""
        from playwright.async_api import Error

        frames = self._page.frames if words else []
        for frame in frames:
            with suppress(Error):  # the frame is gone
                await frame.locator("input, textarea").evaluate_all(_EMPTY_THOSE_HOLDING, words)
        pattern = re.compile("|".join(map(re.escape, words)), re.IGNORECASE)
        return [frame.get_by_text(pattern) for frame in frames]
