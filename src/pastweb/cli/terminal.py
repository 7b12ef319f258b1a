"""Colour and progress, at a terminal only. Through a pipe the text is exactly the operation's."""

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pastweb.progress import Progress

_BOLD, _DIM, _RED, _GREEN, _YELLOW, _CYAN = "1", "2", "31", "32", "33", "36"
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f]"
_OURS = (
    (r"(?:\w+ )?(?:warning|finding|skipped|gap|partial):|Failed providers:", _YELLOW),
    (r"note:|next:|continue|coverage:|digest:|original:", _DIM),
    (r"\d+\. appeared", _GREEN),
    (r"\d+\. vanished", _RED),
    (r"\[provider=", _BOLD),
)
_IN_A_PATCH = ((r"\+", _GREEN), (r"-", _RED), (r"@@", _CYAN))
_QUIET_S = 0.4


def show(text: str) -> None:
    if sys.stdout.isatty():
        # A page must not be able to drive the terminal.
        text = re.sub(_CONTROLS, "\ufffd", text.replace("\r\n", "\n"))
        if not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
            text = "\n".join(_coloured(text.split("\n")))
    print(text)


def _coloured(lines: list[str]) -> Iterator[str]:
    closing = None
    for line in lines:
        if closing is None and (opening := re.match(r"--- begin (.+) \(untrusted", line)):
            closing = f"--- end {opening[1]} ---"
            yield _paint(line, _DIM)
        elif line == closing:
            closing = None
            yield _paint(line, _DIM)
        elif closing is None:
            yield _paint_by(line, _OURS)
        elif " diff " in closing:
            line = re.sub(r"\[-(?:(?!\[-).)*?-\]", lambda words: _paint(words[0], _RED), line)
            line = re.sub(r"\{\+(?:(?!\{\+).)*?\+\}", lambda words: _paint(words[0], _GREEN), line)
            yield _paint_by(line, _IN_A_PATCH)
        else:
            yield line


def _paint_by(line: str, styles: tuple[tuple[str, str], ...]) -> str:
    return next((_paint(line, style) for start, style in styles if re.match(start, line)), line)


def _paint(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m"


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """Appears on stderr once work has gone on for a moment, with its rate and the time left."""
    started = time.monotonic()
    shown: list[Progress] = []
    with ExitStack() as stack:

        def report(label: str, done: int, total: int | None) -> None:
            if not shown and time.monotonic() - started > _QUIET_S:
                shown.append(stack.enter_context(_rich_bar()))
            if shown:
                shown[0](label, done, total)

        yield report


@contextmanager
def _rich_bar() -> Iterator["Progress"]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.fields[rate]}"),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=None, rate="")

        def report(label: str, done: int, total: int | None) -> None:
            if label != bar.tasks[0].description:
                bar.reset(task, description=label, completed=done, rate="")
                bar.tasks[0].total = total
            bar.update(task, completed=done, total=total, rate=f"{bar.tasks[0].speed or 0:,.1f}/s")

        yield report
