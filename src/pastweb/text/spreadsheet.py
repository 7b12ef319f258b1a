"""Others' text in a CSV file stays text."""

from pastweb.text import present

_FORMULA_STARTS = ("=", "+", "-", "@")


def as_text(cell: object) -> str:
    """A spreadsheet would run a cell that starts like a formula, and some split cells at semicolons."""
    text = present.one_line("" if cell is None else str(cell)).strip()
    if ";" in text:
        for start in _FORMULA_STARTS:
            text = text.replace(f";{start}", f"%3B{start}")
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text
