"""Colour, next commands and progress, at a terminal only. A pipe gets the operation's very text."""

import os
import re
import shlex
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from pastweb.operations import table
from pastweb.operations.declare import Operation, Result
from pastweb.text import present

if TYPE_CHECKING:
    import rich.progress

_BOLD, _DIM, _RED, _GREEN, _YELLOW, _CYAN = "1", "2", "31", "32", "33", "36"
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f]"
_PATCH_STYLES = {"+": _GREEN, "-": _RED, "@": _CYAN}
_QUIET_S = 0.4


def show(text: str, colour: Callable[[str], str] = str) -> None:
    if sys.stdout.isatty():
        text = _harmless(text)
        if not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
            text = colour(text)
    print(text)


def _harmless(text: str) -> str:
    """A page must not be able to drive the terminal."""
    return re.sub(_CONTROLS, "\ufffd", text.replace("\r\n", "\n"))


def show_result(result: Result, operation: Operation[..., Result]) -> None:
    show(result.text(), lambda text: _coloured(text, result))
    if sys.stdout.isatty() and os.name == "posix":  # other shells quote differently
        for command, call in _next_calls(result, operation.command):
            if call:
                words = shlex.join(["pastweb", command, *_words(table.load(command), call)])
                show(f"next: {words}", lambda text: _paint(text, _DIM))


def _next_calls(result: Result, command: str) -> list[tuple[str, Mapping[str, Any] | None]]:
    following = getattr(result, "next", None) or getattr(result, "continuation", None)
    if hasattr(result, "in_archives"):  # what was fetched is read on from the local archive
        return [("content", result.in_archives), ("read", following)]
    return [*(("read", {"id": hit.id}) for hit in getattr(result, "hits", ())[:1]), (command, following)]


def _words(operation: Operation[..., Result], call: Mapping[str, Any]) -> Iterator[str]:
    for argument in operation.arguments:
        if (value := call.get(argument.wire_name)) is None:
            continue
        if isinstance(value, bool):
            yield f"--{'' if value else 'no-'}{argument.flag}"
            continue
        for item in value if isinstance(value, list | tuple) else [value]:
            yield from [str(item)] if argument.is_positional else [f"--{argument.flag}", str(item)]


def _coloured(text: str, result: Result) -> str:
    """Lines are known by the fields that they were made from."""
    if patch := getattr(result, "slice", None):
        shown = _harmless(patch.text)
        text = text.replace(f"\n{shown}\n", "\n" + "\n".join(map(_patch_line, shown.split("\n"))) + "\n")
    cautions = (present.failed_providers(getattr(result, "failures", ())) or "").splitlines()
    for field, side in (("served", ""), ("before", "before"), ("after", "after")):
        if served := getattr(result, field, None):
            cautions += served.remarks(side)
    styles = dict.fromkeys(present.note_lines(getattr(result, "notes", ())), _DIM)
    styles |= dict.fromkeys(cautions, _YELLOW)
    headline, *lines = text.split("\n")
    painted = (_paint(line, styles[line]) if line in styles else line for line in lines)
    return "\n".join([_paint(headline, _BOLD), *painted])


def _patch_line(line: str) -> str:
    if style := _PATCH_STYLES.get(line[:1]):
        return _paint(line, style)
    line = re.sub(r"\[-(?:(?!\[-).)*?-\]", lambda words: _paint(words[0], _RED), line)
    return re.sub(r"\{\+(?:(?!\{\+).)*?\+\}", lambda words: _paint(words[0], _GREEN), line)


def _paint(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m"


class Updates:
    """Findings on stderr, and under them a bar, once work has gone on for a moment."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._lock = threading.Lock()
        self._bar: rich.progress.Progress | None = None

    def found(self, text: str) -> None:
        with self._lock:
            if self._bar:
                self._bar.console.out(present.one_line(text), highlight=False)
            else:
                print(present.one_line(text), file=sys.stderr, flush=True)

    def progress(self, label: str, done: int, total: int | None) -> None:
        if time.monotonic() - self._started < _QUIET_S:
            return
        with self._lock:
            bar = self._bar = self._bar or _start_bar()
            (task,) = bar.tasks
            if label != task.description:
                bar.reset(task.id, description=label, completed=done, rate="")
                task.total = total
            bar.update(task.id, completed=done, total=total, rate=f"{task.speed or 0:,.1f}/s")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._started = float("inf")  # a thread that is still at work must not start a bar
            if self._bar:
                self._bar.stop()


def _start_bar() -> "rich.progress.Progress":
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.fields[rate]}"),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("", total=None, rate="")
    bar.start()
    return bar
