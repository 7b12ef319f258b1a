"""A site's compared pages as CSV: `diff --csv`, and a report's list of them all."""

from collections.abc import Iterable, Iterator
from typing import TextIO

from pastweb.history.site.result import SitePage
from pastweb.model import times
from pastweb.text import spreadsheet
from pastweb.text.diff.changelog import redlines

_FIELDS = ("url", "state", "doubt", "detail", "moved_to", "words_added", "words_removed")
_COUNTS = ("found_before", "found_after")
_CITED = tuple(f"{side}_{name}" for side in ("before", "after") for name in ("time", "status", "snapshot"))


def write_pages(file: TextIO, pages: Iterable[SitePage]) -> None:
    spreadsheet.write_rows(file, [(*_FIELDS, *_COUNTS, *_CITED, "changes")])
    spreadsheet.write_rows(file, map(_cells, pages))


def _cells(page: SitePage) -> Iterator[object]:
    yield from (getattr(page, name) for name in (*_FIELDS, *_COUNTS))
    for capture in (page.before, page.after):
        yield from (times.iso(capture.time), capture.status, capture.snapshot) if capture else [None] * 3
    yield redlines(page.changes)
