"""Request exactly the listed captures from one archive, for as long as it will answer."""

import asyncio
import time
from contextlib import suppress

from msgspec.structs import replace

from pastweb.errors import ProviderError, Unavailable
from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.model.document import CUT_IN_TRANSIT, Document
from pastweb.model.failure import Failure
from pastweb.net.network import Network
from pastweb.providers.base import Provider
from pastweb.providers.visit import Visit
from pastweb.pull.repeats import has_digest
from pastweb.query.inquiry import follow_pointers

LONGEST_WAIT_S = 300
_WAITS_WITHOUT_ANSWER = 2
_PACED_CONNECTIONS = 4


class OwnRedirect(Unavailable):
    """A redirect between forms of one address. Replay would loop on it, so archives serve its target."""


class Requester:
    def __init__(self, provider: Provider, network: Network) -> None:
        self.provider = provider
        self._visit = Visit(provider, network, patience_s=LONGEST_WAIT_S)
        paces = (self._visit.lane(origin, "replay").per_minute for origin in provider.origins)
        self.per_minute = min(filter(None, paces), default=0)
        """0 is unpaced."""
        self.connections = network.config.concurrency
        if self.per_minute:
            self.connections = min(self.connections, _PACED_CONNECTIONS)
        self.halt: Failure | None = None
        """Why the archive was given up on, if it was."""
        self._slots = asyncio.Semaphore(self.connections)
        self._news = asyncio.Event()
        self._waits = 0
        self._barred_until = 0.0

    async def read(self, capture: Capture) -> Document | None:
        """None once the archive has been given up on. A ProviderError is about this capture alone."""
        async with self._slots:
            while not self.halt:
                try:
                    document = await self._request(capture)
                except ProviderError as error:
                    if error.retry_in_s is not None:
                        await self._wait_out(error, error.retry_in_s)
                    elif not self.halt:
                        raise
                else:
                    self._waits = 0
                    self._wake()
                    return document
        return None

    async def _wait_out(self, error: ProviderError, seconds: float) -> None:
        now = time.monotonic()
        self._waits += now >= self._barred_until  # requests that meet one bar count once
        self._barred_until = max(self._barred_until, now + seconds)
        if seconds > LONGEST_WAIT_S or self._waits > _WAITS_WITHOUT_ANSWER:
            self.halt = self.halt or Failure.of(self.provider.name, error)
            self._visit.end()
            self._wake()
        elif not self.halt:
            with suppress(TimeoutError):  # a request that was under way may yet succeed, which ends a rest
                await asyncio.wait_for(self._news.wait(), seconds)

    def _wake(self) -> None:
        self._news.set()
        self._news.clear()

    async def _request(self, listed: Capture) -> Document:
        async def read(asked: Capture) -> Document | Capture:
            if not _is_same_moment(asked, listed):
                raise _another(asked, listed)
            return await self.provider.read(asked, self._visit)

        return await asyncio.to_thread(_as_listed, await follow_pointers(listed, read), listed)


def _is_same_moment(served: Capture, listed: Capture) -> bool:
    return urls.is_same_page(served.url, listed.url) and served.time == listed.time


def _as_listed(document: Document, listed: Capture) -> Document:
    """Under the listing's own spelling of it, by which the next run will know that it is held."""
    served = document.capture
    if document.partial == CUT_IN_TRANSIT:
        raise Unavailable(CUT_IN_TRANSIT)
    # One second can hold two captures of a page: `http://` redirecting, and `https://` answering.
    has_other_status = served.status and listed.status and served.status // 100 != listed.status // 100
    has_other_bytes = served.url != listed.url and listed.digest and not has_digest(document, listed.digest)
    if not _is_same_moment(served, listed) or has_other_status or has_other_bytes:
        raise _another(served, listed)
    return replace(document, capture=replace(listed, status=served.status, type=served.type))


def _another(served: Capture, listed: Capture) -> Unavailable:
    if listed.is_own_redirect(served):
        return OwnRedirect()
    status = f" ({served.status})" if served.status else ""
    return Unavailable(
        f"it serves another capture in its place: {served.url} at {times.iso(served.time)}{status}"
    )
