"""Telling a file's captures from the rest of it, and keeping count of both."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from msgspec import Struct, field

from pastweb.errors import InvalidArgument
from pastweb.evidence import arrivals
from pastweb.evidence.arrivals import Arrival, Revisit
from pastweb.evidence.findings import Flaw, Flaws, tally
from pastweb.evidence.sources import File, Line
from pastweb.formats.inflow import Damaged

_MAX_REASONS = 12


class Sifted(Struct):
    """The counts are of sightings, and are for whoever keeps them to raise."""

    added: int = 0
    known: int = 0
    parts: int = 0
    passed_over: dict[str, int] = {}
    damaged: Flaws = field(default_factory=Flaws)
    refused: Flaws = field(default_factory=Flaws)

    def sift(
        self, file: File, max_bytes: int, on_read: Callable[[int], None]
    ) -> Iterator[Arrival | Revisit | Line]:
        name, kinds, is_empty = name_of(file), Counter[str](), True
        try:
            for found in arrivals.read(file, max_bytes, on_read):
                if isinstance(found, str):
                    kinds[found if found in kinds or len(kinds) < _MAX_REASONS else "other"] += 1
                    continue
                is_empty = False
                if isinstance(found, Damaged):
                    self.damaged.add(Flaw(name, *found))
                else:
                    yield found
        except (InvalidArgument, OSError) as error:
            self.refuse(file, error)
        else:
            if is_empty and kinds:
                self.refused.add(Flaw(name, "", f"it holds no captures, only: {tally(kinds)}"))
            else:
                self.pass_over(kinds)

    def refuse(self, file: File, error: Exception) -> None:
        self.refused.add(Flaw(name_of(file), "", getattr(error, "strerror", None) or str(error)))

    def pass_over(self, counts: Mapping[str, int]) -> None:
        self.passed_over = dict(Counter(self.passed_over) + Counter(counts))

    def add(self, other: "Sifted") -> None:
        self.added += other.added
        self.known += other.known
        self.parts += other.parts
        self.pass_over(other.passed_over)
        self.damaged.extend(other.damaged)
        self.refused.extend(other.refused)


def name_of(file: File) -> str:
    return str(file).encode(errors="replace").decode()


def unresolved(revisit: Revisit, file: str) -> Flaw:
    url = revisit.arrival.document.capture.url[:200]
    reason = f"a revisit whose bytes are in none of these files, nor in the archive ({url})"
    return Flaw(file, revisit.place, reason, "import it with the file that holds them")
