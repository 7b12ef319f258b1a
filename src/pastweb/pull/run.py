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
from pastweb.pull.listing import Listed, Lister, Wanted
from pastweb.pull.plan import Plan
from pastweb.pull.puller import Destination, Puller, Report
from pastweb.pull.repeats import can_stand_for, content_of
from pastweb.pull.requester import Requester
from pastweb.store.store import Store


class Outcome(NamedTuple):
    into: str
    listed: Listed
    plan: Plan
    demands: list[Demand]
    counts: PullCounts


class LocalArchive:
    """The local archive, as a `Destination` and its own `Sink`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.shown = str(store.folder)

    async def fill(
        self, plan: Plan, requesters: list[Requester], network: Network, report: Report
    ) -> PullCounts:
        return await Puller(network, self, report).run(plan, requesters)

    def holds(self, capture: Capture) -> bool:
        where = (capture.provider, capture.collection, capture.url, capture.stamp)
        return self._store.kept_copy(*where) is not None

    def has_bytes_of(self, capture: Capture) -> bool:
        original = self.equal_to(capture)
        return original is not None and can_stand_for(original, capture)

    def equal_to(self, capture: Capture) -> Document | None:
        content = content_of(capture)
        return self._store.kept_with_digest(*content) if content else None

    def keep(self, documents: list[Document]) -> None:
        self._store.keep_many(documents, "capture")


async def run(ctx: Context, wanted: Wanted, out: str, cluster: str, *, is_dry_run: bool) -> Outcome:
    check_cluster(cluster, out)
    with ExitStack() as stack:
        destination: Destination = LocalArchive(ctx.store)
        if out:
            destination = stack.enter_context(closing(await asyncio.to_thread(Shards, out, cluster)))
        plan = stack.enter_context(closing(Plan(destination)))
        listed = await Lister(ctx, wanted, plan).fill()
        requesters = [Requester(listed.providers[name], ctx.network) for name in sorted(plan.providers)]
        counts = PullCounts()
        if not is_dry_run:
            counts = await destination.fill(
                plan,
                requesters,
                ctx.network,
                lambda so_far: ctx.progress("Pulling", so_far.done, plan.wanted),
            )
    demands = [
        Demand(one.provider.name, plan.requests[one.provider.name], one.per_minute) for one in requesters
    ]
    return Outcome(destination.shown, listed, plan, demands, counts)
