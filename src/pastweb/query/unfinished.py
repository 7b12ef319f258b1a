"""What a listing did not wait for is listed into the cache afterwards, so that a repeat has those rows."""

from contextlib import aclosing

from msgspec import Struct

from pastweb.model.query import Query
from pastweb.query.inquiry import Inquiry
from pastweb.query.merge import Merge

_LEAST_TIMEOUT_S = 60


class UnfinishedListing(Struct, frozen=True):
    provider: str
    query: Query
    bookmarks: dict[str, str]
    collection: str
    timeout_s: float

    async def run(self, call: Inquiry) -> None:
        """`call` gives the client, and may be over."""
        network, wanted, rows = call.network, self.query.wanted, 0
        inquiry = Inquiry(
            network, call.registry, call.store, collection=self.collection, timeout_s=self.timeout_s
        )
        async with inquiry:
            with Merge(
                inquiry, [call.registry[self.provider]], self.query, bookmarks=self.bookmarks
            ) as merge:
                async with aclosing(merge.batches()) as batches:
                    async for batch in batches:
                        if wanted and (rows := rows + len(batch)) > wanted:
                            break


def finish_later(inquiry: Inquiry, awaited: list[str], query: Query, bookmarks: dict[str, str]) -> None:
    if not inquiry.cache:
        return
    timeout_s = max(inquiry.timeout_s or 0, _LEAST_TIMEOUT_S)
    for name in awaited:
        listing = UnfinishedListing(name, query, bookmarks, inquiry.collection, timeout_s)
        if listing not in inquiry.network.unfinished.values():
            inquiry.network.unfinished[inquiry.network.spawn(listing.run(inquiry))] = listing
