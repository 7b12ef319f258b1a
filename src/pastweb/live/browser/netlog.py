"""Chromium's network log, the only place where it tells that an intercepted reply broke off."""

import asyncio
from typing import TYPE_CHECKING, Any

from pastweb.model import urls

if TYPE_CHECKING:
    from playwright.async_api import CDPSession

_CANCELLED = -3


class NetLog:
    """It is held in memory, and is read once, when the visit is over."""

    def __init__(self, session: "CDPSession") -> None:
        self._session = session
        self._urls: dict[str, str] = {}
        self._broken: set[str] = set()

    async def start(self) -> None:
        categories = {"includedCategories": ["netlog"], "excludedCategories": ["*"]}
        await self._session.send("Tracing.start", {"traceConfig": categories})

    async def broken_urls(self) -> set[str]:
        """Those whose body could not be read to its end."""
        complete = asyncio.Event()
        self._session.on("Tracing.dataCollected", self._take)
        self._session.on("Tracing.tracingComplete", lambda _: complete.set())
        await self._session.send("Tracing.end")
        await complete.wait()
        return self._broken

    def _take(self, batch: dict[str, Any]) -> None:
        # Events come in order of time, and a track holds one request at a time.
        for event in batch["value"]:
            track, facts = str(event.get("id2")), event.get("args", {}).get("params") or {}
            has_failed = facts.get("net_error", 0) not in (0, _CANCELLED)
            if event["name"] == "URL_REQUEST_START_JOB" and "url" in facts:
                self._urls[track] = urls.clean(facts["url"]) or ""
            elif event["name"] == "HTTP_TRANSACTION_READ_BODY" and has_failed and track in self._urls:
                self._broken.add(self._urls[track])
