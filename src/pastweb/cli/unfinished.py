"""A command does not wait for a slow archive, so a process of its own ends that listing, into the cache."""

import asyncio
import pickle
import subprocess
import sys
from contextlib import suppress

from pastweb.config import Config
from pastweb.context import Context
from pastweb.query.unfinished import UnfinishedListing


def finish_in_background(ctx: Context) -> None:
    """Blocking. A listing that an earlier command handed on is left to that process while it lasts."""
    cache = ctx.network.cache
    listings = [
        one for one in ctx.network.unfinished.values() if not cache.get(repr(one), bool, one.timeout_s)
    ]
    if not listings:
        return
    for listing in listings:
        cache.put(repr(listing), True)
    command = [sys.executable, "-P", "-m", __name__]
    quiet = subprocess.DEVNULL
    with suppress(OSError):
        child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
        )
        assert child.stdin
        with child.stdin:
            pickle.dump((ctx.config, listings), child.stdin)


async def _run(config: Config, listings: list[UnfinishedListing]) -> None:
    ctx = Context(config)
    try:
        await asyncio.gather(*(listing.run(ctx.inquire()) for listing in listings))
    finally:
        await ctx.close()


if __name__ == "__main__":
    asyncio.run(_run(*pickle.load(sys.stdin.buffer)))
