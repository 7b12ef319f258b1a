"""Read every matching capture into the local archive, or into shards."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from pastweb.model.failure import Failure
from pastweb.operations import arguments
from pastweb.operations.declare import operation
from pastweb.operations.result import Result
from pastweb.pull.counts import Demand, Miss
from pastweb.query.grouping import Per
from pastweb.text import present
from pastweb.text.counting import block

if TYPE_CHECKING:
    from pastweb.context import Context

Out = Annotated[str, Meta(description="Write shards to this folder or URL, and not to the local archive")]
Cluster = Annotated[str, Meta(description="With out, work on Dask: local, or tcp://scheduler:8786")]


class Pulled(Result, frozen=True, kw_only=True):
    provider: str
    targets: int
    per: str
    into: str
    is_dry_run: bool
    listed: int
    held: int
    """Kept by an earlier call, and so not requested."""
    demands: list[Demand]
    read: int = 0
    partial: int = 0
    """Of those read, how many were cut short by the archive or at `max_bytes`."""
    repeated: int = 0
    """Recorded from the bytes of a capture with the same digest. In a dry run, how many would be."""
    own_redirects: int = 0
    """Redirects between forms of one address, which the archive lists and does not replay."""
    failed: int = 0
    left: int = 0
    """Not tried, because of `halts` or a dry run."""
    failures: list[Miss] = []
    halts: list[Failure] = []
    unlisted: int = 0
    """How many listings failed or broke off. Their captures are in none of the counts."""
    listing_failures: list[Miss] = []
    notes: list[str] = []

    @property
    def exit_code(self) -> int:
        return int(bool(self.unlisted or self.failed or (self.left and not self.is_dry_run)))

    def text(self) -> str:
        facts = [
            f"[provider={self.provider}] {self.listed} capture(s) for {self.targets} target(s)",
            f"per={self.per}",
            self.is_dry_run and "dry run",
            self.exit_code and "incomplete",
        ]
        lines = [
            "; ".join(str(fact) for fact in facts if fact),
            *self._counts(),
            *present.note_lines(self.notes),
        ]
        return present.answer(
            lines,
            _block("Failed listings", self.listing_failures, self.unlisted),
            _block("Failed captures", self.failures, self.failed),
            present.failed_providers(self.halts),
        )

    def _counts(self) -> Iterator[str]:
        spared = f"{self.repeated} with the same bytes as another, {self.held} already kept"
        if self.is_dry_run:
            requests = sum(demand.requests for demand in self.demands)
            yield f"{requests} to request, {spared}"
            yield from map(str, self.demands)
            return
        yield f"{self.read} read, {spared}, {self.failed} failed, {self.left} left"
        if self.own_redirects:
            yield f"passed over {self.own_redirects} redirect(s) such as http to https, which replay skips"
        if self.partial:
            yield f"{self.partial} of those read are partial: cut by the archive, or at max_bytes"
        yield f"into: {self.into}"
        if self.exit_code:
            yield "the same command tries again what failed or is left"


def _block(heading: str, misses: list[Miss], count: int) -> str | None:
    lines = (f"{miss.what} {miss.failure}" for miss in misses)
    return block(heading, lines, count - len(misses)) if count else None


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
    from pastweb.pull.listing import Wanted
    from pastweb.pull.run import run

    wanted = Wanted(
        [*targets], file, provider, from_, to, per, status, type, collection, cache, index, language, warcs
    )
    into, listed, held, to_pull, repeats, demands, counts, notes = await run(
        ctx, wanted, out, cluster, is_dry_run=dry_run
    )
    return Pulled(
        provider=listed.label,
        targets=listed.targets,
        per=per,
        into=into,
        is_dry_run=dry_run,
        listed=held + to_pull,
        held=held,
        demands=demands,
        read=counts.read,
        partial=counts.partial,
        repeated=repeats if dry_run else counts.repeated,
        own_redirects=counts.own_redirects,
        failed=counts.failed,
        left=to_pull - counts.done,
        failures=counts.misses,
        halts=list(counts.halts.values()),
        unlisted=listed.counts.failed,
        listing_failures=listed.counts.misses,
        notes=notes,
    )
