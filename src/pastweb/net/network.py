"""What all the calls of one client share in reaching the network."""

import asyncio
from collections import defaultdict
from collections.abc import Coroutine
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from pastweb.config import Config
from pastweb.model.times import Period
from pastweb.net.cache import ListingCache
from pastweb.net.connections import Connections
from pastweb.net.http import Http
from pastweb.net.pace import Ledger, Pacer
from pastweb.tasks import stop

T = TypeVar("T")


class Network:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.http = Http()
        self.ledger = Ledger(config.cache_dir)
        self.pacer = Pacer(self.ledger)
        """On a cluster's worker it is replaced by one that asks another machine's ledger."""
        self.connections: defaultdict[str, Connections] = defaultdict(Connections)
        longest_s = max(config.open_listing_lifetime_s, config.closed_listing_lifetime_s)
        self.cache = ListingCache(config.cache_dir, longest_s)
        self.unfinished: dict[asyncio.Task[Any], Any] = {}
        """What the tasks that fill the cache were given, for a command to hand on when it ends."""
        self._flights: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._tasks: set[asyncio.Task[Any]] = set()

    def lifetime_s(self, window: Period) -> float:
        """How long what an archive said about this window may be believed."""
        config = self.config
        return config.closed_listing_lifetime_s if window.is_closed else config.open_listing_lifetime_s

    def flight(self, key: str) -> asyncio.Lock:
        """Held while something is fetched and stored, so that a second asker waits and finds it stored."""
        return self._flights.setdefault(key, asyncio.Lock())

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """A task that may outlive its call, but not the client."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        self.unfinished.pop(task, None)
        if not task.cancelled():
            task.exception()  # Nobody may be left to ask, and asyncio would log that.

    async def close(self) -> None:
        await stop(*self._tasks)
        await self.http.close()
        for ledger in {self.ledger, self.pacer.ledger}:
            ledger.close()
