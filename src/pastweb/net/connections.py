"""For a host that refuses clients who open many connections: requests wait for one that is kept alive."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from pastweb.errors import RateLimited
from pastweb.net.http import BeforeConnecting, Reply
from pastweb.net.pace import CONNECTIONS, Lane, Pacer

_RESERVE = 3
"""Of each minute's connections, so many go only to a pool that has none: the next command can start."""
_LONGEST_WAIT_S = 30


class _NoTurn(Exception):
    def __init__(self, wait_s: float) -> None:
        self.wait_s = wait_s


class Connections:
    """This client's, to one host."""

    def __init__(self) -> None:
        self._under_way: Counter[str] = Counter()
        self._freed = asyncio.Event()

    async def use(
        self,
        send: Callable[[BeforeConnecting], Awaitable[Reply]],
        pacer: Pacer,
        lane: Lane,
        per_minute: int,
        patience_s: float,
    ) -> Reply:
        """Send on an idle connection, or a new one if there is a turn for it, whichever comes first."""
        while True:
            freed = self._freed
            allowed = max(per_minute - _RESERVE, 1) if self._under_way[lane.pool] else per_minute
            self._under_way[lane.pool] += 1
            wait_s = 0.0
            try:
                return await send(partial(_take_turn, pacer, Lane(lane.host, CONNECTIONS, allowed)))
            except _NoTurn as refusal:
                wait_s = refusal.wait_s
            finally:
                self._under_way[lane.pool] -= 1
                if not wait_s:
                    self._freed.set()
                    self._freed = asyncio.Event()
            if wait_s > max(patience_s, _LONGEST_WAIT_S) and not (self._under_way.total() or freed.is_set()):
                raise RateLimited.for_seconds(
                    wait_s, f"it takes {per_minute} new connections a minute"
                ).unsent()
            with suppress(TimeoutError):
                await asyncio.wait_for(freed.wait(), wait_s)
            await pacer.wait_turn(Lane(lane.host, lane.pool, 0), patience_s)  # a pause may have begun


async def _take_turn(pacer: Pacer, lane: Lane) -> None:
    if wait_s := (await asyncio.to_thread(pacer.ledger.take, lane))[0]:
        raise _NoTurn(wait_s)
