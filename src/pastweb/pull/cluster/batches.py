"""A pull into shards: the plan is cut into batches, and each batch is pulled into one shard."""

import asyncio
import math
from collections.abc import Iterator
from contextlib import closing

from msgspec import Struct

from pastweb.model.capture import Capture
from pastweb.net.network import Network
from pastweb.providers.base import Provider
from pastweb.pull.cluster.jobs import run_jobs
from pastweb.pull.cluster.location import Location
from pastweb.pull.cluster.shard_draft import drafting
from pastweb.pull.cluster.shard_index import ShardIndex
from pastweb.pull.cluster.shards import ShardFolder, Spot, shard_name
from pastweb.pull.counts import PullCounts
from pastweb.pull.plan import Plan, identity_of
from pastweb.pull.repeats import Payload
from pastweb.pull.requester import Requester
from pastweb.pull.run import Puller, Report

_SMALLEST, _LARGEST = 50, 1_000
_BATCHES_AT_LEAST = 16
_PER_MINUTE_OF_ONE_BATCH = 600
"""A pace that one batch can fill alone. More batches would only hold more connections open."""


class Batch(Struct, frozen=True):
    captures: list[Capture]
    providers: list[Provider]
    spots: dict[Payload, Spot]
    """Bytes that it needs and an earlier shard has."""
    folder: ShardFolder

    async def run(self, network: Network) -> PullCounts:
        name = shard_name(map(identity_of, self.captures))
        await asyncio.to_thread(self.folder.check_shared)
        if await asyncio.to_thread(self.folder.has, name):
            # Its worker was lost before it could report. What the shard lacks counts as left.
            [(_, rows)] = await asyncio.to_thread(list, self.folder.select([name], "id"))
            return PullCounts(read=len(rows))
        with drafting(name, self.folder, network.config.max_bytes) as draft, closing(Plan(draft)) as plan:
            draft.spots |= self.spots
            await asyncio.to_thread(plan.add, self.captures)
            readers = [Requester(provider, network) for provider in self.providers]
            tally = await Puller(network, draft).run(plan, readers)
            if draft.table.rows:
                await asyncio.to_thread(draft.publish)
        return tally


class Shards(ShardIndex):
    """A folder of shards as a `Destination`. Making it blocks, to read what they hold."""

    def __init__(self, out: str, cluster: str) -> None:
        self._folder, self._cluster = ShardFolder(Location(out, "out")), cluster
        self.shown = self._folder.place.shown
        super().__init__(self._folder)

    async def fill(
        self, plan: Plan, readers: list[Requester], network: Network, report: Report
    ) -> PullCounts:
        tally = PullCounts()
        providers = [reader.provider for reader in readers]
        size = min(max((plan.held + plan.wanted) // _BATCHES_AT_LEAST, _SMALLEST), _LARGEST)

        def batches() -> Iterator[Batch]:
            for captures in plan.batches(size):
                if captures := [capture for capture in captures if capture.provider not in tally.halts]:
                    yield Batch(captures, providers, self.spots(captures), self._folder)

        def count(result: PullCounts) -> None:
            tally.add(result)
            report(tally)

        await asyncio.to_thread(self._folder.prepare)
        at_once = min(map(_batches_at_once, readers), default=1)
        await run_jobs(batches(), count, cluster=self._cluster, network=network, at_once=at_once)
        await asyncio.to_thread(self._folder.tidy)
        return tally


def _batches_at_once(reader: Requester) -> float:
    if not reader.per_minute:
        return math.inf
    if reader.provider.settings.one_at_a_time:
        return 1
    return math.ceil(reader.per_minute / _PER_MINUTE_OF_ONE_BATCH)
