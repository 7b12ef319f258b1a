"""What a job reports of the files that it read."""

from collections.abc import Mapping

from msgspec import Struct

from pastweb.text import counting, present

_NAMED = 200


def tally(counts: Mapping[str, int]) -> str:
    return "; ".join(f"{count} {reason}" for reason, count in counts.items())


class FileFault(Struct, frozen=True, omit_defaults=True):
    file: str
    place: str
    """`byte 120`, `line 3` or `entry 7`; empty where it is the whole file."""
    reason: str
    cure: str = ""

    def __str__(self) -> str:
        return f"{self.file}{self.place and ', ' + self.place}: {self.reason}"


class FileFaults(Struct):
    """All are counted and the first are named, so that a ruined file costs no memory."""

    count: int = 0
    first: list[FileFault] = []

    def add(self, fault: FileFault) -> None:
        self.count += 1
        if len(self.first) < _NAMED:
            self.first.append(fault)

    def extend(self, others: "FileFaults") -> None:
        self.count += others.count
        self.first += others.first[: _NAMED - len(self.first)]

    def block(self, title: str) -> str | None:
        lines: list[object] = []
        for fault in self.first:
            lines += [fault, f"  cure: {present.one_line(fault.cure)}"] if fault.cure else [fault]
        unnamed = self.count - len(self.first)
        return counting.block(f"{title} ({self.count})", lines, unnamed) if self.count else None
