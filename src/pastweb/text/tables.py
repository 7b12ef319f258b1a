"""Tables that lay out a page become blocks; tables of data become even grids, which a pipe table needs."""

from turbohtml import Document, Element

_LAYOUT = "table[role=presentation], table:has(table, pre, h1, h2, h3), table:has(p, br, ul):not(:has(th))"
_MAX_SPAN = 1_000
_MAX_FILLERS_PER_CELL = 10


def flatten_layout_tables(page: Document) -> None:
    for table in page.select(_LAYOUT):
        _flatten(table)


def square_data_tables(page: Document) -> None:
    for table in page.select("table"):
        if not _square(table):
            _flatten(table)


def _children(parents: list[Element]) -> list[Element]:
    return [child for parent in parents for child in parent.children if isinstance(child, Element)]


def _flatten(table: Element) -> None:
    sections = _children([table])
    rows = _children(sections)
    cells = _children(rows)
    for part in (table, *sections, *rows, *cells):
        part.tag = "div"


def _square(table: Element) -> bool:
    """Puts an empty cell wherever a span or a short row leaves a hole. False if it would be mostly holes."""
    rows = [(row, row.select("td, th")) for row in table.select("tr")]
    has_spans = table.select_one("[colspan], [rowspan]") is not None
    if not has_spans and len({len(cells) for _, cells in rows}) <= 1:
        return True
    room = _MAX_FILLERS_PER_CELL * sum(len(cells) for _, cells in rows)
    covered: set[tuple[int, int]] = set()
    widths = []
    for y, (_, cells) in enumerate(rows):
        x = 0
        for cell in cells:
            while (y, x) in covered:
                cell.insert_before(Element("td"))
                x += 1
            across, down = _take_span(cell, "colspan"), min(_take_span(cell, "rowspan"), len(rows) - y)
            if (room := room - (across * down - 1)) < 0:
                return False
            covered.update((y + dy, x + dx) for dy in range(down) for dx in range(across) if dx or dy)
            x += 1
        widths.append(x)
    width = max(widths, default=0)
    if width * len(rows) - sum(widths) > room:
        return False
    for (row, _), filled in zip(rows, widths, strict=True):
        for _ in range(width - filled):
            row.append(Element("td"))
    return True


def _take_span(cell: Element, name: str) -> int:
    if name not in cell.attrs:
        return 1
    span = str(cell.attrs[name]).strip()[:9]
    del cell.attrs[name]
    return min(max(int(span), 1), _MAX_SPAN) if span.isdecimal() else 1
