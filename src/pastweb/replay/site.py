"""The files of a site: what each address shows, the parts of its pages, and the links between them."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.model.target import Target
from pastweb.providers import redirects
from pastweb.providers.base import Provider
from pastweb.query.choose import Choice
from pastweb.query.inquiry import Inquiry
from pastweb.query.judge import Flaw
from pastweb.replay.finder import Finder
from pastweb.replay.gather import Find, gather
from pastweb.replay.inert import make_inert
from pastweb.replay.media_types import CSS, HTML, can_play, type_of
from pastweb.replay.paths import Key, depth_of, relative_address
from pastweb.replay.references import Addresses, Missing, Reason, Reference, Role
from pastweb.text.render import render


class SiteFile(NamedTuple):
    """Its bytes stay in the local archive, so memory does not grow with the size of the site."""

    capture: Capture
    type: str

    @property
    def key(self) -> Key:
        return self.capture.url, self.type


class Site:
    """Add every address, then follow the redirects, then gather each page's parts."""

    def __init__(self, inquiry: Inquiry, target: Target) -> None:
        self._inquiry, self._target = inquiry, target
        self.own: dict[str, SiteFile] = {}
        """By page key. An address that redirected has the file that it led to."""
        self.passed_over: dict[str, str] = {}
        self._redirects: dict[str, str] = {}
        self._parts: dict[tuple[str, Role], SiteFile] = {}
        self._searches: dict[tuple[str, Role], asyncio.Task[Capture | None]] = {}
        self._symbols: dict[str, Document] = {}
        self._missing: dict[str, Missing] = {}
        self._links_to: Counter[Key] = Counter()
        """How many other pages link to each, of those that have been rewritten."""

    @property
    def pages(self) -> dict[Key, SiteFile]:
        return {file.key: file for file in self.own.values() if file.type == HTML}

    @property
    def files(self) -> dict[Key, SiteFile]:
        return {file.key: file for file in (*self._parts.values(), *self.own.values())}

    @property
    def copies(self) -> dict[Key, SiteFile]:
        """Nothing may forward, so an address that did shows the page that it led to."""
        led_to = {url: self.own.get(urls.page_key(url)) for url in self._redirects if "?" not in url}
        return {(url, HTML): file for url, file in led_to.items() if file and file.type == HTML}

    @property
    def missing(self) -> list[Missing]:
        """Pages, then parts, then the targets of links."""
        order = {"page": 0, "link": 2}
        return sorted(self._missing.values(), key=lambda one: (order.get(one.role, 1), one.url))

    def start(self, paths: dict[Key, str]) -> str | None:
        """The path to open first: the home page's, else that of the most linked of the shallowest pages."""
        if home := self.own.get(urls.page_key(self._target.url)):
            return paths[home.key]

        def rank(key: Key) -> tuple[int, int, int, str]:
            return depth_of(path := paths[key]), -self._links_to[key], len(path), path

        return paths[min(pages, key=rank)] if (pages := self.pages) else None

    def miss(self, missing: Missing) -> None:
        self._missing.setdefault(urls.page_key(missing.url), missing)

    async def add(self, url: str, choice: Choice, by: datetime) -> None:
        document = choice.document
        flaw = next((skip.reason for skip in choice.skipped if isinstance(skip.reason, Flaw)), None)
        if choice.flaw or max(choice.time, document.capture.time) > by:
            self.miss(Missing(url, "page", "not usable", str(choice.flaw or flaw or "only captured later")))
            if choice.flaw and choice.flaw.kind == "redirect":
                target = (await asyncio.to_thread(render, document, "text")).forwards_to
                self._redirects[url] = urls.clean(target or "") or url
            return
        self.own[urls.page_key(url)] = SiteFile(document.capture, await asyncio.to_thread(type_of, document))
        if not urls.is_same_page(url, document.capture.url):
            self._redirects[url] = document.capture.url
        if flaw:
            self.passed_over[url] = f"{times.iso(choice.time)}; later: {flaw}"

    async def follow_redirects(self) -> None:
        """Each leads to what was chosen for its target, which may be a later capture than it led to then."""
        leads_to = {urls.page_key(url): urls.page_key(to) for url, to in sorted(self._redirects.items())}

        async def step(keys: Sequence[str]) -> str | None:
            return leads_to.get(keys[-1])

        for key in leads_to:
            end = (await redirects.follow(key, step)).hops[-1]
            if file := self.own.get(end) or self.own.get(key):
                self.own[key] = self.own[end] = file
                self._missing.pop(key, None)

    async def gather_parts(self, providers: list[Provider], page: SiteFile) -> None:
        document = await self._inquiry.read(page.capture)
        finder = Finder(self._inquiry, page.capture, providers)
        gathered = await gather(document, lambda url, role: self._find(finder, url, role))
        for (url, role), part in gathered.parts.items():
            if (known := (urls.page_key(url), role)) not in self._parts:
                self._parts[known] = SiteFile(part.capture, type_of(part, role))
            if role == "symbols":
                self._symbols[url] = part
        for missing in gathered.missing:
            self.miss(missing)

    async def _find(self, finder: Find, url: str, role: Role) -> Document | None:
        """The site's own file, else the one nearest the first page that calls for it."""

        async def search() -> Capture | None:
            document = await finder(url, role)
            return document.capture if document else None

        key = urls.page_key(url)
        if (own := self.own.get(key)) and can_play(own.type, role):
            return await self._inquiry.read(own.capture)
        if (key, role) not in self._searches:
            self._searches[key, role] = asyncio.create_task(search())
        capture = await self._searches[key, role]
        return await self._inquiry.read(capture) if capture else None

    def rewritten(self, document: Document, key: Key, paths: dict[Key, str], unlinked: Reason) -> bytes:
        """Blocking. `unlinked` is why a link within the site would have no file to lead to."""
        linked, is_original = set[Key](), key[0] == document.capture.url

        def address(of: SiteFile | None) -> str | None:
            return relative_address(paths[of.key], paths[key]) if of else None

        def part(reference: Reference) -> str | None:
            keys, role = [urls.page_key(url) for url in reference.urls], reference.role
            found = [self._parts.get((key, role)) for key in keys] + [self.own.get(key) for key in keys]
            return address(next((file for file in found if file and can_play(file.type, role)), None))

        def link(url: str) -> str | None:
            to = urls.page_key(url)
            found = self.own.get(to) or self._parts.get((to, "image")) or self._parts.get((to, "frame"))
            if not found and self._target.holds(url):
                self.miss(Missing(url, "link", unlinked))
            if found and is_original and found.key != key:
                linked.add(found.key)
            return address(found)

        addresses = Addresses(part, link, lambda reference: self._symbols.get(reference.urls[0]))
        inert = make_inert(document, addresses, "style" if key[1] == CSS else None)
        self._links_to.update(linked)
        return inert.body
