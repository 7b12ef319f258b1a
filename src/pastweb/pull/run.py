"""A pull from start to end: list, plan, and fill the local archive or shards."""

import asyncio
from contextlib import ExitStack, closing
from typing import NamedTuple

from pastweb.context import Context
from pastweb.errors import NoAnswer, NothingToRead
from pastweb.model import times
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import Document
from pastweb.model.times import Period
from pastweb.net.network import Network
from pastweb.pull.cluster.batches import Shards
from pastweb.pull.cluster.jobs import check_cluster
from pastweb.pull.counts import Demand, PullCounts
from pastweb.pull.listing import Listed, Planner, Wanted
from pastweb.pull.plan import Plan
from pastweb.pull.puller import Destination, Puller, Report
from pastweb.pull.repeats import can_stand_for, content_of
from pastweb.pull.requester import Requester
from pastweb.query.judge import is_doubtful
from pastweb.query.read import Chosen, read_across
from pastweb.query.resolve import resolve
from pastweb.store.store import Store
from pastweb.text import present

_NAMED = 20


class Outcome(NamedTuple):
    into: str
    listed: Listed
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
        content = content_of(capture)
        return self._store.kept_with_digest(*content) if content else None

    def keep(self, documents: list[Document]) -> None:
        self._store.keep_many(documents, "capture")


async def run(ctx: Context, wanted: Wanted, out: str, cluster: str, *, is_dry_run: bool) -> Outcome:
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
            return await destination.fill(
                plan,
                requesters(plan),
                ctx.network,
                lambda so_far: ctx.progress("Pulling", so_far.done, plan.wanted),
            )

        demands = [
            Demand(one.provider.name, plan.requests[one.provider.name], one.per_minute)
            for one in requesters(plan)
        ]
        counts, notes = PullCounts(), listed.notes
        if not is_dry_run:
            counts = await fill(plan)
            notes = notes + await _plan_last_good(ctx, wanted, plan, destination, earlier, listed.counts)
            if earlier.wanted:
                counts.add(await fill(earlier))
    total = plan.wanted + earlier.wanted
    return Outcome(destination.shown, listed, plan.held, total, plan.repeats, demands, counts, notes)


async def _plan_last_good(
    ctx: Context, wanted: Wanted, plan: Plan, destination: Destination, earlier: Plan, unlisted: PullCounts
) -> list[str]:
    """Where a page's latest capture is not the page, plan the one that `content` gives. Returns notes."""
    start, notes, count = times.parse_window(wanted.from_, wanted.to).start, list[str](), 0

    def is_in_doubt(capture: Capture) -> bool:
        copy = destination.copy_of(capture) if (capture.status or 200) < 300 else None
        return copy is not None and is_doubtful(copy)

    async def choose(latest: Capture) -> Chosen:
        keep = isinstance(destination, LocalArchive)  # shards leave the local archive alone
        async with ctx.inquire(collection=wanted.collection, keep=keep) as inquiry:
            asked = (await resolve(inquiry, latest.url, wanted.provider)).providers
            archives = [one for one in asked if one.reads_bodies and one.name != LOCAL]
            return await read_across(
                inquiry, archives or [ctx.registry[latest.provider]], latest.url, Period(start, latest.time)
            )

    for done, latest in enumerate(plan.latest()):
        ctx.progress("Checking pages", done, None)
        if not await asyncio.to_thread(is_in_doubt, latest):
            continue
        try:
            choice = (chosen := await choose(latest)).choice
        except (NoAnswer, NothingToRead) as error:
            for failure in getattr(error, "failures", ()):
                unlisted.miss(latest.url, failure)
            continue
        if not choice.flaw and choice.time == latest.time:
            continue
        if not choice.flaw and start <= choice.time < latest.time:
            await asyncio.to_thread(earlier.add, [choice.document.capture])
            outcome = f"its last good capture, of {times.iso(choice.time)}, was pulled too"
        else:
            outcome = "no good capture was found before it"
            for failure in chosen.failures:
                unlisted.miss(latest.url, failure)
        if (count := count + 1) <= _NAMED:
            why = next(
                (skip.reason for skip in choice.skipped if skip.capture.time == latest.time), choice.flaw
            )
            what = f"{present.shorten(latest.url, 200)} at {times.iso(latest.time)}"
            notes.append(f"{what}: {why or 'passed over'}; {outcome}")
    return notes + [f"and so for {count - _NAMED} more page(s)"] * (count > _NAMED)
