"""One pace for a whole cluster: workers take their turns from the ledger of the machine that submitted.

So no worker's loss can take the ledger with it, the user's other calls count against the same pace, and
batches that outlive their command get no more turns.
"""

import asyncio
import threading
import time
from typing import Any

import msgspec
from distributed import Client, Queue
from msgspec.structs import replace

from pastweb.errors import StoreError
from pastweb.net.pace import Lane, Ledger, Standing

_ANSWER_WITHIN_S = 20
_UNPACED_TRUST_S = 0.25
"""How long a worker goes on asking an unpaced host before it looks again for a pause."""


async def serve(ledger: Ledger, questions: Queue) -> None:
    """Until it is cancelled."""
    while True:
        reply_to, method, lane, arguments = msgspec.json.decode(
            await questions.get(), type=tuple[str, str, Lane, dict[str, Any]]
        )
        answer = await asyncio.to_thread(getattr(ledger, method), lane, **arguments)
        replies = await Queue(reply_to, questions.client)
        await replies.put(msgspec.json.encode((time.time(), answer)).decode())
        replies.close()


class RelayedLedger(Ledger):
    def __init__(self, client: Client, name: str) -> None:
        self._questions, self._replies = Queue(name, client), Queue(client=client)
        self._asking = threading.Lock()
        self._is_abandoned = False
        self._free: dict[Lane, tuple[float, Standing]] = {}

    def take(self, lane: Lane) -> tuple[float, Standing]:
        with self._asking:
            if (free := self._free.get(lane)) and time.monotonic() < free[0]:
                return 0, free[1]
            their_time, answer = self._ask("take", lane)
            wait_s, standing = msgspec.convert(answer, tuple[float, Standing])
            skew_s = time.time() - their_time
            standing = replace(
                standing,
                paused_until=standing.paused_until + skew_s,
                rests_until=standing.rests_until + skew_s,
            )
            if not wait_s and not lane.per_minute:
                self._free[lane] = time.monotonic() + _UNPACED_TRUST_S, standing
            return wait_s, standing

    def pause(self, lane: Lane, seconds: float) -> None:
        self._tell("pause", lane, seconds=seconds)

    def block(self, lane: Lane, seconds: float) -> None:
        self._tell("block", lane, seconds=seconds)

    def record(self, lane: Lane, *, has_failed: bool) -> None:
        self._tell("record", lane, has_failed=has_failed)

    def close(self) -> None:
        self._questions.close()
        self._replies.close()

    def _tell(self, method: str, lane: Lane, **arguments: object) -> None:
        with self._asking:
            self._free.clear()
            self._ask(method, lane, **arguments)

    def _ask(self, method: str, lane: Lane, **arguments: object) -> tuple[float, Any]:
        if not self._is_abandoned:
            self._questions.put(msgspec.json.encode((self._replies.name, method, lane, arguments)).decode())
            try:
                return msgspec.json.decode(self._replies.get(_ANSWER_WITHIN_S), type=tuple[float, Any])
            except TimeoutError:
                self._is_abandoned = True
        raise StoreError(
            f"a worker was given no turn for {_ANSWER_WITHIN_S} s by the command that keeps the pace"
        )
