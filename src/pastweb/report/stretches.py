"""A history as stretches of time, which a report and a terminal each draw in their own way."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from pastweb.history.findings import Coverage, Edge, Loss, Version

Tint = Literal["seen", "other", "absent", "lost"]


class Stretch(NamedTuple):
    """From one capture to another that shows the same."""

    start: datetime
    end: datetime
    tint: Tint
    number: int | None = None
    """Of the change with which it began."""


def of_versions(versions: Sequence[Version]) -> list[Stretch]:
    stretches, number = [], 0
    for one in versions:
        number += bool(one.changes)
        tint: Tint = "lost" if one.flaw else "other" if number % 2 else "seen"
        stretches.append(Stretch(one.first.time, one.last.time, tint, number if one.changes else None))
    return stretches


def of_phrase(edges: Sequence[Edge], is_found: bool, coverage: Coverage, loss: Loss | None) -> list[Stretch]:
    assert coverage.first and coverage.last
    states = [not edges[0].appeared if edges else is_found, *(edge.appeared for edge in edges)]
    starts, ends = (
        [coverage.first, *(edge.after for edge in edges)],
        [*(edge.before for edge in edges), coverage.last],
    )
    stretches = [
        Stretch(start.time, end.time, "seen" if is_there else "absent", number)
        for number, (is_there, start, end) in enumerate(zip(states, starts, ends, strict=True))
    ]
    return stretches + ([Stretch(loss.first.time, loss.last.time, "lost")] if loss else [])
