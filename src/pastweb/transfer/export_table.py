"""Pages as a table: Parquet or CSV."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from operator import itemgetter
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from pastweb.model import times
from pastweb.model.capture import LOCAL
from pastweb.model.document import BYTES_FROM, header
from pastweb.store.documents import StoredCapture
from pastweb.store.entries import Entry
from pastweb.store.records import Record
from pastweb.text import spreadsheet
from pastweb.transfer.database import database, require

_NOT_TEXT = {"time": "TIMESTAMPTZ", "status": "SMALLINT", "warc_offset": "BIGINT", "warc_length": "BIGINT"}
_ROW_GROUP_BYTES = 32_000_000


class PageRow(Struct, frozen=True, kw_only=True):
    id: str
    url: str
    time: datetime
    status: int | None = None
    type: str | None = None
    title: str
    text: str
    partial: str | None = None
    sha256: str | None = None
    digest: str | None = None
    provider: str | None = None
    collection: str | None = None
    stamp: str | None = None
    snapshot: str | None = None
    bytes_from: str | None = None
    warc_offset: int | None = None
    warc_length: int | None = None


_SHARD_COLUMNS = PageRow.__struct_fields__
_COLUMNS = tuple(name for name in _SHARD_COLUMNS if not name.startswith("warc_"))


def page_of(record: Record, entry: Entry) -> PageRow:
    sighting, capture = record.sighting, record.sighting.capture
    return PageRow(
        id=sighting.id,
        url=capture.url,
        time=capture.time,
        status=capture.status,
        type=sighting.media_type,
        title=entry.title or "",
        text=entry.content,
        partial=sighting.partial,
        sha256=sighting.sha256,
        digest=capture.digest or sighting.digest,
        provider=capture.provider,
        collection=capture.collection,
        stamp=capture.stamp,
        snapshot=capture.snapshot if capture.provider != LOCAL else None,
        bytes_from=header(record.headers, BYTES_FROM),
    )


def _rows(captures: Iterable[StoredCapture]) -> Iterator[PageRow]:
    for id, record, entry in captures:
        if entry and record:
            yield page_of(record, entry)
        elif entry:
            title, partial = entry.title or "", entry.why_partial
            yield PageRow(
                id=id, url=entry.source, time=entry.time, title=title, text=entry.content, partial=partial
            )


def write_csv(captures: Iterable[StoredCapture], path: Path) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # without the mark, Excel misreads UTF-8
        spreadsheet.write_rows(file, [_COLUMNS])
        rows = (asdict(row) | {"time": times.iso(row.time)} for row in _rows(captures))
        spreadsheet.write_rows(file, map(itemgetter(*_COLUMNS), rows))


def write_parquet(captures: Iterable[StoredCapture], path: Path) -> None:
    require("duckdb")
    table = PageTable(path.parent)
    for row in _rows(captures):
        table.add([row])
    table.write(path, with_places=False)


@contextmanager
def _as_os_error() -> Iterator[None]:
    import duckdb

    try:
        yield
    except duckdb.IOException as error:
        raise OSError(str(error)) from error


class PageTable:
    """Blocking. Rows wait in a file, so a table can be larger than memory."""

    def __init__(self, scratch: Path) -> None:
        self._path = scratch / "rows.jsonl"
        self._path.touch()
        self._longest_bytes = 0
        self.rows = 0

    def add(self, pages: list[PageRow]) -> None:
        lines = [msgspec.json.encode(page) + b"\n" for page in pages]
        with self._path.open("ab") as file:
            file.writelines(lines)
        self._longest_bytes = max([self._longest_bytes, *map(len, lines)])
        self.rows += len(lines)

    def write(self, path: Path, *, with_places: bool) -> None:
        """`with_places` adds where each page's record is in the WARC file beside the table."""
        names = _SHARD_COLUMNS if with_places else _COLUMNS
        mean_bytes = self._path.stat().st_size // max(self.rows, 1) + 1
        with database(threads=1) as connection, _as_os_error():
            connection.execute(
                "COPY (FROM read_json($rows, format = 'newline_delimited', columns = $columns,"
                " maximum_object_size = $longest, hive_partitioning = false))"
                " TO $path (FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE $group)",
                {
                    "rows": str(self._path),
                    "columns": {name: _NOT_TEXT.get(name, "VARCHAR") for name in names},
                    "longest": max(self._longest_bytes, 1 << 20),
                    "path": str(path),
                    "group": max(_ROW_GROUP_BYTES // mean_bytes, 1),
                },
            )
