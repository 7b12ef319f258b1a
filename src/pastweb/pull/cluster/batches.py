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
from pastweb.pull.cluster.shards import RecordPlace, ShardFolder, ShardIndex, drafting, shard_name
from pastweb.pull.counts import PullCounts
from pastweb.pull.plan import Plan, identity_of
from pastweb.pull.puller import Puller, Report
from pastweb.pull.repeats import Payload
from pastweb.pull.requester import Requester
from pastweb.transfer.location import Location

_SMALLEST, _LARGEST = 50, 1_000
_BATCHES_AT_LEAST = 16
_PER_MINUTE_OF_ONE_BATCH = 600
"""A pace that one batch can fill alone. More batches would only hold more connections open."""


class Batch(Struct, frozen=True):
    captures: list[Capture]
    providers: list[Provider]
    places: dict[Payload, RecordPlace]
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
            draft.places |= self.places
            await asyncio.to_thread(plan.add, self.captures)
            requesters = [Requester(provider, network) for provider in self.providers]
            counts = await Puller(network, draft).run(plan, requesters)
            if draft.table.rows:
                await asyncio.to_thread(draft.publish)
        return counts


class Shards(ShardIndex):
    """A folder of shards as a `Destination`. Making it blocks, to read what they hold."""

    def __init__(self, out: str, cluster: str, max_bytes: int) -> None:
        super().__init__(ShardFolder(place := Location(out, "out")), max_bytes)
        self.shown, self._cluster = place.shown, cluster

    async def fill(
        self, plan: Plan, requesters: list[Requester], network: Network, report: Report
    ) -> PullCounts:
        counts = PullCounts()
        providers = [requester.provider for requester in requesters]
        size = min(max((plan.held + plan.wanted) // _BATCHES_AT_LEAST, _SMALLEST), _LARGEST)

        def batches() -> Iterator[Batch]:
            for captures in plan.batches(size):
                if captures := [capture for capture in captures if capture.provider not in counts.halts]:
                    yield Batch(captures, providers, self.places(captures), self._folder)

        def count(result: PullCounts) -> None:
            counts.add(result)
            report(counts)

        await asyncio.to_thread(self._folder.prepare)
        at_once = min(map(_batches_at_once, requesters), default=1)
        await run_jobs(batches(), count, cluster=self._cluster, network=network, at_once=at_once)
        await asyncio.to_thread(self._folder.tidy)
        if plan.has_latest:
            await asyncio.to_thread(self.catch_up)
        return counts


def _batches_at_once(requester: Requester) -> float:
    if not requester.per_minute:
        return math.inf
    if requester.provider.settings.one_at_a_time:
        return 1
    return math.ceil(requester.per_minute / _PER_MINUTE_OF_ONE_BATCH)
