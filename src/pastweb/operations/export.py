"""Hand what is in the local archive to someone else."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from pastweb.model import times
from pastweb.model.entry import Damage
from pastweb.model.target import parse_site
from pastweb.operations.arguments import From, To
from pastweb.operations.declare import operation
from pastweb.operations.reports import Stamp
from pastweb.operations.result import Result
from pastweb.progress import Progress, run_in_thread
from pastweb.text import present
from pastweb.transfer.stamp import Stamper, Stamping

if TYPE_CHECKING:
    from pastweb.context import Context


class Exported(Result, frozen=True, kw_only=True):
    out: str
    form: str
    captures: int
    parts: int
    """Scripts, images and screenshots of browsed pages."""
    bytes: int
    has_bytes: bool
    """False for a form that holds only the text."""
    damage: Damage
    stamping: Stamping | None = None

    @property
    def exit_code(self) -> int:
        return self.stamping.exit_code if self.stamping else 0

    def text(self) -> str:
        parts = f" and {self.parts} part(s)" if self.parts else ""
        notes = [] if self.has_bytes else ["this form holds the text alone, not the bytes as served"]
        summary = f"[local] exported {self.captures} capture(s){parts} to {self.out}"
        return present.answer(
            [
                f"{summary}; form={self.form}; {self.bytes:,} bytes",
                *(self.stamping.lines() if self.stamping else ()),
                *present.note_lines(notes + self.damage.notes()),
            ]
        )


@operation(read_only=False)
async def export(
    ctx: "Context",
    out: Annotated[str, Meta(description="A new .wacz, .warc.gz, .jsonl, .csv or .parquet file, or folder")],
    ids: Annotated[Sequence[str], Meta(description="Only these entry ids or snapshot URLs")] = (),
    *,
    site: Annotated[str, Meta(description="Only this domain or URL folder")] = "",
    from_: From = "",
    to: To = "",
    query: Annotated[str, Meta(max_length=2_000, description="Only texts that this search finds")] = "",
    stamp: Stamp = False,
) -> Exported:
    """Write captures from the local archive to a file or folder. The form follows the name. A folder holds
    the original files, their hashes and a report.
    """
    from pastweb.store.lookups import Selection
    from pastweb.transfer import exporting

    def write(progress: Progress) -> exporting.Export:
        named = tuple(exporting.entry_id(ctx.store, ctx.registry, name) for name in ids)
        selection = Selection(named, parse_site(site) if site else None, times.parse_window(from_, to), query)
        return exporting.export(ctx.store, selection, out, progress, is_stamped=stamp)

    stamper = Stamper(ctx.network.http, ctx.config.stamp) if stamp else None
    path, form, captures, parts, size, damage = await run_in_thread(write, ctx.progress)
    return Exported(
        out=str(path),
        form=form.name,
        captures=captures,
        parts=parts,
        bytes=size,
        has_bytes=form.has_bytes,
        damage=damage,
        stamping=await stamper.stamp(exporting.hashed_file(path)) if stamper else None,
    )
