"""Bring other programs' captures, and other archives, into the local archive."""

import asyncio
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta
from msgspec.structs import asdict

from pastweb.errors import InvalidArgument
from pastweb.operations.declare import operation
from pastweb.operations.pull import Cluster, Out
from pastweb.operations.result import Result
from pastweb.progress import run_in_thread
from pastweb.store.faults import FileFaults, tally
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context


class Imported(Result, frozen=True, kw_only=True):
    added: int
    known: int
    """Captures that the archive held already."""
    parts: int
    """Scripts, images and screenshots of browsed pages."""
    files: int
    passed_over: dict[str, int]
    """Sound records that are no captures, by the reason."""
    damaged: FileFaults
    refused: FileFaults
    """Whole files."""
    into: str | None = None
    """The folder of shards, if it was not the local archive."""

    @property
    def exit_code(self) -> int:
        return int(bool(self.damaged.count or self.refused.count))

    def text(self) -> str:
        counts = {"already kept": self.known, "parts": self.parts, "damaged": self.damaged.count}
        facts = "".join(f"; {name}={count}" for name, count in counts.items() if count)
        where = "shards" if self.into else "local"
        header = [
            f"[{where}] imported {self.added} capture(s) from {self.files} file(s){facts}",
            self.into and f"into: {self.into}",
            f"passed over: {tally(self.passed_over)}" if self.passed_over else None,
        ]
        return present.answer(
            header, self.damaged.block("Damaged, and left out"), self.refused.block("Refused")
        )


@operation(read_only=False, open_world=False)
async def import_(
    ctx: "Context",
    paths: Annotated[
        list[str], Meta(description="WARC, WACZ, HAR, MHTML, SingleFile or JSONL files, or folders")
    ],
    *,
    out: Out = "",
    cluster: Cluster = "",
) -> Imported:
    """Add the captures in files, or in another archive's folder, to the local archive. They keep their own
    times, and importing them again adds nothing.
    """
    from pastweb.transfer.importing import Importer
    from pastweb.transfer.location import Location
    from pastweb.transfer.sources import files_named

    if out or cluster:  # these take long to load
        from pastweb.pull.cluster.importing import import_into_shards
        from pastweb.pull.cluster.jobs import check_cluster

        check_cluster(cluster, out)
    files = await asyncio.to_thread(files_named, paths, is_for_workers=bool(cluster))
    if place := Location(out, "out") if out else None:
        counts = await import_into_shards(files, place, cluster, ctx.network, ctx.progress)
    else:
        counts = await run_in_thread(
            lambda progress: Importer(ctx.store, ctx.config.max_bytes, progress).run(files), ctx.progress
        )
    if len(files) == counts.refused.count == 1 and not (counts.added or counts.known):
        raise InvalidArgument(present.one_line(f"cannot import {counts.refused.first[0]}"))
    into = place.shown if place else None
    return Imported(**asdict(counts), files=len(files) - counts.refused.count, into=into)
