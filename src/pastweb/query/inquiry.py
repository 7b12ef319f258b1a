"""One call's dealings with all archives: its deadline, its tasks, and reads that go through the store."""

import asyncio
import copy
import math
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

from msgspec.structs import replace

from pastweb.errors import NotHeld, Refused, StoreError, TimedOut, Unavailable
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import CUT_IN_TRANSIT, MAX_REDIRECTS, Document
from pastweb.model.times import Period
from pastweb.net.network import Network
from pastweb.providers import redirects
from pastweb.providers.base import Provider
from pastweb.providers.registry import Registry
from pastweb.providers.visit import Visit

if TYPE_CHECKING:
    from pastweb.store.store import Store

T = TypeVar("T")
_LONG_JOB_PATIENCE_S = 300
_RECENT_READS = 8


async def follow_pointers(
    capture: Capture, read: Callable[[Capture], Awaitable[Document | Capture]]
) -> Document:
    """Read on, for as long as the archive answers by pointing to another capture."""

    async def step(hops: Sequence[Document | Capture]) -> Document | Capture | None:
        if isinstance(last := hops[-1], Document):
            return None
        try:
            return await read(last)
        except NotHeld as error:
            error.was_pointed_to = len(hops) > 1
            raise
        except Refused as error:
            error.capture = last if len(hops) > 1 else None
            raise

    chain: redirects.Chain[Document | Capture] = await redirects.follow(capture, step)
    if isinstance(served := chain.hops[-1], Document):
        return served
    raise Unavailable(f"its redirects to the nearest capture loop, or pass the limit of {MAX_REDIRECTS}")


class Inquiry:
    """Use it as `async with`. Cancelling the call stops its requests. Running out of time lets those
    under way finish in the background, so that a retry finds their results stored.

    With no timeout it is a long job: each request has its own deadline, and short pauses are waited out.
    """

    def __init__(
        self,
        network: Network,
        registry: Registry,
        store: "Store",
        *,
        collection: str = "",
        cache: bool = True,
        timeout_s: float | None = None,
        patience_s: float | None = None,
        keep: bool | None = None,
    ) -> None:
        """`patience_s` is the longest pause that a long job waits out. `keep` overrides the config's."""
        self._keep = network.config.keep if keep is None else keep
        self.network, self.registry, self.store = network, registry, store
        self.collection, self.cache, self.timeout_s = collection, cache, timeout_s
        self._deadline = asyncio.get_running_loop().time() + (timeout_s or math.inf)
        self._patience_s = min(timeout_s / 10, 3) if timeout_s else patience_s or _LONG_JOB_PATIENCE_S
        self._visits: list[Visit] = []
        self._readers: dict[Provider, Visit] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._store_trouble: list[str] = []
        self._recent: dict[str, Document | Capture] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, _: object) -> None:
        for visit in self._visits:
            visit.end()
        if isinstance(error, asyncio.CancelledError | GeneratorExit):
            for task in self._tasks:
                task.cancel()
        elif self.timeout_s:
            for visit in self._visits:
                await visit.count_hangs(longer_than_s=self.timeout_s / 2)

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - asyncio.get_running_loop().time(), 0)

    @property
    def timed_out(self) -> TimedOut:
        return TimedOut(f"no answer within the timeout of {self.timeout_s:g} s")

    @property
    def notes(self) -> list[str]:
        return self.notes_under(None)

    def notes_under(self, heading: Provider | None) -> list[str]:
        """Each says whom it is about, unless that is the provider under whose name they are shown."""
        notes = [
            note if visit.provider is heading else f"{visit.provider.name}: {note}"
            for visit in self._visits
            for note in visit.notes
        ]
        return [*dict.fromkeys(notes), *self._store_trouble]

    def apart(self) -> "Inquiry":
        """The same call, for a snapshot URL that brings a collection of its own."""
        other = copy.copy(self)
        other.collection, other._readers = "", {}
        return other

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = self.network.spawn(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def wait(self, tasks: set[asyncio.Task[Any]], seconds: float = math.inf) -> None:
        """Until one of the tasks ends, the seconds pass or the deadline comes."""
        limit_s = min(seconds, self.seconds_left)
        await asyncio.wait(
            tasks, timeout=limit_s if limit_s < math.inf else None, return_when="FIRST_COMPLETED"
        )

    def new_visit(self, provider: Provider) -> Visit:
        """Each listing needs its own, for its bookmark."""
        visit = Visit(
            provider, self.network, collection=self.collection, cache=self.cache, patience_s=self._patience_s
        )
        self._visits.append(visit)
        return visit

    def reader(self, provider: Provider) -> Visit:
        if provider not in self._readers:
            self._readers[provider] = self.new_visit(provider)
        return self._readers[provider]

    async def read(self, capture: Capture, *, keep: bool = True) -> Document:
        """What the provider serves for this capture, which may be another. Each is requested once, ever."""
        provider = self.registry[capture.provider]
        return await follow_pointers(capture, lambda asked: self._read_once(provider, asked, keep))

    async def _read_once(self, provider: Provider, capture: Capture, keep: bool) -> Document | Capture:
        visit = self.reader(provider)
        if provider.name == LOCAL:
            return await provider.read(capture, visit)
        key = f"served {sorted(provider.origins)} {capture.snapshot} {capture.locator} {capture.stamp}"
        async with self.network.flight(key):
            if key in self._recent:
                return self._recent[key]
            if self.cache and (known := await asyncio.to_thread(self._recall, capture, key)):
                return known
            served = await provider.read(capture, visit)
            await asyncio.to_thread(self._remember, capture, key, served, keep)
            if self.timeout_s:  # where nothing is kept or recalled, one call still asks only once
                self._recent = dict([*self._recent.items(), (key, served)][-_RECENT_READS:])
            return served

    def kept(self, capture: Capture) -> Document | None:
        """Blocking. The copy of a public capture that the store holds."""
        if capture.stamp:
            where = (capture.provider, capture.collection, capture.url, capture.stamp)
            return self.from_store(lambda: self.store.kept_copy(*where))
        return self.from_store(lambda: self.store.kept_snapshot(capture.snapshot))

    def _recall(self, capture: Capture, key: str) -> Document | Capture | None:
        if document := self.kept(capture):
            return document
        lifetime_s = self.network.lifetime_s(Period(end=capture.time))
        pointed_to = self.network.cache.get(key, Capture, lifetime_s)
        return pointed_to and (self.kept(pointed_to) or pointed_to)

    def _remember(self, asked: Capture, key: str, served: Document | Capture, keep: bool) -> None:
        capture = served.capture if isinstance(served, Document) else served
        if (capture.url, capture.stamp) != (asked.url, asked.stamp) and capture.snapshot != asked.snapshot:
            self.network.cache.put(key, replace(capture, status=None, type=None))
        if keep and self._keep and isinstance(served, Document) and served.partial != CUT_IN_TRANSIT:
            self.from_store(lambda: self.store.keep(served, "capture"))

    def from_store(self, use: Callable[[], T]) -> T | None:
        """Blocking. A full disk must not stop a public archive from being read, only be reported."""
        try:
            return use()
        except StoreError as error:
            self._store_trouble[:] = [f"this was not kept, as the local archive cannot be used: {error}"]
            return None
