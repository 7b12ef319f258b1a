"""Get a lost site back, as a folder."""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta
from msgspec.structs import asdict

from pastweb.errors import NothingToRead
from pastweb.model import times, urls
from pastweb.operations import arguments
from pastweb.operations.declare import operation
from pastweb.operations.result import Result
from pastweb.operations.view import missing_block, short_list
from pastweb.pull.counts import Demand
from pastweb.replay.references import Missing
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context


class Restored(Result, frozen=True, kw_only=True):
    row_fields = ("missing",)

    provider: str
    site: str
    folder: str
    is_dry_run: bool
    addresses: int
    """How many the archives list under the site: pages, pictures and all else."""
    demands: list[Demand]
    pages: int
    files: int
    """The pages included."""
    start: str | None
    """The file to open first."""
    missing: list[Missing]
    passed_over: dict[str, str]
    """For each page whose latest capture is not the page: the time of the one restored, and why."""
    partial: list[str]
    """The addresses whose capture is cut short."""
    left_alone: list[str]
    """Paths that were not written, since something else is there."""
    unanswered: list[str]
    """What an archive did not list or serve, and the same command tries again."""
    notes: list[str]

    @property
    def is_incomplete(self) -> bool:
        return bool(self.unanswered) or any(one.reason == "no answer" for one in self.missing)

    @property
    def exit_code(self) -> int:
        return int(self.is_incomplete or not (self.files or self.is_dry_run))

    def text(self) -> str:
        site = present.quoted(self.site)
        if self.is_dry_run:
            header = [
                f"[provider={self.provider}] {self.addresses} address(es) under {site}; dry run",
                *map(str, self.demands),
                "parts on other hosts come on top, and are known once the pages are read",
            ]
        else:
            links = sum(one.role == "link" for one in self.missing)
            counts = f"{self.pages} page(s) and {self.files - self.pages} other file(s)"
            header = [
                f"[provider={self.provider}] restored {counts} of {site}"
                + "; incomplete" * self.is_incomplete,
                f"open: {self.start or self.folder}" if self.files else "",
                f"missing: {len(self.missing) - links} page(s) or part(s), and {links} target(s) of links",
            ]
        again = ["the same command tries again what got no answer"] * self.is_incomplete
        return present.answer(
            [*header, *present.note_lines(self.notes + again)],
            short_list(
                "Restored as they last were", [f"{url}: {why}" for url, why in self.passed_over.items()]
            ),
            short_list("Cut short in the archive", self.partial),
            short_list("Not written, as something else is there", self.left_alone),
            short_list("No answer", self.unanswered),
            missing_block(self.missing),
        )


@operation(read_only=False)
async def restore(
    ctx: "Context",
    site: Annotated[str, Meta(description="example.com, example.com/docs or *.example.com")],
    folder: Annotated[str, Meta(description="Where to write it")],
    *,
    timestamp: Annotated[
        str, Meta(description="Each page's last good capture by this time: 2019 or 2019-03")
    ] = "",
    provider: arguments.Providers = "all",
    collection: arguments.Collection = "",
    cache: Annotated[bool, Meta(description="false lists afresh")] = True,
    dry_run: Annotated[bool, Meta(description="Only say how many, and how long at the allowed pace")] = False,
) -> Restored:
    """Get a site back as a folder that opens from disk. The same command resumes after any interruption."""
    from pastweb.replay import restore as restoring

    if timestamp:
        times.parse_period(timestamp, "timestamp")
    done = await restoring.restore(
        ctx, site, folder, timestamp, provider, collection, cache=cache, is_dry_run=dry_run
    )
    shown = urls.without_credentials(site)
    if not (done.addresses or done.unanswered):
        by = timestamp and f" by {timestamp}"
        nothing = f"no capture to restore under {present.quoted(shown)}{by} in {done.provider}"
        raise NothingToRead(present.answer([nothing, *present.note_lines(done.notes)]))
    return Restored(site=shown, folder=folder, is_dry_run=dry_run, **asdict(done))
