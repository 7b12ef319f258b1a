"""Select captures from Common Crawl's columnar index with DuckDB."""

import asyncio
import re
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from typing import Any

import duckdb
from msgspec import Struct
from msgspec.structs import replace

from pastweb.bulk.extra import Place
from pastweb.bulk.index_files import IndexFile, Window
from pastweb.errors import InvalidArgument, ProviderError, StoreError, Unavailable, Unsupported
from pastweb.model import times
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.model.target import Target
from pastweb.providers.commoncrawl import CommonCrawlProvider
from pastweb.providers.crawl_files import parse_record
from pastweb.providers.crawls import CRAWL_ID
from pastweb.providers.visit import Visit

_ROWS_AT_ONCE = 2_000
_SCHEMA = """
CREATE TABLE ranges (low VARCHAR, high VARCHAR);
CREATE TABLE chosen (
    key VARCHAR, time TIMESTAMP, url VARCHAR, status INTEGER, type VARCHAR, digest VARCHAR,
    file VARCHAR, start BIGINT, length BIGINT
);
"""
_BOUNDS = """
SELECT min(low), max(high), count(DISTINCT low) FROM ranges WHERE EXISTS (
    FROM parquet_metadata($file) WHERE path_in_schema = 'url_surtkey'
    AND coalesce(stats_max_value >= low, true) AND coalesce(stats_min_value < high, true))
"""
_CHOOSE = """
INSERT INTO chosen SELECT
    url_surtkey, date_trunc('second', fetch_time::TIMESTAMP), url, fetch_status, lower(content_mime_type),
    content_digest, warc_filename, warc_record_offset, warc_record_length
FROM read_parquet($file) WHERE {}
"""


class Selection(Struct, frozen=True):
    targets: list[Target]
    """None means every page."""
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

    def __init__(self, connection: duckdb.DuckDBPyConnection, selection: Selection) -> None:
        self._connection, self._selection, self._window = connection, selection, Window()
        connection.execute(_SCHEMA)
        connection.register_filesystem(self._window)
        ranges = [pair for target in selection.targets for pair in target.key_ranges()]
        if ranges:
            connection.execute(
                "INSERT INTO ranges SELECT unnest(?), unnest(?)", [*map(list, zip(*ranges, strict=True))]
            )

    async def choose_from(self, file: IndexFile) -> None:
        """Raises only ProviderError."""
        try:
            await asyncio.to_thread(self._choose_from, file)
        except asyncio.CancelledError:
            self._connection.interrupt()
            raise
        except (duckdb.Error, StoreError) as error:
            cause = self._window.error or error
            if isinstance(cause, ProviderError):
                raise cause from error
            if isinstance(cause, duckdb.BinderException):
                column = re.search(r'"(\w+)"', str(cause))
                raise Unsupported(f"it lacks the column {column[1] if column else 'needed'}") from error
            raise Unavailable(str(cause).partition("\n")[0]) from error

    def _choose_from(self, file: IndexFile) -> None:
        values: dict[str, Any] = {"file": self._window.show(file)}
        conditions = ["fetch_time::TIMESTAMP BETWEEN $start AND $end"]
        wanted = self._selection
        if wanted.targets:
            # Plain bounds let DuckDB skip row groups, which a join with the ranges would not.
            [(low, high, count)] = self._connection.execute(_BOUNDS, values).fetchall()
            if not count:
                return
            values |= {"low": low, "high": high}
            conditions.append("url_surtkey >= $low AND url_surtkey < $high")
            conditions.append("EXISTS (FROM ranges WHERE url_surtkey >= low AND url_surtkey < high)")
        values["start"], values["end"] = (time.replace(tzinfo=None) for time in wanted.window)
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
            if value and not (name == "crawls" and "crawl=" in file.name):
                values[name] = value
                conditions.append(condition)
        self._connection.execute(_CHOOSE.format(" AND ".join(conditions)), values)

    async def captures(self, provider: CommonCrawlProvider) -> AsyncIterator[list[Capture]]:
        """By key and then time, as any listing."""

        def fetch() -> list[Capture]:
            return [_capture(provider, *row) for row in self._connection.fetchmany(_ROWS_AT_ONCE)]

        await asyncio.to_thread(self._connection.execute, "FROM chosen ORDER BY key, time, file, start")
        while batch := await asyncio.to_thread(fetch):
            yield batch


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
    located = provider.capture_at(file or "", offset or 0, length or 0)
    digest = digest and digest.removeprefix("sha1:")
    return replace(
        located, url=url, time=time, stamp=times.stamp(time), key=key, status=status, type=type, digest=digest
    )


class CrawlCopy(CommonCrawlProvider):
    """Common Crawl's records from a bucket or a folder with its layout, which needs no pace."""

    def __init__(self, original: CommonCrawlProvider, place: Place) -> None:
        super().__init__(original.name, replace(original.settings, replay_per_minute=0, one_at_a_time=False))
        self._place = place

    async def record(self, file: str, offset: int, length: int, visit: Visit) -> Document:
        def read() -> bytes:
            with self._place.reporting(f"read {file} in"):
                path = f"{self._place.path.rstrip('/')}/{file}"
                return bytes(self._place.files.cat_file(path, start=offset, end=offset + length))

        try:
            return await parse_record(await asyncio.to_thread(read), visit.max_bytes)
        except StoreError as error:
            raise Unavailable(str(error)) from error
