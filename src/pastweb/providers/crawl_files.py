"""Byte ranges of Common Crawl's files: its records, and the index that its server also reads."""

import asyncio
import re
from collections.abc import AsyncIterator
from typing import NamedTuple

from pastweb.errors import NotHeld, Refused, Unavailable
from pastweb.model.document import Document
from pastweb.model.target import Target
from pastweb.model.times import EARLIEST, Period
from pastweb.net.codings import decode_body
from pastweb.net.http import Reply
from pastweb.providers import replies
from pastweb.providers.cdx_table import Row, parse_cdx
from pastweb.providers.visit import MAX_LISTING_BYTES, Visit
from pastweb.warc.responses import DamagedRecord, read_record

FILE_NAME = r"(?:[\w=+-][\w.=+-]*/)*[\w=+-][\w.=+-]*"
_WINDOW_BYTES = 1 << 16
_MAX_RECORD_BYTES = 64_000_000
_PUBLISHED = Period(end=EARLIEST)
"""A closed window, since these files do not change."""


class Range(NamedTuple):
    address: str
    offset: int
    length: int

    @property
    def headers(self) -> dict[str, str]:
        return {
            "Range": f"bytes={self.offset}-{self.offset + self.length - 1}",
            "Accept-Encoding": "identity",
        }

    def check(self, reply: Reply, *, may_end_early: bool = False) -> int:
        """The size of the file, if the reply is this range of it. A 200 would be the whole gigabyte."""
        if reply.status != 206:
            raise replies.unexpected(reply, "a byte range")
        given = re.fullmatch(r"bytes ([0-9]+-[0-9]+)/([0-9]{1,18})", reply.header("content-range") or "")
        size = int(given[2]) if given else 0
        length = min(self.length, size - self.offset) if may_end_early else self.length
        is_this_range = given and given[1] == f"{self.offset}-{self.offset + length - 1}"
        if not is_this_range or len(reply.received) != length:
            raise Unavailable("it sent other bytes than the range asked for")
        return size


async def read_range(record: Range, visit: Visit) -> Document:
    """The capture in one WARC or ARC record. Its `provider` and `snapshot` are left empty."""
    if record.length > _MAX_RECORD_BYTES:
        raise Refused(f"a record of {record.length:,} bytes is past the limit of {_MAX_RECORD_BYTES:,}")
    reply = await visit.request(record.address, "replay", headers=record.headers, max_bytes=record.length)
    record.check(reply)
    return await parse_record(reply.received, visit.max_bytes)


async def parse_record(member: bytes, max_bytes: int) -> Document:
    try:
        document = await asyncio.to_thread(read_record, member, max_bytes)
    except DamagedRecord as error:
        raise Unavailable(f"the record cannot be read: {error}") from error
    if document is None:
        raise NotHeld("the record has no body; a revisit only says that the page had not changed")
    return document


class ClusterIndex:
    """One crawl's `cluster.idx`: a sorted line for each gzipped block of rows, with the block's first key."""

    def __init__(self, folder: str, visit: Visit) -> None:
        self._folder, self._visit = folder, visit
        self._replies: dict[Range, Reply] = {}
        self._size = 0

    async def rows(self, target: Target) -> AsyncIterator[list[Row]]:
        for start, end in target.key_ranges():
            bounds = start.encode(), end.encode()
            async for block in self._blocks(*bounds):
                yield await self._rows_in(block, *bounds)

    async def _blocks(self, start: bytes, end: bytes) -> AsyncIterator[Range]:
        """Matches may begin inside the last block whose first key is below `start`."""
        pending = None
        async for line in self._lines(await self._last_window_below(start)):
            if pending and line >= start:
                yield self._block(pending)
            if line >= end:
                return
            pending = line
        if pending:
            yield self._block(pending)

    async def _last_window_below(self, start: bytes) -> int:
        await self._window(0)
        low, high = 0, -(-self._size // _WINDOW_BYTES)
        while high - low > 1:
            middle = (low + high) // 2
            whole_lines = (await self._window(middle)).split(b"\n", 2)[1:-1]
            low, high = (middle, high) if whole_lines and whole_lines[0] < start else (low, middle)
        return low

    async def _lines(self, first_window: int) -> AsyncIterator[bytes]:
        rest = b""
        for number in range(first_window, -(-self._size // _WINDOW_BYTES)):
            *lines, rest = (rest + await self._window(number)).split(b"\n")
            for line in lines[1:] if first_window and number == first_window else lines:
                yield line
        if rest:
            yield rest

    async def _window(self, number: int) -> bytes:
        # Windows are aligned, so that the first steps of every search are the same ones and are cached.
        window = Range(f"{self._folder}cluster.idx", number * _WINDOW_BYTES, _WINDOW_BYTES)
        if window not in self._replies:
            self._size, self._replies[window] = await self._visit.listing(
                window.address,
                lambda reply: (window.check(reply, may_end_early=True), reply),
                _PUBLISHED,
                pool="replay",
                headers=window.headers,
                max_bytes=window.length,
            )
        return self._replies[window].received

    def _block(self, line: bytes) -> Range:
        fields = re.search(rf"\t({FILE_NAME})\t(\d{{1,15}})\t(\d{{1,7}})\t", line.decode("latin-1"), re.ASCII)
        if not fields or not int(fields[3]):
            raise Unavailable("cluster.idx has a line that cannot be read")
        return Range(self._folder + fields[1], int(fields[2]), int(fields[3]))

    async def _rows_in(self, block: Range, start: bytes, end: bytes) -> list[Row]:
        def parse(reply: Reply) -> list[Row]:
            block.check(reply)
            text, is_whole = decode_body(reply.received, (("content-encoding", "gzip"),), MAX_LISTING_BYTES)
            lines = (line for line in text.splitlines(keepends=True) if start <= line < end)
            table = parse_cdx(b"".join(lines).decode(errors="replace"), Row)
            if not is_whole or text == reply.received or table.strays:
                raise Unavailable("a block of the index is damaged")
            return table.rows

        return await self._visit.listing(
            block.address, parse, _PUBLISHED, pool="replay", headers=block.headers, max_bytes=block.length
        )
