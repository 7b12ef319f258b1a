"""Telling a file's captures from the rest of it, and keeping count of both."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from msgspec import Struct, field

from pastweb.errors import InvalidArgument
from pastweb.store.faults import FileFault, FileFaults, tally
from pastweb.transfer import file_captures
from pastweb.transfer.file_captures import FileCapture, Revisit
from pastweb.transfer.sources import File, Line
from pastweb.warc.stream import Damaged

_MAX_REASONS = 12


class ImportCounts(Struct):
    """The counts are of sightings, and are for whoever keeps them to raise."""

    added: int = 0
    known: int = 0
    parts: int = 0
    passed_over: dict[str, int] = {}
    damaged: FileFaults = field(default_factory=FileFaults)
    refused: FileFaults = field(default_factory=FileFaults)

    def sift(
        self, file: File, max_bytes: int, on_read: Callable[[int], None]
    ) -> Iterator[FileCapture | Revisit | Line]:
        name, kinds, is_empty = name_of(file), Counter[str](), True
        try:
            for found in file_captures.read(file, max_bytes, on_read):
                if isinstance(found, str):
                    kinds[found if found in kinds or len(kinds) < _MAX_REASONS else "other"] += 1
                    continue
                is_empty = False
                if isinstance(found, Damaged):
                    self.damaged.add(FileFault(name, *found))
                else:
                    yield found
        except (InvalidArgument, OSError) as error:
            self.refuse(file, error)
        else:
            if is_empty and kinds:
                self.refused.add(FileFault(name, "", f"it holds no captures, only: {tally(kinds)}"))
            else:
                self.pass_over(kinds)

    def refuse(self, file: File, error: Exception) -> None:
        self.refused.add(FileFault(name_of(file), "", getattr(error, "strerror", None) or str(error)))

    def pass_over(self, counts: Mapping[str, int]) -> None:
        self.passed_over = dict(Counter(self.passed_over) + Counter(counts))

    def add(self, other: "ImportCounts") -> None:
        self.added += other.added
        self.known += other.known
        self.parts += other.parts
        self.pass_over(other.passed_over)
        self.damaged.extend(other.damaged)
        self.refused.extend(other.refused)


def name_of(file: File) -> str:
    return str(file).encode(errors="replace").decode()


def unresolved(revisit: Revisit, file: str) -> FileFault:
    url = revisit.arrival.document.capture.url[:200]
    reason = f"a revisit whose bytes are in none of these files, nor in the archive ({url})"
    return FileFault(file, revisit.place, reason, "import it with the file that holds them")
