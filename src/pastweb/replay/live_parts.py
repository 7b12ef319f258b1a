"""Fetch the parts of a live page, through the guard, so that it can be viewed later."""

import asyncio

from pastweb.errors import NoAnswer, ProviderError, Refused, TimedOut
from pastweb.live.fetch import fetch_page
from pastweb.model import urls
from pastweb.model.document import Document
from pastweb.model.target import Target
from pastweb.net.network import Network
from pastweb.progress import Progress
from pastweb.query.resolve import is_private
from pastweb.replay.gather import Gathered, gather
from pastweb.replay.references import Role


async def gather_live(network: Network, page: Document, timeout_s: float, progress: Progress) -> Gathered:
    """The timeout is for all of them."""
    clock, settings = asyncio.get_running_loop().time, network.config.fetch
    deadline, is_inside = clock() + timeout_s, is_private(settings, Target(urls.origin(page.capture.url)))

    async def find(url: str, role: Role) -> Document:
        try:
            # The guard lets the user reach an allowed host, with its credential. A stranger's page must not.
            if not is_inside and is_private(settings, Target(urls.origin(url))):
                raise Refused("a public page may not load from a private address")
            async with asyncio.timeout_at(deadline):
                return await fetch_page(network, url, timeout_s)
        except TimeoutError as error:
            raise NoAnswer(str(TimedOut())) from error
        except ProviderError as error:
            raise NoAnswer(str(error)) from error

    return await gather(page, find, progress)
