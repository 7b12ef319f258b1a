"""`map` on other cores, for work such as converting HTML, which holds the GIL.

`multiprocessing` would run the caller's script again in each process, unless the script guards against that.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing, suppress
from typing import Any, TypeVar

from pastweb.errors import PastwebError

A = TypeVar("A")
R = TypeVar("R")


def map_in_processes(function: Callable[[A], R], arguments: Iterable[A], count: int) -> Generator[R]:
    """The results in order. The processes go on with the next arguments while the caller uses one."""
    with ExitStack() as stack:
        busy: deque[_Process] = deque()
        for argument in arguments:
            process = busy.popleft() if len(busy) == count else stack.enter_context(closing(_Process()))
            results = [process.result()] if process.has_begun else []
            process.begin(function, argument)
            busy.append(process)
            yield from results
        yield from (process.result() for process in busy)


class _Process:
    def __init__(self) -> None:
        self.has_begun = False
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # Ctrl-C at a terminal reaches it too, and must print no traceback
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )

    def begin(self, function: object, argument: object) -> None:
        self.has_begun = True
        with suppress(OSError):  # it has ended, which `result` reports
            pickle.dump((function, argument), self._process.stdin)
            self._process.stdin.flush()

    def result(self) -> Any:
        try:
            result = pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError) as error:
            raise PastwebError(
                "a process that converts pages has ended, perhaps for lack of memory."
                " The same command adds what is still missing"
            ) from error
        if isinstance(result, Exception):
            raise result
        return result

    def close(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


if __name__ == "__main__":
    with open(1, "wb") as results:
        while True:  # until the caller has gone, and the pipe with it
            work, given = pickle.load(sys.stdin.buffer)
            try:
                outcome = work(given)
            except Exception as error:
                outcome = error
            pickle.dump(outcome, results)
            results.flush()
