"""Whether a provider works today: list and read a page that it is known to hold."""

import asyncio
from collections.abc import Callable

from pastweb.errors import PastwebError
from pastweb.model.failure import Check
from pastweb.model.times import ALL_TIME
from pastweb.providers.base import Provider
from pastweb.query.inquiry import Inquiry
from pastweb.query.locate import Locator

_TIMEOUT_S = 45


async def try_known_page(inquire: Callable[..., Inquiry], provider: Provider) -> Check:
    if not (page := provider.settings.known_page):
        return Check(None, "not tried, as it has no known_page")
    doing, collection = "reading", provider.settings.known_collection
    async with inquire(collection=collection, cache=False, timeout_s=_TIMEOUT_S) as inquiry:
        try:
            async with asyncio.timeout(_TIMEOUT_S):
                if not (capture := provider.recognise(page)):
                    doing = "listing"
                    with Locator(inquiry, provider).rows(page, ALL_TIME, backwards=False) as rows:
                        capture = await rows.next()
                    if not capture:
                        return Check(False, f"FAILED: it lists no capture of {page}")
                    if not provider.reads_bodies:
                        return Check(True, "lists")
                    doing = "it lists, but reading"
                document = await inquiry.read(capture, keep=False)
        except PastwebError as error:
            return Check(False, f"FAILED: {doing}: {error}")
        except TimeoutError:
            return Check(False, f"FAILED: {doing}: {inquiry.timed_out}")
    return Check(True, f"works; read {len(document.body)} bytes of {document.capture.snapshot}")
