"""The cells of a CSV file or list of addresses, with their positions, whatever the separator."""

import re
from collections import Counter
from collections.abc import Iterator

from pastweb.text.written_links import REST_OF_A_FILE_NAME

Cell = re.Match[str]
"""Its last group is `quoted` or `plain`."""

_SEPARATORS = "\t;,|"
_SAMPLE_CHARS = 200_000
_COMMENT = re.compile(r"#\D")
_WITH_SCHEME = re.compile(rf"(?i)https?://(?:[^\s\"<>,;|]|[,;|](?!https?://))++{REST_OF_A_FILE_NAME}?")
_WITHOUT_SCHEME = re.compile(
    rf"(?:\*|[\w-]+)(?:\.[\w-]+)*\.[^\W\d_][\w-]+(?::\d+)?(?:[/?#*]\S*+{REST_OF_A_FILE_NAME}?)?"
)


def rows(text: str, separator: str) -> Iterator[list[Cell]]:
    """As `csv.reader` splits them, but for empty ones."""
    ends = rf"{re.escape(separator)}\r\n"
    quoted = rf'"(?P<quoted>(?:[^"]|"")*+)" *+(?![^{ends}])'
    row: list[Cell] = []
    for cell in re.finditer(rf"\ufeff? *+(?:{quoted}|(?P<plain>[^{ends}]*+))(?:\r\n|[{ends}]|\Z)", text):
        row.append(cell)
        if not (separator and cell[0].endswith(separator)):
            if any(map(value, row)):
                yield row
            row = []


def value(cell: Cell) -> str:
    return (cell["plain"] or (cell["quoted"] or "").replace('""', '"')).strip().strip("\u200b\ufeff")


def is_comment(row: list[Cell]) -> bool:
    return _COMMENT.match(value(row[0])) is not None


def is_url(text: str) -> bool:
    return _WITH_SCHEME.fullmatch(text) is not None


def is_address(text: str) -> bool:
    """A URL, a domain or a wildcard."""
    return is_url(text) or _WITHOUT_SCHEME.fullmatch(text) is not None


def guess_separator(text: str, *, is_table: bool) -> str:
    """The one under which most rows give an address; none for a single column.

    `csv.Sniffer` is misled by titles above the header, and by the commas and semicolons in URLs.
    """

    def fit(separator: str) -> tuple[int, int]:
        table = [[*map(value, row)] for row in rows(text[:_SAMPLE_CHARS], separator) if not is_comment(row)]
        count = sum(any(map(is_address, row)) for row in table)
        holding = [row for row in table if any(is_address(cell) or "://" in cell for cell in row)]
        if not holding:
            return 0, 0
        width = Counter(map(len, holding)).most_common(1)[0][0]
        above = [len(row) for row in table[: table.index(holding[0])]]
        if width > 1 and (separator == "\t" or (max(above) >= width if above else is_table)):
            return count, width
        # Nothing speaks for a table, so this separator must find more than whole lines do.
        return count, int(not separator)

    return max(("", *_SEPARATORS), key=fit)
