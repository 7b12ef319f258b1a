"""Carry out a plan. The same code fills the local archive and, on a worker, one shard."""

import asyncio
from collections.abc import Callable, Iterator
from typing import Protocol

from pastweb.errors import ProviderError
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.model.failure import Failure
from pastweb.net.network import Network
from pastweb.pull.counts import PullCounts
from pastweb.pull.plan import KeptCaptures, Plan
from pastweb.pull.repeats import as_repeat, can_stand_for, payload_of
from pastweb.pull.requester import OwnRedirect, Requester
from pastweb.tasks import together

Report = Callable[[PullCounts], None]


class Sink(Protocol):
    """Where captures go. Blocking."""

    def keep(self, documents: list[Document]) -> None: ...

    def equal_to(self, capture: Capture) -> Document | None:
        """One that it holds with the same digest. Whether it `can_stand_for` the other is yet to be seen."""


class Destination(KeptCaptures, Protocol):
    shown: str

    def copy_of(self, capture: Capture) -> Document | None:
        """Blocking."""

    async def fill(
        self, plan: Plan, requesters: list[Requester], network: Network, report: Report
    ) -> PullCounts: ...


class Puller:
    def __init__(self, network: Network, sink: Sink, report: Report = lambda counts: None) -> None:
        self._network, self._sink, self._report = network, sink, report
        self._counts = PullCounts()
        self._unwritten: list[Document] = []
        self._writing = asyncio.Lock()

    async def run(self, plan: Plan, requesters: list[Requester]) -> PullCounts:
        """Repeats come last, so that no connection stands idle while one of them waits for its bytes."""
        for repeats in (False, True):
            workers = []
            for requester in requesters:
                captures = await asyncio.to_thread(plan.take, requester.provider.name, repeats=repeats)
                # One reply may wait for the disk while the next is on its way, and a kill loses no more.
                workers += [(requester, captures)] * 2 * requester.connections
            await together(self._work(requester, captures, repeats) for requester, captures in workers)
        self._counts.halts = {
            requester.provider.name: requester.halt for requester in requesters if requester.halt
        }
        return self._counts

    async def _work(self, requester: Requester, captures: Iterator[Capture], are_repeats: bool) -> None:
        for capture in captures:
            if requester.halt and not are_repeats:
                return
            try:
                await (self._repeat if are_repeats else self._request)(requester, capture)
            except OwnRedirect:
                self._counts.own_redirects += 1
            except ProviderError as error:
                self._counts.miss(capture.snapshot, Failure.of(capture.provider, error))
            self._report(self._counts)

    async def _request(self, requester: Requester, capture: Capture) -> None:
        if document := await requester.read(capture):
            await self._keep(document)
            self._counts.read += 1
            self._counts.partial += bool(document.partial)

    async def _repeat(self, requester: Requester, capture: Capture) -> None:
        """If the capture that was to bring the bytes has failed, the next with those bytes is requested."""
        async with self._network.flight(f"content {payload_of(capture)}"):
            if not (original := await asyncio.to_thread(self._original_of, capture)):
                await self._request(requester, capture)
                return
        await self._keep(as_repeat(original, capture))
        self._counts.repeated += 1

    def _original_of(self, capture: Capture) -> Document | None:
        equal = self._sink.equal_to(capture)
        return equal if equal and can_stand_for(equal, capture) else None

    async def _keep(self, document: Document) -> None:
        """Returns once it is written. Those that arrive during one write share the next."""
        batch = self._unwritten
        batch.append(document)
        async with self._writing:
            if batch is self._unwritten:
                self._unwritten = []
                await asyncio.to_thread(self._sink.keep, batch)
