"""Tables that lay out a page become blocks; tables of data become even grids, which a pipe table needs."""

from turbohtml import Document, Element, PlainText

_LAYOUT = "table[role=presentation], table:has(table, pre, h1, h2, h3), table:has(p, br, ul):not(:has(th))"
_MAX_SPAN = 1_000
_MAX_FILLERS_PER_CELL = 10
_MAX_FILLERS = 200_000  # in a page
AS_LINES = PlainText(layout="strict", bullet="")


def flatten_layout_tables(page: Document) -> None:
    for table in [table for table in page.select("table") if table.matches(_LAYOUT)]:
        _flatten(table)


def square_data_tables(page: Document) -> None:
    room = _MAX_FILLERS
    for table in page.select("table"):
        if (fillers := _square(table, room)) is None:
            rows_as_lines(table)
        room -= fillers or 0


def rows_as_lines(part: Document | Element) -> None:
    """Each row becomes a block, with ` | ` between its cells. The converter takes a kilobyte a cell."""
    for row in part.select("tr"):
        has_blocks = row.select_one("br, p, div, li, dd, hr, h4, h5, h6, blockquote") is not None
        cells = (cell.to_text(AS_LINES) if has_blocks else cell.text for cell in _children([row]))
        row.set_text(" ".join(" | ".join(cells).split()))
        row.tag = "div"
    for table in [part] if isinstance(part, Element) else part.select("table"):
        for block in (table, *_children([table])):
            block.tag = "div"


def _children(parents: list[Element]) -> list[Element]:
    return [child for parent in parents for child in parent.children if isinstance(child, Element)]


def _flatten(table: Element) -> None:
    sections = _children([table])
    rows = _children(sections)
    for row in rows:
        for cell in _children([row]):
            cell.tag = "div"
    for part in (table, *sections, *rows):
        part.tag = "div"


def _square(table: Element, room: int) -> int | None:
    """Puts an empty cell wherever a span or a short row leaves a hole, and counts them. None for too many."""
    rows = table.select("tr")
    widths = [len(row.select("td, th")) for row in rows]
    cells = sum(widths)
    room = min(room, _MAX_FILLERS_PER_CELL * cells)
    if table.select_one("[colspan], [rowspan]") is not None:
        covered: set[tuple[int, int]] = set()
        for y, row in enumerate(rows):
            x = 0
            for cell in row.select("td, th"):
                while (y, x) in covered:
                    cell.insert_before(Element("td"))
                    x += 1
                across, down = _take_span(cell, "colspan"), min(_take_span(cell, "rowspan"), len(rows) - y)
                if len(covered) + across * down - 1 > room:
                    return None
                covered.update((y + dy, x + dx) for dy in range(down) for dx in range(across) if dx or dy)
                x += 1
            widths[y] = x
    width = max(widths, default=0)
    if (fillers := width * len(rows) - cells) > room:
        return None
    for row, filled in zip(rows, widths, strict=True):
        for _ in range(width - filled):
            row.append(Element("td"))
    return fillers


def _take_span(cell: Element, name: str) -> int:
    if name not in cell.attrs:
        return 1
    span = str(cell.attrs[name]).strip()[:9]
    del cell.attrs[name]
    return min(max(int(span), 1), _MAX_SPAN) if span.isdecimal() else 1
