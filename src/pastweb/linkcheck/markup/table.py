"""Links in CSV and its relatives."""

import re
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from pastweb.text import cells
from pastweb.text.written_links import Link, as_bare, bare_links, percent_encoded


def table_links(text: str) -> Iterator[Link]:
    separator = cells.guess_separator(text, is_table=True)
    for row in cells.rows(text, separator):
        for cell in row:
            start, end = cell.span(cell.lastgroup or 0)
            forbidden = "" if cell.lastgroup == "quoted" else separator
            # With no sentence around it, a final full stop or bracket is the URL's own.
            if cells.is_url(url := cells.value(cell)):
                start = text.index(url, start)
                yield Link(url, start, start + len(url), partial(percent_encoded, also=forbidden))
            elif "://" in url:
                for link in bare_links(text, start, end):
                    # `…/Annual Report` may be one address, or an address and a remark.
                    longer = url if re.fullmatch(r"https?://\S+(?: [\w%-]+){1,6}", url) else link.longer
                    yield replace(link, escape=partial(_within_cell, forbidden), longer=longer)


def _within_cell(forbidden: str, url: str) -> str:
    return percent_encoded(as_bare(url), forbidden)
