"""One shard while it is written, in a temporary folder."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from pastweb.errors import StoreError
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.pull.cluster.shards import ACCOUNT, RECORDS, TABLE, ShardFolder, Spot
from pastweb.pull.repeats import Payload, content_of
from pastweb.store import documents, records
from pastweb.store.drafts import Draft, draft_page
from pastweb.transfer.export_parquet import PageTable, page_of


class ShardDraft:
    """Blocking. A `Sink`, and the `Holdings` of its batch."""

    def __init__(self, name: str, folder: ShardFolder, scratch: Path, max_bytes: int) -> None:
        self.name, self._folder, self._scratch, self._max_bytes = name, folder, scratch, max_bytes
        self.spots: dict[Payload, Spot] = {}
        """Records that can stand for others: its own, and any of earlier shards that it is told of."""
        self.table = PageTable(scratch)
        (scratch / RECORDS).write_bytes(records.opening())

    def holds(self, capture: Capture) -> bool:
        return False

    def has_bytes_of(self, capture: Capture) -> bool:
        return content_of(capture) in self.spots

    def equal_to(self, capture: Capture) -> Document | None:
        if not (content := content_of(capture)) or not (spot := self.spots.get(content)):
            return None
        return self.document_at(spot)

    def document_at(self, spot: Spot) -> Document | None:
        if spot.shard == self.name:
            with (self._scratch / RECORDS).open("rb") as file:
                file.seek(spot.offset)
                member = file.read(spot.length)
        else:
            member = self._folder.record_at(spot)
        return documents.as_kept(record, self._max_bytes) if (record := records.decode(member)) else None

    def keep(self, documents: list[Document]) -> None:
        spots = self.add([draft_page(document, "capture") for document in documents])
        for document, spot in zip(documents, spots, strict=True):
            if not document.partial and (content := content_of(document.capture)):
                self.spots[content] = spot

    def add(self, drafts: list[Draft]) -> list[Spot]:
        pages, spots = [], []
        with (self._scratch / RECORDS).open("ab") as file:
            for draft in drafts:
                assert draft.record
                spot = Spot(self.name, file.tell(), file.write(records.encode(draft.record)))
                spots.append(spot)
                if draft.entry:
                    page = page_of(draft.record.sighting, draft.entry)
                    pages.append(replace(page, warc_offset=spot.offset, warc_length=spot.length))
        self.table.add(pages)
        return spots

    def publish(self, account: bytes = b"") -> None:
        """`account` is what a later run must know of how it was made."""
        self.table.write(self._scratch / TABLE, with_places=True)
        if account:
            (self._scratch / ACCOUNT).write_bytes(account)
        self._folder.publish(self.name, self._scratch)


@contextmanager
def drafting(name: str, folder: ShardFolder, max_bytes: int) -> Iterator[ShardDraft]:
    try:
        with tempfile.TemporaryDirectory(prefix="pastweb-", ignore_cleanup_errors=True) as scratch:
            yield ShardDraft(name, folder, Path(scratch), max_bytes)
    except OSError as error:
        raise StoreError(f"cannot draft a shard in the temporary folder: {error}") from error
