"""Bring other programs' captures, and other archives, into the local archive."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from pastweb.errors import InvalidArgument
from pastweb.operations.declare import Result, operation
from pastweb.operations.pull import Cluster, Out
from pastweb.progress import Progress, run_in_thread
from pastweb.store.faults import FileFaults, tally
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context
    from pastweb.transfer.import_counts import ImportCounts
    from pastweb.transfer.sources import File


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
    paths: Annotated[list[str], Meta(description="WARC, ARC, WACZ, HAR or JSONL files, or folders of them")],
    *,
    out: Out = "",
    cluster: Cluster = "",
) -> Imported:
    """Add the captures in files, or in another archive's folder, to the local archive. They keep their own
    times, and importing them again adds nothing.
    """
    from pastweb.pull.cluster.jobs import check_cluster

    check_cluster(cluster, out)
    files = await asyncio.to_thread(_files, paths, is_for_workers=bool(cluster))
    if out:
        from pastweb.pull.cluster.importing import import_into_shards
        from pastweb.pull.cluster.location import Location
        from pastweb.pull.cluster.shards import ShardFolder

        folder = ShardFolder(Location(out, "out"))
        sifted = await import_into_shards(files, folder, cluster, ctx.network, ctx.progress)
    else:
        sifted = await run_in_thread(partial(_into_archive, ctx, files), ctx.progress)
    if len(files) == sifted.refused.count == 1 and not (sifted.added or sifted.known):
        raise InvalidArgument(present.one_line(f"cannot import {sifted.refused.first[0]}"))
    return Imported(
        added=sifted.added,
        known=sifted.known,
        parts=sifted.parts,
        files=len(files) - sifted.refused.count,
        passed_over=sifted.passed_over,
        damaged=sifted.damaged,
        refused=sifted.refused,
        into=folder.place.shown if out else None,
    )


def _files(paths: list[str], *, is_for_workers: bool) -> "list[File]":
    from pastweb.pull.cluster.location import Location
    from pastweb.transfer import sources

    files: list[File] = []
    for text in paths:
        found: Sequence[File]
        if "://" in text:
            found, shown = (
                (place := Location(text, "paths")).contents(sources.is_named_as_source),
                place.shown,
            )
        else:
            path = sources.existing(text, "paths")
            found, shown = sources.files_under(path.absolute() if is_for_workers else path), str(path)
        if not found:
            raise InvalidArgument(f"paths: the folder {shown} holds no {sources.ACCEPTED} file")
        files += found
    return list(dict.fromkeys(files))


def _into_archive(ctx: "Context", files: "list[File]", progress: Progress) -> "ImportCounts":
    from pastweb.transfer.importing import Importer

    intake = Importer(ctx.store, ctx.config.max_bytes, progress)
    intake.run(files)
    return intake.sifted
