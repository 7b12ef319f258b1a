"""Links in CSV and its relatives, whichever separator they were saved with."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice

from msgspec.structs import replace

from pastweb.text.written_links import Link, as_bare, bare_links, percent_encoded

_SEPARATORS = "\t;,|"
_SAMPLE_ROWS = 200
_WHOLE_CELL = re.compile(r"(?i)\s*+(https?://(?:[^\s\"<>,;|]|[,;|](?!https?://))++)\s*+")


def table_links(text: str) -> Iterator[Link]:
    separator = _separator(text)
    for row in _rows(text, separator):
        for cell in row:
            start, end = cell.span(cell.lastgroup or 0)
            forbidden = "" if cell.lastgroup == "quoted" else separator
            # With no sentence around it, a final full stop or bracket is the URL's own.
            if whole := _WHOLE_CELL.fullmatch(text, start, end):
                yield Link(whole[1], *whole.span(1), partial(percent_encoded, also=forbidden))
            elif "://" in cell[0]:
                for link in bare_links(text, start, end):
                    yield replace(link, escape=partial(_within_cell, forbidden))


def _within_cell(forbidden: str, url: str) -> str:
    return percent_encoded(as_bare(url), forbidden)


def _rows(text: str, separator: str) -> Iterator[list[re.Match[str]]]:
    """As `csv.reader` splits them, but with each cell's position."""
    ends = rf"{re.escape(separator)}\r\n"
    quoted = rf'"(?P<quoted>(?:[^"]|"")*+)" *+(?![^{ends}])'
    cell = rf"\ufeff? *+(?:{quoted}|(?P<plain>[^{ends}]*+))(?:\r\n|[{ends}]|\Z)"
    row: list[re.Match[str]] = []
    for match in re.finditer(cell, text):
        row.append(match)
        if not (separator and match[0].endswith(separator)):
            yield row
            row = []


def _separator(text: str) -> str:
    """The one that splits most rows as it splits those with links; none for a file of one column.

    `csv.Sniffer` is misled by titles above the header, and by the commas and semicolons in URLs.
    """

    def fit(separator: str) -> tuple[int, bool]:
        rows = [
            row for row in islice(_rows(text, separator), _SAMPLE_ROWS) if len(row) > 1 or row[0][0].strip()
        ]
        linking = [row for row in rows if any("://" in cell[0] for cell in row)] or rows
        width = Counter(map(len, linking)).most_common(1)[0][0] if rows else 1
        return sum(len(row) == width > 1 for row in rows), f"{separator}http" in text

    fits = {separator: fit(separator) for separator in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    return best if fits[best][0] else ""
