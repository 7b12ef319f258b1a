"""Your own archive, as a provider."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from typing import TYPE_CHECKING

from pastweb.errors import NotHeld, StoreError, Unavailable
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import Document
from pastweb.model.query import Query
from pastweb.providers.base import Provider, ProviderSettings
from pastweb.providers.visit import Visit

if TYPE_CHECKING:
    from pastweb.store.store import Store

_FIRST_BATCH = 200
_BATCH = 2_000


class LocalProvider(Provider):
    has_public_pages = False

    def __init__(self, store: "Store", admits: Callable[[Capture], bool] = lambda capture: True) -> None:
        """It lists only the captures that it `admits`."""
        super().__init__(LOCAL, ProviderSettings(title="Your own archive"))
        self._store, self._admits = store, admits

    async def captures(self, query: Query, visit: Visit) -> AsyncIterator[Iterable[Capture]]:
        resumed = await asyncio.to_thread(self._store.document, query.bookmark) if query.bookmark else None
        after = resumed.capture if resumed else None
        size = _FIRST_BATCH
        while True:
            batch = await asyncio.to_thread(self._store.captures, query, after, size, by_key=True)
            visit.bookmark = after.locator if after else None
            yield filter(self._admits, batch)
            if len(batch) < size:
                return
            after, size = batch[-1], _BATCH

    async def read(self, capture: Capture, visit: Visit) -> Document:
        try:
            document = await asyncio.to_thread(self._store.document, capture.locator or "")
        except StoreError as error:
            raise Unavailable(str(error)) from error
        if document is None:
            raise NotHeld(f"entry {capture.locator} is no longer in the local archive")
        return document
