"""Read every matching capture into the local archive, or into shards."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from pastweb.operations import arguments
from pastweb.operations.declare import operation
from pastweb.operations.pull_result import Demand, Pulled
from pastweb.query.grouping import Per

if TYPE_CHECKING:
    from pastweb.context import Context
    from pastweb.pull.listing import Wanted
    from pastweb.pull.run import Destination

Out = Annotated[str, Meta(description="Write shards to this folder or URL, and not to the local archive")]
Cluster = Annotated[str, Meta(description="With out, work on Dask: local, or tcp://scheduler:8786")]


@operation(read_only=False)
async def pull(
    ctx: "Context",
    targets: Annotated[Sequence[str], Meta(description="URLs, example.com/docs/* or *.example.com")] = (),
    *,
    file: Annotated[str, Meta(description="More targets: one on each line, or a column of a CSV file")] = "",
    provider: arguments.Providers = "all",
    from_: arguments.From = "",
    to: arguments.To = "",
    per: Annotated[Per, Meta(description="One capture per")] = "change",
    status: arguments.Status = "",
    type: arguments.MediaType = "",
    collection: arguments.Collection = "",
    cache: Annotated[bool, Meta(description="false lists afresh")] = True,
    dry_run: Annotated[bool, Meta(description="Only say how many, and how long at the allowed pace")] = False,
    out: Out = "",
    cluster: Cluster = "",
    index: Annotated[
        str, Meta(description="Select from Common Crawl's Parquet index at this folder or URL")
    ] = "",
    language: Annotated[str, Meta(description="With index, only these languages: eng or deu,fra")] = "",
    warcs: Annotated[str, Meta(description="With index, read records from this copy: s3://commoncrawl")] = "",
) -> Pulled:
    """Read every matching capture into the local archive. The same command resumes after any interruption."""
    from pastweb.pull.cluster.jobs import check_cluster
    from pastweb.pull.listing import Wanted

    check_cluster(cluster, out)
    wanted = Wanted(
        [*targets], file, provider, from_, to, per, status, type, collection, cache, index, language, warcs
    )
    async with _destination(ctx, out, cluster) as destination:
        return await _pull(ctx, wanted, destination, dry_run)


@asynccontextmanager
async def _destination(ctx: "Context", out: str, cluster: str) -> AsyncIterator["Destination"]:
    from pastweb.pull.cluster.batches import Shards
    from pastweb.pull.run import LocalArchive

    if not out:
        yield LocalArchive(ctx.store)
        return
    with closing(await asyncio.to_thread(Shards, out, cluster)) as shards:
        yield shards


async def _pull(ctx: "Context", wanted: "Wanted", destination: "Destination", is_dry_run: bool) -> Pulled:
    from pastweb.pull.counts import PullCounts
    from pastweb.pull.listing import Listings
    from pastweb.pull.plan import Plan
    from pastweb.pull.requester import Requester

    with closing(Plan(destination)) as plan:
        await (listings := Listings(ctx, wanted, plan)).fill()
        readers = [Requester(listings.providers[name], ctx.network) for name in sorted(plan.providers)]
        tally = PullCounts()
        if not is_dry_run:
            tally = await destination.fill(
                plan, readers, ctx.network, lambda so_far: ctx.progress("Pulling", so_far.done, plan.wanted)
            )
    return Pulled(
        provider=listings.label,
        targets=len(listings.targets),
        per=wanted.per,
        into=destination.shown,
        is_dry_run=is_dry_run,
        listed=plan.held + plan.wanted,
        held=plan.held,
        demands=[
            Demand(one.provider.name, plan.requests[one.provider.name], one.per_minute) for one in readers
        ],
        read=tally.read,
        partial=tally.partial,
        repeated=plan.repeats if is_dry_run else tally.repeated,
        own_redirects=tally.own_redirects,
        failed=tally.failed,
        left=plan.wanted - tally.done,
        failures=tally.misses,
        halts=list(tally.halts.values()),
        unlisted=listings.tally.failed,
        listing_failures=listings.tally.misses,
        notes=listings.notes,
    )
