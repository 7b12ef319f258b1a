"""The one background event loop on which blocking callers run async code."""

import asyncio
import atexit
import os
import threading
import weakref
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")
Closer = Callable[[], Coroutine[Any, Any, None]]


class _Background:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._process = 0
        self._closers: set[Closer] = set()

    def run(self, work: Awaitable[T]) -> T:
        """Block until the work is done. Ctrl-C cancels it."""

        async def awaited() -> T:
            return await work

        future = asyncio.run_coroutine_threadsafe(awaited(), self._running_loop())
        try:
            return future.result()
        finally:
            future.cancel()

    def close_with(self, owner: object, close: Closer) -> None:
        """Close when the owner is collected or the program ends, so that a script need not."""
        self._closers.add(close)
        weakref.finalize(owner, self._close_soon, close).atexit = False

    def _close_soon(self, close: Closer) -> None:
        async def close_and_forget() -> None:
            await close()
            self._closers.discard(close)

        if self._loop and self._process == os.getpid():
            asyncio.run_coroutine_threadsafe(close_and_forget(), self._loop)
        else:
            self._closers.discard(close)

    def _close_all(self) -> None:
        for close in list(self._closers):
            self.run(close())

    def _running_loop(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None or self._process != os.getpid():  # a forked child has no such thread
                self._loop, self._process = asyncio.new_event_loop(), os.getpid()
                threading.Thread(target=self._loop.run_forever, name="pastweb", daemon=True).start()
                atexit.register(self._close_all)
            return self._loop


background = _Background()
