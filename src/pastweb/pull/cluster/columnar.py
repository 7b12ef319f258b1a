"""Select captures from Common Crawl's columnar index with DuckDB."""

import asyncio
import re
from bisect import bisect_left, bisect_right
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from typing import Any

import duckdb
from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import InvalidArgument, ProviderError, StoreError, Unavailable, Unsupported
from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.model.target import Target
from pastweb.providers.commoncrawl import CommonCrawlProvider
from pastweb.providers.crawls import CRAWL_ID
from pastweb.pull.cluster.crawl_copy import IndexFile, OneFileSystem

_ROWS_AT_ONCE = 2_000
_SCHEMA = """
CREATE TABLE ranges (low VARCHAR, high VARCHAR);
CREATE TABLE chosen (
    key VARCHAR, time TIMESTAMP, url VARCHAR, status INTEGER, type VARCHAR, digest VARCHAR,
    file VARCHAR, start BIGINT, length BIGINT
);
"""
_ROW_GROUPS = "SELECT stats_min_value, stats_max_value FROM parquet_metadata(?) WHERE path_in_schema = ?"
_CHOOSE = """
INSERT INTO chosen SELECT
    url_surtkey, date_trunc('second', fetch_time::TIMESTAMP), coalesce(url, ''), fetch_status,
    lower(content_mime_type), content_digest, warc_filename, warc_record_offset, warc_record_length
FROM (FROM read_parquet($file) WHERE url_surtkey >= $low AND url_surtkey < $high AND {})
ASOF JOIN ranges ON url_surtkey >= low WHERE url_surtkey < high
"""

Keys = tuple[str, str]
"""A half-open range of SURT keys."""
_ALL_KEYS = ("", "\U0010ffff")


class IndexFilter(Struct, frozen=True):
    targets: list[Target]
    """With none, every page is wanted."""
    window: times.Period
    status: str
    type: str
    languages: list[str]
    crawls: list[str]

    @property
    def subsets(self) -> list[str]:
        """Redirects and errors are filed apart from pages."""
        return ["warc", "crawldiagnostics"] if self.status not in ("", "200") else ["warc"]


def parse_crawls(text: str) -> list[str]:
    crawls = text.upper().replace(",", " ").split()
    if not all(re.fullmatch(CRAWL_ID, crawl) for crawl in crawls):
        raise InvalidArgument.expected("collection", "crawls such as CC-MAIN-2025-33, with commas", text)
    return list(dict.fromkeys(crawls))


def parse_languages(text: str) -> list[str]:
    languages = text.lower().replace(",", " ").split()
    if not all(re.fullmatch("[a-z]{3}", language) for language in languages):
        raise InvalidArgument.expected(
            "language", "three-letter ISO 639-3 codes such as eng or deu,fra", text
        )
    return languages


class Columnar:
    """One selection. Files are read one by one, so that one which fails costs only its own rows."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, selection: IndexFilter) -> None:
        self._connection, self._selection, self._files = connection, selection, OneFileSystem()
        connection.execute(_SCHEMA)
        connection.register_filesystem(self._files)
        self._ranges = _merged(
            [keys for one in selection.targets for keys in one.key_ranges()] or [_ALL_KEYS]
        )
        lows, highs = map(list, zip(*self._ranges, strict=True))
        connection.execute("INSERT INTO ranges SELECT unnest(?), unnest(?)", [lows, highs])

    async def choose_from(self, file: IndexFile) -> None:
        """Raises only ProviderError."""
        try:
            await asyncio.to_thread(self._choose_from, file)
        except asyncio.CancelledError:
            self._connection.interrupt()
            raise
        except (duckdb.Error, StoreError) as error:
            cause = self._files.error or error
            if isinstance(cause, ProviderError):
                raise cause from error
            if isinstance(cause, duckdb.BinderException):
                column = re.search(r'"(\w+)"', str(cause))
                raise Unsupported(f"it lacks the column {column[1] if column else 'needed'}") from error
            raise Unavailable(str(cause).partition("\n")[0]) from error

    def _choose_from(self, file: IndexFile) -> None:
        address = self._files.show(file)
        query, values = self._query(is_of_one_crawl="crawl=" in file.name)
        for low, high in self._stretches(address):
            self._connection.execute(query, values | {"file": address, "low": low, "high": high})

    def _stretches(self, address: str) -> list[Keys]:
        """The row groups that may hold a target. DuckDB skips the rest given plain bounds, not a join."""
        groups = self._connection.execute(_ROW_GROUPS, [address, "url_surtkey"]).fetchall()
        wanted = []
        for least, most in groups or [(None, None)]:
            low, high = (least, most + "!") if least and most else _ALL_KEYS
            first = bisect_right(self._ranges, low, key=lambda keys: keys[1])
            if first < len(self._ranges) and self._ranges[first][0] < high:
                last = bisect_left(self._ranges, high, key=lambda keys: keys[0]) - 1
                wanted.append((max(low, self._ranges[first][0]), min(high, self._ranges[last][1])))
        return _merged(wanted)

    def _query(self, *, is_of_one_crawl: bool) -> tuple[str, dict[str, Any]]:
        wanted = self._selection
        start, end = (time.replace(tzinfo=None) for time in wanted.window)
        values: dict[str, Any] = {"start": start, "end": end}
        conditions = ["fetch_time::TIMESTAMP BETWEEN $start AND $end"]
        for name, value, condition in (
            ("status", wanted.status, "regexp_full_match(fetch_status::VARCHAR, $status)"),
            (
                "type",
                wanted.type,
                "contains(lower(concat(content_mime_type, ' ', content_mime_detected)), $type)",
            ),
            ("languages", wanted.languages, "list_has_any(string_split(content_languages, ','), $languages)"),
            ("crawls", wanted.crawls, "regexp_extract(warc_filename, 'CC-MAIN-[0-9-]+') IN $crawls"),
        ):
            if value and not (name == "crawls" and is_of_one_crawl):
                values[name] = value
                conditions.append(condition)
        return _CHOOSE.format(" AND ".join(conditions)), values

    async def captures(self, provider: CommonCrawlProvider) -> AsyncIterator[list[Capture]]:
        """By key and then time, as any listing."""

        def fetch() -> list[Capture]:
            return [_capture(provider, *row) for row in self._connection.fetchmany(_ROWS_AT_ONCE)]

        targets = self._selection.targets
        pages = _merged([keys for one in targets for keys in one.key_ranges(urls.page_key)] or [_ALL_KEYS])

        def is_meant(capture: Capture) -> bool:
            """The index files pages that differ in spelling under one key."""
            key = urls.page_key(capture.url) if targets else ""
            place = bisect_right(pages, key, key=lambda keys: keys[0])
            return place > 0 and key < pages[place - 1][1]

        await asyncio.to_thread(self._connection.execute, "FROM chosen ORDER BY key, time, file, start")
        while batch := await asyncio.to_thread(fetch):
            yield list(filter(is_meant, batch))


def _merged(ranges: list[Keys]) -> list[Keys]:
    """In order, and with none overlapping."""
    merged: list[Keys] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(high, merged[-1][1])
        else:
            merged.append((low, high))
    return merged


def _capture(
    provider: CommonCrawlProvider,
    key: str,
    time: datetime,
    url: str,
    status: int | None,
    type: str | None,
    digest: str | None,
    file: str | None,
    offset: int | None,
    length: int | None,
) -> Capture:
    time = time.replace(tzinfo=UTC)
    url = (urls.has_userinfo(url) and urls.clean(url)) or url  # as it will be kept
    located = provider.capture_at(file or "", offset or 0, length or 0)
    digest = digest and digest.removeprefix("sha1:")
    return replace(
        located, url=url, time=time, stamp=times.stamp(time), key=key, status=status, type=type, digest=digest
    )
