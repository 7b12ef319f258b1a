"""A report's small timeline. Places are percentages, so its text keeps its size at any width."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from pastweb.report.stretches import Stretch, Tint
from pastweb.transfer.report_page import Html, html, tag

_MAX_TICKS = 7
_MONTHS_A_TICK = (1, 2, 3, 6, 12, 24, 60)
_FLAG_ROWS, _FLAG_PERCENT = 3, 3.2
_ROW = 20


def timeline(lanes: Sequence[Sequence[Stretch]], key: Mapping[Tint, str]) -> Html | None:
    stretches = [stretch for lane in lanes for stretch in lane]
    moments = {time for stretch in stretches for time in (stretch.start, stretch.end)}
    if len(moments) < 2:
        return None
    start, end = min(moments), max(moments)

    def place(time: datetime) -> float:
        return 1.5 + 97 * ((time - start) / (end - start))

    def x(time: datetime) -> str:
        return f"{place(time):.2f}%"

    flags = [_flag_rows({one.number: place(one.start) for one in lane if one.number}) for lane in lanes]
    top = _ROW * max(row for rows in flags for row in (0, *rows.values())) + 4 if len(lanes) == 1 else 4
    bottom = top + _ROW * len(lanes)
    shapes = [
        html(
            tag("line", x1=x(time), x2=x(time), y1=top - 3, y2=bottom),
            tag("text", label, x=x(time), y=bottom + 14),
        )
        for time, label in _ticks(start, end)
    ]
    for level, (lane, rows) in enumerate(zip(lanes, flags, strict=True)):
        y = top + _ROW * level + 6
        for before, after in pairwise(lane):
            shapes.append(tag("line.between", x1=x(before.end), x2=x(after.start), y1=y, y2=y))
        for one in lane:
            width = f"{max(place(one.end) - place(one.start), 0.1):.2f}%"
            shapes.append(tag(f"rect.{one.tint}", x=x(one.start), y=y - 5, width=width, height=10))
        for one in sorted((one for one in lane if one.number in rows), key=lambda one: -rows[one.number]):
            height = y - _ROW * rows[one.number] if len(lanes) == 1 else y
            shapes.append(_flag(one.number, x(one.start), height, y - 5))
    tints = {stretch.tint for stretch in stretches}
    caption = [
        tag(f"span.{tint}", words)
        for tint, words in (*key.items(), ("lost", "not the page"))
        if tint in tints
    ]
    caption += [tag("span.between", "the change falls in here")] if any(lane[1:] for lane in lanes) else []
    picture = tag("svg", shapes, width="100%", height=bottom + 24, role="img", **{"aria-label": "Timeline"})
    return tag("figure", picture, tag("figcaption.note", [[words, " "] for words in caption]))


def _flag(number: int | None, x: str, y: int, foot: int) -> Html:
    pole = tag("line", x1=x, x2=x, y1=y, y2=foot)
    return tag("g.flag", pole, tag("circle", cx=x, cy=y, r=8.5), tag("text", number, x=x, y=y + 3.5))


def _flag_rows(places: Mapping[int, float]) -> dict[int | None, int]:
    """Each takes the lowest row with room. One that finds none is left out."""
    ends, rows = [-100.0] * _FLAG_ROWS, dict[int | None, int]()
    for number, place in places.items():
        if (row := next((n for n, end in enumerate(ends) if place - end >= _FLAG_PERCENT), None)) is not None:
            ends[row], rows[number] = place, row + 1
    return rows


def _ticks(start: datetime, end: datetime) -> Iterator[tuple[datetime, str]]:
    first, last = start.year * 12 + start.month, end.year * 12 + end.month - 1
    if last - first < 1:
        shape = "%d %b %Y" if end - start > timedelta(days=2) else "%d %b %H:%M"
        for time in (start + (end - start) * share for share in (0.1, 0.5, 0.9)):
            yield time, f"{time:{shape}}".lstrip("0")
        return
    step = next((step for step in _MONTHS_A_TICK if (last - first) // step < _MAX_TICKS), 120)
    for month in range(first + -first % step, last + 1, step):
        time = datetime(month // 12, month % 12 + 1, 1, tzinfo=UTC)
        yield time, f"{time:%b %Y}" if step < 12 else str(time.year)
