"""A pull from start to end: list, plan, and fill the local archive or shards."""

import asyncio
from contextlib import ExitStack, closing
from typing import NamedTuple

from pastweb.context import Context
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.net.network import Network
from pastweb.pull.cluster.batches import Shards
from pastweb.pull.cluster.jobs import check_cluster
from pastweb.pull.counts import Demand, PullCounts
from pastweb.pull.last_good import plan_last_good
from pastweb.pull.listing import Planned, Planner, Wanted
from pastweb.pull.plan import Plan
from pastweb.pull.puller import Destination, Puller, Report
from pastweb.pull.repeats import can_stand_for, payload_of
from pastweb.pull.requester import Requester
from pastweb.store.store import Store


class Outcome(NamedTuple):
    into: str
    listed: Planned
    held: int
    wanted: int
    repeats: int
    demands: list[Demand]
    counts: PullCounts
    notes: list[str]


class LocalArchive:
    """The local archive, as a `Destination` and its own `Sink`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.shown = str(store.folder)

    async def fill(
        self, plan: Plan, requesters: list[Requester], network: Network, report: Report
    ) -> PullCounts:
        return await Puller(network, self, report).run(plan, requesters)

    def copy_of(self, capture: Capture) -> Document | None:
        where = (capture.provider, capture.collection, capture.url, capture.stamp)
        return self._store.kept_copy(*where, or_repeat=True)

    def holds(self, capture: Capture) -> bool:
        return self.copy_of(capture) is not None

    def has_bytes_of(self, capture: Capture) -> bool:
        original = self.equal_to(capture)
        return original is not None and can_stand_for(original, capture)

    def equal_to(self, capture: Capture) -> Document | None:
        content = payload_of(capture)
        return self._store.kept_with_digest(*content) if content else None

    def keep(self, documents: list[Document]) -> None:
        self._store.keep_many(documents, "capture")


async def run(ctx: Context, wanted: Wanted, out: str = "", cluster: str = "", *, is_dry_run: bool) -> Outcome:
    check_cluster(cluster, out)
    with ExitStack() as stack:
        destination: Destination = LocalArchive(ctx.store)
        if out:
            shards = await asyncio.to_thread(Shards, out, cluster, ctx.config.max_bytes)
            destination = stack.enter_context(closing(shards))
        plan, earlier = (stack.enter_context(closing(Plan(destination))) for _ in range(2))
        listed = await Planner(ctx, wanted, plan).fill()

        def requesters(plan: Plan) -> list[Requester]:
            return [Requester(listed.providers[name], ctx.network) for name in sorted(plan.providers)]

        async def fill(plan: Plan) -> PullCounts:
            def report(so_far: PullCounts) -> None:
                ctx.progress("Pulling", so_far.done, plan.wanted)

            return await destination.fill(plan, requesters(plan), ctx.network, report)

        demands = [
            Demand(one.provider.name, plan.requests[one.provider.name], one.per_minute)
            for one in requesters(plan)
        ]
        counts, notes = PullCounts(), listed.notes
        if not is_dry_run:
            counts = await fill(plan)
            # Shards leave the local archive alone.
            unlisted, more = await plan_last_good(ctx, wanted, plan, earlier, destination, keep=not out)
            listed.counts.add(unlisted)
            notes = notes + more
            if earlier.wanted:
                counts.add(await fill(earlier))
    total = plan.wanted + earlier.wanted
    return Outcome(destination.shown, listed, plan.held, total, plan.repeats, demands, counts, notes)
