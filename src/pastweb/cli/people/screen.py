"""The parts that answers for people are made of. Every string goes through `styled`, and so stays text."""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal
from urllib.parse import quote

from rich.console import Console
from rich.style import Style
from rich.table import Table
from rich.text import Text

from pastweb.model.capture import Capture
from pastweb.model.failure import Failure
from pastweb.operations import calls, table
from pastweb.text import present

Part = str | Text | None
_WIDEST_PROSE = 110
_FIRST_ROWS = 10
_STATE_STYLES = {
    **dict.fromkeys(("gone", "dead", "vanished"), "red"),
    **dict.fromkeys(("alive", "added", "appeared", "back"), "green"),
    **dict.fromkeys(("changed", "drifted", "moved", "redirects"), "cyan"),
    **dict.fromkeys(("unknown", "error", "not checked", "not compared"), "yellow"),
}


class Screen:
    """One answer. Warnings, notes and next commands are collected, and come last in that order."""

    def __init__(self, console: Console, command: str, asked: Mapping[str, Any]) -> None:
        self.console, self.command, self.asked = console, command, asked
        self.width = min(console.width, _WIDEST_PROSE)
        self._remarks: dict[str, bool] = {}
        self._calls: dict[str, str] = {}
        self._has_gap = True

    def answer(self, *parts: Part, failures: Sequence[Failure] = ()) -> None:
        names = list(dict.fromkeys(failure.provider for failure in failures))
        doubt = f" No full answer from {', '.join(names)}." if names else None
        self.say(styled(*parts, style="bold"), styled(doubt, style="yellow"))
        self.warn(*map(str, failures))

    def say(self, *parts: Part, lead: Part = "", rest: Part = None) -> None:
        """A paragraph, with `lead` before its first line and `rest`, or blanks, before the others."""
        margin = styled(lead)
        later = styled(rest or " " * margin.cell_len)
        for line in styled(*parts).wrap(self.console, max(self.width - later.cell_len, 10)):
            self.line(margin, line)
            margin = later

    def line(self, *parts: Part) -> None:
        """Never broken, so that an address or a command can be copied."""
        line = styled(*parts)
        line.rstrip()
        self.console.print(line, soft_wrap=True)
        self._has_gap = False

    def quote(self, text: Text, indent: str = "") -> None:
        """Others' words, behind a bar that shows where they end."""
        bar = dim(f"{indent}│ ")
        self.say(text, lead=bar, rest=bar)

    def heading(self, name: str, indent: str = "") -> None:
        self.say(styled(present.one_line(name), style="bold"), lead=dim(indent, "§ "))

    def gap(self) -> None:
        if not self._has_gap:
            self.console.print()
        self._has_gap = True

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[Part]], indent: int = 0) -> None:
        """Empty columns are left out. One whose heading ends in `>` is of numbers, and in `~` may wrap."""
        cells = [[styled(cell) for cell in row] for row in rows]
        used = [number for number in range(len(headings)) if any(row[number] for row in cells)]
        has_header = any(heading.strip("~>") for heading in headings)
        grid = Table(box=None, pad_edge=False, header_style="dim", show_header=has_header)
        for heading in (headings[number] for number in used):
            side: Literal["right", "left"] = "right" if heading.endswith(">") else "left"
            grid.add_column(
                Text(heading.strip("~>"), justify="left"),
                justify=side,
                no_wrap="~" not in heading,
                overflow="fold",
            )
        for row in cells:
            grid.add_row(*(row[number] for number in used))
        if cells:
            if not indent:
                self.gap()
            for line in self.console.render_lines(
                grid, self.console.options.update_width(self.console.width - indent), pad=False
            ):
                self.line(" " * indent, *(Text(piece.text, piece.style or "") for piece in line))

    def first_rows(self, headings: Sequence[str], rows: Sequence[Sequence[Part]]) -> None:
        self.table(headings, rows[:_FIRST_ROWS])
        if more := len(rows[_FIRST_ROWS:]):
            self.say(dim(f"… and {more:,} more; --json has them all"))

    def cite(self, label: str, capture: Capture, indent: str = "") -> None:
        """With the address in full, as not every terminal has links."""
        source = capture.archive + (f", status {capture.status}" if capture.status not in (200, None) else "")
        self.say(when(capture, exact=True), dim(f"  {source}"), lead=indent + label)
        self.line(indent, "  ", dim(link(capture.snapshot)))

    def warn(self, *warnings: str | None) -> None:
        self._remarks |= dict.fromkeys(filter(None, warnings), True)

    def note(self, *notes: str | None) -> None:
        self._remarks = self._remarks | {note: False for note in notes if note and note not in self._remarks}

    def offer(self, purpose: str, call: Mapping[str, Any] | None, command: str = "") -> None:
        """`call` has wire names, as a result's `next` does."""
        command = command or self.command
        if call is not None and os.name == "posix":
            self._calls[command_line(command, call)] = purpose
        elif call is not None:  # other shells quote differently
            self._calls[str(present.continuation(call, command))] = purpose

    def same(self, *names: str) -> dict[str, object]:
        """These arguments as they were given, for another call."""
        return calls.given(**{name: self.asked.get(name) for name in names})

    def finish(self) -> None:
        if self._remarks:
            self.gap()
        for remark, is_warning in sorted(self._remarks.items(), key=lambda pair: not pair[1]):
            style, mark = ("yellow", "! ") if is_warning else ("dim", "· ")
            self.say(styled(present.one_line(remark), style=style), lead=styled(mark, style=style))
        if self._calls:
            self.gap()
        previous = None
        for line, purpose in self._calls.items():
            if purpose != previous:
                self.say(dim(f"{(previous := purpose)}:"))
            self.line("  ", styled(line, style="cyan"))


def command_line(command: str, call: Mapping[str, Any]) -> str:
    return shlex.join(["pastweb", command, *_words(command, call)])


def _words(command: str, call: Mapping[str, Any]) -> Iterator[str]:
    for argument in table.load(command).arguments:
        value = call.get(argument.wire_name)
        if isinstance(value, bool):
            yield f"--{'' if value else 'no-'}{argument.flag}"
        elif value is not None:
            for item in value if isinstance(value, list | tuple) else [value]:
                yield from [str(item)] if argument.is_positional else [f"--{argument.flag}", str(item)]


def styled(*parts: Part, style: str | Style = "") -> Text:
    """No string is read as markup, and none keeps a control that could drive the terminal."""
    text = Text(style=style)
    for part in filter(None, parts):
        lines = part.expandtabs(4).split("\n") if isinstance(part, str) else None
        text.append(part if lines is None else "\n".join(map(present.one_line, lines)))
    return text


def dim(*parts: Part) -> Text:
    return styled(*parts, style="dim")


def state(name: str) -> Text:
    return styled(name, style=_STATE_STYLES.get(name, ""))


def link(url: str, label: str | None = None) -> Text:
    is_web = url.startswith(("http://", "https://"))
    address = quote(url, safe="%/:?#[]@!$&'()*+,;=", errors="replace") if is_web else None
    return styled(present.one_line(url if label is None else label), style=Style(link=address))


def address(url: str) -> Text:
    """Without its scheme."""
    return link(url, present.shorten(url.removeprefix("https://").removeprefix("http://"), 300))


def day(time: datetime, *, exact: bool = False) -> str:
    return f"{time.day} {time:%b %Y}" + (f" {time:%H:%M} UTC" if exact else "")


def when(capture: Capture, *, exact: bool = False) -> Text:
    return link(capture.snapshot, "about " * capture.estimated + day(capture.time, exact=exact))


def between(first: Capture, last: Capture, word: str = "and") -> Text:
    exact = first.time.date() == last.time.date()
    return styled(when(first, exact=exact), f" {word} ", when(last, exact=exact))


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def in_quotes(words: str) -> str:
    return f"“{present.shorten(present.one_line(words), 200)}”"


def joined(parts: Iterable[Part], separator: str = " · ") -> Text:
    return styled(separator).join(styled(part) for part in parts if part)


def highlighted(passage: str, spans: Iterable[tuple[int, int]]) -> Text:
    """`spans` count UTF-16 units."""
    units, text, position = passage.encode("utf-16-le", "surrogatepass"), Text(), 0

    def piece(start: int, end: int) -> str:
        return units[2 * start : 2 * end].decode("utf-16-le", "replace")

    for start, end in spans:
        text += styled(
            piece(position, start), styled(piece(max(start, position), end), style="bold underline yellow")
        )
        position = max(end, position)
    return styled(text, piece(position, len(units)))


def bars(screen: Screen, totals: Mapping[str, int]) -> None:
    """Counts by state, each with a bar of its share."""
    whole, room = sum(totals.values()), min(screen.width - 24, 48)
    rows = (
        (state(name), f"{n:,}", styled("■" * max(n * room // whole, 1), style=_STATE_STYLES.get(name, "dim")))
        for name, n in totals.items()
        if n
    )
    screen.table(("", ">", ""), rows)
