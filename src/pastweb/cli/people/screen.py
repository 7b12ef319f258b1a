"""One answer for people, laid out: paragraphs, tables, remarks and the next commands."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, Literal

from rich.console import Console
from rich.table import Table
from rich.text import Text

from pastweb.cli.people.hyperlinks import link, when
from pastweb.cli.people.styles import STATE_STYLES, Part, dim, state, styled
from pastweb.model.capture import Capture
from pastweb.model.failure import Failure
from pastweb.operations import calls
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.operations.excerpt import Heading

_WIDEST_PROSE = 110
_FIRST_ROWS = 10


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
            title = Text(heading.strip("~>"), justify="left")
            grid.add_column(title, justify=side, no_wrap="~" not in heading, overflow="fold")
        for row in cells:
            grid.add_row(*(row[number] for number in used))
        if cells:
            if not indent:
                self.gap()
            options = self.console.options.update_width(self.console.width - indent)
            for line in self.console.render_lines(grid, options, pad=False):
                self.line(" " * indent, *(Text(piece.text, piece.style or "") for piece in line))

    def first_rows(self, headings: Sequence[str], rows: Sequence[Sequence[Part]]) -> None:
        self.table(headings, rows[:_FIRST_ROWS])
        if more := len(rows[_FIRST_ROWS:]):
            self.say(dim(f"… and {more:,} more; --json has them all"))

    def outline(self, title: str, headings: Iterable["Heading"]) -> None:
        rows = ([styled(dim("  " * (one.level - 1), "§ "), one.name)] for one in headings)
        self.table((f"{title}~",), rows)

    def bars(self, totals: Mapping[str, int]) -> None:
        """Counts by state, each with a bar of its share."""
        whole, room = sum(totals.values()), min(self.width - 24, 48)

        def bar(name: str, number: int) -> Text:
            return styled("■" * max(number * room // whole, 1), style=STATE_STYLES.get(name, "dim"))

        self.table(("", ">", ""), ((state(name), f"{n:,}", bar(name, n)) for name, n in totals.items() if n))

    def cite(self, label: str, capture: Capture, indent: str = "") -> None:
        """With the address in full, as not every terminal has links."""
        source = capture.archive + (f", status {capture.status}" if capture.status not in (200, None) else "")
        self.say(when(capture, exact=True), dim(f"  {source}"), lead=indent + label)
        self.line(indent, "  ", dim(link(capture.snapshot)))

    def warn(self, *warnings: str | None) -> None:
        self._remarks |= dict.fromkeys(filter(None, warnings), True)

    def note(self, *notes: str | None) -> None:
        self._remarks |= {note: False for note in notes if note and note not in self._remarks}

    def offer(self, purpose: str, call: Mapping[str, Any] | None, command: str = "") -> None:
        """`call` has wire names, as a result's `next` does."""
        command = command or self.command
        if call is not None and os.name == "posix":
            self._calls[calls.command_line(command, call)] = purpose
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
        for purpose, lines in groupby(self._calls, self._calls.get):
            self.say(dim(f"{purpose}:"))
            for line in lines:
                self.line("  ", styled(line, style="cyan"))
