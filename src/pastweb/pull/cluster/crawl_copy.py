"""A copy of Common Crawl's layout: its index files, as DuckDB reads them, and its records."""

import asyncio
import re
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import NamedTuple

from fsspec import AbstractFileSystem
from fsspec.spec import AbstractBufferedFile
from msgspec.structs import replace

from pastweb.errors import InvalidArgument, PastwebError, StoreError, Unavailable
from pastweb.model import times, urls
from pastweb.model.document import Document
from pastweb.net.codings import decode_body
from pastweb.providers import replies
from pastweb.providers.commoncrawl import CommonCrawlProvider
from pastweb.providers.crawl_files import FILE_NAME, Range, parse_record
from pastweb.providers.visit import Visit
from pastweb.transfer.location import Location

_TABLE = "cc-index/table/cc-main/warc"
_PIECE_BYTES = 8_000_000


class IndexFile(NamedTuple):
    """The two functions block, and must not be called on the event loop."""

    name: str
    size: Callable[[], int]
    read: Callable[[int, int], bytes]
    """From a start to an end, which is left out."""


async def find_files(location: str, crawls: list[str], subsets: list[str], visit: Visit) -> list[IndexFile]:
    """`location` is one file, a pattern, a folder of files, or the root of Common Crawl's layout."""

    def is_wanted(name: str) -> bool:
        found = dict(re.findall(r"\b(crawl|subset)=([^/]+)/", name))
        is_of_crawl = not crawls or found.get("crawl", crawls[0]) in crawls
        return is_of_crawl and (location.endswith(".parquet") or found.get("subset", subsets[0]) in subsets)

    if re.match(r"(?i)https?://", location):
        files = await _on_the_web(urls.parse_url(location, "index").rstrip("/"), crawls, visit)
    else:
        files = await asyncio.to_thread(_in_place, Location(location, "index"), crawls)
    files = [file for file in files if is_wanted(file.name)]
    for crawl in crawls:
        if all("crawl=" in file.name and f"crawl={crawl}/" not in file.name for file in files):
            raise InvalidArgument.of("index", f"holds no Parquet file of {crawl}")
    if not files:
        raise InvalidArgument.of("index", "holds no Parquet file")
    return files


def _in_place(place: Location, crawls: list[str]) -> list[IndexFile]:
    def size(path: str) -> int:
        with place.reporting("read"):
            return int(files.size(path))

    files = place.files
    with place.reporting("read"):
        if "*" in place.path:
            paths = files.glob(place.path)
        elif files.exists(table := place.path_to(_TABLE)):
            paths = [path for crawl in crawls for path in files.find(f"{table}/crawl={crawl}")]
            paths = paths if crawls else files.find(table)
        else:
            paths = files.find(place.path)
    tables = (path for path in sorted(paths) if path.endswith(".parquet"))
    return [IndexFile(path, partial(size, path), partial(place.read, path)) for path in tables]


async def _on_the_web(root: str, crawls: list[str], visit: Visit) -> list[IndexFile]:
    """Through the visit, so that the index is read at the host's pace as its records are."""
    loop = asyncio.get_running_loop()

    def fetch(part: Range) -> tuple[bytes, int]:
        request = visit.request(part.address, "replay", headers=part.headers, max_bytes=part.length)
        reply = asyncio.run_coroutine_threadsafe(request, loop).result()
        return reply.received, part.check(reply)

    def read(address: str, start: int, end: int) -> bytes:
        starts = range(start, end, _PIECE_BYTES)
        return b"".join(fetch(Range(address, at, min(_PIECE_BYTES, end - at)))[0] for at in starts)

    def size(address: str) -> int:
        return fetch(Range(address, 0, 1))[1]

    if root.endswith(".parquet"):
        addresses = [root]
    elif crawls:
        addresses = [f"{root}/{path}" for crawl in crawls for path in await _paths(root, crawl, visit)]
    else:
        raise InvalidArgument.of(
            "collection", "is required with an index on the web: a crawl such as CC-MAIN-2025-33"
        )
    return [IndexFile(address, partial(size, address), partial(read, address)) for address in addresses]


async def _paths(root: str, crawl: str, visit: Visit) -> list[str]:
    reply = await visit.request(f"{root}/crawl-data/{crawl}/cc-index-table.paths.gz", "replay")
    if reply.status != 200:
        raise replies.unexpected(reply, f"the list of index files of {crawl}")
    text, is_whole = decode_body(reply.body, (("content-encoding", "gzip"),), visit.max_bytes)
    paths = text.decode(errors="replace").split()
    if reply.is_cut or not is_whole or not all(re.fullmatch(FILE_NAME, path, re.ASCII) for path in paths):
        raise Unavailable(f"the list of index files of {crawl} is damaged")
    return paths


class OneFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """Shows DuckDB one file at a time. It rewords what a read raises, so that is kept in `error`."""

    protocol = "pastweb"
    cachable = False

    def __init__(self) -> None:
        super().__init__()
        self.error: PastwebError | None = None
        self._shown = 0

    def show(self, file: IndexFile) -> str:
        """Its address, which is new each time, as DuckDB remembers what it has read."""
        self.error, self._read, self._size = None, file.read, file.size()
        self._shown += 1
        return f"{self.protocol}://{self._shown}.parquet"

    def info(self, path: str, **_: object) -> dict[str, object]:
        return {"name": self._strip_protocol(path), "size": self._size, "type": "file"}

    def modified(self, path: str) -> datetime:
        return times.parse_period("2000", "time").start

    def cat_file(self, path: str, start: int, end: int) -> bytes:
        try:
            return self._read(start, end)
        except PastwebError as error:
            self.error = error
            raise

    def _open(self, path: str, **_: object) -> AbstractBufferedFile:
        return AbstractBufferedFile(self, path, cache_type="none", size=self._size)


class CrawlCopy(CommonCrawlProvider):
    """Common Crawl's records from a bucket or a folder with its layout, which needs no pace."""

    def __init__(self, original: CommonCrawlProvider, place: Location) -> None:
        super().__init__(original.name, replace(original.settings, replay_per_minute=0, one_at_a_time=False))
        self._place = place

    async def record(self, file: str, offset: int, length: int, visit: Visit) -> Document:
        read = partial(
            self._place.read, self._place.path_to(file), offset, offset + length, f"read {file} in"
        )
        try:
            return await parse_record(await asyncio.to_thread(read), visit.max_bytes)
        except StoreError as error:
            raise Unavailable(str(error)) from error
