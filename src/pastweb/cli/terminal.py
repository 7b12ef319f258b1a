"""What only a terminal gets: the form for people, and progress. A pipe gets the operation's very text."""

import argparse
import re
import sys
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self, TextIO

from pastweb.text import present

if TYPE_CHECKING:
    import rich.progress

    from pastweb.operations.declare import Result

_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f]"
_QUIET_S = 0.4
_FINDINGS_SHOWN = 8


def show(text: str, stream: TextIO | None = None) -> None:
    """A page must not be able to drive the terminal."""
    stream = stream or sys.stdout
    print(re.sub(_CONTROLS, "\ufffd", text.replace("\r\n", "\n")) if stream.isatty() else text, file=stream)


def show_result(result: "Result", options: argparse.Namespace, stream: TextIO) -> None:
    if stream.isatty():
        from pastweb.cli import people

        people.show(result, options.operation.command, vars(options), people.console(stream))
    else:
        print(result.text(), file=stream)


class Updates:
    """The latest findings and a bar, on stderr, once work has taken a moment. The answer replaces them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._findings: list[str] = []
        self._step: tuple[str, int, int | None] = ("", 0, None)
        self._bar: rich.progress.Progress | None = None
        self._timer = threading.Timer(_QUIET_S, self._begin)

    def found(self, text: str) -> None:
        self._wake()
        self._findings.append(present.one_line(text))

    def progress(self, label: str, done: int, total: int | None) -> None:
        self._wake()
        with self._lock:
            self._step = (label, done, total)
            if not (bar := self._bar):
                return
            (task,) = bar.tasks
            if label != task.description:
                bar.reset(task.id, description=label, completed=done, rate="", visible=True)
                task.total = total
            bar.update(task.id, completed=done, total=total, rate=f"{task.speed or 0:,.1f}/s")

    def _wake(self) -> None:
        with self._lock:
            if not (self._timer.ident or self._timer.finished.is_set()):
                self._timer.start()

    def _begin(self) -> None:
        bar = _start_bar(self._findings)
        with self._lock:
            self._bar = bar
        self.progress(*self._step)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        with self._lock:
            self._timer.cancel()  # a thread that is still at work must not start a bar
        if self._timer.ident:
            self._timer.join()
        if self._bar:
            self._bar.stop()
        if error and self._findings:  # no answer will replace them
            print(*self._findings, sep="\n", file=sys.stderr)


def _start_bar(findings: list[str]) -> "rich.progress.Progress":
    from rich import progress
    from rich.console import Console, RenderableType
    from rich.text import Text

    class Bar(progress.Progress):
        def get_renderables(self) -> Iterable[RenderableType]:
            yield from (Text(line, "dim") for line in findings[-_FINDINGS_SHOWN:])
            yield from super().get_renderables()

    bar = Bar(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.fields[rate]}"),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("", total=None, rate="", visible=False)
    bar.start()
    return bar
