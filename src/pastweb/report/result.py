"""What came of writing a report."""

from msgspec import Struct

from pastweb.transfer.stamp import Stamping


class Reported(Struct, frozen=True):
    page: str
    """The path of its `report.html`."""
    captures: int
    left_out: list[str]
    """Cited captures whose bytes could not be had, with the reasons."""
    stamping: Stamping | None

    @property
    def exit_code(self) -> int:
        return int(bool(self.left_out or (self.stamping and self.stamping.exit_code)))

    def lines(self) -> list[str]:
        return [
            f"report: {self.page}, with {self.captures} capture(s)",
            *(f"cited but not included: {reason}" for reason in self.left_out),
            *(self.stamping.lines() if self.stamping else ()),
        ]
