"""What a file held, made ready for the store in batches that fit in memory."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple, TypeVar

from pastweb.store.drafts import Draft, draft_line, draft_page
from pastweb.transfer.file_captures import FileCapture
from pastweb.transfer.processes import map_in_processes
from pastweb.transfer.sources import Line

_BYTES_PER_DRAFT = 8_000


class Taken(NamedTuple):
    found: FileCapture | Line
    file_name: str

    @property
    def size(self) -> int:
        if isinstance(self.found, Line):
            return len(self.found.entry.content) + len(self.found.entry.markup or "")
        return max(len(self.found.document.received), len(self.found.document.body))

    def draft(self) -> Draft:
        if isinstance(found := self.found, Line):
            return draft_line(found.entry, self.file_name)
        return draft_page(
            found.document, found.type, found.page, is_part=found.is_part, imported=self.file_name
        )


class Drafted(NamedTuple):
    draft: Draft
    names: tuple[str, ...]
    """What a revisit may call it by."""
    size: int


_Sized = TypeVar("_Sized", Taken, Drafted)


def in_batches(taken: Iterable[Taken], batch_bytes: int, processes: int = 0) -> Generator[list[Drafted]]:
    if not processes:
        yield from _batches(map(_drafted, taken), batch_bytes)
        return
    work = partial(_as_many_as_fit, 2 * batch_bytes)
    with closing(map_in_processes(work, _batches(taken, batch_bytes), processes)) as results:
        for drafted, rest in results:
            yield drafted
            yield from in_batches(rest, batch_bytes)


def _as_many_as_fit(batch_bytes: int, batch: list[Taken]) -> tuple[list[Drafted], list[Taken]]:
    """And the rest. A batch is cut before its text is known, and a small document can hold a long one."""
    drafted = next(in_batches(batch, batch_bytes))
    return drafted, batch[len(drafted) :]


def _drafted(taken: Taken) -> Drafted:
    draft, names = taken.draft(), taken.found.names if isinstance(taken.found, FileCapture) else ()
    return Drafted(draft, names, taken.size + len(draft.rendering.text))


def _batches(items: Iterable[_Sized], batch_bytes: int) -> Iterator[list[_Sized]]:
    batch, size = [], 0
    for item in items:
        batch.append(item)
        if (size := size + item.size + _BYTES_PER_DRAFT) > batch_bytes:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
