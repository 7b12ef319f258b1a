"""Read Common Crawl's records from a copy of its layout."""

import asyncio

from msgspec.structs import replace

from pastweb.errors import StoreError, Unavailable
from pastweb.model.document import Document
from pastweb.providers.commoncrawl import CommonCrawlProvider
from pastweb.providers.crawl_files import parse_record
from pastweb.providers.visit import Visit
from pastweb.transfer.location import Location


class CrawlCopy(CommonCrawlProvider):
    """Common Crawl's records from a bucket or a folder with its layout, which needs no pace."""

    def __init__(self, original: CommonCrawlProvider, place: Location) -> None:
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
