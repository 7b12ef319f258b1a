"""What only a terminal gets: the form for people, and progress. A pipe gets the operation's very text."""

import argparse
import re
import sys
import threading
from typing import TYPE_CHECKING, Self, TextIO

from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.operations.result import Result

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
        self._findings: list[str] = []
        self._step: tuple[str, int, int | None] | None = None
        self._is_over = threading.Event()
        self._drawing = threading.Thread(target=self._draw)

    def found(self, text: str) -> None:
        self._findings.append(present.one_line(text))

    def progress(self, label: str, done: int, total: int | None) -> None:
        self._step = (label, done, total)

    def __enter__(self) -> Self:
        self._drawing.start()
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._is_over.set()
        self._drawing.join()
        if error and self._findings:  # no answer will replace them
            print(*self._findings, sep="\n", file=sys.stderr)

    def _draw(self) -> None:
        while not self._is_over.wait(_QUIET_S):
            if self._findings or self._step:
                self._draw_until_over()

    def _draw_until_over(self) -> None:
        from rich import progress
        from rich.console import Console, Group
        from rich.live import Live
        from rich.text import Text

        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn("{task.fields[rate]}"),
            progress.TimeRemainingColumn(),
        )
        task = bar.add_task("", visible=False, rate="")

        def latest() -> Group:
            if self._step:
                (label, done, total), (shown,) = self._step, bar.tasks
                if label != shown.description:
                    bar.reset(task, description=label, completed=done, visible=True)
                shown.total = total
                bar.update(task, completed=done, rate=f"{shown.speed:,.1f}/s" if shown.speed else "")
            return Group(*(Text(line, "dim") for line in self._findings[-_FINDINGS_SHOWN:]), bar)

        with Live(console=Console(stderr=True), get_renderable=latest, transient=True, redirect_stdout=False):
            self._is_over.wait()
