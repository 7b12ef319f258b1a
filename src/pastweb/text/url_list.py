"""A user's list of URLs, domains and wildcards: one on each line, or one column of a table."""

import re
from bisect import bisect_right
from collections import Counter
from typing import NamedTuple

from w3lib.encoding import html_to_unicode

from pastweb.errors import InvalidArgument
from pastweb.files import read_whole
from pastweb.model.target import parse_target
from pastweb.text import cells, sniff
from pastweb.text.written_links import line_starts

_HEADING = re.compile(r"(?i)url|link|address|domain|site")
_MAY_HOLD_AN_ADDRESS = re.compile(r"://|\w\.[^\W\d_]{2,}/")


class ListedUrl(NamedTuple):
    line: int
    address: str
    columns: dict[str, str]
    """The row's other cells, by their headings in lower case."""


class UrlList(NamedTuple):
    rows: list[ListedUrl]
    notes: list[str]


def read_url_list(name: str, max_bytes: int) -> UrlList:
    """Blocking. It has at least one row, and each address is a valid target."""
    data = read_whole(name, "file", max_bytes)
    try:
        found = parse_url_list(data, is_table=name.lower().endswith((".csv", ".tsv")))
    except ValueError as error:
        raise InvalidArgument.of("file", f"{name!r} cannot be read: {error}") from error
    if not found.rows:
        raise InvalidArgument.of(
            "file", f"{name!r} holds no URL; give one on each line, or a column of a CSV file"
        )
    for row in found.rows:
        parse_target(row.address, f"file: line {row.line}")
    return found


def parse_url_list(data: bytes, *, is_table: bool) -> UrlList:
    """`is_table` says that the file's name ends as a table's does. Raises ValueError if it is malformed."""
    if sniff.may_be_office(data) or sniff.is_pdf(data):
        raise ValueError("it is a spreadsheet or a document; save it as CSV or as plain text")
    _, text = html_to_unicode(None, data.replace(b"<", b" ") if b"<meta" in data else data)
    table = _table(text, is_table)
    heading, columns = _columns(list(table.values()))
    if not columns:
        return UrlList([], [])
    column, *others = columns
    found: list[ListedUrl] = []
    strays = []
    for line, row in table.items():
        if cells.is_address(address := row.get(column, "")):
            named = {name: row.get(index, "") for index, name in heading.items() if index != column}
            found.append(ListedUrl(line, address, named))
        elif found or any(map(_MAY_HOLD_AN_ADDRESS.search, row.values())):
            strays.append(line)
    notes = []
    if any(cells.is_url(row.get(other, "")) for other in others for row in table.values()):
        notes.append(f"several columns hold URLs; column {column + 1} was read")
    if strays:
        notes.append(
            f"{len(strays)} line(s) were left out, as they give no URL; the first is line {strays[0]}"
        )
    return UrlList(found, notes)


def _table(text: str, is_table: bool) -> dict[int, dict[int, str]]:
    """Cells by line and column."""
    starts, table = line_starts(text), {}
    for row in cells.rows(text, cells.guess_separator(text, is_table=is_table)):
        line = bisect_right(starts, row[0].start())
        if cells.is_comment(row):
            continue
        if any(re.fullmatch(r'"[^"]*', cell["plain"] or "") for cell in row):
            raise ValueError(f"a quote on line {line} is never closed")
        table[line] = dict(enumerate(map(cells.value, row)))
    return table


def _columns(rows: list[dict[int, str]]) -> tuple[dict[int, str], list[int]]:
    """The headings, and the columns that hold addresses, the likeliest first."""
    weights: Counter[int] = Counter()
    heading: dict[int, str] = {}
    for row in rows:
        for column, cell in row.items():
            if cells.is_address(cell):
                weights[column] += 3 if cells.is_url(cell) else 1  # `report.pdf` looks like a domain
        if not weights:
            heading = {column: cell.lower() for column, cell in row.items() if cell}
    return heading, sorted(
        weights, key=lambda column: -weights[column] * (4 if _HEADING.search(heading.get(column, "")) else 1)
    )
