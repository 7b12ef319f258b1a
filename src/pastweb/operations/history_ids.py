"""`history --ids` as one table, however many the sites."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import msgspec
from msgspec import Struct

from pastweb.history.ids import IdUse, account_of, id_table
from pastweb.model import times
from pastweb.operations.history_result import History
from pastweb.operations.several import Results, Unanswered
from pastweb.text import present

A_LEAD = (
    "a shared id is a lead and no proof: ids are also copied with templates, and set by hosts and agencies"
)


class IdHistory(History, frozen=True, kw_only=True):
    """One site's, whose `matches` are its ids."""

    def text(self) -> str:
        return SharedIds.of([self.target], [self]).text()


class SharedIds(Results[History], frozen=True, kw_only=True):
    ids: list[IdUse]

    @classmethod
    def of(cls, targets: list[str], results: Sequence[History | Unanswered]) -> "SharedIds":
        pairs = zip(targets, results, strict=True)
        ids = id_table((target, one.matches) for target, one in pairs if isinstance(one, History))
        return cls(targets=targets, results=results, ids=ids)

    def text(self) -> str:
        accounts = {account_of(use.id): use.sites for use in self.ids}
        shared = sum(sites > 1 for sites in accounts.values())
        header = [
            f"tracking ids of {self.headline()}; {len(accounts)} id(s), {shared} shared",
            *present.note_lines([A_LEAD]),
        ]
        return present.answer(header, present.answer(self._table()), present.answer(self.gaps()))

    def data(self) -> dict[str, Any]:
        fields = Results.data(self)
        return fields | {"ids": msgspec.to_builtins(self.ids), "notes": [A_LEAD]}

    def _rows(self) -> list[tuple[Struct, ...]]:
        return [(use,) for use in self.ids]

    def _table(self) -> Iterator[str]:
        rows = [("id", "sites", "site", "first seen", "last seen", "first capture")] if self.ids else []
        for use in self.ids:
            first, last = (times.iso(capture.time)[:10] for capture in (use.first, use.last))
            last += "" if use.is_continuous else " (with lapses)"
            rows.append((use.id, str(use.sites), use.target, first, last, use.first.snapshot))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def gaps(self) -> Iterator[str]:
        """So that a site that is missing from the table is not taken to have had no id."""
        gaps = sorted(
            (gap, target)
            for target, one in zip(self.targets, self.results, strict=True)
            for gap in _gaps_of(one)
        )
        for gap, pairs in groupby(gaps, key=lambda pair: pair[0]):
            yield f"{gap}: {', '.join(dict.fromkeys(target for _, target in pairs))}"


def _gaps_of(one: History | Unanswered) -> Iterator[str]:
    if isinstance(one, Unanswered):
        yield f"unknown ({one.problem})"
    else:
        yield from _gaps_in(one)
    yield from (f"failed provider ({failure})" for failure in one.failures)


def _gaps_in(one: History) -> Iterator[str]:
    if not one.examined:
        yield (
            "unknown (no capture that was read shows the page)"
            if one.coverage.known
            else "unknown (no captures were found)"
        )
    elif not one.matches:
        yield "no id in the captures that were read"
    if one.next:
        yield "not all captures were read; the same call goes further"
