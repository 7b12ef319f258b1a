"""Common Crawl's list of crawls, and which of them a query asks."""

import asyncio
import math
import re
from datetime import UTC, datetime

from msgspec import Struct, field

from pastweb.errors import ProviderError, Unavailable
from pastweb.model.query import Query
from pastweb.model.times import EARLIEST, LATEST, Period
from pastweb.net.cache import ListingCache
from pastweb.net.http import Reply
from pastweb.providers import replies
from pastweb.providers.visit import Visit

CRAWL_ID = r"CC-MAIN-[0-9]{4}(?:-[0-9]{2,4})?"
_NEAREST = 3


class Crawl(Struct, frozen=True):
    id: str
    start: datetime = field(name="from", default=EARLIEST)
    end: datetime = field(name="to", default=LATEST)

    @property
    def period(self) -> Period:
        return Period(self.start, self.end)


async def list_crawls(address: str, visit: Visit) -> list[Crawl]:
    """The list is on the index server, so a copy is kept for when that is down."""
    spare = ListingCache(visit.network.config.cache_dir / "commoncrawl", math.inf)
    try:
        crawls = await visit.listing(address, _parse)
    except ProviderError as error:
        if kept := await asyncio.to_thread(spare.get, address, list[Crawl], math.inf):
            newest = max(kept, key=lambda crawl: crawl.start)
            visit.note(f"its list of crawls failed, so an earlier copy was used, which ends at {newest.id}")
            return kept
        if isinstance(error, Unavailable):
            raise Unavailable(
                f"no list of crawls: {error.detail}. A crawl named in collection needs none"
            ) from error
        raise
    if not visit.used_cache:
        await asyncio.to_thread(spare.put, address, crawls)
    return crawls


def choose_crawls(crawls: list[Crawl], query: Query, at_most: int) -> tuple[list[Crawl], int]:
    """The crawls to ask, in the query's order, and how many there are in its window.

    They are spread over the window. One that is open at its far end asks for what is nearest to its
    near end, as a read by date does, so the first few there are all taken.
    """
    start, end = query.focus or query.window
    within = [crawl for crawl in crawls if crawl.start <= end and crawl.end >= start]
    within.sort(
        key=lambda crawl: crawl.end if query.newest_first else crawl.start, reverse=query.newest_first
    )
    if len(within) <= at_most:
        return within, len(within)
    is_open = start == EARLIEST if query.newest_first else start != EARLIEST and end == LATEST
    skip = min(_NEAREST, at_most) - 1 if is_open else 0
    steps, rest = at_most - skip - 1, within[skip:]
    spread = [rest[round(step * (len(rest) - 1) / max(steps, 1))] for step in range(steps + 1)]
    return [*within[:skip], *spread], len(within)


def _parse(reply: Reply) -> list[Crawl]:
    crawls = [
        Crawl(crawl.id, crawl.start.replace(tzinfo=UTC), crawl.end.replace(tzinfo=UTC))
        for crawl in replies.decode_json(reply, list[Crawl], "JSON")
        if re.fullmatch(CRAWL_ID, crawl.id)
    ]
    if not crawls:
        raise Unavailable("it is empty")
    return crawls
