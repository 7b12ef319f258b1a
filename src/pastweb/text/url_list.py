"""A list of URLs, domains and wildcards: one on each line, or one column of a table."""

import csv
import io
import re
from collections import Counter
from typing import NamedTuple

from w3lib.encoding import html_to_unicode

_SEPARATORS = "\t;,|"
_NO_SEPARATOR = "\0"
_END = "\x04"
"""Added as a last line, which a quote that is never closed swallows along with the rest."""
_COMMENT = re.compile(r"#\D")
_SAMPLE_CHARS = 200_000
_URL = re.compile(r"(?i)https?://[^\s\"]+")
_WITHOUT_SCHEME = re.compile(r"(?:\*|[\w-]+)(?:\.[\w-]+)*\.[^\W\d_][\w-]+(?::\d+)?(?:[/?#*]\S*)?")
_HEADING = re.compile(r"(?i)url|link|address|domain|site")


class UrlList(NamedTuple):
    addresses: list[tuple[int, str]]
    """Each with its line."""
    notes: list[str]


class _Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def parse_url_list(data: bytes, *, is_table: bool) -> UrlList:
    """`is_table` says that the file's name ends as a table's does. Raises csv.Error if it is malformed."""
    _, text = html_to_unicode(None, data.replace(b"<", b" ") if b"<meta" in data else data)
    separator = _separator(text[:_SAMPLE_CHARS], is_table)
    *rows, last = _rows(f"{text}\n{_END}", separator)
    if last.cells != [_END]:
        raise csv.Error(f"a quote on or after line {rows[-1].line + 1 if rows else 1} is never closed")
    columns = _columns(rows)
    if not columns:
        return UrlList([], [])
    column = columns[0]
    addresses = [(row.line, row.cell(column)) for row in rows if _weight(row.cell(column))]
    notes = []
    if any(_URL.fullmatch(row.cell(other)) for other in columns[1:] for row in rows):
        notes.append(f"several columns hold URLs; column {column + 1} was read")
    strays = [
        row.line
        for row in rows
        if not _weight(row.cell(column))
        and (row.line > addresses[0][0] or any("://" in cell for cell in row.cells))
    ]
    if strays:
        notes.append(
            f"{len(strays)} line(s) were left out, as they give no URL; the first is line {strays[0]}"
        )
    return UrlList(addresses, notes)


def _rows(text: str, separator: str) -> list[_Row]:
    """Without empty rows and comments."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows = (_Row(reader.line_num, [cell.strip().strip("\u200b\ufeff") for cell in cells]) for cells in reader)
    return [
        row
        for row in rows
        if any(row.cells) and (row.cells[-1].endswith(_END) or not _COMMENT.match(row.cells[0]))
    ]


def _weight(cell: str) -> int:
    """`report.pdf` looks like a domain, so a scheme counts for more."""
    return 3 if _URL.fullmatch(cell) else 1 if _WITHOUT_SCHEME.fullmatch(cell) else 0


def _columns(rows: list[_Row]) -> list[int]:
    """Those that hold addresses, the likeliest first."""
    weights: Counter[int] = Counter()
    headed: set[int] = set()
    for row in rows:
        weights += Counter(dict(enumerate(map(_weight, row.cells))))
        if not weights:
            headed = {column for column, cell in enumerate(row.cells) if _HEADING.search(cell)}
    return sorted(weights, key=lambda column: -weights[column] * (4 if column in headed else 1))


def _separator(text: str, is_table: bool) -> str:
    """The one under which most rows give an address. `csv.Sniffer` would split URLs at their commas."""

    def fit(separator: str) -> tuple[int, int]:
        rows = _rows(text, separator)
        holding = [row for row in rows if any(map(_weight, row.cells))]
        if not holding:
            return 0, 0
        width, alike = Counter(len(row.cells) for row in holding).most_common(1)[0]
        above = [len(row.cells) for row in rows if row.line < holding[0].line]
        is_regular = width in above or (is_table and not above and alike == len(holding))
        if width > 1 and (is_regular or separator == "\t"):
            return len(holding), width
        # Nothing speaks for a table, so this separator must find more than whole lines do.
        return len(holding), int(separator == _NO_SEPARATOR)

    return max(_NO_SEPARATOR + _SEPARATORS, key=fit)
