"""Others' text in a CSV file stays text."""

import csv
from collections.abc import Iterable
from typing import TextIO

from pastweb.text import present

_FORMULA_STARTS = ("=", "+", "-", "@")
_CELL_CHARS = 32_000
"""About all that a cell of a spreadsheet holds."""


def write_rows(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    csv.writer(file).writerows([present.shorten(_as_text(cell), _CELL_CHARS) for cell in row] for row in rows)


def _as_text(cell: object) -> str:
    """A spreadsheet would run a cell that starts like a formula, and some split cells at semicolons."""
    text = present.one_line("" if cell is None else str(cell)).strip()
    if ";" in text:
        for start in _FORMULA_STARTS:
            text = text.replace(f";{start}", f"%3B{start}")
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text
