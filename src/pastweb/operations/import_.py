"""Bring other programs' captures, and other archives, into the local archive."""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from pastweb.errors import InvalidArgument
from pastweb.evidence import job
from pastweb.evidence.findings import Flaws, tally
from pastweb.operations.declare import Result, operation
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.operations.context import Context


class Imported(Result, frozen=True, kw_only=True):
    added: int
    known: int
    """Captures that the archive held already."""
    parts: int
    """Scripts, images and screenshots of browsed pages."""
    files: int
    passed_over: dict[str, int]
    """Sound records that are no captures, by the reason."""
    damaged: Flaws
    refused: Flaws
    """Whole files."""

    @property
    def exit_code(self) -> int:
        return int(bool(self.damaged.count or self.refused.count))

    def text(self) -> str:
        counts = {"already kept": self.known, "parts": self.parts, "damaged": self.damaged.count}
        facts = "".join(f"; {name}={count}" for name, count in counts.items() if count)
        header = [
            f"[local] imported {self.added} capture(s) from {self.files} file(s){facts}",
            f"passed over: {tally(self.passed_over)}" if self.passed_over else None,
        ]
        return present.answer(
            header, self.damaged.block("Damaged, and left out"), self.refused.block("Refused")
        )


@operation(read_only=False, open_world=False)
async def import_(
    ctx: "Context",
    paths: Annotated[list[str], Meta(description="WARC, ARC, WACZ, HAR or JSONL files, or folders of them")],
) -> Imported:
    """Add the captures in files, or in another archive's folder, to the local archive. They keep their own
    times, and importing them again adds nothing.
    """
    return await job.run(lambda progress: _import(ctx, paths, progress), ctx.progress)


def _import(ctx: "Context", paths: list[str], progress: job.Progress) -> Imported:
    from pastweb.evidence import sources
    from pastweb.evidence.intake import Intake

    files = []
    for path in [sources.existing(text, "paths") for text in paths]:
        if not (found := sources.files_under(path)):
            raise InvalidArgument(f"paths: the folder {path} holds no {sources.ACCEPTED} file")
        files += found
    intake = Intake(ctx.store, ctx.config.max_bytes, progress)
    intake.run(files := list(dict.fromkeys(files)))
    if len(files) == intake.refused.count == 1 and not (intake.added or intake.known):
        raise InvalidArgument(present.one_line(f"cannot import {intake.refused.first[0]}"))
    return Imported(
        added=intake.added,
        known=intake.known,
        parts=intake.parts,
        files=len(files) - intake.refused.count,
        passed_over=dict(intake.passed_over),
        damaged=intake.damaged,
        refused=intake.refused,
    )
