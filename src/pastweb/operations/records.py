"""A result's rows as flat dicts, and as a table for a notebook."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from pastweb.model import times
from pastweb.text import present

_SHOWN_ROWS = 10
_SHOWN_CELL_CHARS = 60
_SHOWN_TEXT_CHARS = 2_000


def flat_records(rows: Iterable[Sequence[Struct]]) -> list[dict[str, Any]]:
    """One dict for the parts of each row. All have the same keys, as a CSV writer needs."""
    records = [dict(cell for part in row for cell in _cells(part)) for row in rows]
    blank = dict.fromkeys(name for record in records for name in record)
    return [blank | record for record in records]


def _cells(part: Struct, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in msgspec.structs.asdict(part).items():
        if isinstance(value, Struct):
            yield from _cells(value, f"{prefix}{name}_")
        elif isinstance(value, list | tuple | dict):
            yield prefix + name, msgspec.json.encode(value).decode()
        else:
            yield prefix + name, value


def as_html(text: str, rows: Sequence[Sequence[Struct]]) -> str:
    """The answer's first line, which unfolds to its start, and the first rows."""
    from html import escape

    def line(tag: str, cells: Iterable[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(_shown(cell))}</{tag}>' for cell in cells)}</tr>"

    headline, _, rest = present.shorten(text, _SHOWN_TEXT_CHARS).partition("\n")
    html = f"<details{'' if rows else ' open'}><summary>{escape(headline)}</summary>"
    html += f"<pre>{escape(rest)}</pre></details>"
    if records := flat_records(rows[:_SHOWN_ROWS]):
        names = [name for name in records[0] if any(record[name] for record in records)]
        body = "".join(line("td", (record[name] for name in names)) for record in records)
        html += f"<table>{line('th', names)}{body}</table><p>{len(records)} of {len(rows):,} rows</p>"
    # Or Jupyter would typeset what stands between two of a page's dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def _shown(cell: object) -> str:
    text = times.iso(cell) if isinstance(cell, datetime) else "" if cell is None else str(cell)
    return present.shorten(present.one_line(text), _SHOWN_CELL_CHARS)
