"""Letting go of files that are not in use, since Windows lets no process delete what another holds open."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

IDLE_S = 2.0


class IdleLock:
    """A reentrant lock that calls `let_go`, with itself held, once nobody has taken it for a while."""

    def __init__(self, let_go: Callable[[], None]) -> None:
        self._let_go = let_go
        self._lock = threading.RLock()
        self._last_use = 0.0
        self._is_watched = False

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *error: object) -> None:
        self._last_use = time.monotonic()
        if not self._is_watched:
            with suppress(RuntimeError):  # no thread can be started while the interpreter exits
                threading.Thread(target=self._watch, daemon=True).start()
                self._is_watched = True
        self._lock.release()

    def _watch(self) -> None:
        while True:
            time.sleep(IDLE_S / 4)
            with self._lock:
                if time.monotonic() - self._last_use >= IDLE_S:
                    self._is_watched = False
                    self._let_go()
                    return
